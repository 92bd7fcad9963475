"""A contact sheet: cards of thumbnails on one HTML page that needs no other file, script or network."""

import base64
import io
import os
import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from PIL import Image

from texcore._batch import Job, run
from texcore._core.arrays import Array
from texcore._storage.files import atomic_write

#: The most cards worth putting in a section; at some 10 kB a thumbnail, the page stays quick to open.
MOST_CARDS = 300
_SIDE = 224
_OUTLINE = (255, 214, 10)
_SIGNATURE = re.compile(rb'<!doctype html>.*<meta name="generator" content="texcore (\w+)">', re.DOTALL)


class Thumbnail(NamedTuple):
    """A small picture as a data address, and the height and width of the image that it shows."""

    address: str
    shape: tuple[int, int]


class Figure(NamedTuple):
    """A thumbnail, or None for a gap. `box` outlines `(top, left, bottom, right)`, in the image's pixels."""

    thumbnail: Thumbnail | None
    caption: str = ""
    note: str = ""
    box: Sequence[float] | None = None


class Card(NamedTuple):
    """Figures that belong together. A `flagged` card stands out."""

    title: str
    figures: Sequence[Figure]
    note: str = ""
    flagged: bool = False


class Section(NamedTuple):
    """Cards under a heading. `total` is how many there would be, if some were left off."""

    title: str
    cards: Sequence[Card]
    note: str = ""
    total: int = 0


def thumbnail(image: Array, outline: Array | None = None, side: int = _SIDE) -> Thumbnail:
    """The whole of any image, shrunk to at most `side`. `outline` is a mask whose border is drawn on it."""
    height, width = image.shape[:2]
    # Striding first bounds the work; four samples for each pixel of the result keep it smooth.
    stride = max(max(height, width) // (4 * side), 1)
    picture = Image.fromarray(eight_bit(image[::stride, ::stride]))
    picture.thumbnail((side, side))
    if outline is not None:
        from scipy.ndimage import binary_dilation

        covered = Image.fromarray(np.asarray(outline, np.float32)).resize(picture.size, Image.Resampling.BOX)
        inside, pixels = np.asarray(covered) > 0, np.array(picture.convert("RGB"))
        pixels[binary_dilation(inside, iterations=2) & ~inside] = _OUTLINE
        picture = Image.fromarray(pixels)
    stream = io.BytesIO()
    picture.save(stream, "JPEG", quality=80)
    return Thumbnail(
        f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}", (height, width)
    )


def thumbnails(jobs: Sequence[Job]) -> list[Thumbnail | None]:
    """The thumbnail of each job's image, made in parallel. A file that cannot be read gives None."""
    distinct = list(dict.fromkeys(jobs))
    made = dict(run(lambda job: thumbnail(job.pixels()), distinct, len(distinct), on_error=lambda _: None))
    return [made[job] for job in jobs]


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """Each path without the folders that all share, which are nobody's business when a page is passed on."""
    names = list(paths)
    folders = zip(*(name.split(os.sep)[:-1] for name in names if name), strict=False)
    start = sum(len(same[0]) + 1 for same in takewhile(lambda level: len(set(level)) == 1, folders))
    return {name: name[start:] for name in names}


def write_gallery(
    path: str | os.PathLike[str], command: str, title: str, summary: str, sections: Sequence[Section]
) -> None:
    """Write the page of `command`, such as "predict". All text is escaped."""
    import jinja2

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string(files(__package__).joinpath("gallery.html").read_text("utf-8"))
    with atomic_write(path) as stream:
        for text in template.generate(command=command, title=title, summary=summary, sections=sections):
            stream.write(text.encode(errors="backslashreplace"))


def is_gallery(path: str | os.PathLike[str], command: str) -> bool:
    """Whether a file begins as a page of this command does."""
    with open(path, "rb") as stream:
        found = _SIGNATURE.match(stream.read(200))
    return found is not None and found[1] == command.encode()


def eight_bit(image: Array) -> Array:
    """Grey or RGB bytes. Other types are stretched between percentiles, which a hot pixel cannot move."""
    pixels = np.ma.atleast_3d(np.ma.asarray(image))
    pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    if pixels.dtype != np.uint8:
        pixels = np.ma.masked_invalid(pixels.astype(np.float64))
        values = pixels.compressed() if pixels.count() else np.zeros(1)
        low, high = np.percentile(values, [0.5, 99.5])
        if low == high:
            low, high = values.min(), values.max()
        pixels = ((pixels - low) * (255 / (high - low or 1))).clip(0, 255)
    return np.ascontiguousarray(pixels.filled(0), np.uint8)
