"""From image files to a recognizer's answers."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from texcore._batch import Job, Row, describe_job
from texcore._batch.rows import Tally
from texcore._batch.runner import Runner
from texcore.recognizer import Recognizer
from texcore.report.matches import Record

_ROWS_PER_BLOCK = 256


def match_files(model: Recognizer, jobs: Sequence[Job], runner: Runner) -> list[Record]:
    """A record for each file, or each of its regions, that the model can label."""
    records: list[Record] = []
    by_region = any(job.regions for job in jobs)
    rows = _comparable_rows(model, jobs, runner)
    while block := list(islice(rows, _ROWS_PER_BLOCK)):
        matches = model.match_rows([row.vector for _, row in block])
        for (job, row), found in zip(block, matches.tolist(), strict=True):
            label, reference, source, *figures = found
            distance, margin, zoom = (figure if math.isfinite(figure) else None for figure in figures)
            records.append(
                {"path": job.name}
                | ({"region": row.region and row.region.region} if by_region else {})
                | {"label": label, "distance": distance, "margin": margin, "zoom": zoom}
                | {"reference": reference, "source": source}
            )
    return records


def _comparable_rows(model: Recognizer, jobs: Sequence[Job], runner: Runner) -> Iterator[tuple[Job, Row]]:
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
            runner.fail(f"{job.name}: {error}")
    if bad_regions.count:
        runner.fail(str(bad_regions), bad_regions.count)
