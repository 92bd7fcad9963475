"""From image files to a recognizer's answers."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from texcore._batch import Job, Row
from texcore._batch.rows import Tally
from texcore._batch.runner import Runner
from texcore._core.errors import with_name
from texcore.recognizer import Recognizer, frame_job, match_frames, require_comparable
from texcore.report.matches import FIELDS
from texcore.report.records import Record

_ROWS_PER_BLOCK = 256


def match_files(model: Recognizer, jobs: Sequence[Job], top: int, runner: Runner) -> list[tuple[Job, Record]]:
    """A record for each file, or each of its regions, that the model can label, with its `top` classes."""
    results: list[tuple[Job, Record]] = []
    by_region, classes = any(job.regions for job in jobs), model.classes.tolist()
    rows = _comparable_rows(model, jobs, runner)
    while block := list(islice(rows, _ROWS_PER_BLOCK)):
        matches, probabilities = match_frames(model, [row.vector for _, row in block])
        cells = zip(*(matches[field].tolist() for field in FIELDS), strict=True)
        for (job, row), values, shares in zip(block, cells, probabilities, strict=True):
            record: Record = {"path": job.name}
            if by_region:
                record["region"] = row.region and row.region.region
            record |= zip(FIELDS, map(_finite, values), strict=True)
            for place, index in enumerate(np.argsort(-shares, kind="stable")[:top], 1):
                record |= {f"class_{place}": classes[index], f"probability_{place}": float(shares[index])}
            results.append((job, record))
    return results


def _finite(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _comparable_rows(model: Recognizer, jobs: Sequence[Job], runner: Runner) -> Iterator[tuple[Job, Row]]:
    bad_regions = Tally("region")
    for job, rows in runner.each(partial(frame_job, model.descriptor), jobs):
        try:
            for row in rows:
                if row.failure:
                    bad_regions.add_region(job, row)
                else:
                    require_comparable(model, row.vector)
                    yield job, row
        except ValueError as error:
            runner.fail(with_name(error, job.name))
    if bad_regions.count:
        runner.fail(str(bad_regions), bad_regions.count)
