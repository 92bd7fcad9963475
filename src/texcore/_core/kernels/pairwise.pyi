from texcore._core.arrays import Array, Doubles

SCRATCH: int

def add_terms(term: int, queries: Array, references: Array, out: Doubles, scratch: Array) -> None: ...
