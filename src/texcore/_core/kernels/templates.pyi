from texcore._core.arrays import Array, Bytes, Floats

SCRATCH_WORDS: int

def count_templates(
    plane: Floats, top: int, left: int, blocks: Bytes, classes: Array, scratch: Array, counts: Array
) -> None: ...
