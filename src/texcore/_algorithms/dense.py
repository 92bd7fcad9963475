"""The dense pass: sums on a grid of cells, from which come the features of any window or region.

One pass over an image gives the sums of each cell. Sums add, so a window or a region costs only as much as
its cells, not its pixels. A grid of sums is a float32 array `(rows, columns, n)`.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from texcore._algorithms.ladder_network import CODE_LENGTH, encode
from texcore._algorithms.rungs import inner_length, kernel_inputs, rung_step, statistics
from texcore._core.arrays import Array, Bytes, Doubles, Floats
from texcore._core.kernels import cells as kernel
from texcore._core.kernels import ladder
from texcore._core.threads import threads_for

_WINDOWS_AT_ONCE = 512  # whose sums and statistics take 3 MB


class Grid(NamedTuple):
    """The edges of the cells in image pixels, strictly ascending from 0 to the height and to the width."""

    row_edges: Array
    column_edges: Array

    @classmethod
    def of_side(cls, shape: tuple[int, ...], side: int) -> "Grid":
        """Square cells from the top left corner; the last row and column may be smaller."""
        return cls(*(np.append(np.arange(0, length, side), length) for length in shape[:2]))

    @classmethod
    def split(cls, shape: tuple[int, ...], counts: tuple[int, int]) -> "Grid":
        """So many rows and columns of nearly equal cells."""
        return cls(*(np.arange(n + 1) * length // n for length, n in zip(shape[:2], counts, strict=True)))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns of cells."""
        return len(self.row_edges) - 1, len(self.column_edges) - 1

    def check(self, shape: tuple[int, ...]) -> None:
        """Refuse an image that the cells do not tile, since the kernels trust them."""
        for edges, length in zip(self, shape, strict=True):
            if edges[0] != 0 or edges[-1] != length or (edges[1:] <= edges[:-1]).any():
                raise ValueError(f"the cells do not tile an image of {shape[0]}x{shape[1]} pixels")


class LadderCells(NamedTuple):
    """The ladder's sums on cells. `rungs.statistics` turns any sum of them into statistics."""

    rungs: tuple[int, ...]
    sums: Floats  # (len(rungs), rows, columns, n): 3.4 kB for each cell of each rung
    energies: Floats  # (len(rungs), 5): each whole rung's mean energies


def ladder_cells(
    plane: Floats,
    mask: Bytes | None,
    grid: Grid,
    rungs: Iterable[int],
    energies: Floats | None = None,
    context: int | None = None,
) -> LadderCells:
    """The sums of a standardised plane on each cell, for those of `rungs` that are large enough.

    A rung's pixel belongs to the cell that holds its centre. By default contrast is measured against the
    whole rung's mean energies, so that all cells together give `rung_statistics`; or against `energies`, with
    a row for each rung, so that the tiles of a larger image agree.

    With `context`, each cell is measured against the cells within that many of it whose energies are like its
    own. A region then has nearly the statistics that it would have alone, however loud its neighbours are.
    """
    grid.check(plane.shape)
    chosen = sorted(set(rungs))
    image, plan, threads = kernel_inputs(plane, mask, chosen[-1] + 1)
    chosen = [index for index in chosen if 0 <= index < len(plan.shapes)]
    means = np.zeros((len(chosen), ladder.N_ENERGIES), np.float32)
    if energies is not None:
        means[: len(energies)] = energies[: len(chosen)]
    sums = np.empty((len(chosen), *grid.shape, ladder.N_SUMS), np.float32)
    count = 0
    if chosen:
        rows, columns = (_rung_edges(edges, chosen) for edges in grid)
        reach = -1 if context is None else context
        indices = np.array(chosen, np.intp)
        count = ladder.grid_sums(image, plan, threads, indices, rows, columns, reach, means, sums)
    return LadderCells(tuple(chosen[:count]), sums[:count], means[:count])


