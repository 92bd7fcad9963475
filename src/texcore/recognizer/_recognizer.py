"""The public face of recognition."""

import copy
import math
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import islice
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from texcore._batch import Images, Overlays, Row, Source, run
from texcore._batch.rows import Tally, length_mismatch
from texcore._core import options
from texcore._core.arrays import Array, Doubles
from texcore._storage.archive import MODEL, reading
from texcore.descriptor import Descriptor, Method, as_descriptor, as_labels
from texcore.distances import as_rows
from texcore.maps import tiled
from texcore.recognizer._clutter import chosen_rows
from texcore.recognizer._frames import Frames, frame_job, row_length
from texcore.recognizer._joined import Joined
from texcore.recognizer._model_file import Saved, read_model, write_model
from texcore.recognizer._references import Answers, References

Matches: TypeAlias = "np.recarray[Any, Any]"
Progress: TypeAlias = Callable[[int], None] | None

DEFAULT_DESCRIPTOR = "surface"

_FIELDS = "label,reference,source,distance,margin,zoom,probability,rejected,top,left,bottom,right"
_IMAGES_PER_BLOCK = 256


class Recognizer:
    """Name the texture in an image, from as little as one labelled reference a class.

    By default it learns from the references which evidence tells their classes apart, finds the texture in a
    cluttered frame, and searches over zoom. With any other single descriptor, the nearest reference under its
    own distance gives the label. A constant frame round an image is always left out. Threads may share a
    Recognizer, also while some of them add to it.

    Parameters
    ----------
    descriptor : str, callable, Descriptor or list of them, optional
        What describes the images. It is copied, and fitted by `fit`. The members of a list are weighed by how
        well they tell the references apart.
    threshold : float or "auto", optional
        An image whose `match` has a greater ``distance`` is rejected. "auto" is `suggest_threshold`, judged
        again whenever references are added.
    unknown : str or number, optional
        The label of a rejected image. If a class is itself called "unknown", that becomes "(unknown)".

    Attributes
    ----------
    descriptor : Descriptor
        The fitted descriptor.
    features, labels, sources : ndarray
        Each reference's row, label and file name, in the order in which they were given.

    Examples
    --------
    >>> from skimage import data
    >>> photographs = [data.brick(), data.grass(), data.gravel()]
    >>> model = texcore.Recognizer().fit([image[:256] for image in photographs], ["brick", "grass", "gravel"])
    >>> model.predict([data.grass()[256:, 256:]]).tolist()
    ['grass']
    """

    def __init__(
        self,
        descriptor: Descriptor | Method | Sequence[Descriptor | Method] = DEFAULT_DESCRIPTOR,
        *,
        threshold: float | Literal["auto"] | None = None,
        unknown: str | float = "unknown",
    ) -> None:
        if not isinstance(unknown, (str, int, float, np.integer, np.floating)):
            raise TypeError(f"unknown={unknown!r} must be a string or a number, as labels are")
        if isinstance(descriptor, (list, tuple)):
            self._unfitted: Descriptor = Joined([as_descriptor(part) for part in descriptor])
        else:
            self._unfitted = copy.copy(as_descriptor(descriptor))  # type: ignore[arg-type]
        self._references: References | None = None
        self._lock = threading.RLock()
        self.threshold = threshold
        self.unknown = unknown

    @property
    def descriptor(self) -> Descriptor:
        return self._references.descriptor if self._references else self._unfitted

    @property
    def features(self) -> Doubles:
        return self._references.features if self._references else np.empty((0, 0))

    @property
    def labels(self) -> Array:
        return self._references.labels if self._references else np.empty(0, str)

    @property
    def sources(self) -> Array:
        return self._references.sources if self._references else np.empty(0, str)

    @property
    def classes(self) -> Array:
        """The labels, once each, in sorted order."""
        return np.unique(self.labels)

    @property
    def weights(self) -> Doubles:
        """The share of each of a list of descriptors in the distance."""
        state = self._fitted().descriptor.distance_state
        return np.array(state["weights"] if state and isinstance(self.descriptor, Joined) else [1.0])

    @property
    def threshold(self) -> float | None:
        """The distance past which an image is rejected. It can be set to a number, "auto" or None."""
        return self._threshold

    @threshold.setter
    def threshold(self, value: float | Literal["auto"] | None) -> None:
        with self._lock:
            automatic = isinstance(value, str) and value == "auto"
            if automatic:
                value = self.suggest_threshold() if self._references else None
            self._threshold = None if value is None else options.number("threshold", value, 0, math.inf)
            self._automatic = automatic

    def fit(
        self,
        images: Iterable[Source],
        labels: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        masks: Overlays = None,
        executor: Executor | None = None,
        progress: Progress = None,
    ) -> Self:
        """Learn from these references, in place of any earlier ones. An error leaves the model as it was.

        Parameters
        ----------
        images : iterable of array_like or path
            The references, of any sizes.
        labels : (n_images,) array_like
            Their classes, as strings or numbers.
        groups : (n_images,) array_like, optional
            Each image's specimen. Images of one specimen are held out together when probabilities, weights
            and thresholds are judged, so that those hold for new specimens.
        masks : array_like, path or list, optional
            One mask for all the images, or one for each.
        executor : concurrent.futures.Executor, optional
            Takes the place of this process's threads.
        progress : callable, optional
            Called with the number of further images that are done.

        Returns
        -------
        Recognizer
            This model.
        """
        images = Images(images, masks)
        labels, names = as_labels(labels, len(images)), _group_names(groups, len(images))
        with self._lock:
            descriptor = copy.copy(self.descriptor).fit_features(images, labels)
            frames = _reference_frames(descriptor, images, executor, progress)
            return self._grow(None, descriptor, frames, labels, images.names, names)

    def add(
        self,
        images: Iterable[Source],
        labels: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        masks: Overlays = None,
        executor: Executor | None = None,
        progress: Progress = None,
    ) -> Self:
        """Add references, of known classes or new ones, without describing the earlier images again.

        The distance is learned again; by default, past 300 references, only once they have grown by a fifth.
        A texton dictionary stays as `fit` learned it.

        Parameters
        ----------
        images : iterable of array_like or path
            The further references.
        labels : (n_images,) array_like
            Their classes.
        groups : (n_images,) array_like, optional
            As for `fit`.
        masks : array_like, path or list, optional
            As for `fit`.
        executor : concurrent.futures.Executor, optional
            As for `fit`.
        progress : callable, optional
            As for `fit`.

        Returns
        -------
        Recognizer
            This model.
        """
        with self._lock:
            if not (earlier := self._references):
                return self.fit(
                    images, labels, groups=groups, masks=masks, executor=executor, progress=progress
                )
            images = Images(images, masks)
            labels, names = _like(earlier, as_labels(labels, len(images))), _group_names(groups, len(images))
            frames = _reference_frames(earlier.descriptor, images, executor, progress)
            return self._grow(earlier, earlier.descriptor, frames, labels, images.names, names)

    def add_rows(
        self,
        features: ArrayLike,
        labels: ArrayLike,
        sources: Sequence[str] | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """`add` for rows that `descriptor` has extracted already.

        Parameters
        ----------
        features : (n_rows, n_features) array_like
            The rows.
        labels : (n_rows,) array_like
            Their classes.
        sources : sequence of str, optional
            Their file names.
        groups : (n_rows,) array_like, optional
            As for `fit`.

        Returns
        -------
        Recognizer
            This model.
        """
        return self._add(Frames.of_rows(as_rows("features", features).copy()), labels, sources, groups)

    def match(self, images: Iterable[Source], **extraction: Any) -> Matches:
        """Label images, and say how each was matched.

        Parameters
        ----------
        images : iterable of array_like or path
            The queries, of any sizes.
        **extraction
            `masks`, `regions`, `executor` and `progress`, as for `Descriptor.extract`. A region that is too
            small to describe is rejected, with a warning.

        Returns
        -------
        numpy.recarray
            A record for each image or region, so ``matches[0].label`` and ``matches.label`` both work.

            ``label``, ``probability``
                The predicted class, or `unknown` if it is ``rejected``; and that class's probability.
            ``reference``, ``source``, ``distance``
                The index of that class's nearest reference, its file if it had one, and how far it is.
            ``margin``
                How much further the nearest reference of another class is. It may be negative, since a class
                is judged by several references, and it is infinite with one class.
            ``zoom``
                How many times larger the image shows the texture; NaN without a search over scale.
            ``top``, ``left``, ``bottom``, ``right``
                The box round the part that matched, in pixels.
        """
        references = self._fitted()
        return self._records(references, self._answers(references, images, **extraction))

    def match_rows(self, features: ArrayLike) -> Matches:
        """`match` for rows that `descriptor` has extracted already.

        Parameters
        ----------
        features : (n_rows, n_features) array_like
            The rows.

        Returns
        -------
        numpy.recarray
            As from `match`, with boxes of zero.
        """
        references = self._fitted()
        frames = Frames.of_rows(_comparable(references, as_rows("features", features)))
        return self._records(references, references.answers(frames))

    def predict(self, images: Iterable[Source], **extraction: Any) -> Array:
        """Label images.

        Parameters
        ----------
        images : iterable of array_like or path
            The queries.
        **extraction
            As for `match`.

        Returns
        -------
        (n_images,) ndarray
            Each image's class, or `unknown` past the threshold.
        """
        references = self._fitted()
        found = [(each.classes, each.distance) for each in self._answers(references, images, **extraction)]
        classes, distances = (
            map(np.concatenate, zip(*found, strict=True)) if found else (np.empty(0, np.intp), np.empty(0))
        )
        return self._named(references, classes, distances)[0]

    def predict_proba(self, images: Iterable[Source], **extraction: Any) -> Doubles:
        """Estimate each class's probability, given that an image is of one of them.

        Probabilities are calibrated on references that are held out in turn. With one reference a class
        nothing can be held out, and they are a guess.

        Parameters
        ----------
        images : iterable of array_like or path
            The queries.
        **extraction
            As for `match`.

        Returns
        -------
        (n_images, n_classes) ndarray
            Rows that sum to 1, in the order of `classes`.
        """
        references = self._fitted()
        found = [
            references.probabilities(each.class_distances)
            for each in self._answers(references, images, **extraction)
        ]
        return np.concatenate([np.empty((0, len(references.classes))), *found])

    def segment(
        self,
        image: Source,
        tile: int | Sequence[int] = 128,
        step: int | Sequence[int] | None = None,
        *,
        mask: ArrayLike | None = None,
    ) -> Array:
        """Label a mosaic of materials tile by tile. `Segmenter` finds boundaries to the pixel.

        Parameters
        ----------
        image : array_like or path
            The mosaic.
        tile : int or (int, int), optional
            A tile's side, or its height and width.
        step : int or (int, int), optional
            The distance between tiles; by default they touch.
        mask : (H, W) array_like, optional
            Tiles that leave it are masked in the result.

        Returns
        -------
        (rows, columns) ndarray
            The label of the tile whose top left pixel is ``[i * step, j * step]``, as in `maps.tiled`.
        """
        references = self._fitted()

        def answer(pixels: Array) -> tuple[float, float]:
            rows = _comparable(references, references.descriptor(pixels)[None])
            found = next(references.answers(Frames.of_rows(rows)))
            return found.classes[0], found.distance[0]

        found = tiled(Images([image])[0], answer, tile, step, mask=mask)
        classes, distance = np.moveaxis(np.ma.getdata(found), 2, 0)
        labels = self._named(references, classes.astype(np.intp), distance)[0]
        if np.ma.isMaskedArray(found):
            return np.ma.array(labels, mask=np.ma.getmaskarray(found)[..., 0])
        return labels

    def suggest_threshold(self, keep: float = 0.95) -> float:
        """Judge from the references alone how far an image of a known class may be.

        It is the distance within which the share `keep` of the references have another of their own class.
        Where they are too few to show that, the distances between the classes stand in.

        Parameters
        ----------
        keep : float, optional
            The share of known images to accept.

        Returns
        -------
        float
            A value for `threshold`.
        """
        return self._fitted().threshold(options.number("keep", keep, 0, 1))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one `.npz` file without pickle. Only a whole file replaces an older one.

        Parameters
        ----------
        path : path
            The file.
        """
        with self._lock:
            write_model(path, Saved(self._fitted(), self._threshold, self._automatic, self.unknown))

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, function: Any = None) -> Self:
        """Read a saved model. A file holds no code, and imports none.

        Parameters
        ----------
        path : path
            The file.
        function : callable, str, Descriptor or list of them, optional
            Your own descriptors or distance, if the model was made with any that are not registered.

        Returns
        -------
        Recognizer
            The model.
        """
        with reading(path, MODEL):
            saved = read_model(path, function)
            model = cls(saved.references.descriptor, threshold=saved.threshold, unknown=saved.unknown)
            model._references, model._automatic = saved.references, saved.automatic
            return model

    def __repr__(self) -> str:
        return (
            f"<Recognizer {self.descriptor.spec}: {len(self.labels)} references, {len(self.classes)} classes>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    def _fitted(self) -> References:
        if not (references := self._references):
            raise ValueError("the Recognizer has no references yet; call fit(images, labels) first")
        return references

    def _add(
        self, frames: Frames, labels: ArrayLike, sources: Sequence[str] | None, groups: ArrayLike | None
    ) -> Self:
        count = len(frames.rows)
        labels = as_labels(labels, count)
        names = [""] * count if sources is None else [str(source) for source in sources]
        if len(names) != count:
            raise ValueError(f"sources has {len(names)} items for {count} rows; give one for each")
        with self._lock:
            return self._grow(
                self._references, self.descriptor, frames, labels, names, _group_names(groups, count)
            )

    def _grow(
        self,
        earlier: References | None,
        descriptor: Descriptor,
        frames: Frames,
        labels: Array,
        sources: Sequence[str],
        groups: Array,
    ) -> Self:
        """Change everything at once, after all that can fail, so that an error leaves the model as it was."""
        if earlier:
            _comparable(earlier, frames.rows)
            rows = chosen_rows(descriptor, frames, _like(earlier, labels), earlier.features, earlier.labels)
            references = earlier.extended(rows, labels, np.array(sources), groups)
        else:
            rows = chosen_rows(descriptor, frames, labels, frames.rows[:0], labels[:0])
            references = References.learned(descriptor, rows, labels.copy(), np.array(sources), groups)
        threshold = references.threshold(0.95) if self._automatic else self._threshold
        self._references, self._threshold = references, threshold
        return self

    def _answers(
        self,
        references: References,
        images: Iterable[Source],
        *,
        masks: Overlays = None,
        regions: Overlays = None,
        executor: Executor | None = None,
        progress: Progress = None,
    ) -> Iterator[Answers]:
        rows = _rows(references.descriptor, Images(images, masks), regions, executor, progress)
        while block := list(islice(rows, _IMAGES_PER_BLOCK)):
            yield from _answers_to(references, [None if row.failure else row.vector for row in block])

    def _named(self, references: References, classes: Array, distances: Doubles) -> tuple[Array, Array]:
        """The labels, and which are rejections. A region with no features has a distance of NaN."""
        labels, threshold, unknown = references.classes[classes], self._threshold, self.unknown
        rejected = ~(distances <= (math.inf if threshold is None else threshold))
        if threshold is None and not rejected.any():
            return labels, rejected
        if (labels.dtype.kind == "U") != isinstance(unknown, str):
            labels = labels.astype(object)  # NumPy would turn the numbers into strings
        elif unknown == "unknown":
            while unknown in references.classes:
                unknown = f"({unknown})"
        return np.where(rejected, np.array(unknown), labels), rejected

    def _records(self, references: References, answers: Iterable[Answers]) -> Matches:
        blocks = [(*_no_answers(references, 0)[:6], np.empty(0))]
        blocks += [
            (*each[:6], references.probabilities(each.class_distances).max(axis=1)) for each in answers
        ]
        classes, nearest, distance, margin, zoom, boxes, probability = map(
            np.concatenate, zip(*blocks, strict=True)
        )
        labels, rejected = self._named(references, classes, distance)
        sources = np.where(nearest < 0, "", references.sources[nearest])
        columns = [labels, nearest, sources, distance, margin, zoom, probability, rejected, *boxes.T]
        return np.rec.fromarrays(columns, names=_FIELDS)  # type: ignore[call-overload,no-any-return]


def add_frames(
    model: Recognizer, vectors: Doubles, labels: ArrayLike, groups: ArrayLike | None = None
) -> Recognizer:
    """`add` for results of `frame_vector`."""
    return model._add(Frames.of_vectors(model.descriptor, vectors, len(vectors)), labels, None, groups)


def match_frames(model: Recognizer, vectors: Iterable[Doubles]) -> tuple[Matches, Doubles]:
    """`match` and `predict_proba` for results of `frame_vector`."""
    references = model._fitted()
    answers = [_no_answers(references, 0), *_answers_to(references, list(vectors))]
    probabilities = references.probabilities(np.concatenate([each.class_distances for each in answers]))
    return model._records(references, answers), probabilities


def require_comparable(model: Recognizer, vector: Doubles) -> None:
    """Refuse a result of `frame_vector` that `match_frames` would."""
    _comparable(model._fitted(), vector[None, : row_length(model.descriptor, vector)])


def _rows(
    descriptor: Descriptor, images: Images, regions: Overlays, executor: Executor | None, progress: Progress
) -> Iterator[Row]:
    """The `frame_vector` of each image or region, all of one length."""
    bad_regions, usual = Tally("region"), None
    work = partial(frame_job, descriptor)
    for job, rows in run(work, images.jobs(regions), len(images), executor=executor, progress=progress):
        for row in rows or ():
            if row.failure:
                bad_regions.add_region(job, row)
            else:
                plain = row._replace(vector=row.vector[: row_length(descriptor, row.vector)])
                usual = usual or (job.name, plain)
                if len(plain.vector) != len(usual[1].vector):
                    raise ValueError(length_mismatch(job.name, plain, *usual))
            yield row
    if bad_regions.count and not usual:
        raise ValueError(bad_regions.first)
    if bad_regions.count:
        warnings.warn(f"{bad_regions}. They are rejected", stacklevel=5)


def _reference_frames(
    descriptor: Descriptor, images: Images, executor: Executor | None, progress: Progress
) -> Frames:
    vectors = (row.vector for row in _rows(descriptor, images, None, executor, progress))
    return Frames.of_vectors(descriptor, vectors, len(images))


def _answers_to(references: References, vectors: Sequence[Doubles | None]) -> Iterator[Answers]:
    described = [vector for vector in vectors if vector is not None]
    frames = Frames.of_vectors(references.descriptor, described, len(described))
    _comparable(references, frames.rows)
    if len(described) == len(vectors):
        yield from references.answers(frames)
        return
    padded, places = (
        _no_answers(references, len(vectors)),
        np.flatnonzero([each is not None for each in vectors]),
    )
    for found in references.answers(frames):
        for column, values in zip(padded, found, strict=True):
            column[places[: len(values)]] = values
        places = places[len(found.classes) :]
    yield padded


def _no_answers(references: References, count: int) -> Answers:
    distance, margin, zoom = np.full((3, count), np.nan)
    classes, boxes = np.zeros(count, np.intp), np.zeros((count, 4), np.intp)
    return Answers(
        classes, classes - 1, distance, margin, zoom, boxes, np.ones((count, len(references.classes)))
    )


def _comparable(references: References, rows: Doubles) -> Doubles:
    if len(rows) and rows.shape[1] != references.features.shape[1]:
        raise ValueError(
            f"the image has {rows.shape[1]} features and the references {references.features.shape[1]}, "
            "as when one is grey and the other colour; convert the image, or fit with grey=true"
        )
    return rows


def _like(references: References, labels: Array) -> Array:
    if (labels.dtype.kind == "U") != (references.labels.dtype.kind == "U"):
        raise TypeError(
            f"labels such as {labels[0].item()!r} do not go with the model's, such as "
            f"{references.labels[0].item()!r}; use strings for all, or numbers for all"
        )
    return labels


def _group_names(groups: ArrayLike | None, count: int) -> Array:
    if groups is None:
        return np.full(count, "")
    names = np.asarray(groups, object)
    if names.shape != (count,):
        raise ValueError(f"groups has shape {names.shape} for {count} images; give a list with one for each")
    return np.array(["" if name is None or name != name else str(name) for name in names])
