from texcore._core.arrays import Array, Bytes

def pack(plane: Bytes, first: int, bits: Array, n_threads: int) -> int | None: ...
def count(
    bits: Array,
    mask: Array | None,
    height: int,
    invert: bool,
    finest: int,
    coarsest: int,
    lacunarity_level: int,
    as_curves: bool,
    earlier: bytes | None,
    n_threads: int,
) -> tuple[int, list[float], list[float], float, bytes] | None: ...
