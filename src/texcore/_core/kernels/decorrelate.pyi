from texcore._core.arrays import Bytes, Doubles

def products(
    planes: Bytes, itemsize: int, mask: Bytes | None, means: Doubles, scratch: Doubles, rows: Doubles
) -> None: ...
def project(
    planes: Bytes, itemsize: int, means: Doubles, axes: Doubles, scratch: Doubles, out: Doubles
) -> None: ...
