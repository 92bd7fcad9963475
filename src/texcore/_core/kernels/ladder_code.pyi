from texcore._core.arrays import Array, Doubles, Floats

N_STATISTICS: int
N_RINGS: int
TILE_WIDTH: int
BATCH_ROWS: int

def statistics(
    sums: Array, lags: Array, ends: Array, harmonics: Doubles, out: Array, n_pixels: Array, n_threads: int
) -> None: ...
def encode(
    statistics: Array, most_deviations: float, scratch: Floats, codes: Floats, **network: Floats
) -> None: ...
