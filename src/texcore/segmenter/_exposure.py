"""Matching an image's exposure to that of the training images.

Standardising each image by itself would undo a change of exposure, but also a change in each class's share,
which is what users measure. So the gain and offset are fitted together with those shares.
"""

from typing import NamedTuple

import numpy as np

from texcore._algorithms.kmeans import kmeans
from texcore._core.arrays import Array, Doubles

PARTS = 4  # Gaussians for each class
_SAMPLE = 1000
_LEAST_VARIANCE = 0.05**2
_ROUNDS = 30


def _mixture(values: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """The centres, variances and weights of Gaussians fitted by EM."""
    centres = kmeans(values.astype(np.float32), PARTS, (0,))[0].astype(np.float64)
    variances, weights = np.tile(values.var(axis=0) / PARTS + _LEAST_VARIANCE, (PARTS, 1)), np.ones(PARTS)
    for _ in range(10):
        logs = -(np.square(values[:, None] - centres) / variances + np.log(variances)).sum(axis=2) / 2
        member = weights * np.exp(logs - logs.max(axis=1, keepdims=True)) + 1e-12
        member /= member.sum(axis=1, keepdims=True)
        weights, member = member.mean(axis=0), (member / member.sum(axis=0)).T
        centres = member @ values
        variances = np.maximum(member @ np.square(values) - centres**2, 0) + _LEAST_VARIANCE
    return centres, variances, weights


class Exposure(NamedTuple):
    """The training images' mean exposure, and Gaussians for the standardised values of their classes."""

    means: Doubles
    gains: Doubles
    centres: Doubles  # (1 + classes, PARTS, channels)
    variances: Doubles
    weights: Doubles  # (1 + classes, PARTS)

    @classmethod
    def fit(cls, means: Doubles, gains: Doubles, samples: list[Array]) -> "Exposure":
        """`samples` are the `(n, channels)` standardised values of whole images, and then of each class."""
        return cls(means, gains, *map(np.array, zip(*map(_mixture, samples), strict=True)))

    def matched(
        self, sample: Array, means: Doubles, gains: Doubles, tolerance: float
    ) -> tuple[Doubles, Doubles]:
        """The means and gains for an image with this `(channels, n)` sample and these of its own.

        `tolerance` is the log likelihood of a value that is not worth a change of exposure.
        """
        values = (sample[:, :: sample.shape[1] // _SAMPLE + 1].T - means) * gains
        with np.errstate(over="ignore"):
            unchanged = np.clip(
                [self.gains / gains, (means - self.means) * self.gains], [[1e-6], [-1e6]], 1e6
            )
        starts = [unchanged, np.outer([1, 0], np.ones(len(means)))]
        fits = [
            self._refined(values, scale, shift, free) for free in (False, True) for scale, shift in starts
        ]
        # Few classes fit at many exposures, so the simplest explanation that is about as good wins.
        floor = max(fit[0] for fit in fits) - tolerance
        _, scale, shift = next(fit for fit in fits if fit[0] >= floor)
        return means - shift / (scale * gains), scale * gains

    def _refined(
        self, values: Doubles, scale: Doubles, shift: Doubles, free: bool
    ) -> tuple[float, Doubles, Doubles]:
        """EM for the classes' shares and, if `free`, for `scale * values + shift`; and the likelihood."""
        n_channels = values.shape[1]
        centres, precisions = self.centres.reshape(-1, n_channels), 1 / self.variances.reshape(-1, n_channels)
        constants = (np.log(precisions) - precisions * centres**2).sum(axis=1) / 2
        shares = np.full((len(self.weights), 1), 1 / len(self.weights))
        for _ in range(_ROUNDS if free else 5):
            moved = scale * values + shift
            densities = np.exp(
                np.maximum(constants + moved @ (precisions * centres).T - moved**2 @ precisions.T / 2, -200)
            )
            densities *= (shares * self.weights).ravel()
            totals = densities.sum(axis=1, keepdims=True) + 1e-3 * 0.2**n_channels  # what is of no class
            likelihood = float(np.log(totals).mean() + np.log(scale).sum()) / n_channels
            densities /= totals
            total = densities.sum()
            shares = (densities.reshape(len(values), len(shares), -1).sum(axis=(0, 2))[:, None] + 1) / (
                total + len(shares)
            )
            if free and total > 1:
                weights, targets = densities @ precisions, densities @ (precisions * centres)
                middle = (weights * values).sum(axis=0) / weights.sum(axis=0)
                spread = (weights * (values - middle) ** 2).sum(axis=0) + 1e-6
                half = (targets * (values - middle)).sum(axis=0) / 2
                scale = ((half + np.sqrt(half**2 + spread * total)) / spread).clip(0.1, 10)
                shift = targets.sum(axis=0) / weights.sum(axis=0) - scale * middle
        return likelihood, scale, shift
