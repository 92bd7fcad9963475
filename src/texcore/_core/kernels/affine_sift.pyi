from texcore._core.arrays import Array, Doubles, Floats

PATCH_SIDE: int
TURNED_SIDE: int
CELL_SIDE: int
MOST_DIRECTIONS: int

def describe(
    pixels: Floats,
    layout: Array,
    variances: Doubles,
    regions: Doubles,
    upright: bool,
    wide_grid: Floats,
    turned_grid: Floats,
    window: Floats,
    cell_weights: Floats,
    counts: Array,
    bearings: Floats,
    out: Floats,
    n_threads: int,
) -> None: ...
