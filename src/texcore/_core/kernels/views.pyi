from texcore._core.arrays import Array, Bytes, Doubles, Floats

N_TAPS: int
N_LAYERS: int
N_SIZES: int
N_CHANNELS: int
LINE_PAD: int

def shrink(
    planes: Array,
    pivots: Doubles,
    gain: float,
    rows: Array,
    down: Floats,
    columns: Array,
    across: Floats,
    lines: Floats,
    out: Floats,
) -> None: ...
def colour_sums(
    planes: Floats,
    keep: Bytes,
    blacks: Doubles,
    least_contrast: float,
    least_size: float,
    work: Floats,
    padded: Floats,
    sizes: Floats,
    products: Array,
) -> None: ...
