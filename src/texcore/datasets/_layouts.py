"""What a folder's layout says of its images: their classes, groups, split and a database's conditions."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from texcore.datasets._dataset import ScalePlan
from texcore.datasets._headings import split_of, split_within
from texcore.io import walk_images, written_kind

KTH_PLAN = ScalePlan(6, (6, 5, 4, 3, 2))
VIEWPOINTS = ("frontal", "right", "left")
LIGHTS = ("frontal", "top", "side")

_KTH_FILE = re.compile(r"\w+-scale_(\d+)_im_([1-9]|1[0-2])_(grey|col)\.\w+", re.IGNORECASE)
_KTH_SAMPLE = re.compile(r"sample_\w", re.IGNORECASE)
# Image numbers 1 to 9 cross three poses with three lamps; KTH-TIPS2 adds 10 to 12, under the room's light.
_KTH_VIEWS = [(pose, light) for pose in VIEWPOINTS for light in LIGHTS]
_KTH_VIEWS += [(pose, "ambient") for pose in VIEWPOINTS]

_CURET_FOLDER = re.compile(r"sample\d\d", re.IGNORECASE)
_CURET_FILE = re.compile(r"\d\d-(\d+)\.\w+")
_CURET_ORIGINALS = {"29": "02", "30": "11", "31": "12", "32": "14"}
_CURET_ZOOM = 1.75

_MOST_FILES_NAMED = 5

# The folders between the root and a file.
_Trail: TypeAlias = tuple[str, ...]
# An image's label and conditions. It is empty for an image without a class.
Row: TypeAlias = dict[str, Any]


class Folder:
    """The images below a folder, each with its row.

    The folder is walked once for its layout and again for each iteration, so that only the names of
    folders stay in memory. Files for which `ignore` is true play no part.
    """

    def __init__(self, root: Path, ignore: Callable[[str], bool]) -> None:
        self.root, self._ignore = root, ignore
        self.plan: ScalePlan | None = None
        self.kth_kinds: set[str] = set()
        self._skipped: defaultdict[str, list[str]] = defaultdict(list)
        self._own: set[str] = set()
        self._curet = False
        counts, kth, self._numbered = self._census()
        self._kth = 2 * kth.total() > counts.total() - counts[()]
        self._depth, self._rows = _rows(kth if self._kth else counts)
        if self._kth:
            samples = all(_KTH_SAMPLE.fullmatch(trail[-1]) for trail in self._rows)
            self.plan = KTH_PLAN if samples else replace(KTH_PLAN, full_size=(1, 2, 3, 4, 5))
        elif self._rows:
            self._recognise_curet()

    def __iter__(self) -> Iterator[tuple[str, str, Row]]:
        """Each image's path, its path below the root, and its row."""
        places: Counter[_Trail] = Counter()
        start = len(os.path.join(self.root, ""))
        for path, trail, name in self._files(None):
            row = self._rows.get(trail, {})
            if row and self._kth:
                row = _kth_row(row, name)
            elif row and self._curet:
                places[trail] += 1
                number = _CURET_FILE.fullmatch(name) if self._numbered else None
                row = row | {"condition": int(number[1]) if number else places[trail]}
            if row.get("group") == "":
                row = row | {"group": path[start:]}
            yield path, path[start:], row

    @property
    def notes(self) -> list[str]:
        """What was passed over, and why."""
        return [
            f"Passed over {len(paths):,} {what}: {', '.join(paths[:_MOST_FILES_NAMED])}"
            + ", ..." * (len(paths) > _MOST_FILES_NAMED)
            for what, paths in self._skipped.items()
        ]

    def empty_classes(self) -> list[str]:
        """The folders beside the class folders that gave no image."""
        top = self.root.joinpath(*next(iter(self._rows))[: self._depth])
        used = {trail[self._depth] for trail in self._rows}
        folders = (path for path in top.iterdir() if path.name not in used and not path.name.startswith("."))
        return sorted(
            path.name
            for path in folders
            if os.path.isdir(path) and not path.is_symlink() and not any(walk_images(path))
        )

    def _files(self, skipped: Callable[[str, str], None] | None) -> Iterator[tuple[str, _Trail, str]]:
        start = len(os.path.join(self.root, ""))
        for path in walk_images(self.root, skipped=skipped):
            if path not in self._own and not self._ignore(path):
                *trail, name = path[start:].split(os.sep)
                yield path, tuple(trail), name

    def _census(self) -> tuple[Counter[_Trail], Counter[_Trail], bool]:
        """Each folder's count of images and of KTH-TIPS images, and whether all have CUReT's names."""
        counts: Counter[_Trail] = Counter()
        kth: Counter[_Trail] = Counter()
        numbered = True
        for path, trail, name in self._files(lambda path, what: self._skipped[what].append(path)):
            if written_kind(path):
                self._own.add(path)
                self._skipped["picture(s) that texcore wrote"].append(path)
                continue
            counts[trail] += 1
            if trail and (match := _KTH_FILE.fullmatch(name)):
                kth[trail] += 1
                self.kth_kinds.add(match[3].lower())
            numbered = numbered and not (trail and not _CURET_FILE.fullmatch(name))
        return counts, kth, numbered

    def _recognise_curet(self) -> None:
        """CUReT's four zoomed samples get their original's label, at a second scale."""
        if not all(_CURET_FOLDER.fullmatch(trail[-1]) for trail in self._rows):
            return
        # Anyone may call folders sample01 and so on, so the file names or the archive's folder must agree.
        folder = self.root.joinpath(*next(iter(self._rows))).resolve()
        zoomed = sorted({trail[-1][-2:] for trail in self._rows} & set(_CURET_ORIGINALS))
        if self._numbered:
            self._curet = bool(zoomed) or "curet" in str(folder).lower()
        else:
            self._curet = "curet" in folder.parent.name.lower()
        if not self._curet:
            return
        for trail, row in self._rows.items():
            sample = trail[-1][-2:]
            row["label"] = f"sample{_CURET_ORIGINALS.get(sample, sample)}"
            row |= {"scale": _CURET_ZOOM if sample in zoomed else 1, "sample": int(sample)}
        paired = tuple(f"sample{_CURET_ORIGINALS[sample]}" for sample in zoomed)
        self.plan = ScalePlan(1, (1, _CURET_ZOOM), paired or None)


