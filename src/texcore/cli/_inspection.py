"""The files of `texcore inspect`: its output folder, and the labels of MVTec's layout."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from texcore._batch import Job, Row
from texcore._batch.runner import Runner
from texcore._core.arrays import Array, Doubles
from texcore.cli._folder import check_pictures, downwards, fingerprint, make_folder, write_picture
from texcore.cli._outputs import check_output
from texcore.inspector import Inspector, Region, auroc, average_precision, pixel_counts
from texcore.io import read_labels
from texcore.report import inspection as report
from texcore.report.gallery import is_gallery
from texcore.report.inspection import Verdict
from texcore.report.records import has_columns, refuse_part, write_csv


def mvtec_folders(inputs: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The inputs, with `test` in place of a set in MVTec's layout, and that set's good images."""
    sets = [path for path in inputs if (path / "train" / "good").is_dir() and (path / "test").is_dir()]
    if len(sets) > 1:
        raise ValueError(f"{sets[0]} and {sets[1]} each have their own good images; inspect one at a time")
    return [path / "test" if path in sets else path for path in inputs], [
        path / "train/good" for path in sets
    ]


def _mvtec_label(job: Job) -> str | None:
    """The folder of SET/test/LABEL/image, where `good` is among the labels."""
    folder = Path(os.path.abspath(job.name)).parent
    return folder.name if folder.parent.name == "test" and (folder.parent / "good").is_dir() else None


def _true_defects(job: Job, shape: tuple[int, ...]) -> Array | None:
    """Which pixels are defective, if the layout says."""
    label, path = _mvtec_label(job), Path(os.path.abspath(job.name))
    if label is None or not (truths := path.parents[2] / "ground_truth").is_dir():
        return None
    if label == "good":
        return np.zeros(shape, bool)
    for file in (truths / label / f"{path.stem}_mask.png", truths / label / f"{path.stem}.png"):
        if file.is_file():
            if (truth := read_labels(file)).shape != shape:
                raise ValueError(f"{file} has shape {truth.shape}; it must have the image's, {shape}")
            return np.asarray(truth > truth.max() // 2)
    return None


def measures(verdicts: Sequence[Verdict], counts: Doubles | None) -> list[str]:
    """Lines that measure the results against MVTec's labels; none unless all images have one."""
    labels = [_mvtec_label(verdict.job) for verdict in verdicts]
    is_good = np.array([label == "good" for label in labels])
    if None in labels or is_good.all() or not is_good.any():
        return []
    scores, flagged = np.array([(verdict.score, bool(verdict.regions)) for verdict in verdicts]).T
    lines = [f"AUROC {100 * auroc(scores[is_good], scores[~is_good]):.1f}%"]
    for name, own in (("Recall", flagged[~is_good]), ("False alarms", flagged[is_good])):
        lines.append(f"{name} {100 * own.mean():.1f}% ({own.sum():.0f} of {len(own)})")
    if counts is not None and counts[len(counts) // 2 :].any():
        lines.append(f"Pixel average precision {100 * average_precision(counts):.1f}%")
    return lines


class OutputFolder:
    """Where each result goes. A job's `relative` becomes a name that no other job has."""

    def __init__(self, root: Path, jobs: Sequence[Job], with_maps: bool) -> None:
        self._root = root
        self._pictures = partial(_pictures, root.absolute(), with_maps)
        self.lists = root / "verdicts.csv", root / "regions.csv", root / "report.html"
        self._jobs, self._is_guarded = [], False
        taken: set[str] = set()
        for job in jobs:
            stem = str(downwards(Path(job.relative).with_suffix("")))
            name, copy = stem, 1
            while name.casefold() in taken:
                name = f"{stem}-{(copy := copy + 1)}"
            taken.add(name.casefold())
            self._jobs.append(job._replace(relative=name))

    def check(self, inputs: Sequence[Path | None], force: bool) -> None:
        """Make the folder, and refuse to replace anything but earlier results."""
        make_folder(self._root)
        verdicts, regions, page = self.lists
        is_verdicts, is_regions = (
            partial(has_columns, ",".join(columns))
            for columns in (report.VERDICT_COLUMNS, report.REGION_COLUMNS)
        )
        self._is_guarded = check_output(verdicts, inputs, "list of verdicts", is_verdicts, force)
        if self._is_guarded:
            refuse_part(verdicts, (job.name for job in self._jobs))
        check_output(regions, inputs, "list of regions", is_regions, force)
        check_output(page, inputs, "inspection page", partial(is_gallery, command="inspect"), force)
        check_pictures(self._jobs, self._pictures, inputs, force)

    @contextmanager
    def inspecting(
        self, inspector: Inspector, runner: Runner
    ) -> Iterator[tuple[list[Verdict], Doubles | None]]:
        """The verdicts, and the summed `pixel_counts` if every image has them. The block may be resumed."""
        work = partial(_inspect, inspector, self._pictures)
        settings = fingerprint("inspect", work)
        with runner.resuming(work, self._jobs, self.lists[0], settings, self._pictures) as done:
            verdicts, total, n_counted = [], np.zeros(1), 0
            for job, (first, *others) in done:
                regions = [_region(row.vector) for row in others]
                overlay = self._root / self._pictures(job)[0].relative_to(self._root.absolute())
                verdicts.append(Verdict(job, float(first.vector[0]), regions, overlay))
                if len(first.vector) > 1:
                    total, n_counted = total + first.vector[1:], n_counted + 1
            if not verdicts:
                raise ValueError("no image could be inspected")
            yield verdicts, total if n_counted == len(verdicts) else None

    def write(self, verdicts: Sequence[Verdict], threshold: float, summary: str) -> None:
        if self._is_guarded:  # again, as files may have failed
            refuse_part(self.lists[0], (verdict.job.name for verdict in verdicts))
        write_csv(self.lists[0], report.verdict_records(verdicts, threshold))
        write_csv(self.lists[1], report.region_records(verdicts), report.REGION_COLUMNS)
        report.write_page(self.lists[2], verdicts, summary)


def _pictures(root: Path, with_map: bool, job: Job) -> list[Path]:
    return [root / "overlays" / f"{job.relative}.png", root / "maps" / f"{job.relative}.tif"][: 1 + with_map]


def _inspect(inspector: Inspector, pictures: "partial[list[Path]]", job: Job) -> list[Row]:
    """Write an image's pictures. One row has its score and any pixel counts, and the rest its regions."""
    image = job.pixels()
    result = inspector.inspect(image)
    truth = _true_defects(job, result.map.shape)
    contents = (report.overlay(image, result), "overlay"), (result.map, "map")
    for path, (pixels, kind) in zip(pictures(job), contents, strict=False):
        write_picture(path, np.asarray(pixels), kind, job)
    first = np.r_[result.score, () if truth is None else pixel_counts(result.map, truth)]
    return [Row(first), *(Row(np.r_[one.peak, one.area, one.position, one.box]) for one in result.regions)]


def _region(numbers: Doubles) -> Region:
    area, row, column, top, left, bottom, right = map(int, numbers[1:])
    return Region((top, left, bottom, right), area, float(numbers[0]), (row, column))
