from texcore._core.arrays import Array, Floats

def scratch_length(height: int, width: int) -> int: ...
def respond(
    plane: Floats,
    corners: Array,
    gains: Floats,
    reversed_down: Array,
    roots_down: Floats,
    reversed_across: Array,
    roots_across: Floats,
    scratch: Floats,
    out: Floats,
) -> None: ...
