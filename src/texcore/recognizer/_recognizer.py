"""The references of a model, and the search for the nearest."""

import copy
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from texcore._batch import Images, Overlays, Source
from texcore._core import options
from texcore._core.arrays import Array, Doubles
from texcore._storage.archive import reading
from texcore.descriptor import Descriptor, Method, as_descriptor, as_labels
from texcore.distances import as_rows
from texcore.maps._tiled import tiled
from texcore.recognizer._model_file import KIND, Model, read_model, write_model

Matches: TypeAlias = "np.recarray[Any, Any]"

DEFAULT_DESCRIPTOR = "scale_ladder"

_DISTANCES_PER_BLOCK = 2**20
_QUERIES_PER_BLOCK = 256
_THRESHOLD_SAMPLES = 1000
_SHARE_OF_CLASS_GAP = 2 / 3  # chosen with bench/unknown.py


class Recognizer:
    """Labels an image as its nearest reference is labelled. One reference a class is enough.

    `descriptor` is a `Descriptor`, a spec or your own function; it is copied, and fitted by `fit`.
    An image further than `threshold` from every reference gets the label `unknown`.

    >>> from skimage import data
    >>> photographs = [data.brick(), data.grass(), data.gravel()]
    >>> model = Recognizer().fit([image[:256, :256] for image in photographs], ["brick", "grass", "gravel"])
    >>> model.predict([data.grass()[256:, 256:]]).tolist()
    ['grass']
    """

    def __init__(
        self,
        descriptor: Descriptor | Method = DEFAULT_DESCRIPTOR,
        *,
        threshold: float | None = None,
        unknown: str | float = "unknown",
    ) -> None:
        if not isinstance(unknown, (str, int, float, np.integer, np.floating)):
            raise TypeError(f"unknown={unknown!r} must be a text or a number, as labels are")
        self.descriptor = copy.copy(as_descriptor(descriptor))
        self.threshold = threshold
        self.unknown = unknown
        #: The references' feature rows, labels and file names, in the order in which they were given.
        self.features: Doubles = np.empty((0, 0))
        self.labels: Array = np.empty(0, str)
        self.sources: Array = np.empty(0, str)

    @property
    def threshold(self) -> float | None:
        return self._threshold

    @threshold.setter
    def threshold(self, value: float | None) -> None:
        self._threshold = None if value is None else options.number("threshold", value, 0, math.inf)

    @property
    def classes(self) -> Array:
        """The labels, once each, in sorted order."""
        return np.unique(self.labels)

    def fit(
        self,
        images: Iterable[Source],
        labels: ArrayLike,
        *,
        masks: Overlays = None,
        executor: Executor | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> Self:
        """Take these arrays or files, of any sizes, as the references. Keywords are as for `extract`."""
        images = Images(images, masks)
        labels = as_labels(labels, len(images))
        descriptor = copy.copy(self.descriptor).fit_features(images, labels)
        features = descriptor.extract(images, executor=executor, progress=progress)
        return self._keep(descriptor.fit_distance(features, labels), features, labels, np.array(images.names))

    def add(
        self,
        images: Iterable[Source],
        labels: ArrayLike,
        *,
        masks: Overlays = None,
        executor: Executor | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> Self:
        """Add references, of known classes or new ones, without describing the earlier images again.

        The distance is fitted again on all references. A texton dictionary stays as `fit` learned it.
        """
        if not len(self.labels):
            return self.fit(images, labels, masks=masks, executor=executor, progress=progress)
        images = Images(images, masks)
        labels = self._like_mine(as_labels(labels, len(images)))
        features = copy.copy(self.descriptor).extract(images, executor=executor, progress=progress)
        return self.add_rows(features, labels, images.names)

    def add_rows(self, features: ArrayLike, labels: ArrayLike, sources: Sequence[str] | None = None) -> Self:
        """`add` for rows that `self.descriptor` has extracted already."""
        rows = as_rows("features", features)
        classes = as_labels(labels, len(rows))
        names = np.array([""] * len(rows) if sources is None else [str(source) for source in sources])
        if len(names) != len(rows):
            raise ValueError(f"sources has {len(names)} items for {len(rows)} rows; give one for each")
        if len(self.labels):
            rows = np.concatenate([self.features, self.comparable(rows)])
            classes = np.concatenate([self.labels, self._like_mine(classes)])
            names = np.concatenate([self.sources, names])
        else:
            rows = rows.copy()
        return self._keep(copy.copy(self.descriptor).fit_distance(rows, classes), rows, classes, names)

    def predict(self, images: Iterable[Source], **extraction: Any) -> Array:
        """The label of each image. It takes the same keywords as `match`."""
        labels: Array = self.match(images, **extraction).label
        return labels.copy()

    def match(self, images: Iterable[Source], **extraction: Any) -> Matches:
        """A record for each image: `matches[0].label` is one field, and `matches.label` the whole column.

        | Field | Meaning |
        |---|---|
        | `label` | the nearest reference's label, or `unknown` past the threshold |
        | `reference`, `source` | that reference's index, and its file if it had one |
        | `distance` | how far it is |
        | `margin` | how much further the nearest reference of another class is; infinite with one class |
        | `zoom` | how many times larger the image shows the texture; NaN without a search over scale |

        `masks`, `regions`, `executor` and `progress` are passed to `Descriptor.extract`.
        """
        self._require_references()
        return self.match_rows(copy.copy(self.descriptor).extract(images, **extraction))

    def match_rows(self, features: ArrayLike) -> Matches:
        """`match` for rows that `self.descriptor` has extracted already."""
        self._require_references()
        rows = self.comparable(as_rows("features", features))
        nearest = np.empty(len(rows), np.intp)
        distance, margin, zoom = np.full((3, len(rows)), np.nan)
        for block, queries, matrix in self._compared(rows):
            best = nearest[block] = matrix.argmin(axis=1)
            distance[block] = matrix.min(axis=1)
            rivals = self._class_codes != self._class_codes[best, None]
            margin[block] = matrix.min(axis=1, where=rivals, initial=np.inf) - distance[block]
            if self.descriptor.distance.zoom:
                zoom[block] = self.descriptor.distance.zoom(queries, self._prepared[best])
        columns = [self._answers(nearest, distance), nearest, self.sources[nearest], distance, margin, zoom]
        return np.rec.fromarrays(columns, names="label,reference,source,distance,margin,zoom")  # type: ignore[call-overload,no-any-return]

    def segment(
        self,
        image: Source,
        tile: int | Sequence[int] = 128,
        step: int | Sequence[int] | None = None,
        *,
        mask: ArrayLike | None = None,
    ) -> Array:
        """Label a mosaic of materials tile by tile, as a `(rows, columns)` array.

        Entry `[i, j]` is for the tile whose top left pixel is `[i * step, j * step]`. The grid is that of
        `maps.tiled`: whole tiles only, and with a mask, a masked array that hides the tiles that leave it.
        """
        self._require_references()

        def nearest_to(pixels: Array) -> tuple[float, float]:
            _, _, matrix = next(self._compared(self.comparable(self.descriptor(pixels)[None])))
            return float(matrix.argmin()), matrix.min()

        found = tiled(Images([image])[0], nearest_to, tile, step, mask=mask)
        nearest, distance = np.moveaxis(np.ma.getdata(found), 2, 0)
        labels = self._answers(nearest.astype(np.intp), distance)
        if np.ma.isMaskedArray(found):
            return np.ma.array(labels, mask=np.ma.getmaskarray(found)[..., 0])
        return labels

    def suggest_threshold(self, keep: float = 0.95) -> float:
        """A distance past which to answer `unknown`, judged from the references alone.

        It is the larger of two: the distance within which the share `keep` of the references have another of
        their own class, and two thirds of the distance within which that share have none of another class.
        """
        self._require_references()
        keep = options.number("keep", keep, 0, 1)
        # A reference that was given twice would count as its own neighbour, at distance 0.
        distinct = np.array([*{row.tobytes(): index for index, row in enumerate(self.features)}.values()])
        if len(distinct) < 2:
            raise ValueError("a threshold needs two references that differ; add one, or set it yourself")
        chosen, codes = distinct[:: math.ceil(len(distinct) / _THRESHOLD_SAMPLES)], self._class_codes
        to_own, to_other = np.empty((2, len(chosen)))
        for block, _, matrix in self._compared(self.features[chosen]):
            rows, matrix = chosen[block, None], matrix[:, distinct]
            same = codes[distinct] == codes[rows]
            to_own[block] = matrix.min(axis=1, where=same & (distinct != rows), initial=np.inf)
            to_other[block] = matrix.min(axis=1, where=~same, initial=np.inf)
        limits = []
        if len(to_own := to_own[np.isfinite(to_own)]):
            limits.append(np.quantile(to_own, keep, method="higher"))
        if np.isfinite(to_other).all():
            limits.append(_SHARE_OF_CLASS_GAP * np.quantile(to_other, 1 - keep, method="lower"))
        return float(max(limits))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one `.npz` file without pickle. Only a whole file replaces an older one."""
        self._require_references()
        parts = (self.descriptor, self.features, self.labels, self.sources, self.threshold, self.unknown)
        write_model(path, Model(*parts))

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, function: Callable[..., ArrayLike] | None = None) -> Self:
        """Read a saved model. A file holds no code, so one made with your own `function` needs it again."""
        with reading(path, KIND):
            saved = read_model(path, function)
            model = cls(saved.descriptor, threshold=saved.threshold, unknown=saved.unknown)
            return model._keep(saved.descriptor, saved.features, saved.labels, saved.sources)

    def comparable(self, rows: Doubles) -> Doubles:
        """The rows, if they are as long as the references'."""
        if len(rows) and rows.shape[1] != self.features.shape[1]:
            raise ValueError(
                f"the image has {rows.shape[1]} features and the references {self.features.shape[1]}, "
                "as when one is grey and the other colour; convert the image, or fit with grey=true"
            )
        return rows

    def __repr__(self) -> str:
        return (
            f"<Recognizer {self.descriptor.spec}: {len(self.labels)} references, {len(self.classes)} classes>"
        )

    def _keep(self, descriptor: Descriptor, features: Doubles, labels: Array, sources: Array) -> Self:
        """Change everything at once, after all that can fail, so that an error leaves the model as it was."""
        self._prepared = descriptor.distance.prepare(features, descriptor.distance_state or {})
        self._class_codes = np.unique(labels, return_inverse=True)[1]
        self.descriptor, self.features = descriptor, features
        self.labels, self.sources = labels.copy(), sources
        return self

    def _compared(self, rows: Doubles) -> Iterator[tuple[slice, Array, Doubles]]:
        """For each block of rows: its place, its prepared form and its distances to all references."""
        distance, state = self.descriptor.distance, self.descriptor.distance_state or {}
        size = max(1, min(_DISTANCES_PER_BLOCK // len(self.labels), _QUERIES_PER_BLOCK))
        for start in range(0, len(rows), size):
            block = slice(start, start + size)
            queries = distance.prepare(rows[block], state)
            yield block, queries, distance.compare(queries, self._prepared)

    def _answers(self, nearest: Array, distance: Doubles) -> Array:
        labels: Array = self.labels[nearest]
        if self.threshold is None:
            return labels
        if (labels.dtype.kind == "U") != isinstance(self.unknown, str):
            labels = labels.astype(object)  # NumPy would turn the numbers into texts
        return np.where(distance > self.threshold, np.array(self.unknown), labels)

    def _require_references(self) -> None:
        if not len(self.labels):
            raise ValueError("the Recognizer has no references yet; call fit(images, labels) first")

    def _like_mine(self, labels: Array) -> Array:
        if (labels.dtype.kind == "U") != (self.labels.dtype.kind == "U"):
            raise TypeError(
                f"labels such as {labels[0].item()!r} do not go with the model's, such as "
                f"{self.labels[0].item()!r}; use texts for all, or numbers for all"
            )
        return labels
