from texcore._core.arrays import Bytes, Doubles, Floats

def means(
    bands: Floats,
    mask: Bytes | None,
    window: int,
    start: int,
    stop: int,
    strip_rows: int,
    scratch: Doubles,
    out: Floats,
    place: int,
) -> None: ...
