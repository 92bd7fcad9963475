"""From files, folders and manifests to images with their labels and masks, for every command."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from texcore._batch import Job
from texcore.datasets._layouts import Folder, Row
from texcore.datasets._manifest import MANIFEST_SUFFIXES, listed_file, read_manifest
from texcore.io import Channels, ImageFile, image_files

PathName: TypeAlias = str | os.PathLike[str]

_COMPANION_ENDING = re.compile(r"[._ -](masks?|labels?|regions|seg|gt)$", re.IGNORECASE)


def find_images(
    inputs: PathName | Iterable[PathName],
    *,
    masks: PathName | None = None,
    regions: PathName | None = None,
    page: int | None = None,
    channels: Channels = None,
    note: Callable[[str], None] | None = None,
) -> Iterator[Job]:
    """List the images of files, folders and manifests, with the labels and masks that `load` would give.

    Unlike `load`, it keeps images that have no class, and its memory does not grow with their number.

    Parameters
    ----------
    inputs : path or iterable of paths
        Image files, folders or CSV manifests.
    masks, regions : path, optional
        One mask or label image for all, or a folder laid out like the input, in which `oak/1.jpg` has
        `oak/1.png` or `oak/1_mask.png`.
    page, channels : optional
        What to read of each image, as in `texcore.io.read_image`. A stack of masks gives the same page.
    note : callable, optional
        Is given a sentence for each kind of file that is passed over.

    Yields
    ------
    named tuple
        An `image` with its `label`, `mask` and `regions`, and its path `relative` to its input. Inputs come
        in the order given, and a folder's images in name order.

    Examples
    --------
    >>> [job.relative for job in find_images("scans/oak.png")]
    ['oak.png']
    """
    finder = Finder(masks, regions, page, channels)
    for given in map(Path, [inputs] if isinstance(inputs, (str, os.PathLike)) else inputs):
        if given.is_dir():
            folder = finder.folder(given)
            for sentence in folder.notes if note else ():
                note(sentence)  # type: ignore[misc]
            yield from (job for job, _ in finder.in_folder(folder))
        elif given.suffix.lower() in MANIFEST_SUFFIXES:
            yield from (job for job, _ in finder.in_manifest(given, check_files=False))
        elif not finder.is_companion(str(given)):
            yield finder.job(str(given), given.name, {})


class Finder:
    """Pairs each image with its mask or label image, its page and its channels."""

    def __init__(
        self, masks: PathName | None, regions: PathName | None, page: int | None, channels: Channels
    ) -> None:
        if masks and regions:
            raise ValueError("masks and regions were both given; set the label image to 0 outside the mask")
        source = masks or regions
        self._companions = _Companions("masks" if masks else "regions", Path(source)) if source else None
        self._column = "mask" if masks else "regions"
        self._page, self._channels = page, channels

    def is_companion(self, path: str) -> bool:
        return self._companions is not None and self._companions.holds(path)

    def folder(self, root: Path) -> Folder:
        return Folder(root, self.is_companion)

    def in_folder(self, folder: Folder) -> Iterator[tuple[Job, Row]]:
        path = None
        for path, name, row in folder:
            yield self.job(path, name, row), row
        if path is None:
            outside = f" outside the {self._companions.what}" if self._companions else ""
            raise ValueError(". ".join([f"{folder.root} holds no image files{outside}", *folder.notes]))

    def in_manifest(self, path: Path, check_files: bool) -> Iterator[tuple[Job, Row]]:
        manifest = read_manifest(path, check_files=check_files)
        columns = manifest.columns | ({"label": manifest.labels} if manifest.labels else {})
        files = [heading for heading in ("mask", "regions") if heading in columns]
        if files and self._companions:
            raise ValueError(f"{path} names masks or regions itself; leave out --{self._companions.what}")
        for index, image in enumerate(manifest.paths):
            row: Row = {heading: cells[index] for heading, cells in columns.items()}
            listed = {heading: str(listed_file(path, row[heading])) for heading in files if row[heading]}
            if len(listed) > 1:
                raise ValueError(f"{path} gives {image} both a mask and regions; keep one")
            yield self.job(str(image), os.path.relpath(image, path.parent), row | listed), row

    def job(self, path: str, name: str, row: Row) -> Job:
        if self._companions:
            row = row | {self._column: self._companions.of(path, name)}
        whole = self._page is None and self._channels is None
        image = path if whole else ImageFile(path, self._page, self._channels)
        mask, regions = (
            ImageFile(file, self._page) if file and self._page is not None else file or None
            for file in (row.get("mask"), row.get("regions"))
        )
        return Job(image, row.get("label", ""), mask, regions, name)


class _Companions:
    """The mask or label image of each image: one file for all, or its namesake in a folder."""

    def __init__(self, what: str, path: Path) -> None:
        if not path.exists():
            raise ValueError(f"--{what} {path}: there is no such file or folder")
        self.what, self._path, self._is_folder = what, path, path.is_dir()
        self._real = os.path.join(os.path.realpath(path), "")
        self._owners: dict[str, str] = {}
        self._by_name: dict[str, str] = {}
        for file in image_files(path) if self._is_folder else ():
            name = os.path.splitext(file.relative_to(path))[0]
            if (other := self._by_name.setdefault(name, str(file))) != str(file):
                raise ValueError(f"--{what} holds both {other} and {file}; keep one for each image")
        shortened = {name: _COMPANION_ENDING.sub("", name) for name in self._by_name}
        counts = Counter(shortened.values())
        self._by_name |= {
            short: self._by_name[name] for name, short in shortened.items() if counts[short] == 1
        }

    def holds(self, path: str) -> bool:
        return os.path.join(os.path.realpath(path), "").startswith(self._real)

    def of(self, image: str, relative: str) -> str:
        if not self._is_folder:
            return str(self._path)
        name = os.path.splitext(relative)[0]
        if (owner := self._owners.setdefault(name, image)) != image:
            raise ValueError(
                f"{owner} and {image} would share one file of --{self.what}; "
                "give their common folder as the input, or a manifest"
            )
        # Where there is no namesake, reading the expected one fails for this image alone.
        return self._by_name.get(name) or str(self._path / relative)
