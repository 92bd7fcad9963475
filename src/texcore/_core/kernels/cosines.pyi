from texcore._core.arrays import Array, Floats

LINES: int

def transform(
    planes: Floats,
    width: int,
    down: bool,
    inverse: bool,
    radices: Array,
    places: Array,
    roots: Floats,
    shifts: Floats,
    scratch: Floats,
) -> None: ...
