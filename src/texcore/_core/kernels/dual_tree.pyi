from texcore._core.arrays import Doubles, Floats

SCRATCH_ROWS: int
SCRATCH_MARGIN: int

def analyse(
    plane: Floats,
    first: bool,
    taps: Floats,
    lowpass: Floats,
    bands: Floats | None,
    sums: Doubles | None,
    scratch: Floats,
    start: int,
    stop: int,
) -> None: ...
