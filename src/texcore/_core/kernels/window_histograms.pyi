from texcore._core.arrays import Array, Bytes, Floats

def histograms(
    padded: Array, start: int, stop: int, columns: Bytes, running: Array, out: Floats, channel: int
) -> None: ...
