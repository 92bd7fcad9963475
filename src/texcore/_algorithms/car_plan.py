"""The CAR neighbourhood, and the route from 40 lag sums to the statistics of its three directions."""

from functools import cache
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from texcore._core.arrays import Array
from texcore._core.kernels import car_lags

Offset: TypeAlias = tuple[int, int]
# A product of two pixels: the lag from the first to the second, and the offset of the first.
Pair: TypeAlias = tuple[Offset, Offset]

REACH = 3
DIRECTIONS = ("rows", "down", "up")
# The causal half of a disc of radius 3, as (dy, dx), nearest first.
_CAUSAL = (
    *((-1, 0), (0, -1), (-1, -1), (-1, 1), (-2, 0), (0, -2), (-2, -1)),
    *((-2, 1), (-1, -2), (-1, 2), (-2, -2), (-2, 2), (-3, 0), (0, -3)),
)
NEIGHBOURS = len(_CAUSAL)
# (direction, term, axis): the neighbours, then the pixel itself.
OFFSETS = np.array([[(dy, dx), (dx, dy), (-dx, dy)] for dy, dx in (*_CAUSAL, (0, 0))], np.int32)
OFFSETS = np.ascontiguousarray(OFFSETS.swapaxes(0, 1))
# Where the kernel puts the first pixel of each lag sum.
_ANCHOR = (-REACH, 0)


class Plan(NamedTuple):
    """What `car_lags.band_sums` fills its slots with: the lags, the plain sum, moves across, moves down.

    The kernel first sums the change that each move makes. A row (slot, earlier slot, sign) of the route's
    chain then turns it into the sum that the move leads to. `entries` is (direction, 15, 15) slots.
    """

    route: car_lags.Route
    n_slots: int
    sum_slot: int
    entries: Array


@cache
def lag_plan() -> Plan:
    wanted = [_pair(u, v) for terms in OFFSETS.tolist() for u, v in product(terms, terms)]
    lags = sorted({lag for lag, _ in wanted})
    moves = [move for lag in lags for move in _moves(lag, {start for own, start in wanted if own == lag})]
    across = [(old, new) for old, new in moves if old[1][0] == new[1][0]]
    down = [(old, new) for old, new in moves if old[1][0] != new[1][0]]
    slots = {(lag, _ANCHOR): slot for slot, lag in enumerate(lags)}
    slots |= {new: slot for slot, (_, new) in enumerate(across + down, len(lags) + 1)}
    chain = [(slots[new], slots[old], 1 if new > old else -1) for old, new in moves]
    entries = np.reshape([slots[pair] for pair in wanted], (len(OFFSETS), NEIGHBOURS + 1, -1))
    tables = np.array(lags, np.int32), *_tables(across), *_tables(down), np.array(chain, np.int32)
    return Plan(car_lags.Route(*tables), len(slots) + 1, len(lags), entries)


def _pair(u: list[int], v: list[int]) -> Pair:
    first, second = sorted((u, v))
    return (second[0] - first[0], second[1] - first[1]), (first[0], first[1])


def _moves(lag: Offset, starts: set[Offset]) -> list[tuple[Pair, Pair]]:
    """Unit moves that carry a lag from the anchor to all of `starts`, always to the nearest one next."""
    reached, moves = {_ANCHOR}, []
    while not starts <= reached:
        _, here, goal = min(
            (abs(a[0] - b[0]) + abs(a[1] - b[1]), a, b) for a, b in product(reached, starts - reached)
        )
        while here != goal:
            y, x = here
            there = (
                (y + (1 if goal[0] > y else -1), x) if y != goal[0] else (y, x + (1 if goal[1] > x else -1))
            )
            moves.append(((lag, here), (lag, there)))
            reached.add(here := there)
    return moves


def _tables(moves: list[tuple[Pair, Pair]]) -> tuple[Array, Array]:
    """The distinct pixels at the upper or left end of these moves, and each move's two indices into them."""
    ends = [end for (dy, dx), (y, x) in map(min, moves) for end in ((y, x), (y + dy, x + dx))]
    points = sorted(set(ends))
    return np.array(points, np.int32), np.array([points.index(end) for end in ends], np.int32).reshape(-1, 2)
