"""Finding the image files in a folder."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

IMAGE_SUFFIXES = frozenset(
    {
        ".png",
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".tif",
        ".tiff",
        ".bmp",
        ".pbm",
        ".pgm",
        ".ppm",
        ".pnm",
        ".webp",
    }
)


def image_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The image files below a folder, in name order. Hidden files and folders are passed over.

    Links to folders are followed. A broken link is listed, so that reading it reports the missing file.
    """
    return list(map(Path, walk_images(folder)))


def walk_images(folder: str | os.PathLike[str], suffixes: Iterable[str] = IMAGE_SUFFIXES) -> Iterator[str]:
    """`image_files` as strings, one at a time, holding only the names in the folders that are open."""
    return _walk(os.fspath(folder), tuple(suffixes), frozenset())


def _walk(folder: str, endings: tuple[str, ...], ancestors: frozenset[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in ancestors:
        return
    names, folders = [], set()
    try:
        with os.scandir(folder) as listing:
            for entry in listing:
                if entry.is_dir():
                    folders.add(entry.name)
                elif entry.name.lower().endswith(endings):
                    names.append(entry.name)
    except OSError as error:
        raise ValueError(f"cannot list {error.filename}: {error.strerror}") from error
    names.extend(folders)
    names.sort()
    prefix = os.path.join(folder, "")
    for name in names:
        if name.startswith("."):
            continue
        if name in folders:
            yield from _walk(prefix + name, endings, ancestors | {real})
        else:
            yield prefix + name
