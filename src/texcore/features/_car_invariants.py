"""The scalar invariants α2..α4 and β1..β12 of fitted CAR models, in both variants."""

import math
from collections.abc import Sequence

import numpy as np

from texcore._core.arrays import Doubles
from texcore.transforms._car_model import RELATIVE_PRIOR, Level, solve
from texcore.transforms._car_plan import DIRECTIONS, NEIGHBOURS

NAMES = ("alpha2", "alpha3", "alpha4", *(f"beta{number}" for number in range(1, 13)))

_ETA = NEIGHBOURS
_PSI_0, _NU_0 = _ETA - 1, 1
# Under this share of the sums, a fixed prior would drown in their rounding error.
_LEAST_PRIOR = 1e-13


def per_pixel(levels: Sequence[Level], contrasts: Doubles) -> Doubles:
    """The (level, plane, direction, 29) coefficients and scalars of `variant="invariant"`.

    `contrasts` is what β1 and β2 take as the deviation of each level and plane.
    """
    probes = np.ones((len(levels[0].planes), len(DIRECTIONS), _ETA))
    measured = []
    for level in levels:
        sums, totals = level.statistics()
        models = solve(sums, np.full(len(sums), RELATIVE_PRIOR * level.count), probes)
        measured.append((models, sums[..., -1, -1], totals[:, None], level.residual_means(models)))
    models, squares, totals, residuals = map(np.array, zip(*measured, strict=True))
    count = np.array([level.count for level in levels], float)[:, None, None]
    noise, squares = models[..., _ETA] / count, squares / count
    log_noise, log_vy = np.log(noise), np.log(squares + RELATIVE_PRIOR)
    log_vz = models[..., _ETA + 1] - _ETA * np.log(count)
    log_unit, log_ratio = 2 * np.log(contrasts)[..., None], log_vy - log_noise
    beta1, beta2 = log_noise + log_unit, log_vz + _ETA * log_unit
    beta3, beta4 = log_vz - _ETA * log_noise, log_vz - _ETA * log_vy
    scalars = (
        np.log1p(count * models[..., _ETA + 2]),
        residuals[..., 0],
        np.sqrt(np.maximum(squares - (totals / count) ** 2, 0) / noise),
        *(beta1, beta2, beta3, beta4, np.exp(log_ratio)),
        np.log(residuals[..., 1]) + 0.5 * (log_ratio - math.log(2 * math.pi)),
        np.log1p(0.5 * log_ratio),
        *np.exp([beta1 / 2, beta2 / (2 * _ETA), beta3 / (2 * _ETA), beta4 / (2 * _ETA), log_ratio / 2]),
    )
    return _joined(models, scalars)


def as_printed(level: Level, contrast: Doubles) -> Doubles:
    """The (plane, direction, 29) coefficients and scalars of `variant="paper"`, with V0 = I in grey levels."""
    count, priors = level.count, np.maximum(contrast**-2, _LEAST_PRIOR * level.count)
    sums, totals = level.statistics()
    models = solve(sums, priors, level.last_neighbours())
    prior = priors[:, None]
    density = level.recurse(np.ones_like(sums) * np.eye(_ETA + 1) * prior[..., None, None], _NU_0)

    gamma, noise, squares = models[..., :_ETA], models[..., _ETA], sums[..., -1, -1]
    log_unit = 2 * np.log(contrast)[:, None]
    log_noise, log_vy = np.log(noise) + log_unit, np.log(squares + prior) + log_unit
    log_vz = models[..., _ETA + 1] + _ETA * log_unit
    psi, nu = _PSI_0 + count, _NU_0 + count
    constant = math.lgamma(nu / 2) - math.lgamma(_NU_0 / 2) - count / 2 * math.log(math.pi)
    evidence = constant - log_vz / 2 - nu / 2 * log_noise
    beta1, beta2 = log_noise + math.log(_PSI_0 / psi), log_vz + math.log(_PSI_0 / psi)
    beta3, beta4, log_ratio = log_vz - _ETA * log_noise, log_vz - _ETA * log_vy, log_vy - log_noise
    scalars = (
        1 + models[..., _ETA + 2],
        np.sqrt(np.maximum(1 - prior * (1 + (gamma**2).sum(axis=2)) / noise, 0)),
        np.sqrt(np.maximum(squares - totals[:, None] ** 2 / count, 0) / noise),
        *(beta1, beta2, beta3, beta4, np.exp(log_ratio)),
        np.log(density) + (log_vy - log_unit) / 2,
        np.log(np.maximum(evidence + (psi + 2) * log_vy, 1)),
        *np.exp([beta1 / 2, beta2 / (2 * _ETA), beta3 / 2, beta4 / 2, log_ratio / 2]),
    )
    return _joined(models, scalars)


def _joined(models: Doubles, scalars: Sequence[Doubles]) -> Doubles:
    return np.concatenate([models[..., :_ETA], np.moveaxis(np.array(scalars), 0, -1)], axis=-1)
