from texcore._core.arrays import Array, Bytes, Doubles

class Route:
    def __init__(self, *tables: Array) -> None: ...

def band_sums(
    planes: Bytes,
    itemsize: int,
    support: Bytes,
    origins: Doubles,
    gains: Doubles,
    plan: Route,
    scratch: Doubles,
    out: Doubles,
    first_task: int,
    stop_task: int,
) -> None: ...
