from texcore._core.arrays import Bytes, Doubles

def band_sums(
    planes: Bytes,
    itemsize: int,
    support: Bytes,
    origins: Doubles,
    gains: Doubles,
    plan: object,
    scratch: Doubles,
    out: Doubles,
    first_task: int,
    stop_task: int,
) -> None: ...
