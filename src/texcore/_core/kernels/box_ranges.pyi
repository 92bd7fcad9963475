from texcore._core.arrays import Doubles, Floats

def double_boxes(
    low: Floats, high: Floats, window: int, new_low: Floats, new_high: Floats, sums: Doubles, n_threads: int
) -> None: ...
