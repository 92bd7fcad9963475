"""One function over many images, masks and labelled regions, in parallel."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from itertools import chain, repeat
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from texcore._batch.parallel import in_order
from texcore._core.arrays import Array, Doubles
from texcore._core.gate import MAX_CHANNELS, admit
from texcore.io import read_image, read_labels

Source: TypeAlias = ArrayLike | str | os.PathLike[str]
# One mask or label image for all the images, or one for each.
Overlays: TypeAlias = Source | Iterable[Source | None] | None
Describe: TypeAlias = Callable[[Any, Any], Doubles]

_PATH = (str, os.PathLike)


class _Deferred(NamedTuple):
    """An item of a sequence that makes its images on demand, left for the worker's thread to fetch."""

    images: Sequence[Source]
    position: int


class Job(NamedTuple):
    """An image, its place in the batch, and the mask or label image that goes with it."""

    position: int
    image: Source | _Deferred
    mask: Source | None = None
    regions: Source | None = None

    @property
    def name(self) -> str:
        if isinstance(self.image, _Deferred) and hasattr(self.image.images, "names"):
            return str(self.image.images.names[self.position])
        return os.fspath(self.image) if isinstance(self.image, _PATH) else f"images[{self.position}]"


class Row(NamedTuple):
    """The features of an image or of one region, or else the reason why there are none."""

    position: int
    region: int | None
    channels: int
    vector: Doubles
    failure: str = ""


class Images(Sequence[Array]):
    """Arrays and paths as a sequence of arrays. A file is read each time that it is indexed.

    An image that has a mask comes as a masked array.
    """

    def __init__(self, images: Iterable[Source], masks: Overlays = None) -> None:
        self.sources: Sequence[Source] = images.sources if isinstance(images, Images) else _sources(images)
        self.masks: Sequence[Source | None] | None = images.masks if isinstance(images, Images) else None
        if masks is not None:
            self.masks = _one_for_each("masks", masks, len(self.sources))

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, index: Any) -> Any:
        masks = None if self.masks is None else self.masks[index]
        if isinstance(index, slice):
            return Images(self.sources[index], masks)
        job = Job(index, self.sources[index], masks)
        try:
            image, mask = _read(job)
            inside = None if mask is None else admit(image, mask, crop=False).mask
        except (ValueError, TypeError) as error:
            raise _named(error, job.name) from error
        if inside is None:
            return image
        return np.ma.array(image, mask=np.broadcast_to(inside.T == 0, np.shape(image)[::-1]).T)

    def jobs(self, regions: Overlays = None) -> Iterator[Job]:
        if regions is not None and self.masks is not None:
            raise ValueError("masks= and regions= were both given; set the label image to 0 outside the mask")
        labels = repeat(None) if regions is None else _one_for_each("regions", regions, len(self))
        sources: Iterable[Source | _Deferred] = self.sources
        if not isinstance(self.sources, (list, tuple)):
            sources = map(_Deferred, repeat(self.sources), range(len(self)))
        return map(Job, range(len(self)), sources, self.masks or repeat(None), labels)

    @property
    def names(self) -> list[str]:
        """Each file's path, or a data set's name for the image, or else an empty text."""
        if not isinstance(self.sources, (list, tuple)):
            return list(getattr(self.sources, "names", [""] * len(self)))
        return [os.fspath(source) if isinstance(source, _PATH) else "" for source in self.sources]


def extract_rows(
    describe: Describe,
    images: Images,
    progress: Callable[[int], None] | None = None,
    *,
    regions: Overlays = None,
    executor: Executor | None = None,
) -> Doubles:
    """A row of `describe(image, mask)` for each image, or each of its regions. Any failure is raised."""
    jobs = images.jobs(regions)
    if executor is not None:
        if not callable(getattr(executor, "submit", None)):
            raise TypeError(f"executor={executor!r} has no submit(); pass a concurrent.futures executor")
        jobs = map(portable, jobs)
    features, filled, first = np.empty((0, 0)), 0, None
    with closing(in_order(partial(describe_job, describe, False), jobs, len(images), executor)) as chunks:
        for chunk in chunks:
            rows = list(chain.from_iterable(chunk))
            if rows and first is None:
                first = rows[0]
                features = np.empty((len(images), len(first.vector)))
            if first and (odd := [row for row in rows if len(row.vector) != features.shape[1]]):
                names = images.names
                name, usual = (names[row.position] or f"images[{row.position}]" for row in (odd[0], first))
                sizes = len(odd[0].vector), odd[0].channels, features.shape[1], first.channels
                raise ValueError(f"{name}: {length_mismatch(*sizes, usual)}")
            if filled + len(rows) > len(features):
                features = np.resize(features, (2 * (filled + len(rows)), features.shape[1]))
            if rows:
                features[filled : filled + len(rows)] = [row.vector for row in rows]
                filled += len(rows)
            if progress:
                progress(len(chunk))
    return features if filled == len(features) else features[:filled].copy()


