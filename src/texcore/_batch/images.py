"""The record of one image's work, and the lazy sequence of images."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from texcore._core.arrays import Array
from texcore._core.errors import naming
from texcore._core.gate import MAX_CHANNELS, as_mask, as_pixels
from texcore.io import ImageFile, read_image, read_labels

Source: TypeAlias = ArrayLike | str | os.PathLike[str]
# One mask or label image for all the images, or one for each.
Overlays: TypeAlias = Source | Iterable[Source | None] | None

_PATH = (str, os.PathLike)


class _Deferred(NamedTuple):
    """An image that is made on demand, left for the worker's thread to fetch."""

    make: Callable[[int], Source]
    key: int


class Job(NamedTuple):
    """An image or its file, and what goes with it. `relative` is its path below the folder that was given."""

    image: Source | _Deferred
    label: str = ""
    mask: Source | None = None
    regions: Source | None = None
    relative: str = ""
    title: str | int = ""

    @property
    def name(self) -> str:
        """What messages and tables call it: its title, its place in a list, or else its file's path."""
        if isinstance(self.title, int):
            return f"images[{self.title}]"
        return self.title or (os.fspath(self.image) if isinstance(self.image, _PATH) else "the image")

    def read(self) -> tuple[Any, Any]:
        """The image, and its mask or None."""
        image, mask = self.image, self.mask
        if type(image) is not np.ndarray:
            if isinstance(image, _Deferred):
                image = image.make(image.key)
            if isinstance(image, _PATH):
                image = read_image(image)
        return image, read_labels(mask) if mask is not None and isinstance(mask, _PATH) else mask

    def pixels(self) -> Array:
        """The image, as a masked array if it has a mask."""
        image, mask = self.read()
        inside = None if mask is None else as_mask(mask, image, as_pixels(image).shape[:2])
        pixels: Array = np.asanyarray(image)
        if inside is not None:
            pixels = np.ma.array(pixels, mask=np.broadcast_to(~inside.T, pixels.shape[::-1]).T)
        return pixels

    def portable(self) -> "Job":
        """The job as a worker in another process, with another current folder, needs it."""
        image = self.image.make(self.image.key) if isinstance(self.image, _Deferred) else self.image
        mask, regions = _absolute(self.mask), _absolute(self.regions)
        title = self.title if isinstance(image, _PATH) else self.name
        return Job(_absolute(image), self.label, mask, regions, self.relative, title)


@dataclass(eq=False)
class _Store:
    """The images that a sequence and all its subsets share, by key."""

    sources: Sequence[Source | _Deferred] | Callable[[int], Source]
    names: Sequence[str] | None = None
    masks: Sequence[Source | None] | None = None

    def source(self, key: int) -> Source | _Deferred:
        return _Deferred(self.sources, key) if callable(self.sources) else self.sources[key]

    def name(self, key: int) -> str:
        if self.names is not None:
            return str(self.names[key])
        source = self.source(key)
        return os.fspath(source) if type(source) is not np.ndarray and isinstance(source, _PATH) else ""

    def job(self, key: int, position: int, regions: Source | None = None) -> Job:
        mask = None if self.masks is None else self.masks[key]
        return Job(self.source(key), "", mask, regions, "", self.name(key) or position)

    def fetch(self, key: int) -> Array:
        job = self.job(key, key)
        with naming(job.name):
            return job.pixels()


class Images(Sequence[Array]):
    """Arrays, files or images made on demand, as a sequence of arrays. Each indexing reads or makes anew.

    An image that has a mask comes as a masked array. A slice or an index array gives another `Images`, whose
    `keys` say which of the first one's images it holds.
    """

    def __init__(
        self, images: Iterable[Source], masks: Overlays = None, *, names: Sequence[str] | None = None
    ) -> None:
        if isinstance(images, Images):
            self._store: _Store = images._store
            self.keys: Array = images.keys
        else:
            sources = _sources(images)
            lazy = not isinstance(sources, (list, tuple))
            self._store = _Store(sources.__getitem__ if lazy else sources, getattr(sources, "names", None))
            self.keys = np.arange(len(sources))
        if masks is not None or names is not None:
            store, keys = self._store, self.keys.tolist()
            if masks is None and store.masks is not None:
                masks = [store.masks[key] for key in keys]
            self._store = _Store(
                [store.source(key) for key in keys],
                self.names if names is None else names,
                None if masks is None else _one_for_each("masks", masks, len(keys)),
            )
            self.keys = np.arange(len(keys))

    @classmethod
    def made_by(cls, make: Callable[[int], Source], names: Sequence[str]) -> "Images":
        """The images `make(0)`, `make(1)`, ..., one for each name."""
        return cls._of(_Store(make, names), np.arange(len(names)))

    @classmethod
    def of_jobs(cls, jobs: Sequence[Job]) -> "Images":
        """The images and masks of these jobs."""
        masks = [job.mask for job in jobs] if any(job.mask is not None for job in jobs) else None
        sources, names = [job.image for job in jobs], [job.name for job in jobs]
        return cls._of(_Store(sources, names, masks), np.arange(len(jobs)))

    @classmethod
    def _of(cls, store: _Store, keys: Array) -> "Images":
        images = cls.__new__(cls)
        images._store, images.keys = store, keys
        return images

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: Any) -> Any:
        keys = self.keys[index]
        return self._of(self._store, keys) if keys.ndim else self._store.fetch(int(keys))

    @property
    def make(self) -> Callable[[int], Array]:
        """Gives the image of a key. It is equal for all subsets of one sequence, so a cache can go by it."""
        return self._store.fetch

    def through(self, make: Callable[[int], Array]) -> "Images":
        """The same keys and names, with images from `make`, such as a cache of `self.make`."""
        names = self._store.names
        if names is None:
            names = [self._store.name(key) for key in range(self.keys.max(initial=-1) + 1)]
        return self._of(replace(self._store, sources=make, names=names, masks=None), self.keys)

    @property
    def names(self) -> list[str]:
        """Each image's given name, or its file's path, or else an empty string."""
        return list(map(self._store.name, self.keys.tolist()))

    @property
    def paths(self) -> list[str] | None:
        """Each image's file, or None unless all are files."""
        sources = map(self._store.source, self.keys.tolist())
        paths = [os.fspath(source) for source in sources if isinstance(source, _PATH)]
        return paths if len(paths) == len(self) else None

    def jobs(self, regions: Overlays = None) -> Iterator[Job]:
        """A job for each image, with its label image if there are `regions`."""
        keys, positions = self.keys.tolist(), range(len(self))
        if regions is None:
            return map(self._store.job, keys, positions)
        if self._store.masks is not None:
            raise ValueError("masks= and regions= were both given; set the label image to 0 outside the mask")
        return map(self._store.job, keys, positions, _one_for_each("regions", regions, len(self)))


def with_path(source: Any, path: str) -> Any:
    """Another file, to be read as `source` is: an `ImageFile` hands on its page and channels."""
    return replace(source, path=path) if isinstance(source, ImageFile) else path


def _absolute(source: Any) -> Any:
    return with_path(source, os.path.join(os.getcwd(), source)) if isinstance(source, _PATH) else source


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
