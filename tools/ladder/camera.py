"""Photographs of a surface under random light, zoom, pose, focus, exposure and noise."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from surfaces import SIDE, Plane, Surface, blur, log_uniform

PHOTOGRAPH_SIDE = 160
DISTANCES = 6  # a quarter of an octave apart


def photograph(rng: Generator, surface: Surface) -> tuple[NDArray[np.uint8], int]:
    """An 8-bit picture, and how many steps back the camera stood."""
    distance = int(rng.integers(DISTANCES))
    image = _projected(rng, _lit(rng, surface), 2 ** ((distance + rng.uniform(-0.4, 0.4)) / 4))
    if rng.random() < 0.45:
        image = blur(image, log_uniform(rng, 0.4, 2 if distance < 2 else 0.9))
    return _developed(rng, image), distance


def _lit(rng: Generator, surface: Surface) -> Plane:
    azimuth = rng.uniform(0, 2 * np.pi)
    zenith = rng.uniform(0, 0.3) if rng.random() < 0.33 else rng.uniform(0.5, 1.2)
    lamp = np.array([np.cos(azimuth) * np.sin(zenith), np.sin(azimuth) * np.sin(zenith), np.cos(zenith)])
    direct = np.maximum(_facing(surface, lamp), 0)
    if zenith > 0.5:
        overhang = np.zeros_like(direct)
        for reach in (2, 4, 8, 14):
            shift = -round(reach * np.sin(azimuth)), -round(reach * np.cos(azimuth))
            rise = np.roll(surface.height, shift, (0, 1)) - surface.height
            overhang = np.maximum(overhang, rise - float(reach / np.tan(zenith)))
        direct *= np.exp(-np.minimum(2 * overhang, 20))
    image = surface.albedo * (
        blur(direct, surface.translucency) + surface.ambient * log_uniform(rng, 0.6, 1.6)
    )
    if surface.gloss:
        halfway = lamp + np.array([*rng.normal(0, 0.25, 2), 1])
        image += surface.gloss * np.exp(np.maximum(surface.shininess * (_facing(surface, halfway) - 1), -20))
    return image


def _facing(surface: Surface, direction: NDArray[np.float64]) -> Plane:
    x, y, z = (direction / np.linalg.norm(direction)).tolist()
    return x * surface.normals[0] + y * surface.normals[1] + z * surface.normals[2]


def _rotation(rng: Generator) -> NDArray[np.float64]:
    angle = rng.uniform(0, 2 * np.pi)
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _projected(rng: Generator, image: Plane, step: float) -> Plane:
    side = PHOTOGRAPH_SIDE
    squeeze = 1 / np.cos(rng.uniform(0, 0.5 if rng.random() < 0.7 else 0.95))
    centre, pose, place = np.eye(3), np.eye(3), np.eye(3)
    centre[:2, 2] = -side / 2
    pose[:2, :2] = step * _rotation(rng) @ np.diag([squeeze**0.5, squeeze**-0.5]) @ _rotation(rng)
    pose[2, :2] = rng.normal(0, 0.0012 * (squeeze - 1) ** 0.5, 2)
    place[:2, 2] = SIDE / 2 + rng.uniform(-1, 1, 2) * max(SIDE / 2 - 0.55 * side * step, 15)
    return cv2.warpPerspective(
        blur(image, rng.uniform(0.3, 0.5) * step),
        place @ pose @ centre,
        (side, side),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REFLECT,
    )


def _developed(rng: Generator, image: Plane) -> NDArray[np.uint8]:
    patches = rng.standard_normal((rng.integers(2, 6),) * 2, np.float32)
    unevenness = cv2.resize(patches, image.shape, interpolation=cv2.INTER_CUBIC) * log_uniform(rng, 0.01, 0.2)
    image = np.maximum(image * np.exp(unevenness), 0)
    image = np.minimum(image / image.mean() * log_uniform(rng, 0.1, 0.5), 1) ** rng.uniform(0.45, 0.85)
    image = 255 * image + log_uniform(rng, 0.3, 2.5) * rng.standard_normal(image.shape, np.float32)
    if rng.random() < 0.4:
        image += rng.random() * (image - blur(image, 1))  # a camera's sharpening
    picture = np.clip(image + 0.5, 0, 255).astype(np.uint8)
    if rng.random() < 0.2:
        _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 96))])
        picture = cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)
    return picture
