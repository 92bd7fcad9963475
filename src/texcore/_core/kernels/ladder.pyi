from texcore._core.arrays import Array, Doubles, Floats

BAND_PIXELS: int
SUMS_BEFORE_LAGS: int

def work_floats(height: int, width: int) -> int: ...
def ladder_sums(
    image: Floats,
    shapes: Array,
    rows: Array,
    taps: Floats,
    offsets: Array,
    threads: Array,
    least_coverage: float,
    fewest_pixels: int,
    least_energy: float,
    octave: Floats,
    keep: Floats,
    work: Floats,
    ripple: Array,
    lines: Floats,
    bands: Doubles,
    pairs: Doubles,
    out: Doubles,
) -> int: ...
