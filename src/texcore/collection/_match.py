"""From image files to a recognizer's answers."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from itertools import chain

from texcore._batch import Job, Row
from texcore.collection._run import Item, Listener, describe_all
from texcore.recognizer import Recognizer
from texcore.report.matches import Record


def match_files(
    model: Recognizer, items: Sequence[Item], executor: Executor | None, listener: Listener
) -> list[Record]:
    """A record for each file, or each of its regions, that the model can label."""
    records: list[Record] = []
    by_region = any(item.regions for item in items)

    def match(chunk: list[list[Row]]) -> None:
        rows, vectors = [], []
        for row in chain.from_iterable(chunk):
            if not row.failure:
                try:
                    vectors.append(model.comparable(row.vector[None])[0])
                    rows.append(row)
                except ValueError as error:
                    listener.fail(f"{items[row.position].path}: {error}")
        for row, found in zip(rows, model.match_rows(vectors).tolist() if rows else (), strict=True):
            label, reference, source, *figures = found
            distance, margin, zoom = (figure if math.isfinite(figure) else None for figure in figures)
            records.append(
                {"path": items[row.position].path}
                | ({"region": row.region} if by_region else {})
                | {"label": label, "distance": distance, "margin": margin, "zoom": zoom}
                | {"reference": reference, "source": source}
            )

    jobs = (Job(position, item.path, item.mask, item.regions) for position, item in enumerate(items))
    describe_all(model.descriptor, jobs, len(items), executor, listener, match)
    return records
