from texcore._core.arrays import Floats

def slopes(
    measure: Floats, top: int, left: int, floors: Floats, weights: Floats, out: Floats, n_threads: int
) -> None: ...
