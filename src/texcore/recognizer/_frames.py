"""What a Recognizer extracts from an image: the row of its whole frame, and those of its distinct parts.

All of it travels from the worker as one vector: the whole's row; for a descriptor with `surface` in it, that
row for each of MOST_PARTS parts; each one's box and cost; and the centroid of any mask.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms import surface
from texcore._algorithms.parts import MOST_PARTS, find_parts
from texcore._algorithms.surface_distance import VIEW_SEARCH
from texcore._batch import Job, Row, describe_job
from texcore._core.arrays import Array, Doubles
from texcore._core.gate import as_mask, as_pixels
from texcore.descriptor import Descriptor
from texcore.recognizer._border import inside_frame
from texcore.recognizer._joined import Joined, columns_of, join

_TAIL = 5 * (1 + MOST_PARTS) + 2


class Frames(NamedTuple):
    """Images' rows, and further rows that may stand in for some. A cost multiplies a row's distances."""

    rows: Doubles
    places: Doubles  # (n, 5): top, left, bottom, right and cost
    owners: Array  # the image of each further row, in rising order
    part_rows: Doubles
    part_places: Doubles

    @classmethod
    def of_rows(cls, rows: Doubles) -> "Frames":
        places = np.tile([0.0, 0, 0, 0, 1], (len(rows), 1))
        return cls(rows, places, np.empty(0, np.intp), rows[:0], places[:0])

    @classmethod
    def of_vectors(cls, descriptor: Descriptor, vectors: Iterable[Doubles], count: int) -> "Frames":
        """From `count` results of `frame_vector`, of one length."""
        rows, places = np.empty((count, 0)), np.empty((count, 5))
        owners, part_rows, part_places = [], [], []
        for index, vector in enumerate(vectors):
            length = row_length(descriptor, vector)
            if not index:
                rows = np.empty((count, length))
            found = vector[-_TAIL:-2].reshape(-1, 5)
            rows[index], places[index] = vector[:length], found[0]
            for part in np.flatnonzero(found[1:, 4]):
                row = vector[:length].copy()
                row[surface_columns(descriptor, row[None])] = vector[length:-_TAIL].reshape(MOST_PARTS, -1)[
                    part
                ]
                owners.append(index)
                part_rows.append(row.astype(np.float32) if len(row) == surface.LENGTH else row)
                part_places.append(found[1 + part].copy())
        further = np.array(part_rows, np.float64).reshape(len(owners), rows.shape[1])
        return cls(rows, places, np.array(owners, np.intp), further, np.reshape(part_places, (-1, 5)))

    def candidates(self, images: Array) -> tuple[Doubles, Doubles, Array]:
        """The rows, places and owners, as positions in the rising `images`, of all their candidates."""
        further = np.isin(self.owners, images)
        return (
            np.concatenate([self.rows[images], self.part_rows[further]]),
            np.concatenate([self.places[images], self.part_places[further]]),
            np.concatenate([np.arange(len(images)), np.searchsorted(images, self.owners[further])]),
        )


def best_of_each(costs: Doubles, owners: Array) -> Array:
    """For each owner in turn, the index of its least cost."""
    order = np.lexsort((costs, owners))
    best: Array = order[np.flatnonzero(np.diff(owners[order], prepend=-1))]
    return best


def _parts(descriptor: Descriptor) -> list[Descriptor]:
    return descriptor.parts if isinstance(descriptor, Joined) else [descriptor]


def surface_index(descriptor: Descriptor) -> int | None:
    """Which of a descriptor's parts is `surface` under its own distance, if any."""
    parts = _parts(descriptor)
    found = (i for i, part in enumerate(parts) if part.distance is VIEW_SEARCH and part.name == "surface")
    return next(found, None)


def surface_columns(descriptor: Descriptor, rows: Doubles) -> slice:
    index = surface_index(descriptor)
    assert index is not None
    return columns_of(rows, len(descriptor.parts))[index] if isinstance(descriptor, Joined) else slice(None)


def row_length(descriptor: Descriptor, vector: Doubles) -> int:
    return len(vector) - _TAIL - MOST_PARTS * surface.LENGTH * (surface_index(descriptor) is not None)


def frame_vector(descriptor: Descriptor, image: ArrayLike, mask: ArrayLike | None = None) -> Doubles:
    """Describe an image inside any constant frame. With a mask, no frame or parts are sought."""
    pixels = as_pixels(image)
    tail = np.zeros(_TAIL)
    if mask is None and not np.ma.is_masked(image):
        top, left, bottom, right = box = inside_frame(pixels)
        if box != (0, 0, *pixels.shape[:2]):
            try:
                return _described(descriptor, pixels[top:bottom, left:right], None, box, tail)
            except ValueError:  # what is inside is too small
                pass
        return _described(descriptor, image, None, (0, 0, *pixels.shape[:2]), tail)
    inside = as_mask(mask, image, pixels.shape[:2])
    inside = np.ones(pixels.shape[:2], bool) if inside is None else inside
    counts = [np.count_nonzero(inside, axis=axis) for axis in (1, 0)]
    rows, columns = map(np.flatnonzero, counts)
    tail[-2:] = [np.average(np.arange(len(each)), weights=each) for each in counts]
    box = (rows[0], columns[0], rows[-1] + 1, columns[-1] + 1)
    return _described(descriptor, image, mask, box, tail, seek=False)


def _described(
    descriptor: Descriptor,
    image: ArrayLike,
    mask: ArrayLike | None,
    box: tuple[int, ...],
    tail: Doubles,
    seek: bool = True,
) -> Doubles:
    places = tail[:-2].reshape(-1, 5)
    places[0] = [*box, 1]
    if (index := surface_index(descriptor)) is None:
        return np.concatenate([descriptor(image, mask), tail])
    parts = _parts(descriptor)
    pyramid = surface.pyramid_of(image, mask, parts[index].options.get("grey", False))
    rows = [
        surface.describe_whole(pyramid) if i == index else part(image, mask) for i, part in enumerate(parts)
    ]
    further = np.zeros((MOST_PARTS, surface.LENGTH))
    if seek and not pyramid.masked:
        cost_of_whole, found = find_parts(pyramid)
        for slot, (region, cost) in enumerate(found):
            if (row := surface.describe(pyramid, region)) is not None:
                further[slot], places[1 + slot] = row, [*np.add(region.box, box[:2] * 2), cost]
                places[0, 4] = cost_of_whole
    return np.concatenate([join(rows) if isinstance(descriptor, Joined) else rows[0], further.ravel(), tail])


def frame_job(descriptor: Descriptor, job: Job) -> list[Row]:
    """The `frame_vector` of a job's image or of each of its regions, with boxes in the whole image."""
    rows = describe_job(partial(frame_vector, descriptor), job)
    for row in rows:
        if row.region and not row.failure:
            corner = np.rint([row.region.centroid_row, row.region.centroid_column] - row.vector[-2:])
            row.vector[-_TAIL : 4 - _TAIL] += np.tile(corner, 2)
    return rows


def join_frames(descriptor: Descriptor, vectors: Sequence[Doubles]) -> Doubles:
    """A joined descriptor's `frame_vector`, from those of its parts."""
    assert isinstance(descriptor, Joined)
    rows = [
        vector[: row_length(part, vector)] for part, vector in zip(descriptor.parts, vectors, strict=True)
    ]
    index = surface_index(descriptor) or 0
    return np.concatenate([join(rows), vectors[index][len(rows[index]) :]])
