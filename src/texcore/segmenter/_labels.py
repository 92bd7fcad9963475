"""Label images as people make them: whole numbers, or strokes painted in colours."""

import colorsys
import os

import numpy as np

from texcore._batch import Source
from texcore._core.arrays import Array
from texcore.io import read_image, read_labels
from texcore.segmenter._merging import MOST_CLASSES

Colour = tuple[int, int, int]

_SAME_COLOUR = 48  # of 255, in each channel
_FEWEST_PIXELS = 4
_MOST_COLOURS_TRIED = 200


class LabelReader:
    """Reads the label images of one training set. `colours` are those painted so far, for labels 1, 2, ..."""

    def __init__(self) -> None:
        self.colours: list[Colour] = []
        self._kinds: set[int] = set()

    def read(self, source: Source, image: Array) -> Array:
        """The `(H, W)` labels that go with an image, with 0 for none."""
        labels = _loaded(source)
        if labels.shape[:2] != image.shape[:2] or labels.shape[2:] not in ((), (3,), (4,)):
            raise ValueError(
                f"the labels have shape {labels.shape}; they must have the image's height and width, "
                f"{image.shape[:2]}, and hold whole numbers or RGB colours"
            )
        if labels.ndim == 3 and not np.ptp(labels[..., :3], axis=2).any() and not _is_clear(labels).any():
            labels = labels[..., 0]
        self._kinds.add(labels.ndim)
        if len(self._kinds) > 1:
            raise ValueError("some label images hold numbers and others colours; make them all of one kind")
        return _numbers(np.ma.filled(labels, 0)) if labels.ndim == 2 else self._painted(labels, image)

    def _painted(self, picture: Array, image: Array) -> Array:
        from scipy.ndimage import binary_dilation

        colours = _eight_bit(np.ma.getdata(picture)[..., :3])
        painted = _strokes(colours, _is_clear(picture), image)
        values = colours[painted].astype(np.int16)
        keys = (values >> 4) @ [256, 16, 1]
        counts, labels = np.bincount(keys), np.zeros(painted.shape, np.uint8)
        found, left, beside = [], np.ones(len(values), bool), np.zeros(len(values), bool)
        for key in np.argsort(-counts, kind="stable")[:_MOST_COLOURS_TRIED]:
            own = left & (keys == key)
            # The soft edge of a stroke has colours of its own, all of them next to it.
            if np.count_nonzero(own) < _FEWEST_PIXELS or beside[own].mean() > 0.8:
                continue
            colour = np.median(values[own], axis=0).astype(np.int16)
            own = left & (abs(values - colour).max(axis=1) < _SAME_COLOUR)
            found.append(colour)
            if len(found) > MOST_CLASSES:
                raise ValueError(
                    f"the labels hold over {MOST_CLASSES} colours; paint with a few solid ones, on a "
                    "transparent layer or a white ground, and save as PNG"
                )
            labels[painted] += np.uint8(len(found)) * own
            left &= ~own
            beside = binary_dilation(labels, np.ones((3, 3)), iterations=2, mask=painted)[painted]
        numbers = np.zeros(len(found) + 1, np.uint8)
        for index in sorted(range(len(found)), key=lambda index: _hue(found[index])):
            numbers[index + 1] = self._number(found[index])
        return np.asarray(numbers[labels])

    def _number(self, colour: Array) -> int:
        for number, known in enumerate(self.colours, 1):
            if abs(colour - known).max() < _SAME_COLOUR:
                return number
        red, green, blue = colour.tolist()
        self.colours.append((red, green, blue))
        return len(self.colours)


def _loaded(source: Source) -> Array:
    if not isinstance(source, (str, os.PathLike)):
        return np.asanyarray(source)
    picture = read_image(source)
    if picture.ndim == 3 and np.ptp(picture, axis=2).any() and not _has_palette(source):
        return picture
    return read_labels(source)


def _has_palette(path: str | os.PathLike[str]) -> bool:
    """Whether a colour file stores few numbers, with 0 for black or nothing, as labelling tools do."""
    try:
        numbers = read_labels(path)
    except ValueError:
        return False
    picture = read_image(path)
    return bool(
        numbers.max() <= MOST_CLASSES and np.array_equal(numbers > 0, np.ma.filled(picture, 0).any(axis=2))
    )


def _numbers(labels: Array) -> Array:
    if labels.dtype.kind not in "uifb":
        raise TypeError(f"the labels have dtype {labels.dtype}; they must be whole numbers")
    if not 0 <= labels.min() <= labels.max() < 2**31 or (labels.dtype.kind == "f" and (labels % 1).any()):
        raise ValueError(
            "the labels must be whole numbers from 0, which marks unlabelled pixels, to 2**31 - 1"
        )
    return labels.astype(np.min_scalar_type(int(labels.max())), copy=False)


def _eight_bit(values: Array) -> Array:
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind not in "uifb" or not 0 <= values.min() <= values.max() <= 65535:
        raise ValueError("painted labels must have colours from 0 to 1, to 255 or to 65535")
    white = next(white for white in (1, 255, 65535) if values.max() <= white)
    return np.asarray(values * np.float32(255 / white) + 0.5, np.uint8)


def _is_clear(picture: Array) -> Array:
    clear = np.ma.getmaskarray(picture)[..., 0]
    if picture.shape[2] == 4:
        return np.asarray(clear | (np.ma.getdata(picture)[..., 3] <= picture[..., 3].max() / 2))
    return clear


def _strokes(colours: Array, clear: Array, image: Array) -> Array:
    """What was painted: on a transparent layer, on a copy of a colour image, or on a grey ground or image."""
    if clear.any():
        return ~clear
    if image.shape[2:] in ((3,), (4,)) and image.dtype.kind in "uf" and np.ptp(image[..., :3], axis=2).any():
        under = np.ma.getdata(image)[..., :3]
        if 0 <= under.min() <= under.max() <= 65535:
            under = _eight_bit(under)
            changed = (np.maximum(colours, under) - np.minimum(colours, under)).max(
                axis=2
            ) > _SAME_COLOUR // 2
            if changed.mean() < 0.5 and np.ptp(colours[~changed], axis=0).max() > 0:
                return np.asarray(changed)
    return np.asarray(np.ptp(colours, axis=2) > _SAME_COLOUR // 2)


def _hue(colour: Array) -> tuple[float, float]:
    """Sorts from red through yellow, green and blue to purple."""
    hue, _, value = colorsys.rgb_to_hsv(*colour.tolist())
    return (hue + 0.05) % 1, value
