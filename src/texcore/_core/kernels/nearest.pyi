from texcore._core.arrays import Array, Doubles, Floats

BLOCK: int
GROUP_SIZE: int

def label(points: Floats, groups: Floats, scratch: Floats, labels: Array, scores: Floats) -> None: ...
def move(points: Floats, before: Array, after: Array, sums: Doubles) -> int: ...
