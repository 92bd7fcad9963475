from texcore._core.arrays import Array, Doubles

TERMS: tuple[int, int, int, int, int]

def sum_terms(term: int, queries: Array, references: Array, out: Doubles, n_threads: int) -> None: ...
def magnitudes(rows: Doubles, out: Doubles, n_threads: int) -> None: ...
def round_rows(rows: Doubles, gains: Doubles, out: Array, sums: Doubles, n_threads: int) -> None: ...
def minima_to_l1(
    queries: Doubles,
    references: Doubles,
    of_queries: Doubles,
    of_references: Doubles,
    unit: float,
    floors: Doubles,
    out: Doubles,
    n_threads: int,
) -> None: ...
