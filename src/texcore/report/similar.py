"""What `texcore similar` found, for the terminal and as a contact sheet."""

import os
from collections.abc import Iterator, Mapping, Sequence

from texcore._batch import Job
from texcore._core.escape import printable
from texcore.report.gallery import MOST_CARDS, Card, Figure, Section, short_names, thumbnails, write_gallery
from texcore.report.records import Record, shown

COLUMNS = "query,rank,path,distance,near_duplicate|path,group,duplicate_of,nearest,distance"

_MOST_FIGURES = 1500
_MOST_ON_A_CARD = 28
_MOST_LINES = 20

# A card's title and note, and for each of its figures the file and a note.
_Plan = tuple[str, str, list[tuple[str, str]]]


def group_lines(records: Sequence[Record]) -> Iterator[str]:
    """The largest groups with an example each, and the first sets of near duplicates."""
    groups, copies = _groups(records), _copies(records)
    yield _summary(records)
    for number, members in enumerate(groups[:_MOST_LINES], 1):
        yield f"group {number}: {_count(len(members), 'image')}, such as {printable(members[0])}"
    for original, others in list(copies.items())[:_MOST_LINES]:
        yield printable(f"near duplicates of {original}: {', '.join(others)}")
    if max(len(groups), len(copies)) > _MOST_LINES:
        yield "... and more; --csv lists all"


def write_sheet(
    path: str | os.PathLike[str], records: Sequence[Record], jobs: Mapping[str, Job], spec: str
) -> None:
    """The page of a ranking or a grouping. `jobs` gives each file's job by its name."""
    if "query" in records[0]:
        hits: dict[str, list[tuple[str, str]]] = {}
        for record in records:
            note = f"{shown('distance', record['distance'])}{', near duplicate' * record['near_duplicate']}"
            hits.setdefault(record["query"], [(record["query"], "query")]).append((record["path"], note))
        plans = [("", "", figures[:_MOST_ON_A_CARD]) for figures in hits.values()]
        summary = f"Each query, and then its nearest images with their distances, by {spec}."
        sections = [_section("", "", plans, jobs)]
    else:
        summary = f"{_summary(records)}. Compared by {spec}."
        sets = [
            ("", "", [(original, "largest"), *((other, "") for other in others)][:_MOST_ON_A_CARD])
            for original, others in _copies(records).items()
        ]
        groups = [_group_plan(number, members) for number, members in enumerate(_groups(records), 1)]
        note = "Pictures whose pixels agree once they are aligned." if sets else "None was found."
        sections = [
            _section("Near duplicates", note, sets, jobs),
            _section("Groups", "Largest first.", groups, jobs),
        ]
    write_gallery(path, "similar", "Similar images", summary, sections)


def _group_plan(number: int, members: list[str]) -> _Plan:
    some = members[:: -(-len(members) // _MOST_ON_A_CARD)]
    note = _count(len(members), "image") + f", of which {len(some)} are shown" * (len(some) < len(members))
    return f"Group {number}", note, [(name, "") for name in some]


def _section(title: str, note: str, plans: list[_Plan], jobs: Mapping[str, Job]) -> Section:
    """The first cards, as many as a page can bear."""
    kept: list[_Plan] = []
    names: list[str] = []
    for plan in plans[:MOST_CARDS]:
        if len(names) < _MOST_FIGURES:
            kept.append(plan)
            names += [name for name, _ in plan[2]]
    pictures = dict(zip(names, thumbnails([jobs[name] for name in names]), strict=True))
    short = short_names(jobs)
    cards = [
        Card(heading, [Figure(pictures[name], short[name], remark) for name, remark in figures], text)
        for heading, text, figures in kept
    ]
    return Section(title, cards, note, len(plans))


def _groups(records: Sequence[Record]) -> list[list[str]]:
    groups: list[list[str]] = [[] for _ in range(max(record["group"] for record in records))]
    for record in records:
        groups[record["group"] - 1].append(record["path"])
    return groups


def _copies(records: Sequence[Record]) -> dict[str, list[str]]:
    copies: dict[str, list[str]] = {}
    for record in records:
        if record["duplicate_of"]:
            copies.setdefault(record["duplicate_of"], []).append(record["path"])
    return copies


def _summary(records: Sequence[Record]) -> str:
    n_copies = sum(map(len, _copies(records).values()))
    groups = _count(len(_groups(records)), "group")
    return f"{_count(len(records), 'image')} in {groups}, with {_count(n_copies, 'near duplicate')}"


def _count(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
