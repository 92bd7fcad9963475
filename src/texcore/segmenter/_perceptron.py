"""A multilayer perceptron with a logistic output for each answer. Weights alternate matrices and biases."""

from itertools import pairwise

import numpy as np

from texcore._core.arrays import Array, Floats
from texcore.segmenter._adam import Adam

_BATCH, _NOISE, _DECAY = 256, 0.2, 0.1


def logits(weights: list[Floats], inputs: Floats) -> Floats:
    """The log odds of each answer, for each row."""
    return _layers(weights, inputs)[-1]


def _layers(weights: list[Floats], inputs: Floats) -> list[Floats]:
    values = [inputs]
    for matrix, biases in zip(weights[::2], weights[1::2], strict=True):
        total = values[-1] @ matrix + biases
        values.append(total if biases is weights[-1] else np.maximum(total, 0))
    return values


def trained(
    inputs: Floats,
    answers: Floats,
    hidden: tuple[int, ...],
    n_steps: int,
    rate: float,
    rng: np.random.Generator,
) -> list[Floats]:
    """The weights that minimise the cross-entropy with `answers` from 0 to 1, under noise on the inputs."""
    means, deviations = inputs.mean(axis=0), inputs.std(axis=0) + np.float32(1e-4)
    sizes = [inputs.shape[1], *hidden, answers.shape[1]]
    optimiser = Adam(
        [shape for a, b in pairwise(sizes) for shape in ((a, b), (b,))], n_steps, rate, _DECAY, rng
    )
    weights = optimiser.weights
    for _ in range(n_steps):
        chosen = rng.integers(len(inputs), size=_BATCH)
        noise = _NOISE * rng.standard_normal((_BATCH, sizes[0]), np.float32)
        *values, odds = _layers(weights, (inputs[chosen] - means) / deviations + noise)
        errors: Array = (0.5 + 0.5 * np.tanh(odds / 2) - answers[chosen]) / _BATCH
        gradients = []
        for value, matrix in zip(values[::-1], weights[-2::-2], strict=True):
            gradients += [errors.sum(axis=0), value.T @ errors]
            errors = errors @ matrix.T * (value > 0)
        optimiser.step(gradients[::-1])
    return [weights[0] / deviations[:, None], weights[1] - means / deviations @ weights[0], *weights[2:]]
