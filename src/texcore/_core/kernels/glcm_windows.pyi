from texcore._core.arrays import Array, Bytes, Doubles, Floats

UNITS_PER_BIT: float

def quantise(
    plane: Array, mask: Bytes | None, low: float, gain: float, levels: int, padded: Array, n_threads: int
) -> None: ...
def add_offset(
    padded: Array,
    levels: int,
    down: int,
    right: int,
    start: int,
    stop: int,
    fresh: bool,
    features: Array,
    wanted: Bytes,
    weight: float,
    steps: Array,
    totals: Array,
    moments: Doubles,
    cells: Array,
    counts: Array,
    out: Floats,
    empty: Bytes,
) -> None: ...
