from texcore._core.arrays import Array, Bytes, Doubles

def count(
    planes: Bytes,
    itemsize: int,
    mask: Bytes | None,
    origin: float,
    gain: float,
    scratch: Doubles,
    counts: Array,
) -> None: ...
