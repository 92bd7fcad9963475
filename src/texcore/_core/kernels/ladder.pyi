from texcore._core.arrays import Array, Doubles, Floats

RUNGS_PER_OCTAVE: int
N_TAPS: int
BORDER_PIXELS: int
FEWEST_PIXELS: int
N_SUMS: int

def lags() -> list[tuple[int, int]]: ...
def rung_sums(image: Floats, plan: tuple[Array, Array, Floats], threads: Array, out: Doubles) -> int: ...
def grid_sums(
    image: Floats,
    plan: tuple[Array, Array, Floats],
    threads: Array,
    chosen: Array,
    row_edges: Array,
    column_edges: Array,
    context: int,
    out: Floats,
) -> int: ...
