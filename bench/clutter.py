"""Drawn rulers, labels, paper and desks, laid over up to half of an 8-bit picture."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

KINDS = ("ruler", "beside paper", "on paper", "beside a desk", "on a desk", "ruler, label and desk")


def wood(random, height, width):
    size = max(height, width) / 300

    def field(down, across):
        coarse = random.normal(size=(int(height / down / size) + 3, int(width / across / size) + 3))
        smooth = np.asarray(Image.fromarray(coarse.astype("f4")).resize((width, height), Image.BICUBIC))
        return smooth / smooth.std()

    rings = np.sin(np.arange(height)[:, None] / size / 3 + 4 * field(25, 120))
    shade = 0.5 + 0.07 * rings + 0.05 * field(1, 25) + random.normal(0, 0.015, (height, width))
    return shade[..., None] * [300, 215, 140] * random.uniform(0.7, 1.2)


def ruler(random, height, width):
    colour = tuple(random.choice([(238, 238, 232), (235, 205, 70), (175, 178, 182)]))
    picture, ink = Image.new("RGB", (2 * width, 2 * height), colour), (15, 15, 15)
    pen, step, font = (
        ImageDraw.Draw(picture),
        max(width / 55, 4),
        ImageFont.load_default(max(0.6 * height, 8)),
    )
    for tick in range(int(2 * width / step)):
        length = 0.9 if tick % 10 == 0 else 0.65 if tick % 5 == 0 else 0.4
        pen.line([tick * step, 0, tick * step, height * length], ink, max(int(step / 5), 1))
        if tick % 10 == 0:
            pen.text((tick * step + 3, height), str(tick // 10), ink, font)
    return np.asarray(picture.resize((width, height), Image.LANCZOS)) + random.normal(
        0, 1.5, (height, width, 1)
    )


def paper(random, height, width):
    return (
        np.full(3, 232) + 8 * np.linspace(-1, 1, width)[:, None] + random.normal(0, 1.5, (height, width, 1))
    )


def label(height, width):
    picture = Image.new("RGB", (width, height), (245, 245, 240))
    ImageDraw.Draw(picture).text((4, 2), "No. 417\nlot B", (0, 0, 0), ImageFont.load_default(height / 2.8))
    return np.asarray(picture)


def cluttered(image, kind, random):
    """The picture with one of KINDS over it, from a random side."""
    turns = random.integers(4)
    scene = np.rot90(image if image.ndim == 3 else np.dstack([image] * 3), turns).astype(float)
    height, width = scene.shape[:2]
    ground = paper if "paper" in kind else wood
    if kind == "ruler":
        thickness = int(0.17 * height)
        top = random.choice([0, random.integers(height - thickness)])
        scene[top : top + thickness] = ruler(random, thickness, width)
    elif kind.startswith("beside"):
        scene[:, : width // 2] = ground(random, height, width // 2)
    elif kind.startswith("on"):
        top, left = (int(0.29 * side * random.uniform(0.25, 0.75)) for side in (height, width))
        window = np.s_[top : top + int(0.71 * height), left : left + int(0.71 * width)]
        sample, scene = scene[window], ground(random, height, width)
        scene[window] = sample
    else:
        scene[:, : width // 5] = wood(random, height, width // 5)
        scene[-(height // 7) :] = ruler(random, height // 7, width)
        scene[5 : 5 + height // 5, -5 - width // 3 : -5] = label(height // 5, width // 3)
    scene = np.rot90(scene, -turns)
    return (scene if image.ndim == 3 else scene @ [0.3, 0.59, 0.11]).clip(0, 255).astype(np.uint8)
