from texcore._core.arrays import Doubles, Floats

def basis(
    spectrum: Floats,
    v: Floats,
    u: Floats,
    gain: float,
    cosines: bool,
    scratch: Floats,
    out: Floats,
    width: int,
    start: int,
    stop: int,
) -> None: ...
def steer(
    planes: Floats, width: int, weights: Floats, scratch: Floats, bands: Floats | None, sums: Doubles | None
) -> None: ...
