"""An image that has passed the gate, and the intensity conventions that descriptors share."""

import math

import numpy as np

from texcore._core import options
from texcore._core.arrays import Array, Bytes, Floats, ValueRange
from texcore._core.kernels import intensity
from texcore._core.threads import threads_for

# Further outside its value_range than this, an image would overflow float32 squares.
_MOST_RANGES = 1e9


class Picture:
    """Contiguous native `(C, H, W)` planes of uint8, uint16, float32 or float64, all finite.

    `mask` is None or `(H, W)` bytes of 0 and 1. The planes may be the caller's memory: never write to them.
    A stored value is (the caller's − `origin`) / 2^`exponent`; `stored_range` converts. `masked` says that
    there was a mask, though cropping may have used it up. If the planes keep outliers, `clean` is the picture
    without them, which gives the moments; otherwise it is None.
    """

    __slots__ = ("clean", "exponent", "mask", "masked", "origin", "planes")

    def __init__(
        self,
        planes: Array,
        mask: Bytes | None,
        masked: bool,
        origin: int,
        exponent: int,
        clean: "Picture | None" = None,
    ) -> None:
        self.planes = planes
        self.mask = mask
        self.masked = masked
        self.origin = origin
        self.exponent = exponent
        self.clean = clean

    @property
    def shape(self) -> tuple[int, int]:
        return self.planes.shape[1], self.planes.shape[2]

    def require_side(self, side: int, what: str, fix: str = "") -> None:
        """Refuse a picture with a side under `side`. `fix` names the option that would fit."""
        _, height, width = self.planes.shape
        if height < side or width < side:
            subject = "the region that mask= selects" if self.masked else "image"
            raise ValueError(
                f"{subject} is {height}x{width}, too small for {what}, which needs at least {side}x{side} "
                f"pixels; {fix or 'use a larger one'}"
            )

    def stored_range(self, value_range: ValueRange) -> ValueRange:
        """The caller's `value_range`, checked, in the units of `planes`."""
        with np.errstate(over="ignore"):
            low, high = np.ldexp(np.subtract(options.value_range(value_range), self.origin), -self.exponent)
        if not 1e-290 < high - low < math.inf:
            raise ValueError(f"value_range={value_range} is far from the image's values; give their range")
        return float(low), float(high)

    def moments(self, index: int = 0) -> tuple[float, float]:
        """The mean and deviation (divisor N) of a plane inside the mask. A constant one gives exactly 0."""
        if self.clean is not None:
            return self.clean.moments(index)
        plane, mask = self.planes[index], self.mask
        pivot = float(plane.flat[0 if mask is None else mask.argmax()])
        count = plane.size if mask is None else int(np.count_nonzero(mask))
        rows = np.empty((len(plane), 2))
        total, squares = intensity.sums(plane, mask, pivot, rows, threads_for(0.1 * plane.nbytes))
        mean = total / count
        return pivot + mean, math.sqrt(max(squares / count - mean * mean, 0.0))

    def span(self, index: int = 0, value_range: ValueRange | None = None) -> ValueRange:
        """The stored values that quantisers map to 0 and 1: `value_range`, or mean ± 3 deviations."""
        if value_range is not None:
            return self.stored_range(value_range)
        mean, deviation = self.moments(index)
        reach = 3 * deviation if mean + deviation > mean else abs(mean) or 1.0
        return mean - reach, mean + reach

    def standardised(self, index: int = 0, value_range: ValueRange | None = None) -> Floats:
        """A plane at mean 0 and deviation 1, or with `value_range` mapped to 0..1; 0 outside the mask."""
        if value_range is None:
            mean, deviation = self.moments(index)
            return self._rescaled(index, mean, 1 / deviation if deviation else 0.0, -math.inf, math.inf)
        low, high = self.stored_range(value_range)
        plane = self.planes[index]
        if max(low - float(plane.min()), float(plane.max()) - high) > _MOST_RANGES * (high - low):
            raise ValueError(f"value_range={value_range} is far from the image's values; give their range")
        return self._rescaled(index, low, 1 / (high - low), -math.inf, math.inf)

    def unit(self, index: int = 0, value_range: ValueRange | None = None) -> Floats:
        """A plane with its `span` mapped to 0..1, and clipped there. It is 0 outside the mask."""
        low, high = self.span(index, value_range)
        return self._rescaled(index, low, 1 / (high - low), 0.0, 1.0)

    def as_given(self, index: int = 0) -> Floats:
        """A plane in the caller's own units, for transforms that keep them. It is 0 outside the mask."""
        if abs(self.exponent) > 120:
            raise ValueError("image has values too large or too small for a float32 result; rescale it first")
        return self._rescaled(index, -self.origin, 2.0**self.exponent, -math.inf, math.inf)

    def _rescaled(self, index: int, origin: float, gain: float, low: float, high: float) -> Floats:
        out = np.empty(self.shape, np.float32)
        n_threads = threads_for(0.4 * out.size)
        intensity.rescale(self.planes[index], self.mask, origin, gain, low, high, out, n_threads)
        return out
