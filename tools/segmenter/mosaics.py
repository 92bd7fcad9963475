"""Mosaics of procedural surfaces, each photographed under uneven light and focus."""

import sys
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

sys.path.insert(0, str(Path(__file__).parents[1] / "ladder"))
from camera import _lit, _rotation
from surfaces import SIDE, Plane, blur, log_uniform, noise, random_surface, standardised

Image = NDArray[np.uint8]


def field(rng: Generator, size: float) -> Plane:
    """A random plane that is smooth over `size` pixels."""
    coarse = blur(rng.standard_normal((SIDE // 8,) * 2), size / 8)
    return standardised(cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC))


def photographs(seed: int) -> list[Image]:
    """Views of two surfaces, and of each with flecks or lumps of the other."""
    rng = np.random.default_rng([1, seed])
    first, second = (_lit(rng, random_surface(rng)) for _ in range(2))
    surfaces = [first, second]
    for ground, lumps in (first, second), (second, first):
        size = log_uniform(rng, 5, 30)
        share = blur((noise(rng, 3 * size, log_uniform(rng, 1, 3), 3) > rng.uniform(0, 1.8)), 0.7)
        lumps = blur(lumps, log_uniform(rng, 0.3, 3)) * (
            ground.mean() / lumps.mean() * log_uniform(rng, 0.5, 2)
        )
        surfaces.append(ground + share * (lumps - ground) * rng.uniform(0.4, 1))
    return [_photograph(rng, surface) for surface in surfaces]


def _photograph(rng: Generator, lit: Plane) -> Image:
    """Unlike a descriptor's small views, this one changes from one side to the other."""
    step, slant = log_uniform(rng, 0.35, 1.5), rng.uniform(0, 0.4 if rng.random() < 0.5 else 1)
    centre, pose = np.eye(3), np.eye(3)
    centre[:2, 2] = -SIDE / 2
    pose[:2, :2] = step * _rotation(rng) @ np.diag(np.cos(slant) ** np.array([-0.5, 0.5])) @ _rotation(rng)
    pose[2, :2] = rng.normal(0, 0.0006 * slant, 2)
    places = np.dstack([*np.indices((SIDE, SIDE), np.float32)[::-1]])
    places = cv2.perspectiveTransform(places, np.linalg.inv(centre) @ pose @ centre)
    if rng.random() < 0.3:  # the grain bends
        places += log_uniform(rng, 2, 14) * np.dstack([field(rng, 50), field(rng, 50)])
    image = cv2.remap(blur(lit, 0.3 * step), places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)
    image = np.maximum(image, 0)
    if rng.random() < 0.7:  # real surfaces have detail at every scale
        detail = noise(rng, 100, slope=rng.uniform(0.4, 1.3)) * np.exp(rng.uniform(0, 0.5) * field(rng, 8))
        image *= np.exp(detail * min(image.std() / image.mean(), 0.5) * log_uniform(rng, 0.2, 1))
    if rng.random() < 0.4:  # stains, and a lamp to one side
        image *= np.exp(log_uniform(rng, 0.05, 0.4) * field(rng, log_uniform(rng, 15, 150)))
    image = np.minimum(image / image.mean() * log_uniform(rng, 0.12, 0.5), 1) ** rng.uniform(0.45, 0.85)
    if rng.random() < 0.6:  # part of it is out of focus
        depth = np.abs(field(rng, 150) + rng.normal()) * log_uniform(rng, 0.4, 1.6)
        copies = [image, *(blur(image, sigma) for sigma in (0.6, 1.0, 1.6, 2.4))]
        image = sum(copy * np.maximum(1 - abs(depth.clip(0, 4) - k), 0) for k, copy in enumerate(copies))
    image = 255 * image + log_uniform(rng, 0.2, 1.2) * rng.standard_normal(image.shape, np.float32)
    image += rng.random() * (image - blur(image, 1))  # a camera's sharpening
    picture = np.clip(image + 0.5, 0, 255).astype(np.uint8)
    if rng.random() < 0.4:
        _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 96))])
        picture = cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)
    return picture


def lookalikes(pictures: Image) -> NDArray[np.intp]:
    """For each picture, the 40 whose energies by scale are most like its own, from other surfaces."""
    profiles = []
    for picture in pictures:
        copies = [standardised(picture[:, :224].astype(np.float32))]
        for _ in range(4):
            copies.append(cv2.pyrDown(copies[-1]))
        profiles.append([np.log(np.abs(cv2.Laplacian(copy, -1)).mean() + 1e-3) for copy in copies])
    gaps = np.square(np.array(profiles)[:, None] - profiles).sum(axis=2)
    family = np.arange(len(pictures)) // 4
    gaps[family[:, None] == family] = np.inf
    return gaps.argsort(axis=1)[:, :40]


def mosaic(seed: int, pictures: Image, alike: NDArray[np.intp]) -> tuple[Image, Image]:
    """A picture of one to seven textures, grey or in colour, and its labels from 0."""
    rng = np.random.default_rng([2, seed])
    count = int(rng.choice([1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 7]))
    pool = rng.choice(alike) if rng.random() < 0.6 else rng.choice(len(pictures), 40, replace=False)
    pool = pool[np.unique(pool // 4, return_index=True)[1]]
    layers = np.array(
        [np.rot90(pictures[k], rng.integers(4)) for k in rng.choice(pool, count, False)], np.float32
    )
    if rng.random() < 0.7:  # brightness, and mostly contrast, must not give the answer away
        deviations = layers.std(axis=(1, 2), keepdims=True) + 1
        contrast = 35 if rng.random() < 0.7 else deviations
        layers = (layers - layers.mean(axis=(1, 2), keepdims=True)) / deviations * contrast + 128
    if rng.random() < 0.25:
        layers = np.array([_coloured(rng, layer, pictures, log_uniform(rng, 0.01, 0.4)) for layer in layers])
    elif rng.random() < 0.05:  # a channel of noise
        layers = np.stack([layers, 128 + 30 * rng.standard_normal(layers.shape, np.float32)], axis=-1)
    if count > 1 and rng.random() < 0.2:  # one texture in two tones or colours is two
        step = rng.normal(size=layers.shape[3:])
        step *= max(layers[0].std(axis=(0, 1)).mean(), 10) * rng.uniform(1, 2.5) / np.sqrt(np.mean(step**2))
        layers[1] = layers[0, ::-1, ::-1] + step / 2
        layers[0] -= step / 2
    if rng.random() < 0.65:
        size = log_uniform(rng, 35, 80)
        heights = [field(rng, size) for _ in range(count)]
    else:
        rows, columns = np.indices((SIDE, SIDE)) + 8 * np.array([field(rng, 15), field(rng, 15)])
        heights = [-np.hypot(rows - y, columns - x) for y, x in rng.uniform(0, SIDE, (count, 2))]
    labels = np.argmax(heights, axis=0)
    image = layers[labels, *np.indices(labels.shape, sparse=True)]
    return image.clip(0, 255).round().astype(np.uint8), labels.astype(np.uint8)


def _coloured(rng: Generator, layer: Plane, pictures: Image, tint: float) -> Plane:
    """A tint, with hue that follows the brightness, a second pattern and slow drifts."""
    causes = [
        standardised(layer),
        standardised(blur(rng.choice(pictures), 1)),
        field(rng, log_uniform(rng, 10, 100)),
    ]
    mixing = rng.normal(size=(3, 3)) * [[log_uniform(rng, 0.003, most)] for most in (0.06, 0.06, 0.04)]
    return layer[..., None] * np.exp(np.dstack(causes) @ mixing + rng.normal(0, tint, 3)).astype(np.float32)
