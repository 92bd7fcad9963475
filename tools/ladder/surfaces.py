"""Random procedural surfaces: layers of patterns that give a height and a pigment."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

Plane = NDArray[np.float32]
Layer = tuple[Plane, Plane]  # height, pigment

SIDE = 448
ROWS, COLUMNS = np.mgrid[:SIDE, :SIDE].astype(np.float32)
_DOWN, _ACROSS = fft.fftfreq(SIDE).astype(np.float32)[:, None], fft.rfftfreq(SIDE).astype(np.float32)


@dataclass(frozen=True)
class Surface:
    height: Plane
    normals: tuple[Plane, Plane, Plane]
    albedo: Plane
    gloss: float
    shininess: float
    ambient: float
    translucency: float


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def blur(plane: Plane, sigma: float) -> Plane:
    return cv2.GaussianBlur(np.ascontiguousarray(plane, np.float32), (0, 0), sigma)


def standardised(plane: Plane) -> Plane:
    return ((plane - plane.mean()) / (plane.std() + 1e-9)).astype(np.float32)


def noise(rng: Generator, size: float, stretch: float = 1, slope: float = 0, band: float = 0) -> Plane:
    """Gaussian noise: smooth at `size`, or with a power-law `slope`, or in a `band` round that wavelength."""
    frequency = np.sqrt(_ACROSS**2 * stretch + _DOWN**2 / stretch) * size + 1e-3
    if band:
        gain = np.exp(-0.5 * (np.log(frequency) / band) ** 2)
    else:
        gain = (1 + frequency**2) ** (-slope / 2) if slope else np.exp(-np.minimum(frequency**2, 30))
    white = rng.standard_normal((*gain.shape, 2), np.float32).view(np.complex64)[..., 0]
    return standardised(fft.irfft2(gain * white))


def warped(rng: Generator, planes: Plane, size: float, amount: float) -> Plane:
    columns, rows = COLUMNS + amount * noise(rng, size), ROWS + amount * noise(rng, size)
    return cv2.remap(planes, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def clouds(rng: Generator, size: float) -> Layer:
    stretch = 1.0 if rng.random() < 0.7 else log_uniform(rng, 1.3, 12) ** int(rng.choice([-1, 1]))
    match rng.integers(4):
        case 0:
            plane = noise(rng, 2 * size, stretch, band=rng.uniform(0.15, 0.8))
        case 1:
            plane = noise(rng, 1.5 * size, stretch)
        case _:
            plane = noise(rng, 3 * size, stretch, slope=rng.uniform(0.8, 3))
    match rng.integers(6):
        case 0:
            plane = np.abs(plane)
        case 1:
            plane = np.tanh((plane - rng.uniform(0, 1.5)) * log_uniform(rng, 1, 6))
        case 2:
            plane = np.exp(plane * rng.uniform(0.3, 0.9))
        case 3:
            plane = np.maximum(plane - rng.uniform(-0.5, 1.5), 0)
    if rng.random() < 0.25:
        plane = warped(rng, plane, 5 * size, size * rng.uniform(0.2, 1))
    return plane, plane


def weave(rng: Generator, size: float) -> Layer:
    size, wander = size**0.75 * 1.3, log_uniform(rng, 0.02, 0.3)
    across = COLUMNS / size + wander * noise(rng, size * log_uniform(rng, 3, 20), log_uniform(rng, 0.1, 1))
    across += 0.3 * rng.random() * noise(rng, 200)
    down = ROWS / (size * log_uniform(rng, 0.6, 1.7))
    down += wander * noise(rng, size * log_uniform(rng, 3, 20), log_uniform(rng, 1, 10))
    roundness, slubs = log_uniform(rng, 0.4, 3), log_uniform(rng, 0.03, 0.4)
    warp = np.abs(np.sin(np.pi * across)) ** roundness * (1 + slubs * noise(rng, 5 * size, 1 / 16))
    weft = np.abs(np.sin(np.pi * down)) ** roundness
    weft *= 1 + slubs * log_uniform(rng, 0.5, 2) * noise(rng, 5 * size, 16)
    turn, crimp = 2 * np.pi / int(rng.choice([2, 2, 2, 3, 4])), rng.uniform(0.2, 0.9)
    warp *= 1 + crimp * np.cos(turn * (down - 0.5 + np.floor(across)))
    weft *= (1 - crimp * np.cos(turn * (across - 0.5 + np.floor(down)))) * rng.uniform(0.5, 1)
    height = np.maximum(warp, weft)
    return height, height if rng.random() < 0.7 else (warp > weft).astype(np.float32)


def stripes(rng: Generator, size: float) -> Layer:
    wander = noise(rng, size * log_uniform(rng, 4, 40), log_uniform(rng, 0.1, 1))
    phase = COLUMNS / (1.5 * size) + log_uniform(rng, 0.02, 1.5) * wander
    plane = np.abs(np.sin(np.pi * phase)) ** log_uniform(rng, 0.3, 4) if rng.random() < 0.75 else phase % 1
    wear = noise(rng, size * log_uniform(rng, 1, 8), log_uniform(rng, 0.1, 1))
    plane *= 1 + log_uniform(rng, 0.03, 0.5) * wear
    return plane, plane


def scattered(rng: Generator, spacing: float) -> tuple[NDArray[np.intp], ...]:
    """Rows and columns of points, at random or on a jittered lattice."""
    if rng.random() < 0.7:
        return tuple(rng.integers(SIDE, size=(2, int((SIDE / spacing) ** 2) + 2)))
    points = np.mgrid[: SIDE : spacing * log_uniform(rng, 0.6, 1.6), :SIDE:spacing]
    points[1, ::2] += spacing / 2 * rng.integers(2)
    points += spacing * log_uniform(rng, 0.01, 0.3) * rng.standard_normal(points.shape)
    return tuple(points.reshape(2, -1).astype(np.intp) % SIDE)


def cells(rng: Generator, size: float) -> Layer:
    empty = np.ones((SIDE, SIDE), np.uint8)
    empty[scattered(rng, 1.6 * size)] = 0
    distance, label = cv2.distanceTransformWithLabels(empty, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    tone = rng.standard_normal(label.max() + 1, np.float32)[label]
    match rng.integers(3):
        case 0:
            height = distance ** log_uniform(rng, 0.6, 2)
        case 1:
            radius = size * rng.uniform(0.2, 0.7) * np.exp(rng.uniform(0, 0.6) * tone)
            height = np.minimum(distance / radius, 1) ** 2
        case _:
            inner = (label == np.roll(label, 1, 0)) & (label == np.roll(label, 1, 1))
            from_edge = cv2.distanceTransform(inner.astype(np.uint8), cv2.DIST_L2, 3)
            height = np.tanh(from_edge / (size * log_uniform(rng, 0.05, 1.5)))
    height, share = standardised(height), rng.random() ** 2
    planes = np.dstack([height, (1 - share) * height + 1.5 * share * tone])
    if rng.random() < 0.6:
        planes = warped(rng, planes, size * log_uniform(rng, 1, 4), size * log_uniform(rng, 0.04, 0.3))
    return planes[..., 0], planes[..., 1]


def spots(rng: Generator, size: float) -> Layer:
    plane = np.zeros((SIDE, SIDE), np.float32)
    points = scattered(rng, max(size, 4) * log_uniform(rng, 0.7, 3))
    plane[points] = np.exp(rng.random() * rng.standard_normal(len(points[0])))
    sigma = max(size * log_uniform(rng, 0.06, 0.25), 0.7)
    stretch = 1 if rng.random() < 0.7 else log_uniform(rng, 1, 3)
    plane = cv2.GaussianBlur(plane, (0, 0), sigma, sigmaY=sigma * stretch)
    if rng.random() < 0.4:
        plane = np.tanh(standardised(plane))
    return plane, plane


def leaves(rng: Generator, size: float) -> Layer:
    """Ellipses, polygons or fibres that fall on each other."""
    size = max(size, 6)
    count = int(min((SIDE / size) ** 2 * log_uniform(rng, 0.15, 2.5), 2500)) + 10
    corners, jitter, aspect = [
        (14, 0, log_uniform(rng, 1, 2.5)),
        (int(rng.integers(3, 7)), 0.5, log_uniform(rng, 1, 2.5)),
        (4, 0, log_uniform(rng, 4, 25)),
    ][rng.integers(3)]
    angles = np.arange(corners) * 2 * np.pi / corners + rng.uniform(-jitter, jitter, (count, corners))
    outlines = 0.6 * size * (np.cos(angles) * aspect**0.5 + 1j * np.sin(angles) / aspect**0.5)
    growth, turn = rng.standard_normal((2, count, 1))
    outlines *= np.exp(rng.uniform(0.1, 0.8) * growth + 1j * rng.choice([0.15, 0.5, 9]) * turn)
    outlines += SIDE * (rng.random((count, 1)) + 1j * rng.random((count, 1)))
    polygons = np.stack([outlines.real, outlines.imag], axis=-1).astype(np.int32)
    height, pigment = np.zeros((2, SIDE, SIDE), np.float32)
    for index, tone in enumerate(rng.random(count) + rng.uniform(-0.5, 1)):
        cv2.fillConvexPoly(height, polygons[index], 0.3 + index / count)
        cv2.fillConvexPoly(pigment, polygons[index], float(tone))
    return blur(height, max(0.7, size * log_uniform(rng, 0.02, 0.15))), pigment


_BASES = {clouds: 0.34, weave: 0.16, stripes: 0.08, cells: 0.18, spots: 0.1, leaves: 0.14}
_DETAILS = (clouds, clouds, clouds, clouds, spots, cells, leaves)


def random_surface(rng: Generator) -> Surface:
    """A base pattern under one to three weaker ones, with a random finish."""
    height, pigment = np.zeros((2, SIDE, SIDE), np.float32)
    for depth in range(rng.integers(2, 5)):
        if depth == 0:
            pattern = list(_BASES)[rng.choice(len(_BASES), p=list(_BASES.values()))]
            size, strength = log_uniform(rng, 4, 45), 1.0
        else:
            pattern = _DETAILS[rng.integers(len(_DETAILS))]
            size, strength = log_uniform(rng, 2.5, 40), log_uniform(rng, 0.15, 1)
        relief, tone = pattern(rng, size)
        relief, tone = standardised(blur(relief, 0.7)), standardised(tone)
        if pattern is not weave and rng.random() < 0.5:
            relief = -relief
        if depth and rng.random() < 0.3:
            patches = np.exp(0.6 * noise(rng, log_uniform(rng, 20, 200)))
            relief, tone = relief * patches, tone * patches
        slope = float(np.hypot(np.diff(relief, axis=0).std(), np.diff(relief, axis=1).std())) + 1e-6
        height += relief * (strength / slope * log_uniform(rng, 0.3, 1))
        pigment += tone * (strength * log_uniform(rng, 0.1, 1) * int(rng.choice([-1, 1])))
    height *= log_uniform(rng, 0.2, 1.8)
    albedo = np.exp(np.clip(pigment * log_uniform(rng, 0.04, 0.7), -3, 2))
    reach = log_uniform(rng, 2, 8)
    albedo *= np.exp(
        np.clip((height - blur(height, reach)) / reach * rng.uniform(0, 2), -2, 0.4)
    )  # dark pits
    down, across = np.gradient(height)
    up = 1 / np.sqrt(1 + down**2 + across**2)
    return Surface(
        height,
        (-across * up, -down * up, up),
        albedo,
        gloss=0 if rng.random() < 0.6 else log_uniform(rng, 0.1, 8),
        shininess=log_uniform(rng, 8, 200),
        ambient=log_uniform(rng, 0.06, 0.6),
        translucency=log_uniform(rng, 0.3, 1.5),
    )
