"""Feature rows of whole images and of labelled regions."""

import os
import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from texcore._batch.driver import run
from texcore._batch.images import Images, Job, Overlays, Source
from texcore._batch.parallel import in_order
from texcore._core import options
from texcore._core.arrays import Array, Doubles
from texcore.io import read_labels

Describe: TypeAlias = Callable[[Any, Any], Doubles]


class Region(NamedTuple):
    """A labelled region: its pixel count and centroid, and the mean and standard deviation of its values."""

    region: int
    area: int
    centroid_row: float
    centroid_column: float
    mean: float
    std: float


class Row(NamedTuple):
    """The numbers that an image or one region gave. A region that gave none has the reason in `failure`."""

    vector: Doubles
    channels: int = 1
    region: Region | None = None
    failure: str = ""


class Tally:
    """Counts what is left out, to say so in one line."""

    def __init__(self, things: str) -> None:
        self.things, self.count, self.first = things, 0, ""

    def add(self, message: str) -> None:
        self.count, self.first = self.count + 1, self.first or message

    def add_region(self, job: Job, row: Row) -> None:
        assert row.region
        self.add(f"{job.name}, region {row.region.region}: {row.failure}")

    def __str__(self) -> str:
        return f"{self.count:,} {self.things}(s) could not be described, such as {self.first}"


def describe_job(describe: Describe, job: Job) -> list[Row]:
    """The row of `describe(image, mask)` for a job's image, or one for each of its regions."""
    image, mask = job.read()
    channels = image.shape[2] if getattr(image, "ndim", 2) == 3 else 1
    if job.regions is None:
        return [Row(describe(image, mask), channels)]
    image, parts = np.asanyarray(image), _regions(job.regions, np.shape(image)[:2])

    def describe_region(part: tuple[int, tuple[slice, ...], Array]) -> Row:
        number, box, labels = part
        pixels, inside = image[box], labels[box] == number
        region = _measure(number, box, pixels, inside)
        try:
            return Row(describe(pixels, inside), channels, region)
        except ValueError as error:
            return Row(np.empty(0), channels, region, str(error) or type(error).__name__)

    return list(chain.from_iterable(in_order(describe_region, parts, len(parts))))


def extract_rows(
    describe: Describe,
    images: Images,
    progress: Callable[[int], None] | None = None,
    *,
    regions: Overlays = None,
    executor: Executor | None = None,
    on_error: str = "raise",
    found: Callable[[int, Region], None] | None = None,
) -> Doubles:
    """A row of `describe(image, mask)` for each image, or each of its regions.

    A region that cannot be described gets a row of NaN, with one warning for all. With `on_error="warn"` so
    does a bad image, except that it has no regions to give rows to. If nothing can be described, that is an
    error. `found` hears of each region, with its image's index.
    """
    lenient = options.choice("on_error", on_error, ("raise", "warn")) == "warn"
    bad_images, bad_regions = Tally("image"), Tally("region")
    features, filled = np.empty((0, 0)), 0
    usual: tuple[str, Row] | None = None
    outcomes = run(
        partial(describe_job, describe),
        images.jobs(regions),
        len(images),
        executor=executor,
        progress=progress,
        on_error=bad_images.add if lenient else None,
    )
    for position, (job, rows) in enumerate(outcomes):
        if rows is None:
            filled += job.regions is None
        for row in rows or ():
            if found and row.region:
                found(position, row.region)
            if row.failure:
                bad_regions.add_region(job, row)
            else:
                if usual is None:
                    usual, features = (job.name, row), np.full((len(images), len(row.vector)), np.nan)
                if filled >= len(features):
                    features = _with_length(features, 2 * filled)
                if len(row.vector) == features.shape[1]:
                    features[filled] = row.vector
                elif lenient:
                    bad_images.add(length_mismatch(job.name, row, *usual))
                else:
                    outcomes.close()
                    raise ValueError(length_mismatch(job.name, row, *usual))
            filled += 1
    for tally in (bad_images, bad_regions):
        if tally.count and usual is None:
            raise ValueError(tally.first)
        if tally.count:
            warnings.warn(f"{tally}. Their rows are NaN", stacklevel=3)
    return features if filled == len(features) else _with_length(features, filled)


def length_mismatch(name: str, row: Row, usual_name: str, usual: Row) -> str:
    """Why an image's row cannot stand in a table beside the usual one."""
    lengths = f"{name}: it gives {len(row.vector)} features and {usual_name} gives {len(usual.vector)}"
    if row.channels == usual.channels:
        return f"{lengths}; the function must return the same number for every image"
    return (
        f"{lengths}, because it has {row.channels} channel(s) and the other {usual.channels}; "
        "set grey=true if the descriptor has that option, or convert the images to one kind"
    )


def _with_length(features: Doubles, length: int) -> Doubles:
    resized = np.full((length, features.shape[1]), np.nan)
    resized[: len(features)] = features[:length]
    return resized


def _measure(number: int, box: tuple[slice, ...], pixels: Array, inside: Array) -> Region:
    by_row, by_column = np.count_nonzero(inside, axis=1), np.count_nonzero(inside, axis=0)
    area = int(by_row.sum())
    row, column = (
        float(side.start + counts @ np.arange(len(counts)) / area)
        for side, counts in zip(box, (by_row, by_column), strict=True)
    )
    values = np.ma.filled(pixels[inside].astype(np.float64), np.nan)
    values = values.mean(axis=1) if values.ndim == 2 else values
    if not len(values := values[np.isfinite(values)]):
        return Region(number, area, row, column, np.nan, np.nan)
    return Region(number, area, row, column, float(values.mean()), float(values.std()))


def _regions(source: Source, shape: tuple[int, ...]) -> list[tuple[int, tuple[slice, ...], Array]]:
    """Each label above 0, in rising order, with its bounding box and the label image."""
    from scipy.ndimage import find_objects

    labels = np.asarray(
        np.ma.filled(read_labels(source) if isinstance(source, (str, os.PathLike)) else source, 0)
    )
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
