from collections.abc import Mapping

from texcore._core.arrays import Array, Bytes, Floats

def ring_shape(height: int, width: int, tile_width: int, steps: int) -> tuple[int, int, int]: ...
def run(
    stimulus: Floats,
    mask: Bytes | None,
    network: Mapping[str, float],
    tiles: Array,
    rings: Floats,
    counts: Array,
    pulses: Bytes | None,
) -> None: ...
