from texcore._core.arrays import Array, Bytes, Doubles

class Pattern:
    margin: int
    n_bins: int
    def __init__(
        self,
        samples: Array,
        margin: int,
        mapping: int,
        n_bins: int,
        ri_bits: Array | None,
        ri_ranks: Array | None,
    ) -> None: ...
    def histograms(
        self, planes: Array, mask: Bytes | None, out: Doubles, offset: int, n_threads: int
    ) -> int: ...
    def codes(self, plane: Array, out: Array, n_threads: int) -> None: ...
