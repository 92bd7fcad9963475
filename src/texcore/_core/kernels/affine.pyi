from texcore._core.arrays import Array, Bytes, Doubles, Floats

PATCH_SIDE: int
PATCH_LENGTH: int

def adapt(
    pixels: Floats,
    layout: Array,
    variances: Doubles,
    grid: Floats,
    weights: Floats,
    regions: Doubles,
    converged: Bytes,
    n_threads: int,
) -> None: ...
def drop_repeats(regions: Doubles, order: Array, latest: Array, earlier: Array, keep: Bytes) -> None: ...
