from texcore._core.arrays import Array, Bytes, Doubles, Floats

def split_three(image: Array, planes: Array, n_threads: int) -> None: ...
def luma(planes: Array, out: Array, n_threads: int) -> None: ...
def sums(
    plane: Array, mask: Bytes | None, pivot: float, rows: Doubles, n_threads: int
) -> tuple[float, float]: ...
def rescale(
    plane: Array,
    mask: Bytes | None,
    origin: float,
    gain: float,
    low: float,
    high: float,
    out: Floats,
    n_threads: int,
) -> None: ...
