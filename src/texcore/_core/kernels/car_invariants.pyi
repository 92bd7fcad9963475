from texcore._core.arrays import Doubles

def per_pixel(
    models: Doubles,
    sums: Doubles,
    totals: Doubles,
    priors: Doubles,
    count: float,
    contrasts: Doubles,
    residuals: Doubles,
    out: Doubles,
) -> None: ...
def as_printed(
    models: Doubles,
    sums: Doubles,
    totals: Doubles,
    priors: Doubles,
    count: float,
    contrasts: Doubles,
    densities: Doubles,
    out: Doubles,
) -> None: ...
