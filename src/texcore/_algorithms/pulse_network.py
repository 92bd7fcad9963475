"""Pulse-coupled networks: their constants, and running one over a picture."""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from texcore._core import options
from texcore._core.arrays import Array, Bytes, Floats
from texcore._core.kernels import pulse as kernel
from texcore._core.threads import threads_for

MAX_ITERATIONS = 1000

# In the order of the kernel's model numbers.
CONSTANTS: Mapping[str, Mapping[str, float]] = {
    "scm": {"decay": 0.2, "threshold_decay": 0.9, "threshold_jump": 20.0},
    "icm": {"decay": 0.9, "threshold_decay": 0.8, "threshold_jump": 20.0},
    "pcnn": {
        "decay": math.exp(-0.1),
        "threshold_decay": math.exp(-1),
        "threshold_jump": 20.0,
        "feeding_gain": 0.5,
        "linking_decay": math.exp(-1),
        "linking_gain": 0.2,
        "beta": 0.1,
    },
}
_UNLINKED = {"feeding_gain": 1.0, "linking_decay": 0.0, "linking_gain": 0.0, "beta": 0.0}
_LIMITS = {"decay": (0, 1), "linking_decay": (0, 1), "threshold_decay": (1e-6, 1)}
_GAIN_LIMITS = (0, 1e6)

_NANOSECONDS_PER_UPDATE = 0.5
_TILE_WIDTH = 1024
# Python sees Ctrl-C only between kernel calls.
_UPDATES_PER_TILE = 2**28


def checked_iterations(iterations: int) -> int:
    return options.integer("iterations", iterations, 1, MAX_ITERATIONS)


def network(model: str, **constants: object) -> dict[str, float]:
    """A model's checked constants, in the form that the kernel takes."""
    defaults = CONSTANTS[options.choice("model", model, CONSTANTS)]
    checked = {"model": list(CONSTANTS).index(model), **_UNLINKED, **defaults}
    for name, value in constants.items():
        if name not in defaults:
            raise TypeError(f"{name}= is not a constant of model={model!r}; use {', '.join(defaults)}")
        checked[name] = options.number(name, value, *_LIMITS.get(name, _GAIN_LIMITS))
    return checked


def count_pulses(
    stimulus: Floats, mask: Bytes | None, constants: Mapping[str, float], steps: int, out: Bytes | None = None
) -> Array:
    """How many neurons fire at each step. `out`, of shape (steps, H, W), receives the pulses."""
    height, width = stimulus.shape
    # Tiles repeat a margin of `steps`, so each must be several times that.
    columns = _cuts(width, math.ceil(width / max(_TILE_WIDTH, 8 * steps)), 16)
    n_threads = threads_for(_NANOSECONDS_PER_UPDATE * stimulus.size * steps)
    n_bands = math.ceil(height * columns[1] * steps / _UPDATES_PER_TILE / n_threads) * n_threads
    rows = _cuts(height, min(n_bands, height // (2 * steps)) or 1, 1)
    tiles = np.array([(*down, *across) for across in pairwise(columns) for down in pairwise(rows)], np.int64)
    n_threads = min(n_threads, len(tiles))
    rings = _aligned((n_threads, *kernel.ring_shape(height, width, columns[1], steps)))
    counts = np.zeros((len(tiles), steps), np.int64)
    at_once = n_threads * max(_UPDATES_PER_TILE // (rows[1] * columns[1] * steps), 1)
    for start in range(0, len(tiles), at_once):
        batch = slice(start, start + at_once)
        kernel.run(stimulus, mask, constants, tiles[batch], rings, counts[batch], out)
    return np.asarray(counts.sum(axis=0))


def _cuts(size: int, parts: int, multiple: int) -> list[int]:
    """The ends of at most `parts` even pieces, which start at multiples of `multiple`."""
    return [*range(0, size, math.ceil(size / parts / multiple) * multiple), size]


def _aligned(shape: tuple[int, ...]) -> Floats:
    """Scratch that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.empty(size + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:size].reshape(shape)
