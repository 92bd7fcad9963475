from texcore._core.arrays import Array, Bytes, Floats

def spectra(
    plane: Floats,
    step: int,
    waves: Floats,
    flat: Floats,
    ends: Array,
    places: Array,
    shares: Floats,
    floor: float,
    out: Floats,
    n_threads: int,
) -> None: ...
def patch_scores(
    planes: Floats,
    offsets: Array,
    whiteners: Floats,
    shifts: Floats,
    constants: Floats,
    freedom: float,
    lowest: float,
    out: Floats,
    n_threads: int,
) -> None: ...
def softmax(scores: Floats, out: Floats) -> None: ...
def best(scores: Floats, out: Bytes) -> None: ...
def double_size(planes: Floats, out: Floats) -> None: ...
def cell_products(features: Floats, slopes: Floats, biases: Floats, out: Floats) -> None: ...
