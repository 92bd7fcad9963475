from texcore._core.arrays import Array, Bytes, Doubles

def haralick(
    plane: Array,
    mask: Bytes | None,
    low: float,
    gain: float,
    offsets: Array,
    rings: Array,
    counts: Array,
    out: Doubles,
) -> int: ...
