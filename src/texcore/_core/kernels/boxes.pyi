from typing import TypeAlias

from texcore._core.arrays import Array, Bytes

_Bounds: TypeAlias = tuple[int, int, int, int]

def pack(plane: Bytes, first: int, bits: Array, n_threads: int) -> int: ...
def select(bits: Array, mask: Array | None, width: int, invert: bool) -> _Bounds | None: ...
def cover(
    bits: Array, mask: Array | None, bounds: _Bounds, finest: int, coarsest: int, scratch: Array
) -> list[int]: ...
def mass_moments(
    bits: Array, mask: Array | None, width: int, side: int, n_threads: int
) -> tuple[int, int, float]: ...
