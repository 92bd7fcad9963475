from texcore._core.arrays import Bytes, Doubles

def halve(
    planes: Bytes,
    itemsize: int,
    mask: Bytes | None,
    origins: Doubles,
    gains: Doubles | None,
    scratch: Doubles,
    out: Doubles,
    rows: Doubles,
) -> None: ...
def moments(rows: Doubles, count: float, out: Doubles) -> None: ...
