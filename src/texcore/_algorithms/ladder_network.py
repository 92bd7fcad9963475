"""The trained network that turns a rung's statistics into a weight and a unit code."""

from functools import cache
from pathlib import Path

import numpy as np

from texcore._algorithms.rungs import N_STATISTICS
from texcore._core.arrays import Array, Floats
from texcore._core.kernels import ladder_code, ladder_search
from texcore._core.threads import threads_for

NETWORK = "v1"  # saved rows carry this name, so other weights need another
NETWORK_FILE = Path(__file__).with_name("scale_ladder.npz")
CODE_LENGTH = ladder_search.CODE_LENGTH
MOST_DEVIATIONS = 6  # a statistic is clipped this far from its mean over the training pictures
HALF_WEIGHT_PIXELS = 15_000  # a rung of this size has half the squared weight of an endless one
CONFIDENCE_RANGE = 1.5  # the network scales a rung's weight by up to e to this power, either way

_MATRICES = ("summary", "hidden", "out")


def encode(statistics: Array, n_pixels: Array) -> Array:
    """`(..., 1 + CODE_LENGTH)`: each row's weight and unit code, in the statistics' float32 or float64.

    A row with no pixels has the weight 0.
    """
    network = _network()
    rows, counts = np.ascontiguousarray(statistics).reshape(-1, N_STATISTICS), n_pixels.ravel()
    n_outputs = sum(len(network[name]) for name in _MATRICES) * ladder_code.TILE_WIDTH
    scratch = np.zeros(
        (threads_for(3000 * len(rows)), ladder_code.BATCH_ROWS, N_STATISTICS + n_outputs), np.float32
    )
    raw = np.empty((len(rows), 1 + CODE_LENGTH), np.float32)
    ladder_code.encode(rows, MOST_DEVIATIONS, scratch, raw, **network)
    out = raw.astype(rows.dtype, copy=False)
    out[:, 1:] /= np.linalg.norm(out[:, 1:], axis=1, keepdims=True)
    confidence = np.exp(CONFIDENCE_RANGE * np.tanh(out[:, 0]))
    out[:, 0] = confidence * np.sqrt(counts / (counts + HALF_WEIGHT_PIXELS))
    return out.reshape(*n_pixels.shape, 1 + CODE_LENGTH)


@cache
def _network() -> dict[str, Floats]:
    with np.load(NETWORK_FILE) as arrays:
        network = {name: np.ascontiguousarray(arrays[name], np.float32) for name in arrays}
    return network | {name: _tiled(network[name]) for name in _MATRICES}


def _tiled(matrix: Floats) -> Floats:
    """The matrix as a stack of narrow ones, which the kernel reads straight through."""
    width = ladder_code.TILE_WIDTH
    padded = np.pad(matrix, [(0, 0), (0, -matrix.shape[1] % width)])
    return np.ascontiguousarray(padded.reshape(len(matrix), -1, width).swapaxes(0, 1))
