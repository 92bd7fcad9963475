"""From what a user types to a Dataset."""

import os
from pathlib import Path

from texcore.datasets._dataset import Dataset
from texcore.datasets._demo import demo
from texcore.datasets._download import DATABASES, database_name, fetch
from texcore.datasets._layouts import read_folder
from texcore.datasets._manifest import listed_file, read_manifest
from texcore.io import IMAGE_SUFFIXES


def load(source: str | os.PathLike[str] | Dataset) -> Dataset:
    """Open a folder, a CSV manifest, a known database or `"demo"`. No image is read until it is used.

    A folder holds KTH-TIPS, KTH-TIPS2, CUReT, or a subfolder for each class. A name in `DATABASES` is
    downloaded once, unless a file or folder of that name exists.

    >>> load("demo")
    <Dataset 'demo': 450 images, 10 classes; 'scale', 'viewpoint', 'illumination'>
    """
    if isinstance(source, Dataset):
        return source
    if not isinstance(source, (str, os.PathLike)):
        raise TypeError(
            f"data is a {type(source).__name__}, not a folder, a manifest, a database's name or a Dataset; "
            "wrap arrays in texcore.datasets.Dataset(images, labels)"
        )
    path = Path(source).expanduser()
    if source != "" and path.is_dir():
        return read_folder(path, path.resolve().name)
    if path.is_file():
        return _from_manifest(path)
    if source == "demo":
        return demo()
    if isinstance(source, str) and (name := database_name(source)):
        return read_folder(fetch(name), name)
    raise ValueError(
        f"there is no folder or manifest {os.fspath(source)!r}; "
        f"the data sets known by name are demo, {', '.join(DATABASES)}"
    )


def _from_manifest(path: Path) -> Dataset:
    if path.suffix.lower() in IMAGE_SUFFIXES:
        raise ValueError(f"{path} is one image; give a folder of class folders, or a CSV manifest")
    manifest = read_manifest(path)
    if manifest.labels is None:
        raise ValueError(f"{path} has no labels; add a 'label' column with each image's class")
    if "regions" in manifest.columns:
        raise ValueError(f"{path} has a regions column, but an image of a data set has one label; give masks")
    masks = [listed_file(path, cell) if cell else None for cell in manifest.columns.get("mask", ())]
    return Dataset(manifest.paths, manifest.labels, manifest.columns, masks=masks or None, name=path.name)
