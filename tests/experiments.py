"""Tiny data sets whose pixels spell out each image's class and conditions, so that outcomes are known."""

from itertools import product

import numpy as np
from PIL import Image

from tests.images import texture
from texcore.datasets import Dataset


def coded(n_classes=3, **columns):
    """Every combination of class and conditions. An image is the row (class, value, value, ...)."""
    rows = list(product(range(n_classes), *columns.values()))
    conditions = {name: [row[index + 1] for row in rows] for index, name in enumerate(columns)}
    return Dataset([np.array([row], float) for row in rows], [f"c{row[0]:02}" for row in rows], conditions)


def kth_shaped(n_classes=10, scales=(6, 2)):
    return coded(n_classes, scale=scales, viewpoint=range(3), illumination=range(3))


def points(*rows, columns=("scale", "viewpoint")):
    """Images of one pixel, from rows of (label, value, conditions...)."""
    labels, values, *conditions = zip(*rows, strict=True)
    images = [np.full((1, 1), value, float) for value in values]
    return Dataset(images, labels, dict(zip(columns, conditions, strict=False)))


def perfect(image):
    return image[0, :1]


def pixels(image):
    return image.ravel()


def save(path, image=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.zeros((4, 4), np.uint8) if image is None else image).save(path)
    return path


def class_folders(root, labels=("gravel", "brick"), count=3, shape=(48, 48)):
    """Tiles of real photographs, in a folder for each label."""
    for label, photograph in zip(labels, ("gravel", "brick", "grass"), strict=False):
        sheet = texture((shape[0], shape[1] * count, *shape[2:]), photograph)
        for index, tile in enumerate(np.hsplit(sheet, count)):
            save(root / label / f"{index}.png", tile)
    return root