def _kth_row(row: Row, name: str) -> Row:
    if not (match := _KTH_FILE.fullmatch(name)):
        return {}
    pose, light = _KTH_VIEWS[int(match[2]) - 1]
    return row | {"scale": match[1], "viewpoint": pose, "illumination": light}


def _rows(counts: Counter[_Trail]) -> tuple[int, dict[_Trail, Row]]:
    """The number of enclosing folders, and the row of each folder that lies in a class."""
    depth = _enclosing(counts)
    below = {trail: trail[depth:] for trail in counts if len(trail) > depth}
    rows: dict[_Trail, Row] = {trail: {} for trail in below}
    if (level := _split_level(list(below.values()))) is not None:
        names = {
            trail: rest[level] for trail, rest in below.items() if rest[level:] and split_within(rest[level])
        }
        below = {trail: below[trail][:level] + below[trail][level + 1 :] for trail in names}
        rows = {trail: {"split": names[trail]} for trail, rest in below.items() if rest}
    groups = _groups({below[trail] for trail in rows})
    for trail, row in rows.items():
        row["label"] = below[trail][0]
        if groups:
            row["group"] = groups[below[trail]]
    return depth, rows


def _enclosing(counts: Counter[_Trail]) -> int:
    """How many lone folders, such as an archive's own, lie above the classes."""
    depth = 0
    while len({trail[depth] for trail in counts if len(trail) > depth}) == 1:
        deeper = [trail for trail in counts if len(trail) > depth + 1]
        loose = sum(count for trail, count in counts.items() if len(trail) == depth + 1)
        inside = {trail[depth + 1] for trail in deeper}
        if sum(counts[trail] for trail in deeper) < loose or all(map(_KTH_SAMPLE.fullmatch, inside)):
            break
        if all(map(split_of, inside)) and all(len(trail) == depth + 2 for trail in deeper):
            break  # one class, with its own train and test folders
        depth += 1
    return depth


def _split_level(trails: list[_Trail]) -> int | None:
    """0 for `train/CLASS`, 1 for `CLASS/train`, and None where there is no split."""
    # Beside other folders, "train" may be a class, unless it holds folders and there is a "test" too.
    tops = {(split_within(trail[0]), len(trail) > 1) for trail in trails}
    if ("train", True) in tops and any(split == "test" for split, _ in tops):
        return 0
    if trails and all(split_of(trail[0]) for trail in trails):
        return 0
    inner = {(trail[0], split_of(trail[1])) for trail in trails if len(trail) > 1}
    n_split = sum((label, "test") in inner for label, split in inner if split == "train")
    return 1 if 2 * n_split > len({trail[0] for trail in trails}) else None


def _groups(trails: set[_Trail]) -> dict[_Trail, str]:
    """The group of each `CLASS/SPECIMEN` trail, at the first level at which a class has several folders.

    Loose files among specimens could show one more, so they share a group. In a class that has no
    specimens, each is its own, which the empty string stands for.
    """
    for depth in range(2, max(map(len, trails), default=0) + 1):
        specimens = Counter(trail[0] for trail in {trail[:depth] for trail in trails if len(trail) >= depth})
        if max(specimens.values()) > 1:
            return {
                trail: "/".join(trail[:depth]) if len(trail) >= depth or specimens[trail[0]] > 1 else ""
                for trail in trails
            }
    return {}
