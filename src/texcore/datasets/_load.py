"""From what a user types to a Dataset."""

import os
from pathlib import Path
from typing import Any

from texcore._batch import Images, Job
from texcore.datasets._dataset import Dataset
from texcore.datasets._demo import demo
from texcore.datasets._download import DATABASES, database_name, fetch
from texcore.datasets._find import Finder, PathName
from texcore.datasets._layouts import Row
from texcore.datasets._values import listing
from texcore.io import IMAGE_SUFFIXES, Channels


def load(
    source: PathName | Dataset,
    *,
    masks: PathName | None = None,
    page: int | None = None,
    channels: Channels = None,
) -> Dataset:
    """Open a folder, a CSV manifest, a known database or `"demo"`. No image is decoded until it is used.

    Parameters
    ----------
    source : path, str or Dataset
        A folder holds a subfolder for each class, perhaps within `train` and `test`, or else KTH-TIPS,
        KTH-TIPS2 or CUReT. A name in `DATABASES` is downloaded once, unless a file or folder has that name.
    masks : path, optional
        One mask for all images, or a folder laid out like the source.
    page, channels : optional
        What to read of each file, as in `texcore.io.read_image`.

    Returns
    -------
    Dataset
        Its `notes` name the files that were left out.

    Examples
    --------
    >>> load("demo")
    <Dataset 'demo': 450 images, 10 classes; 'scale', 'viewpoint', 'illumination'>
    """
    if not isinstance(source, (str, os.PathLike, Dataset)):
        raise TypeError(
            f"data is a {type(source).__name__}, not a folder, a manifest, a database's name or a Dataset; "
            "wrap arrays in texcore.datasets.Dataset(images, labels)"
        )
    if isinstance(source, Dataset) or (source == "demo" and not os.path.exists("demo")):
        if any(option is not None for option in (masks, page, channels)):
            raise ValueError("masks, page and channels are for a folder or a manifest; leave them out")
        return source if isinstance(source, Dataset) else demo()
    path, finder = Path(source).expanduser(), Finder(masks, None, page, channels)
    if source != "" and path.is_dir():
        return _from_folder(finder, path, path.resolve().name)
    if path.is_file():
        return _from_manifest(finder, path)
    if isinstance(source, str) and (name := database_name(source)):
        return _from_folder(finder, fetch(name), name)
    raise ValueError(
        f"there is no folder or manifest {os.fspath(source)!r}; "
        f"the data sets known by name are demo, {', '.join(DATABASES)}"
    )


def _from_folder(finder: Finder, root: Path, name: str) -> Dataset:
    folder = finder.folder(root)
    found, notes = list(finder.in_folder(folder)), folder.notes
    labelled = [(job, row) for job, row in found if row]
    if not labelled:
        raise ValueError(
            f"{root} has images but no class folders; move each class into a subfolder, "
            "or list paths and labels in a CSV manifest"
        )
    if folder.plan and len(folder.kth_kinds) > 1:
        raise ValueError(f"{name} holds both grey and colour KTH-TIPS images; give the folder of one set")
    if "group" in labelled[0][1]:
        notes.append("Each subfolder of a class is a group.")
    if left_out := [job.name for job, row in found if not row]:
        notes.append(f"Left out, having no class: {len(left_out)} image(s), such as {left_out[0]}.")
    if unused := folder.empty_classes():
        notes.append(f"Left out, having no file of a known image type: the folder(s) {listing(unused)}.")
    return _dataset(labelled, name=name, plan=folder.plan, notes=notes)


def _from_manifest(finder: Finder, path: Path) -> Dataset:
    if path.suffix.lower() in IMAGE_SUFFIXES:
        raise ValueError(f"{path} is one image; give a folder of class folders, or a CSV manifest")
    found = list(finder.in_manifest(path, check_files=True))
    if "label" not in found[0][1]:
        raise ValueError(f"{path} has no labels; add a 'label' column with each image's class")
    if "regions" in found[0][1]:
        raise ValueError(f"{path} has a regions column, but an image of a data set has one label; give masks")
    try:
        return _dataset(found, name=path.name)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _dataset(found: list[tuple[Job, Row]], **details: Any) -> Dataset:
    jobs, rows = zip(*found, strict=True)
    columns = {heading: [row[heading] for row in rows] for heading in rows[0]}
    return Dataset(Images.of_jobs(jobs), columns.pop("label"), columns, **details)
