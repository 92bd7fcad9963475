"""The demo's materials: three photographs and seven procedural reliefs, and how a lamp shades them."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from texcore._core.arrays import Array, Doubles

SIDE = 512


def _normalised(field: Array) -> Doubles:
    return np.asarray((field - field.mean()) / field.std(), np.float64)


def _noise(random: Generator, period: float, octaves: float = 0.7, stretch: float = 1) -> Doubles:
    """Noise whose wavelengths lie within some octaves of a period, and are `stretch` times longer across."""
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None], stretch * np.fft.rfftfreq(SIDE))
    band = np.exp(-0.5 * (np.log2(np.maximum(frequency * period, 1e-9)) / octaves) ** 2)
    return _normalised(np.fft.irfft2(band * np.fft.rfft2(random.standard_normal((SIDE, SIDE)))))


def _gaps(random: Generator, spacing: float) -> Doubles:
    """Each point's distance, in spacings, to the nearest of some scattered seeds."""
    from scipy.ndimage import distance_transform_edt

    return np.asarray(distance_transform_edt(random.random((SIDE, SIDE)) > spacing**-2) / spacing)


def _waves(random: Generator, period: float, axis: int, wobble: float) -> Doubles:
    position = np.indices((SIDE, SIDE))[axis] + wobble * _noise(random, 90)
    return np.asarray(np.sin(2 * np.pi * position / period))


def _weave(random: Generator) -> Doubles:
    warp, weft = _waves(random, 26, 0, 1.2), _waves(random, 26, 1, 1.2)
    return np.asarray(np.abs(warp) + np.abs(weft) + 0.8 * warp * weft)


def _photograph(name: str, random: Generator) -> Doubles:
    import skimage.data

    return np.asarray(getattr(skimage.data, name)(), np.float64)


PHOTOGRAPHS = ("brick", "grass", "gravel")
_FIELDS: dict[str, Callable[[Generator], Doubles]] = {
    **{name: partial(_photograph, name) for name in PHOTOGRAPHS},
    "bark": lambda random: -np.abs(_noise(random, 30, 0.8, 3)).T,
    "cord": lambda random: np.abs(_waves(random, 24, 1, 1.5)) + 0.08 * _noise(random, 8),
    "foam": lambda random: np.minimum(_gaps(random, 14), 0.45) ** 2,
    "leather": lambda random: -(np.minimum(_gaps(random, 13), 0.9) ** 2),
    "plaster": lambda random: np.tanh(2 * _noise(random, 40, 0.9)),
    "sand": lambda random: _noise(random, 13),
    "weave": _weave,
}
MATERIALS = tuple(sorted(_FIELDS))


def shaded(material: str, lamps: list[tuple[float, float, float]]) -> list[Doubles]:
    """A material's brightness, about 1 on average, under lamps from these (down, right, up) directions.

    Reliefs are matte, with some grain and stains. A photograph supplies the stains and, from its own
    brightness, a shallow relief.
    """
    from scipy.ndimage import gaussian_filter

    random = np.random.default_rng(MATERIALS.index(material))
    field = _normalised(_FIELDS[material](random))
    slopes = np.array(np.gradient(gaussian_filter(field, 1)))
    slopes *= (0.3 if material in PHOTOGRAPHS else 0.45) / slopes.std()
    slopes += 0.1 * np.array([_noise(random, 6), _noise(random, 6)])
    stains = field if material in PHOTOGRAPHS else 0.4 * field + 0.25 * _noise(random, 60, 1.5)
    albedo = np.exp(0.2 * stains) / np.sqrt(1 + (slopes**2).sum(axis=0))
    pictures = [
        albedo * (0.25 + np.maximum(up - down * slopes[0] - right * slopes[1], 0))
        for down, right, up in lamps
    ]
    return [picture / picture.mean() for picture in pictures]
