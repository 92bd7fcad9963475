from texcore._core.arrays import Array, Doubles, Floats

def statistics(
    sums: Doubles,
    pairs: Doubles,
    order: Array,
    ends: Array,
    harmonics: Doubles,
    floor: float,
    values: Doubles,
    out: Doubles,
    n_pixels: Doubles,
) -> None: ...
def encode(
    statistics: Doubles, most_deviations: float, scratch: Floats, codes: Floats, **network: Floats
) -> None: ...
