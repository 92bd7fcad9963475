"""Folders of images: the known databases, recognised by their file names, and plain class folders."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from texcore.datasets._dataset import Dataset, ScalePlan
from texcore.datasets._values import listing
from texcore.io import image_files

KTH_PLAN = ScalePlan(6, (6, 5, 4, 3, 2))
VIEWPOINTS = ("frontal", "right", "left")
LIGHTS = ("frontal", "top", "side")

_KTH_FILE = re.compile(r"\w+-scale_(\d+)_im_([1-9]|1[0-2])_(grey|col)", re.IGNORECASE)
_KTH_SAMPLE = re.compile(r"sample_\w", re.IGNORECASE)
# Image numbers 1 to 9 cross three poses with three lamps; KTH-TIPS2 adds 10 to 12, under the room's light.
_KTH_VIEWS = [(pose, light) for pose in VIEWPOINTS for light in LIGHTS]
_KTH_VIEWS += [(pose, "ambient") for pose in VIEWPOINTS]

_CURET_FOLDER = re.compile(r"sample(\d\d)", re.IGNORECASE)
_CURET_FILE = re.compile(r"(\d\d)-(\d+)")
_CURET_ORIGINALS = {"29": "02", "30": "11", "31": "12", "32": "14"}
_CURET_ZOOM = 1.75

_SPLITS = frozenset({"train", "training", "test", "testing", "val", "valid", "validation"})


def read_folder(root: Path, name: str) -> Dataset:
    found = image_files(root)
    if not found:
        raise ValueError(f"{root} holds no image files; give a folder with a subfolder for each class")
    files = [file for file in found if file.parent != root]
    while len(tops := {root / file.relative_to(root).parts[0] for file in files}) == 1:
        if not (deeper := [file for file in files if file.parent not in tops]):
            break
        root, files = tops.pop(), deeper  # an archive's own folder
    if not files:
        raise ValueError(
            f"{root} has images but no class folders; move each class into a subfolder, "
            "or list paths and labels in a CSV manifest"
        )
    data = _kth_tips(files, name) or _curet(files, name) or _class_folders(root, files, name)
    if left_out := sorted(set(found) - set(data.paths or ())):
        data.notes += (f"Left out, having no class: {len(left_out)} image(s), such as {left_out[0]}.",)
    used = {file.relative_to(root).parts[0] for file in files}
    folders = [path.name for path in root.iterdir() if path.is_dir() and not path.name.startswith(".")]
    if unused := sorted(set(folders) - used):
        data.notes += (f"Left out, having no file of a known image type: the folder(s) {listing(unused)}.",)
    return data


def _kth_tips(files: list[Path], name: str) -> Dataset | None:
    named = {file: match for file in files if (match := _KTH_FILE.fullmatch(file.stem))}
    if 2 * len(named) <= len(files):
        return None
    if len({match[3].lower() for match in named.values()}) > 1:
        raise ValueError(f"{name} holds both grey and colour KTH-TIPS images; give the folder of one set")
    views = [_KTH_VIEWS[int(match[2]) - 1] for match in named.values()]
    conditions = {
        "scale": [match[1] for match in named.values()],
        "viewpoint": [pose for pose, _ in views],
        "illumination": [light for _, light in views],
    }
    folders, plan = [file.parent for file in named], replace(KTH_PLAN, full_size=(1, 2, 3, 4, 5))
    if all(_KTH_SAMPLE.fullmatch(folder.name) for folder in folders):
        conditions["group"] = [f"{folder.parent.name}/{folder.name}" for folder in folders]
        folders, plan = [folder.parent for folder in folders], KTH_PLAN
    return Dataset(named, [folder.name for folder in folders], conditions, name=name, plan=plan)


def _curet(files: list[Path], name: str) -> Dataset | None:
    """CUReT's four zoomed samples get their original's label, at a second scale."""
    folders = [match for file in files if (match := _CURET_FOLDER.fullmatch(file.parent.name))]
    if len(folders) < len(files):
        return None
    numbered = [match for file in files if (match := _CURET_FILE.fullmatch(file.stem))]
    # Anyone may call folders sample01 and so on, so the file names or the archive's folder must agree.
    if len(numbered) == len(files):
        conditions = [int(match[2]) for match in numbered]
    elif all("curet" in file.parent.parent.name.lower() for file in files):
        seen: defaultdict[Path, int] = defaultdict(int)
        conditions = []
        for file in files:
            seen[file.parent] += 1
            conditions.append(seen[file.parent])
    else:
        return None
    samples = [match[1] for match in folders]
    zoomed = sorted(set(samples) & set(_CURET_ORIGINALS))
    if not zoomed and "curet" not in str(files[0].resolve()).lower():
        return None
    columns: dict[str, Sequence[float]] = {
        "scale": [_CURET_ZOOM if sample in zoomed else 1 for sample in samples],
        "condition": conditions,
        "sample": [int(sample) for sample in samples],
    }
    paired = tuple(f"sample{_CURET_ORIGINALS[sample]}" for sample in zoomed)
    labels = [f"sample{_CURET_ORIGINALS.get(sample, sample)}" for sample in samples]
    return Dataset(files, labels, columns, name=name, plan=ScalePlan(1, (1, _CURET_ZOOM), paired or None))


def _class_folders(root: Path, files: list[Path], name: str) -> Dataset:
    trails = [file.relative_to(root).parts[:-1] for file in files]
    conditions, notes = {}, []
    if all(len(trail) > 1 and trail[0].lower() in _SPLITS for trail in trails):
        conditions["split"] = [trail[0].lower() for trail in trails]
        trails = [trail[1:] for trail in trails]
    labels = [trail[0] for trail in trails]
    groups = {trail[:2] for trail in trails}
    if all(len(trail) > 1 for trail in trails) and all(
        sum(group[0] == label for group in groups) > 1 for label in set(labels)
    ):
        conditions["group"] = ["/".join(trail[:2]) for trail in trails]
        notes.append("Each subfolder of a class is a group.")
    return Dataset(files, labels, conditions, name=name, notes=notes)
