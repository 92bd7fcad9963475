"""A recognizer's matches, for the terminal and as a page of each query beside its match."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from texcore._batch import Job
from texcore._batch.images import with_path
from texcore.report.gallery import MOST_CARDS, Card, Figure, Section, short_names, thumbnails, write_gallery
from texcore.report.records import Record, lines, shown

_SIDES = ("top", "left", "bottom", "right")
_FIRST, _LATER = (
    ("label", "distance", "margin", "zoom", "reference", "source"),
    ("probability", "rejected", *_SIDES),
)
FIELDS = _FIRST + _LATER
# The lists of the first release end after `source`.
COLUMNS = rf"path,(region,)?{','.join(_FIRST)}(,{','.join(_LATER)}(,class_\d+,probability_\d+)*)?"


def match_lines(records: Sequence[Record]) -> Iterator[str]:
    """A line for each match."""
    reference = "source" if any(record["source"] for record in records) else "reference"
    keys = ("path", "region", "label", "probability", "rejected", "distance", "margin", "zoom", reference)
    rows = [{key: record.get(key) for key in keys} | {"others": _others(record)} for record in records]
    # A rejection has no probability; its likeliest class is among the others.
    return lines([row | {"probability": None} if row["rejected"] else row for row in rows])


def write_page(
    path: str | os.PathLike[str], results: Sequence[tuple[Job, Record]], model_file: Path, summary: str
) -> None:
    """The page of the matches, with the least certain first."""
    records = [record for _, record in results]
    order = sorted(results, key=lambda pair: (not pair[1]["rejected"], pair[1]["probability"]))
    kept = order[:MOST_CARDS]

    def found(source: str) -> str:
        """A reference's path is as `fit` was given it, which was often in the model's folder."""
        return source if os.path.exists(source) else os.path.join(model_file.parent, source)

    queries = thumbnails([job for job, _ in kept])
    # A reference is read as the query is, with the same page and channels.
    references = thumbnails([Job(with_path(job.image, found(record["source"]))) for job, record in kept])
    short = short_names(record["path"] for record in records) | short_names(
        record["source"] for record in records
    )
    cards = []
    for (_, record), query, reference in zip(kept, queries, references, strict=True):
        box = [record[side] for side in _SIDES]
        name = short[record["path"]] + (f", region {record['region']}" if record.get("region") else "")
        figures = [
            Figure(query, name, "query", box),
            Figure(
                reference, short[record["source"]] or f"number {record['reference']}", "nearest reference"
            ),
        ]
        facts = [
            f"{key} {shown(key, record[key])}" for key in ("distance", "zoom") if record[key] is not None
        ]
        note = ", ".join(facts) + (f"; others: {others}" if (others := _others(record)) else "")
        certainty = (
            "past the threshold" if record["rejected"] else shown("probability", record["probability"])
        )
        cards.append(Card(f"{record['label']} ({certainty})", figures, note, record["rejected"]))
    note = "The least certain come first. The yellow frame is the part that matched."
    write_gallery(path, "predict", "Matches", summary, [Section("", cards, note, len(records))])


def _others(record: Record) -> str:
    """The likeliest classes besides the answer."""
    places = range(1 if record["rejected"] else 2, sum(key.startswith("class_") for key in record) + 1)
    return ", ".join(f"{record[f'class_{place}']} {record[f'probability_{place}']:.2f}" for place in places)
