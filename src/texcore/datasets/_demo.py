"""A synthetic data set in the shape of KTH-TIPS, which needs no download."""

import threading
from itertools import product

import numpy as np

from texcore._batch import Images
from texcore._core.arrays import Bytes, Floats
from texcore.datasets import _surfaces
from texcore.datasets._dataset import Dataset
from texcore.datasets._layouts import KTH_PLAN, LIGHTS, VIEWPOINTS

SIDE = 200

_SHOTS = list(product(_surfaces.MATERIALS, (6, 5, 4, 3, 2), VIEWPOINTS, LIGHTS))
_LAMP_DIRECTIONS = [(-0.2, 0.2, 0.96), (-0.7, 0.1, 0.7), (-0.1, 0.7, 0.7)]
_LAMP_COLOURS = np.array([(1, 1, 1), (1.1, 1, 0.85), (0.9, 1, 1.12)], np.float32)
_FORESHORTENING = {"frontal": 1, "right": 1.08, "left": 1.16}
_TEXELS_PER_PIXEL_AT_SCALE_6 = 1.7


def demo() -> Dataset:
    """Ten synthetic materials at five scales, three poses and three lights: 450 RGB images of 200x200.

    As in KTH-TIPS, scale 6 is the farthest and scale 2 is twice as close. Three materials come from
    scikit-image's photographs and seven are procedural reliefs. The images are the same on every call.

    Returns
    -------
    Dataset
        With the columns `scale`, `viewpoint` and `illumination`. Images are drawn when they are indexed.

    Examples
    --------
    >>> demo().values("scale")
    [2, 3, 4, 5, 6]
    """
    labels, scales, viewpoints, lights = zip(*_SHOTS, strict=True)
    names = ["{}, scale {}, {} view, {} light".format(*shot) for shot in _SHOTS]
    return Dataset(
        Images.made_by(_Studio().photograph, names),
        labels,
        {"scale": scales, "viewpoint": viewpoints, "illumination": lights},
        name="demo",
        synthetic=True,
        plan=KTH_PLAN,
        notes=["The demo images are synthetic: they show how texcore works, not how a descriptor will do."],
    )


class _Studio:
    """Shades each material once, and photographs parts of it."""

    _lock = threading.Lock()

    def __init__(self) -> None:
        self._lit: dict[str, list[Floats]] = {}

    def _surface(self, material: str, light: str) -> Floats:
        with self._lock:
            if material not in self._lit:
                pictures = _surfaces.shaded(material, _LAMP_DIRECTIONS)
                self._lit[material] = [picture.astype(np.float32) for picture in pictures]
        return self._lit[material][LIGHTS.index(light)]

    def photograph(self, index: int) -> Bytes:
        from PIL import Image

        material, scale, viewpoint, light = _SHOTS[index]
        view = [_surfaces.MATERIALS.index(material), VIEWPOINTS.index(viewpoint), LIGHTS.index(light)]
        # A view keeps its centre at every scale, like a camera that moves along its axis.
        x, y = _surfaces.SIDE / 2 + np.random.default_rng(view).uniform(-55, 55, 2)
        half_height = SIDE / 2 * _TEXELS_PER_PIXEL_AT_SCALE_6 * 2 ** ((scale - 6) / 4)
        half_width = half_height * _FORESHORTENING[viewpoint]
        box = (x - half_width, y - half_height, x + half_width, y + half_height)
        surface = Image.fromarray(self._surface(material, light))
        brightness = np.asarray(surface.resize((SIDE, SIDE), Image.Resampling.BICUBIC, box))
        random = np.random.default_rng([*view, scale])
        tint = np.random.default_rng(view[0]).uniform(0.93, 1.07, 3) * (1.1, 1, 0.85)
        exposure = random.uniform(80, 120) * tint * _LAMP_COLOURS[view[2]]
        pixels = 2 * random.standard_normal((SIDE, SIDE, 3), np.float32)
        pixels += brightness[..., None] * exposure.astype(np.float32)
        return np.asarray(pixels.round().clip(0, 255), np.uint8)
