from texcore._core.arrays import Array, Doubles, Floats

CODE_LENGTH: int

def prepare(
    rows: Doubles, whitening: Floats | None, codes: Array, weights: Doubles, n_threads: int
) -> None: ...
def search(
    query_codes: Array,
    query_weights: Doubles,
    query_colours: Doubles,
    codes: Array,
    weights: Doubles,
    colours: Doubles,
    penalties: Doubles,
    tint_strength: float,
    out: Doubles,
    n_threads: int,
) -> None: ...
def paired_mismatches(
    query_codes: Array, query_weights: Doubles, codes: Array, weights: Doubles, out: Doubles
) -> None: ...
