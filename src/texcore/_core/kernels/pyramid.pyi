from texcore._core.arrays import Bytes, Doubles

def halve(
    planes: Bytes, itemsize: int, mask: Bytes | None, origins: Doubles, scratch: Doubles, out: Doubles
) -> None: ...
