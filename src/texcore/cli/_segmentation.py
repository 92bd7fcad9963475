"""The output folder of `texcore segment`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from texcore._batch import Job, Row
from texcore._batch.runner import Runner
from texcore.cli._folder import check_pictures, downwards, fingerprint, make_folder, write_picture
from texcore.cli._outputs import check_output
from texcore.report.records import Record, has_columns, refuse_part, write_csv
from texcore.report.segmentation import COLUMNS, area_records, overlay
from texcore.segmenter import Segmenter, pixel_counts


class OutputFolder:
    """Makes the folder, and refuses to replace anything in it but earlier results."""

    def __init__(
        self, root: Path, jobs: Sequence[Job], probabilities: bool, inputs: Sequence[Path | None], force: bool
    ) -> None:
        self.table, self._jobs = root / "areas.csv", jobs
        self._pictures = partial(_pictures, root.absolute(), probabilities)
        owners: dict[str, Job] = {}
        for job in jobs:
            if (other := owners.setdefault(str(self._pictures(job)[1]).casefold(), job)) is not job:
                raise ValueError(
                    f"{other.name} and {job.name} would share one label image; give their common "
                    "folder as the input, or segment them into separate folders"
                )
        make_folder(root)
        self._is_guarded = check_output(
            self.table, inputs, "table of areas", partial(has_columns, COLUMNS), force
        )
        self._refuse_part([job.name for job in jobs])
        check_pictures(jobs, self._pictures, inputs, force)

    def _refuse_part(self, names: list[str]) -> None:
        if self._is_guarded:
            refuse_part(self.table, names)

    def fill(self, segmenter: Segmenter, pixel_size: float | None, runner: Runner) -> list[Record]:
        """Segment the images that an interrupted run left, and write the table."""
        work = partial(_segment, segmenter, self._pictures)
        settings = fingerprint("segment", work)
        with runner.resuming(work, self._jobs, self.table, settings, self._pictures) as done:
            records = []
            for job, rows in done:
                counts = dict(row.vector.astype(int).tolist() for row in rows)
                records += area_records(job.name, counts, segmenter.colours, pixel_size)
            if not records:
                raise ValueError("no image could be segmented")
            self._refuse_part([record["path"] for record in records])  # again, as files may have failed
            write_csv(self.table, records)
        return records


def _pictures(root: Path, probabilities: bool, job: Job) -> list[Path]:
    """The labels, overlay and any probabilities. A TIFF's labels are a TIFF, for the georeferencing."""
    relative = downwards(Path(job.relative))
    suffix = ".tif" if relative.suffix.lower() in (".tif", ".tiff") else ".png"
    names = [("labels", suffix), ("overlays", ".png"), ("probabilities", ".tif")][: 2 + probabilities]
    return [root / folder / relative.with_suffix(ending) for folder, ending in names]


def _segment(segmenter: Segmenter, pictures: "partial[list[Path]]", job: Job) -> list[Row]:
    """Write an image's pictures. Each row holds a label and its pixels."""
    image, paths = job.pixels(), pictures(job)
    labels = segmenter.segment(image)
    counts = dict.fromkeys(segmenter.classes, 0) | pixel_counts(labels)
    contents = [(labels, "labels"), (overlay(image, labels, counts, segmenter.colours), "overlay")]
    if len(paths) > 2:
        contents.append((segmenter.predict_proba(image), "map"))
    for path, (pixels, kind) in zip(paths, contents, strict=True):
        write_picture(path, pixels, kind, job)
    return [Row(np.array(item, np.float64)) for item in counts.items()]
