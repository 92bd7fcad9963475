from texcore._core.arrays import Array, Doubles, Floats

BAND_PIXELS: int
FIXED_POINT_UNIT: int

def field_floats(height: int, width: int) -> int: ...
def rung_sums(
    plane: Floats,
    keep: Floats,
    offsets: Array,
    least_energy: float,
    levels: Floats,
    lines: Floats,
    ripple: Array,
    fields: Floats,
    bands: Doubles,
    out: Doubles,
) -> None: ...
def lag_sums(plane: Array, offsets: Array, bands: Doubles, out: Doubles, n_threads: int) -> None: ...
