"""From the files, folders and manifests on a command line to a stream of images with their masks."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import texcore
from texcore._core.escape import printable
from texcore.collection._run import Item
from texcore.io import IMAGE_SUFFIXES, image_files, walk_images

_UNREAD = (".gif", ".heic", ".heif", ".avif", ".jp2", ".jxl", ".exr", ".dcm", ".dng", ".cr2", ".nef", ".czi")


class _Companions:
    """The mask or label image of each image: one file for all, or its namesake in a folder."""

    def __init__(self, option: str, path: Path) -> None:
        if not path.exists():
            raise ValueError(f"{option} {path}: there is no such file or folder")
        self._option, self._path, self._is_folder = option, path, path.is_dir()
        self._real = os.path.realpath(path)
        self._by_name: dict[str, str] = {}
        self._owners: dict[str, str] = {}
        for file in image_files(path) if self._is_folder else ():
            if (other := self._by_name.setdefault(_bare(file.relative_to(path)), str(file))) != str(file):
                raise ValueError(f"{option} holds both {other} and {file}; keep one for each image")

    def holds(self, path: str) -> bool:
        return f"{os.path.realpath(path)}{os.sep}".startswith(f"{self._real}{os.sep}")

    def of(self, image: str, relative: str) -> str:
        if not self._is_folder:
            return str(self._path)
        name = _bare(relative)
        if (owner := self._owners.setdefault(name, image)) != image:
            raise ValueError(
                f"{owner} and {image} would share one file of {self._option}; "
                "give their common folder as the input, or a manifest"
            )
        # Where there is no namesake, reading the expected one fails for this image alone.
        return self._by_name.get(name) or str(self._path / relative)


def gather(inputs: list[Path], masks: Path | None, regions: Path | None) -> Iterator[Item]:
    """The images of the inputs, in the order given. A folder's first level of subfolders gives labels."""
    if masks and regions:
        raise ValueError("--masks and --regions were both given; set the label image to 0 outside the mask")
    option, source = ("--masks", masks) if masks else ("--regions", regions)
    companions = _Companions(option, source) if source else None
    for given in inputs:
        count = 0
        for item, relative in _listed(given):
            if companions:
                if item.mask or item.regions:
                    raise ValueError(f"{given} names masks or regions itself; leave out {option}")
                if companions.holds(item.path):
                    continue
                found = companions.of(item.path, relative)
                item = item._replace(mask=found) if masks else item._replace(regions=found)
            count += 1
            yield item
        if not count and given.is_dir():
            raise ValueError(f"{given} holds no image files{f' outside {option}' if companions else ''}")


def mention_unread(folder: Path) -> None:
    """Say so if a folder holds pictures in formats that are not read, lest they go missing unnoticed."""
    found = walk_images(folder, _UNREAD)
    if first := next(found, None):
        count = 1 + sum(1 for _ in found)
        note = f"passed over {count:,} picture(s) such as {first}; to use them, save them as PNG or TIFF"
        print(f"texcore: {printable(note)}", file=sys.stderr)


def manifest_files(manifest: Path, cells: Iterable[str]) -> list[str | None]:
    """The files that cells of a manifest name, and None for the blank ones."""
    from texcore.datasets._manifest import listed_file

    return [str(listed_file(manifest, cell)) if cell else None for cell in cells]


def _listed(given: Path) -> Iterator[tuple[Item, str]]:
    """Each image of one input, and its path below that input."""
    if given.is_dir():
        mention_unread(given)
        start = len(os.path.join(given, ""))
        for path in walk_images(given):
            relative = path[start:]
            label, inside_folder, _ = relative.partition(os.sep)
            yield Item(path, label if inside_folder else ""), relative
    elif _is_manifest(given):
        yield from _manifest_items(given)
    else:
        yield Item(str(given)), given.name


def _is_manifest(path: Path) -> bool:
    """Images are told first, which spares most commands the import of `datasets`."""
    suffix = path.suffix.lower()
    return suffix not in IMAGE_SUFFIXES and suffix in texcore.datasets.MANIFEST_SUFFIXES


def _manifest_items(path: Path) -> Iterator[tuple[Item, str]]:
    manifest = texcore.datasets.read_manifest(path, check_files=False)
    blank = [""] * len(manifest.paths)
    masks, regions = (manifest.columns.get(heading, blank) for heading in ("mask", "regions"))
    for image, label, *cells in zip(manifest.paths, manifest.labels or blank, masks, regions, strict=True):
        if all(cells):
            raise ValueError(f"{path} gives {image} both a mask and regions; keep one")
        yield Item(str(image), label, *manifest_files(path, cells)), os.path.relpath(image, path.parent)


def _bare(relative: str | Path) -> str:
    return os.path.splitext(relative)[0]
