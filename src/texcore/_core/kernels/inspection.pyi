from texcore._core.arrays import Array, Floats

FILTER_RUN: int
FILTER_END: int
LAYER_RUN: int
LAYER_GROUP: int
N_VIEWS: int

def energies(
    padded: Floats,
    margin: int,
    height: int,
    width: int,
    offsets: Array,
    weights: Floats,
    starts: Array,
    scratch: Floats,
    out: Floats,
) -> None: ...
def halve(planes: Floats, scratch: Floats, out: Floats) -> None: ...
def enlarge(planes: Floats, factor: int, scratch: Floats, out: Floats) -> None: ...
def compare(
    cells: Floats,
    bounds: Floats,
    labels: Array,
    prototypes: Floats,
    whitening: Floats,
    rules: Floats,
    averaged: Array,
    taps: Floats,
    scratch: Floats,
    out: Floats,
) -> None: ...
def layer(
    cells: Floats, offsets: Array, weights: Floats, biases: Floats, least: float, out: Floats, n_threads: int
) -> None: ...
