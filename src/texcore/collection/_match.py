"""From image files to a recognizer's answers."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from texcore._batch import Job, Row, describe_job
from texcore._batch.rows import Tally
from texcore._batch.runner import Runner
from texcore._core.errors import with_name
from texcore.report.matches import SIDES
from texcore.report.records import Record

if TYPE_CHECKING:
    from texcore.recognizer import Recognizer

_ROWS_PER_BLOCK = 256
_FIELDS = ("label", "distance", "margin", "zoom", "reference", "source", "probability", "rejected")


def match_files(
    model: "Recognizer", jobs: Sequence[Job], top: int, runner: Runner
) -> list[tuple[Job, Record]]:
    """A record for each file, or each of its regions, that the model can label, with its `top` classes."""
    results: list[tuple[Job, Record]] = []
    by_region, classes = any(job.regions for job in jobs), model.classes.tolist()
    rows = _comparable_rows(model, jobs, runner)
    while block := list(islice(rows, _ROWS_PER_BLOCK)):
        features = np.array([row.vector for _, row in block])
        matches = model.match_rows(features)
        shares = (
            model.predict_proba_rows(features)
            if hasattr(model, "predict_proba_rows")
            else [np.empty(0)] * len(block)
        )
        for (job, row), values, probabilities in zip(block, matches.tolist(), shares, strict=True):
            match = {"probability": math.nan, "rejected": False, "box": [math.nan] * 4} | dict(
                zip(matches.dtype.names or (), values, strict=True)
            )
            record: Record = {"path": job.name} | (
                {"region": row.region and row.region.region} if by_region else {}
            )
            record |= {key: _cell(match[key]) for key in _FIELDS}
            record |= zip(SIDES, map(_cell, np.asarray(match["box"]).tolist()), strict=True)
            for place, index in enumerate(np.argsort(-probabilities, kind="stable")[:top], 1):
                record |= {
                    f"class_{place}": classes[index],
                    f"probability_{place}": float(probabilities[index]),
                }
            results.append((job, record))
    return results


def _cell(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _comparable_rows(model: "Recognizer", jobs: Sequence[Job], runner: Runner) -> Iterator[tuple[Job, Row]]:
    bad_regions = Tally("region")
    for job, rows in runner.each(partial(describe_job, model.descriptor), jobs):
        try:
            for row in rows:
                if row.failure:
                    bad_regions.add_region(job, row)
                else:
                    model.comparable(row.vector[None])
                    yield job, row
        except ValueError as error:
            runner.fail(with_name(error, job.name))
    if bad_regions.count:
        runner.fail(str(bad_regions), bad_regions.count)
