"""The `Segmenter` class."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from texcore._batch import Images, Job, Overlays, Source
from texcore._core import options
from texcore._core.arrays import Array, Floats
from texcore._core.blas import one_blas_thread
from texcore._storage.archive import MODEL, reading
from texcore.segmenter import _model_file
from texcore.segmenter._maps import best, softmax
from texcore.segmenter._merging import MOST_CLASSES
from texcore.segmenter._painting import Painter, full_size
from texcore.segmenter._scene import SMALLEST_SIDE, Box, Scene, checked_shrink
from texcore.segmenter._sheet import natural_shrink, overview
from texcore.segmenter._textures import References, discover
from texcore.segmenter._training import Examples, Model, learn

_PIXELS_A_TEXTURE = 24 * 24
# Broad textures vary in tone from place to place, and depend on it little.
_EXPOSURE_TOLERANCE = {"broad": 0.3, "fine": 0.04}


class Segmenter:
    """Split images into their textures, to the pixel, with or without labelled examples.

    Parameters
    ----------
    n_textures : int, optional
        How many textures an image holds, up to 32. By default the number is found for each image. After
        `fit`, the labels' classes are used instead.
    detail : {"auto", "broad", "fine"}, optional
        What `fit` learns. "broad" is for regions of texture over about 30 pixels wide, and "fine" for
        particles, layers and cracks, which takes up to half a minute. "auto" tells from the labels.
    shrink : {1, 2, 4, 8, 16}, optional
        Look for texture in an image that is so many times smaller. By default only a large image of coarse
        texture is shrunk. Labels always have the full size.
    seed : int, optional
        The same seed gives the same labels.

    Examples
    --------
    >>> from skimage import data
    >>> image = np.hstack([data.grass()[:200, :120], data.brick()[:200, :80]])
    >>> labels = Segmenter().segment(image)
    >>> {label: round(share, 1) for label, share in Segmenter.area_fractions(labels).items()}
    {1: 0.6, 2: 0.4}
    """

    def __init__(
        self, n_textures: int | None = None, *, detail: str = "auto", shrink: int | None = None, seed: int = 0
    ) -> None:
        self._count = (
            None if n_textures is None else options.integer("n_textures", n_textures, 1, MOST_CLASSES)
        )
        self._detail = options.choice("detail", detail, ("auto", "broad", "fine"))
        self._shrink = None if shrink is None else checked_shrink(shrink)
        self._seed = options.integer("seed", seed, 0, 2**32 - 1)
        self._model: Model | None = None

    def __repr__(self) -> str:
        fitted = f", fitted to classes {self.classes}" if self._model else ""
        return (
            f"<Segmenter({', '.join(f'{key}={value!r}' for key, value in self._settings().items())}){fitted}>"
        )

    def _settings(self) -> dict[str, Any]:
        return {"n_textures": self._count, "detail": self._detail, "shrink": self._shrink, "seed": self._seed}

    @property
    def classes(self) -> list[int]:
        """The labels that `fit` saw, in ascending order; none before it."""
        return self._model.classes.tolist() if self._model else []

    @property
    def colours(self) -> dict[int, tuple[int, int, int]]:
        """The RGB colour in which each class was painted; none if the labels were numbers."""
        painted = self._model.colours if self._model else []
        return {label: painted[label - 1] for label in self.classes if painted}

    @property
    def detail(self) -> str:
        """The option, or after `fit` what it chose: "broad" or "fine"."""
        if self._model is None:
            return self._detail
        return "broad" if isinstance(self._model.core, References) else "fine"

    @one_blas_thread()
    def fit(
        self,
        images: Source | Iterable[Source],
        labels: Source | Iterable[Source],
        masks: Overlays = None,
        *,
        progress: Callable[[float], None] | None = None,
    ) -> Self:
        """Learn classes from scribbles or full label images, in place of any learned before.

        Parameters
        ----------
        images : array, path, or a list of them
            Grey, RGB or up to 16 channels, from 32x32 pixels.
        labels : array, path, or a list with one for each image
            Whole numbers of the image's height and width, with 0 for unlabelled; or strokes in solid colours,
            on a transparent layer, on black or white, or on a copy of the image. Colours are numbered from 1
            by hue, from red to purple, as the images bring them. There must be 2 to 32 classes.
        masks : array, path, or a list with one for each image, optional
            True where pixels count.
        progress : callable, optional
            Called with the share of a network's training that is done.

        Returns
        -------
        Segmenter
            This one.
        """
        if _is_one(labels, images):
            images, labels = [images], [labels]  # type: ignore[list-item]
        jobs, sources = list(Images(images, masks).jobs()), _listed(labels)  # type: ignore[arg-type]
        if len(sources) != len(jobs) or not jobs:
            raise ValueError(
                f"there are {len(sources)} label image(s) for {len(jobs)} image(s); give one for each"
            )
        examples = Examples(jobs, sources)
        if self._count not in (None, len(examples.classes)):
            raise ValueError(
                f"n_textures={self._count}, but the labels hold {len(examples.classes)}; leave it out"
            )
        self._model = learn(
            examples, self._detail, self._shrink, self._seed, progress or (lambda share: None)
        )
        return self

    @one_blas_thread()
    def segment(self, image: Source, mask: Source | None = None) -> Array:
        """Label every pixel.

        Parameters
        ----------
        image : array or path
            Grey, RGB or up to 16 channels, from 32x32 pixels.
        mask : array or path, optional
            True where pixels count. A masked array's own mask and a file's no-data pixels are honoured too.

        Returns
        -------
        (H, W) array of unsigned integers
            The labels given to `fit`; or, without it, labels from 1 with the largest texture first. Pixels
            that do not count are 0.
        """
        scene, names, indices, parts = self._scores(image, mask)
        labels = np.zeros(scene.box[2:], np.min_scalar_type(names[-1]))
        for box, scores in parts:
            labels[box.slices()] = names.astype(labels.dtype)[indices].take(best(scores))
        if scene.inside is not None:
            labels *= scene.inside
        return labels

    @one_blas_thread()
    def predict_proba(self, image: Source, mask: Source | None = None) -> Floats:
        """Give each class's probability at every pixel.

        Parameters
        ----------
        image : array or path
            As for `segment`.
        mask : array or path, optional
            As for `segment`.

        Returns
        -------
        (H, W, n_classes) array of float32
            In the order of `classes`, or without `fit` of the labels 1, 2, ... The largest is that of the
            label from `segment`. All are 0 where pixels do not count.
        """
        scene, names, indices, parts = self._scores(image, mask)
        chances = np.zeros((*scene.box[2:], len(names)), np.float32)
        for box, scores in parts:
            chances[*box.slices(), indices] = np.moveaxis(softmax(scores) * scene.counted(box), 0, 2)
        return chances

    def _scores(
        self, image: Source, mask: Source | None
    ) -> tuple[Scene, Array, Array, Iterator[tuple[Box, Floats]]]:
        """The image, all labels, the indices of those that get scores, and the scores part by part."""
        scene, model = Scene(*Job(image, mask=mask).read()), self._model
        painter: Painter
        if model is None:
            shrink = self._shrink or natural_shrink(scene)
            small = _shrunk(scene, shrink)
            _check_room(small, self._count or 1)
            painter = discover(overview(small, self._seed), self._count, self._seed)
            names = np.arange(1, len(painter.classes) + 1)
        else:
            if len(scene.planes) != len(model.exposure.means):
                raise ValueError(
                    f"image has {len(scene.planes)} distinct channel(s), but the model was fitted on "
                    f"{len(model.exposure.means)}; give it images of the same kind"
                )
            tolerance = _EXPOSURE_TOLERANCE[self.detail]
            scene.means, scene.gains = model.exposure.matched(
                scene.sample(), scene.means, scene.gains, tolerance
            )
            names, shrink, core = model.classes, model.shrink, model.core
            small = _shrunk(scene, shrink)
            painter = (
                core.painter(overview(small, self._seed), self._seed)
                if isinstance(core, References)
                else core
            )
        return scene, names, painter.classes, full_size(painter, small, shrink, scene.box)

    @staticmethod
    def area_fractions(labels: ArrayLike) -> dict[int, float]:
        """Measure how much of a label image each label covers.

        Parameters
        ----------
        labels : array of whole numbers
            Such as the result of `segment`.

        Returns
        -------
        dict
            For each label above 0 that occurs, its share of the pixels that have one.
        """
        counts = pixel_counts(labels)
        return {label: count / sum(counts.values()) for label, count in counts.items()}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file, which holds no images and no code.

        Parameters
        ----------
        path : path
            The file, which is replaced only once the new one is whole.
        """
        if self._model is None:
            raise ValueError("this Segmenter has learned nothing to save; call fit first")
        _model_file.write(path, self._settings(), self._model)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model that `save` wrote.

        Parameters
        ----------
        path : path
            The file.

        Returns
        -------
        Segmenter
            It gives the same labels as the one that was saved.
        """
        with reading(path, MODEL):
            settings, model = _model_file.read(path)
            segmenter = cls(**settings)
        segmenter._model = model
        return segmenter


def pixel_counts(labels: ArrayLike) -> dict[int, int]:
    """The number of pixels of each label above 0, in ascending order."""
    flat = np.ma.filled(labels, 0).ravel()
    if flat.dtype.kind not in "uib":
        raise TypeError(f"labels has dtype {flat.dtype}; it must hold whole numbers")
    counts: Counter[int] = Counter()
    for part in np.array_split(flat, flat.size // 2**22 + 1):
        found, sizes = np.unique(part, return_counts=True)
        counts.update(dict(zip(map(int, found), sizes.tolist(), strict=True)))
    return {label: counts[label] for label in sorted(counts) if label > 0}


def _is_one(labels: Any, images: Any) -> bool:
    """Whether these are one image and its labels, and not lists of them."""
    if isinstance(images, (str, os.PathLike)):
        return True
    if not hasattr(images, "shape") or np.ndim(images) < 2:
        return False
    if np.ndim(images) == 2 or isinstance(labels, (str, os.PathLike)):
        return True
    return hasattr(labels, "shape") and np.ndim(images) == 3 and np.shape(images)[2] < SMALLEST_SIDE


def _listed(labels: Any) -> list[Source]:
    if isinstance(labels, (str, os.PathLike)) or getattr(labels, "ndim", 0) == 2:
        return [labels]
    if not isinstance(labels, Iterable):
        raise TypeError(f"labels is of type {type(labels).__name__}; pass a label image for each image")
    return list(labels)


def _shrunk(scene: Scene, shrink: int) -> Scene:
    if min(scene.box[2:]) < shrink * SMALLEST_SIDE:
        raise ValueError(
            f"image is {scene.box.height}x{scene.box.width}, too small for shrink={shrink}, which needs "
            f"{shrink * SMALLEST_SIDE} pixels a side"
        )
    return scene.shrunk(shrink)


def _check_room(scene: Scene, count: int) -> None:
    area = scene.planes[0].size if scene.inside is None else np.count_nonzero(scene.inside)
    if area < count * _PIXELS_A_TEXTURE:
        raise ValueError(
            f"{area:,} pixels are too few for {count} texture(s), which need {_PIXELS_A_TEXTURE} each; "
            "use a larger image or mask, or a smaller n_textures"
        )
