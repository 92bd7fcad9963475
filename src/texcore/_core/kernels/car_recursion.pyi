from texcore._core.arrays import Array, Bytes, Doubles

def advance(
    planes: Doubles,
    support: Bytes,
    neighbours: Array,
    factors: Doubles,
    cursors: Array,
    count: int,
    freedom: float,
    ratio: float,
    densities: Doubles,
    surprise: Doubles | None,
    n_threads: int,
) -> None: ...