def plane_sums(planes: Floats, grid: Grid, mask: Bytes | None = None) -> Floats:
    """The grid of sums of `(n, height, width)` planes over each cell's pixels inside the mask."""
    grid.check(planes.shape[1:])
    if mask is not None:
        grid.check(mask.shape)
    out = np.empty((*grid.shape, len(planes)), np.float32)
    lines = np.empty((threads_for(planes.size / 4), planes.shape[2]), np.float32)
    kernel.plane_sums(np.ascontiguousarray(planes, np.float32), mask, *grid, lines, out)
    return out


def window_bounds(n_cells: int, size: int, step: int = 1, same: bool = False) -> Array:
    """The first cell and the end of each window along one axis, as `(n_windows, 2)`.

    Windows lie wholly inside the grid, or are the whole of a smaller one. With `same` there is one for every
    `step`-th cell instead, which starts `(size - 1) // 2` cells before it and is cut off at the grid's edge.
    """
    if same:
        starts = np.arange(0, n_cells, step) - (size - 1) // 2
    else:
        starts = np.arange(0, max(n_cells - size, 0) + 1, step)
    return np.clip(starts[:, None] + [0, size], 0, n_cells)


def box_sums(sums: Floats, size: int, step: int = 1, same: bool = False) -> Floats:
    """The grid of sums over windows of `size` by `size` cells, placed as in `window_bounds`."""
    return _box_sums(sums, *(window_bounds(n, size, step, same) for n in sums.shape[:2]))


def region_sums(sums: Floats, weights: Array) -> Doubles:
    """The sums of `(..., rows, columns, n)` grids over regions, as `(n_regions, ..., n)`.

    `weights` is `(n_regions, rows, columns)`: booleans, or the share of each cell that counts.
    """
    *leading, rows, columns, n = sums.shape
    if weights.shape[1:] != (rows, columns):
        raise ValueError(f"weights of shape {weights.shape} do not fit {rows}x{columns} cells")
    grids = np.ascontiguousarray(sums, np.float32).reshape(-1, rows * columns, n)
    shares = np.ascontiguousarray(weights, np.float64).reshape(-1, rows * columns)
    out = np.zeros((len(shares), len(grids), n))
    kernel.add_regions(grids, shares, out, threads_for(grids.size * len(shares) / 8))
    return out.reshape(len(shares), *leading, n)


def window_codes(cells: LadderCells, size: int, step: int = 1, same: bool = False) -> Floats:
    """`(rows, columns, n_rungs, 1 + CODE_LENGTH)`: each window's weight and unit code on each rung."""
    rows, columns = (window_bounds(n, size, step, same) for n in cells.sums.shape[1:3])
    codes = np.empty((len(rows), len(columns), len(cells.rungs), 1 + CODE_LENGTH), np.float32)
    n_rows = max(_WINDOWS_AT_ONCE // len(columns), 1)
    for index, sums in enumerate(cells.sums):
        for top in range(0, len(rows), n_rows):
            windows = _box_sums(sums, rows[top : top + n_rows], columns)
            codes[top : top + n_rows, :, index] = encode(*statistics(windows))
    return codes


def _box_sums(sums: Floats, rows: Array, columns: Array) -> Floats:
    out = np.empty((len(rows), len(columns), sums.shape[2]), np.float32)
    lines = np.empty((threads_for(out.size / 2), *sums.shape[1:]), np.float32)
    kernel.box_sums(np.ascontiguousarray(sums, np.float32), rows, columns, lines, out)
    return out


def _rung_edges(edges: Array, rungs: list[int]) -> Array:
    """For each rung and edge, the first pixel inside the border whose centre lies past the edge."""
    length = int(edges[-1])
    inner, steps = np.array([(inner_length(length, index), rung_step(index)) for index in rungs]).T[..., None]
    found: Array = np.clip(np.ceil((edges - length / 2) / steps + (inner - 1) / 2), 0, inner).astype(np.intp)
    return found
