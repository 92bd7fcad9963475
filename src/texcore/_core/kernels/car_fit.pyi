from texcore._core.arrays import Array, Bytes, Doubles, Floats

def solve(sums: Doubles, priors: Doubles, probes: Doubles, out: Doubles) -> None: ...
def residual_sums(
    planes: Bytes,
    itemsize: int,
    support: Bytes,
    origins: Doubles,
    gains: Doubles,
    neighbours: Array,
    models: Doubles,
    count: float,
    scratch: Floats,
    out: Doubles,
    first_task: int,
    stop_task: int,
) -> None: ...
