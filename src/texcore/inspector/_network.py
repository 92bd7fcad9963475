"""The small U-Net that weighs the evidence of all levels. tools/inspector/train.py makes its weights."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from texcore._core.arrays import Array, Floats
from texcore._core.kernels import inspection as kernel
from texcore._core.threads import threads_for
from texcore.inspector._grid import enlarge

NETWORK = "v1"
SHAPES = ("dark line", "bright line", "dark spot", "bright spot", "area")


def log_odds(evidence: Sequence[Floats]) -> Floats:
    """For each of `SHAPES`, the log odds that each cell of the finest level is part of such a defect."""
    encoded: list[Floats] = []
    for level, planes in enumerate(evidence):
        planes = _layer(planes, f"read.{level}")
        if encoded:
            planes = np.concatenate([planes, _block_means(encoded[-1])])
        planes = _layer(planes, f"join.{level}")
        encoded.append(planes + _layer(planes, f"down.{level}"))
    planes = encoded.pop()
    for level in range(len(encoded), 0, -1):
        finer = encoded.pop()
        planes = finer + enlarge(planes + _layer(planes, f"up.{level}"), 2, finer.shape[1:])
    return _layer(_layer(planes, "up.0"), "out", -np.inf)[: len(SHAPES)]


@cache
def _weights() -> dict[str, tuple[Floats, Floats]]:
    """Each layer's weights, in the kernel's layout, and its biases."""
    with files(__package__).joinpath(f"network_{NETWORK}.npz").open("rb") as stream, np.load(stream) as saved:
        arrays = {name: saved[name].astype(np.float32) for name in saved}
    layers = {}
    for name in {name.rpartition(".")[0] for name in arrays}:
        weights, biases = arrays[f"{name}.weight"], arrays[f"{name}.bias"]
        spare = -len(biases) % kernel.LAYER_GROUP
        weights = np.pad(weights, ((0, spare), (0, 0), (0, 0), (0, 0)))
        grouped = weights.reshape(-1, kernel.LAYER_GROUP, weights[0].size).swapaxes(1, 2)
        layers[name] = np.ascontiguousarray(grouped), np.pad(biases, (0, spare))
    return layers


def _layer(planes: Floats, name: str, least: float = 0) -> Floats:
    """A 1x1 or 3x3 convolution, with zeros past the border, whose results are raised to `least`."""
    weights, biases = _weights()[name]
    count, height, width = planes.shape
    side = round((weights.shape[1] / count) ** 0.5)
    stride, margin = width + side - 1, side // 2
    size = -(-height * stride // kernel.LAYER_RUN) * kernel.LAYER_RUN
    if margin or size != height * width:
        padded = np.zeros((count, height + side + kernel.LAYER_RUN // stride, stride), np.float32)
        padded[:, margin : margin + height, margin : margin + width] = planes
        planes = padded
    out = np.empty((len(biases), size), np.float32)
    offsets = _offsets(*planes.shape, side)
    kernel.layer(
        planes.ravel(), offsets, weights, biases, least, out, threads_for(0.03 * weights.size * size)
    )
    return out[:, : height * stride].reshape(-1, height, stride)[..., :width]


@lru_cache(maxsize=128)
def _offsets(count: int, height: int, width: int, side: int) -> Array:
    planes, rows, columns = np.indices((count, side, side), np.int64).reshape(3, -1)
    return np.asarray((planes * height + rows) * width + columns)


def _block_means(planes: Floats) -> Floats:
    _, height, width = planes.shape
    if height % 2 or width % 2:
        planes = np.pad(planes, ((0, 0), (0, height % 2), (0, width % 2)), "edge")
    pairs = planes[:, ::2] + planes[:, 1::2]
    return np.asarray((pairs[..., ::2] + pairs[..., 1::2]) / 4, np.float32)
