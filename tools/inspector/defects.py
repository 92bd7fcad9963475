"""Random marks on a log image, with strengths set against the texture around them."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from surfaces import Plane, log_uniform

KINDS = {"crack": 0.32, "spot": 0.26, "stain": 0.09, "weave": 0.1, "patch": 0.05, "dent": 0.07, "band": 0.11}


def blur(plane: Plane, sigma: float) -> Plane:
    if sigma > 6:
        small = cv2.resize(plane, None, fx=3 / sigma, fy=3 / sigma, interpolation=cv2.INTER_AREA)
        return cv2.resize(blur(small, 3), plane.shape[::-1])
    return cv2.GaussianBlur(plane, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)


def field(rng: Generator, shape: tuple[int, ...], size: float, stretch: float = 1) -> Plane:
    """Smooth noise of about unit variance, with features `size` wide and `stretch` times as tall."""
    knots = rng.standard_normal((int(shape[0] / size / stretch) + 2, int(shape[1] / size) + 2), np.float32)
    return cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _drawn(shape: tuple[int, ...], points: NDArray[np.complex128], width: int, softness: float) -> Plane:
    canvas, corners = np.zeros(shape, np.uint8), [(16 * np.c_[points.real, points.imag]).astype(np.int32)]
    if width:
        cv2.polylines(canvas, corners, False, 255, width, cv2.LINE_AA, 4)
    else:
        cv2.fillPoly(canvas, corners, 255, cv2.LINE_AA, 4)
    return blur(canvas.astype(np.float32) / 255, softness)


def _blob(rng: Generator, shape: tuple[int, ...], at: complex, radius: float, softness: float) -> Plane:
    angles, lobes = np.arange(40) * np.pi / 20, np.arange(2, 9)[:, None]
    waves = (
        rng.normal(0, rng.uniform(0.1, 0.5), (7, 1)) / lobes * np.cos(lobes * angles + 7 * rng.random((7, 1)))
    )
    aspect = log_uniform(rng, 1, 1.8)
    outline = radius * np.exp(waves.sum(axis=0)) * (np.cos(angles) * aspect + 1j * np.sin(angles) / aspect)
    return _drawn(shape, at + outline * np.exp(7j * rng.random()), 0, softness)


def _curve(rng: Generator, shape: tuple[int, ...], at: complex, length: float, width: float) -> Plane:
    count = max(int(length / 4), 3)
    heading = rng.uniform(0, 7) if rng.random() < 0.65 else rng.integers(4) * np.pi / 2 + rng.normal(0, 0.05)
    bends = np.cumsum(rng.normal(0, log_uniform(rng, 0.003, 0.15), count))
    path = np.cumsum(np.exp(1j * (heading + bends + rng.normal(0, log_uniform(rng, 0.01, 0.5), count))))
    path = at + (path - path[rng.integers(count, size=1)]) * length / count
    return _drawn(shape, path, int(width), max(0.3, width * rng.uniform(0.1, 0.4)))


def _band(rng: Generator, shape: tuple[int, ...], at: complex, width: float) -> Plane:
    along = 1j ** rng.integers(2) * np.exp(1j * rng.normal(0, 0.015))
    corners = np.array([1, 1, -1, -1]) * log_uniform(rng, 40, 400) + np.array([1j, -1j, -1j, 1j]) * width / 2
    return _drawn(shape, at + along * corners, 0, log_uniform(rng, 0.4, 1 + width / 8))


def _rewoven(rng: Generator, image: Plane, at: complex, grain: float, sign: int) -> Plane:
    """The change that turns the whole texture into another."""
    detail = image - blur(image, log_uniform(rng, 3, 10))
    match rng.integers(6):
        case 0:
            other = blur(detail, log_uniform(rng, 1.2, 3))
        case 1:
            other = detail * log_uniform(rng, 1.5, 2.8) ** (1 if rng.random() < 0.5 else -1)
        case 2:
            turn = cv2.getRotationMatrix2D(
                (at.real, at.imag), rng.uniform(20, 90), log_uniform(rng, 1.4, 2.2)
            )
            other = cv2.warpAffine(detail, turn, image.shape[::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
        case 3:
            rough = field(rng, image.shape, log_uniform(rng, 1.2, 6), log_uniform(rng, 0.5, 2))
            other = detail * rng.uniform(0.3, 1) + rough * grain * log_uniform(rng, 1.8, 5)
        case 4:
            smear = (1, int(rng.integers(7, 25)))[:: 1 if rng.random() < 0.5 else -1]
            other = cv2.blur(detail, smear) * rng.uniform(1, 2) + sign * grain * rng.uniform(0, 3)
        case _:
            other = detail * rng.uniform(0.6, 1.3) + sign * grain * log_uniform(rng, 2.5, 9)
    return other - detail


def stark_mark(rng: Generator, image: Plane, at: complex) -> tuple[Plane, Plane]:
    """As `mark`, for what could pass for a seam or a background: a bar right across, or a flat area."""
    rows, columns = np.indices(image.shape, np.float32)
    angle = rng.uniform(0, 7) if rng.random() < 0.2 else rng.integers(4) * np.pi / 2
    across = (columns - at.real) * np.cos(angle) + (rows - at.imag) * np.sin(angle)
    along = (columns - at.real) * np.sin(angle) - (rows - at.imag) * np.cos(angle)
    form, size = rng.random(), log_uniform(rng, 2, 45)
    if form < 0.55:
        depth = log_uniform(rng, 0.5, 10) - np.abs(across)
    elif form < 0.7:
        depth = across - np.quantile(across[::8, ::8], rng.uniform(0.4, 0.95))
    elif form < 0.9:
        depth = np.minimum(size - np.abs(across), size * log_uniform(rng, 0.5, 2) - np.abs(along))
    else:
        depth = size - np.hypot(across, along)
    cover = np.clip(0.5 + depth / log_uniform(rng, 0.5, 2), 0, 1).astype(np.float32)
    grain = float(np.std(blur(image, 1) - blur(image, 5))) + 0.003
    tone = log_uniform(rng, min(2.5 * grain, 1), 2.5) * (-1 if rng.random() < 0.6 else 1)
    other = image.mean() + tone * (rng.random() < 0.85) - image
    if rng.random() < 0.5:
        other = np.full_like(image, tone)
    elif rng.random() < 0.3:
        other = other + field(rng, image.shape, log_uniform(rng, 1, 6)) * image.std() * rng.uniform(1.5, 4)
    return (cover * other).astype(np.float32), cover


def mark(rng: Generator, image: Plane, kind: str, at: complex) -> tuple[Plane, Plane]:
    """The change that a mark at column + 1j * row makes, and its coverage of each pixel from 0 to 1."""
    shape, sign = image.shape, -1 if rng.random() < 0.68 else 1
    row, column = int(at.imag), int(at.real)
    near = np.ascontiguousarray(image[max(row - 40, 0) : row + 40, max(column - 40, 0) : column + 40])

    def grain(size: float) -> float:
        """The texture's contrast at this size. A fine weave hides less than noise of equal contrast does."""
        size = max(size, 0.4)
        bands = (
            k * (blur(near, k * size) - blur(near, 3 * k * size + 1)) for k in ((1, 3) if size < 2 else (1,))
        )
        return 1.48 * min(float(np.median(np.abs(band[::2, ::2]))) for band in bands) + 0.002

    mottle = np.clip(1 + rng.uniform(0, 0.5) * field(rng, shape, log_uniform(rng, 3, 25)), 0, 2)
    match kind:
        case "crack":
            width = log_uniform(rng, 1, 5)
            length = log_uniform(rng, max(18, 6 * width), 220)
            cover = _curve(rng, shape, at, length, width)
            change = sign * mottle * grain(width / 2.5) * log_uniform(rng, 3, 10) * (40 / length) ** 0.25
        case "spot":
            radius = log_uniform(rng, 1.2, 10)
            cover = _blob(rng, shape, at, radius, max(0.4, radius * rng.uniform(0.05, 0.4)))
            change = sign * mottle * grain(radius / 2) * log_uniform(rng, 7, 20)
        case "stain":
            radius = log_uniform(rng, 8, 35)
            cover = _blob(rng, shape, at, radius, radius * log_uniform(rng, 0.03, 0.3))
            change = sign * mottle * grain(min(radius / 3, 8)) * log_uniform(rng, 5, 25)
        case "patch":
            radius = log_uniform(rng, 30, 70)
            cover = _blob(rng, shape, at, radius, radius * log_uniform(rng, 0.02, 0.25))
            change = sign * grain(8) * log_uniform(rng, 4, 14)
        case "dent":
            radius = log_uniform(rng, 3, 20)
            if rng.random() < 0.5:
                cover = _blob(rng, shape, at, radius, radius / 4)
            else:
                cover = _curve(rng, shape, at, log_uniform(rng, 30, 150), radius / 2 + 1)
            down, across = np.gradient(cover)
            light = rng.uniform(0, 7)
            slope = down * np.cos(light) + across * np.sin(light)
            change = (
                slope
                / (np.abs(slope).max() + 1e-9)
                / (cover + 0.2)
                * grain(radius / 4)
                * log_uniform(rng, 5, 16)
            )
        case _:
            radius = log_uniform(rng, 8, 60)
            if kind == "band":
                cover = _band(rng, shape, at, log_uniform(rng, 1.5, 70))
            else:
                cover = _blob(rng, shape, at, radius, log_uniform(rng, 0.7, radius / 5))
            change = _rewoven(rng, image, at, grain(1.5), sign) + rng.normal(0, 2) * grain(4) * (
                rng.random() < 0.5
            )
    return np.clip(cover * change, -2.2, 1.6).astype(np.float32), cover / (cover.max() + 1e-9)
