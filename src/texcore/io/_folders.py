"""Finding the image files in a folder."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from texcore.io._unread import unread_format

IMAGE_SUFFIXES = frozenset(
    f".{ending}"
    for ending in "png jpg jpeg jpe jfif tif tiff btf svs bmp pbm pgm ppm pnm webp gif heic heif hif".split()  # noqa: SIM905
)

_LOOP = "link(s) that lead in a circle"


def image_files(folder: str | os.PathLike[str]) -> list[Path]:
    """List the image files below a folder.

    Hidden files and folders are passed over. Links are followed, unless they lead in a circle. A broken
    link is listed, so that reading it reports the missing file.

    Parameters
    ----------
    folder : path
        Where to look.

    Returns
    -------
    list of pathlib.Path
        The files whose ending, in any letter case, is in `IMAGE_SUFFIXES`, in name order.

    Examples
    --------
    >>> Path("scan.PNG").touch()
    >>> [path.name for path in image_files(".")]
    ['scan.PNG']
    """
    return list(map(Path, walk_images(folder)))


def walk_images(
    folder: str | os.PathLike[str],
    suffixes: Iterable[str] = IMAGE_SUFFIXES,
    *,
    skipped: Callable[[str, str], None] | None = None,
) -> Iterator[str]:
    """Yield `image_files` one at a time, holding only the names in the folders that are open.

    Parameters
    ----------
    folder : path
        Where to look.
    suffixes : iterable of str, optional
        The endings to look for, in lower case.
    skipped : callable, optional
        Is given the path and a description of each circular link, and of each image in a format that is
        not read.

    Returns
    -------
    iterator of str
        The paths, in name order.

    Examples
    --------
    >>> Path("notes.txt").touch()
    >>> [Path(path).name for path in walk_images(".", [".txt"])]
    ['notes.txt']
    """
    return _walk(os.fspath(folder), tuple(suffixes), (), skipped)


def _walk(
    folder: str,
    endings: tuple[str, ...],
    ancestors: tuple[str, ...],
    skipped: Callable[[str, str], None] | None,
) -> Iterator[str]:
    real = os.path.join(os.path.realpath(folder), "")
    if any(ancestor.startswith(real) for ancestor in ancestors):
        if skipped:
            skipped(folder, _LOOP)
        return
    names, folders, loops = [], set(), set()
    try:
        with os.scandir(folder) as listing:
            for entry in listing:
                if entry.name.startswith("."):
                    continue
                names.append(entry.name)
                try:
                    if entry.is_dir():
                        folders.add(entry.name)
                except OSError as error:
                    if error.errno == errno.ELOOP:
                        loops.add(entry.name)
    except OSError as error:
        raise ValueError(f"cannot list {error.filename}: {error.strerror}") from error
    names.sort()
    prefix = os.path.join(folder, "")
    for name in names:
        if name in folders:
            yield from _walk(prefix + name, endings, (*ancestors, real), skipped)
        elif name not in loops and name.lower().endswith(endings):
            yield prefix + name
        elif skipped and name in loops:
            skipped(prefix + name, _LOOP)
        elif skipped and (kind := unread_format(prefix + name)):
            skipped(
                prefix + name, f"picture(s) in {kind} format, which must be saved as TIFF or PNG to be read"
            )