def describe_job(describe: Describe, keep_going: bool, job: Job) -> list[Row]:
    """The rows of one job. With `keep_going`, a bad image or region gives a row that says what is wrong."""
    try:
        image, mask = _read(job)
        channels = image.shape[2] if getattr(image, "ndim", 2) == 3 else 1
        if job.regions is None:
            return [Row(job.position, None, channels, describe(image, mask))]
        image, parts = np.asanyarray(image), _regions(job.regions, np.shape(image)[:2])
        if keep_going and not parts:
            raise ValueError("its label image is 0 everywhere, so it has no region")
    except Exception as error:
        return [_failed(error, job, None, keep_going)]

    def describe_region(part: tuple[int, tuple[slice, ...], Array]) -> Row:
        region, box, labels = part
        try:
            return Row(job.position, region, channels, describe(image[box], labels[box] == region))
        except Exception as error:
            return _failed(error, job, region, keep_going)

    return list(chain.from_iterable(in_order(describe_region, parts, len(parts))))


def length_mismatch(length: int, channels: int, usual_length: int, usual_channels: int, usual: str) -> str:
    """Why an image's row cannot stand in a table beside those of the image named `usual`."""
    lengths = f"it gives {length} features and {usual} gives {usual_length}"
    if channels == usual_channels:
        return f"{lengths}; the function must return the same number for every image"
    return (
        f"{lengths}, because it has {channels} channel(s) and the other {usual_channels}; "
        "set grey=true if the descriptor has that option, or convert the images to one kind"
    )


def portable(job: Job) -> Job:
    """The job as a worker in another process, with another current folder, needs it."""
    image = job.image.images[job.position] if isinstance(job.image, _Deferred) else job.image
    return Job(job.position, _absolute(image), _absolute(job.mask), _absolute(job.regions))


def _absolute(source: Any) -> Any:
    return os.path.join(os.getcwd(), source) if isinstance(source, _PATH) else source


def _sources(images: Any) -> Sequence[Source]:
    if isinstance(images, _PATH):
        raise TypeError(f"images={images!r} is one path; pass a list of paths or arrays")
    if not isinstance(images, Iterable):
        raise TypeError(f"images is of type {type(images).__name__}; pass a list of paths or arrays")
    if not hasattr(images, "shape"):
        return images if isinstance(images, Sequence) else list(images)
    array = np.asanyarray(images)
    if array.dtype.kind not in "uifbc":
        if array.ndim > 1 and array.shape[1:] != (1,):
            raise ValueError(
                f"images is a table of shape {array.shape}; pass its one column of paths or arrays"
            )
        return list(array.ravel().tolist())
    if array.ndim < 3 or (array.ndim == 3 and array.shape[2] <= MAX_CHANNELS):
        raise ValueError(
            f"images has shape {array.shape}, which could be one image; pass [image], or list(stack)"
        )
    return list(array)


def _one_for_each(name: str, overlays: Any, count: int) -> Sequence[Source | None]:
    if isinstance(overlays, _PATH) or (isinstance(overlays, np.ndarray) and overlays.ndim == 2):
        return [overlays] * count
    if not isinstance(overlays, Iterable):
        raise TypeError(
            f"{name}={overlays!r} must be a 2-D array or a path, or a list with one for each image"
        )
    listed = list(overlays)
    if len(listed) != count:
        raise ValueError(
            f"{name} has {len(listed)} items for {count} images; give one for each image, "
            "and repeat an image to describe several parts of it"
        )
    return listed


def _read(job: Job) -> tuple[Any, Any]:
    _, image, mask, _ = job
    if type(image) is not np.ndarray:
        if isinstance(image, _Deferred):
            image = image.images[image.position]
        if isinstance(image, _PATH):
            image = read_image(image)
    return image, read_labels(mask) if mask is not None and isinstance(mask, _PATH) else mask


def _regions(source: Source, shape: tuple[int, ...]) -> list[tuple[int, tuple[slice, ...], Array]]:
    """Each label above 0, in rising order, with its bounding box and the label image."""
    from scipy.ndimage import find_objects

    labels = np.asarray(np.ma.filled(read_labels(source) if isinstance(source, _PATH) else source, 0))
    if labels.shape != shape:
        raise ValueError(
            f"regions has shape {labels.shape}; a label image must have the image's shape {shape}"
        )
    if labels.dtype.kind not in "uifb":
        raise TypeError(f"regions has dtype {labels.dtype}; a label image holds whole numbers")
    values = np.unique(labels).astype(labels.dtype if labels.dtype.kind != "b" else np.uint8)
    if not (np.isfinite(values) & (values >= 0) & (values < 2**63) & (values == np.floor(values))).all():
        raise ValueError(
            "regions must hold whole numbers: 0 for the background, and one above 0 for each region"
        )
    # Ranks in place of labels keep the list of boxes short, however large the labels are.
    boxes = find_objects(np.searchsorted(values, labels) + 1)
    return [(int(value), box, labels) for value, box in zip(values, boxes, strict=True) if value]


def _failed(error: Exception, job: Job, region: int | None, keep_going: bool) -> Row:
    name = job.name if region is None else f"{job.name}, region {region}"
    if keep_going and isinstance(error, (ValueError, TypeError, OSError, MemoryError)):
        return Row(job.position, region, 0, np.empty(0), _with_name(error, name))
    if type(error) in (ValueError, TypeError):
        raise _named(error, name) from error
    error.add_note(f"while describing {name}")
    raise error


def _named(error: Exception, name: str) -> Exception:
    return (TypeError if isinstance(error, TypeError) else ValueError)(_with_name(error, name))


def _with_name(error: Exception, name: str) -> str:
    message = str(error) or type(error).__name__
    return message if f" {name}" in message or message.startswith(name) else f"{name}: {message}"
