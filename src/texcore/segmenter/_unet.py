"""A small U-Net (Ronneberger et al., 2015) with its gradients, on the stacks of the `convolution` kernel.

Each level halves the last. Going down, level 0 has one convolution and the others two; going up, a level adds
what comes from below to its own features and convolves once. Weights are a flat list: for each convolution
an `(inputs, 9, outputs)` array and its biases, then a `(features, classes)` matrix and its biases.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from texcore._core.arrays import Floats
from texcore._core.kernels import convolution
from texcore._core.threads import threads_for

WIDTHS = (8, 16, 24, 32, 32, 32)
_GROUP = 4

Trace = list[tuple[Floats, Floats]]  # each convolution's input and result


def shapes(n_channels: int, n_classes: int, depth: int) -> list[tuple[int, ...]]:
    """The shapes of the weights of a network of `depth` levels, at least 2."""
    widths = [WIDTHS[0] if n_classes <= 4 and n_channels <= 4 else WIDTHS[1], *WIDTHS[1:depth]]
    sizes = [n_channels, widths[0]]
    for level in range(1, depth):
        sizes += [widths[level], widths[min(level, depth - 2)]]
    sizes += [widths[max(level - 1, 0)] for level in range(depth - 2, -1, -1)]
    layers = [shape for a, b in pairwise(sizes) for shape in ((a, 9, b), (b,))]
    return [*layers, (widths[0], n_classes), (n_classes,)]


def depth_of(weights: Sequence[Floats]) -> int:
    """The number of levels."""
    return (len(weights) // 2 + 1) // 3


def reach(depth: int) -> int:
    """How far away a pixel can still change a score."""
    return 3 << depth


def scores(weights: Sequence[Floats], images: Floats, trace: Trace | None = None) -> Floats:
    """`(classes, n, H, W)` logits of `(channels, n, H, W)` images, whose sides every level can halve."""
    if min(images.shape[2:]) < 2 << depth_of(weights):  # the kernel needs 4x4 pixels on the coarsest level
        raise ValueError(f"images of shape {images.shape} are too small for the network")
    layers = iter(zip(weights[:-2:2], weights[1:-2:2], strict=True))

    def convolved(stack: Floats, inside: Floats) -> Floats:
        kernel, biases = next(layers)
        out = _convolved(stack, kernel, biases, inside)
        if trace is not None:
            trace.append((stack, out))
        return out

    stack = _framed(images.shape, 0)
    stack[..., 1:-1, 1:-1] = images
    insides = [_framed((1, *images.shape[1:]), level) for level in range(depth_of(weights))]
    for inside in insides:
        inside[..., 1:-1, 1:-1] = 1
    stack, skips = convolved(stack, insides[0]), []
    for inside in insides[1:]:
        skips.append(stack)
        stack = convolved(convolved(_pooled(stack, 0.25), inside), inside)
    for inside in insides[-2::-1]:
        joined = skips.pop() if trace is None else skips.pop().copy()
        convolution.add_enlarged(stack, 1, joined)
        stack = convolved(joined, inside)
    logits = weights[-2].T @ stack.reshape(len(stack), -1) + weights[-1][:, None]
    return logits.reshape(-1, *stack.shape[1:])[..., 1:-1, 1:-1]


def gradients(weights: Sequence[Floats], trace: Trace, errors: Floats) -> list[Floats]:
    """The gradient for each of `weights`, given that for the logits of the pass which left `trace`."""
    framed = _framed(errors.shape, 0)
    framed[..., 1:-1, 1:-1] = errors
    flat, last = framed.reshape(len(errors), -1), trace[-1][1]
    found = [flat.sum(axis=1), last.reshape(len(last), -1) @ flat.T]

    def back(errors: Floats) -> Floats:
        stack, out = trace.pop()
        kernel = weights[2 * len(trace)]
        errors *= out > 0
        slope = np.zeros_like(kernel)
        convolution.correlate(stack, errors, slope, _threads(stack, kernel))
        found.extend([errors.reshape(len(errors), -1).sum(axis=1), slope])
        return _convolved(errors, kernel[:, ::-1].T, None, stack) if trace else errors

    errors, skips = (weights[-2] @ flat).reshape(last.shape), []
    for _ in range(depth_of(weights) - 1):
        skips.append(back(errors))
        errors = _pooled(skips[-1], 1)
    while skips:
        convolution.add_enlarged(back(back(errors)), 0.25, skips[-1])
        errors = skips.pop()
    back(errors)
    return found[::-1]


def _framed(shape: tuple[int, ...], level: int) -> Floats:
    return np.zeros((*shape[:2], (shape[2] >> level) + 2, (shape[3] >> level) + 2), np.float32)


def _pooled(stack: Floats, gain: float) -> Floats:
    out = _framed((*stack.shape[:2], stack.shape[2] - 2, stack.shape[3] - 2), 1)
    convolution.pool(stack, gain, out)
    return out


def _threads(stack: Floats, kernel: Floats) -> int:
    return threads_for(stack[0].size * kernel.size / 100)  # a quarter of the time: the calls are many


def _convolved(stack: Floats, kernel: Floats, biases: Floats | None, gate: Floats) -> Floats:
    out = np.empty((kernel.shape[2], *stack.shape[1:]), np.float32)
    packed = kernel.reshape(len(kernel), 9, -1, _GROUP).transpose(2, 0, 1, 3).ravel()
    convolution.convolve(stack, packed, biases, gate, out, _threads(stack, kernel))
    return out
