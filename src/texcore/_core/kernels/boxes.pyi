from texcore._core.arrays import Array, Bytes

def pack(plane: Bytes, first: int, bits: Array, n_threads: int) -> int: ...
def dimension_and_lacunarity(
    bits: Array,
    mask: Array | None,
    height: int,
    invert: bool,
    finest: int,
    coarsest: int,
    lacunarity_level: int,
    n_threads: int,
) -> tuple[float, float]: ...
