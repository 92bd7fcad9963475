"""Finding the image files in a folder."""

import os
from collections.abc import Iterator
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
    try:
        return list(_walk(Path(folder), frozenset()))
    except OSError as error:
        raise ValueError(f"cannot list {error.filename}: {error.strerror}") from error


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in ancestors:
        return
    with os.scandir(folder) as listing:
        entries = sorted((entry.name, entry.is_dir()) for entry in listing if not entry.name.startswith("."))
    for name, is_folder in entries:
        if is_folder:
            yield from _walk(folder / name, ancestors | {real})
        elif os.path.splitext(name)[1].lower() in IMAGE_SUFFIXES:
            yield folder / name
