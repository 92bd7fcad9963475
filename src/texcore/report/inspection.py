"""What `texcore inspect` writes: overlays, the lists of verdicts and regions, and the page."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from texcore._batch import Job, run
from texcore._core.arrays import Array, Bytes
from texcore.inspector import Inspection, Region
from texcore.report.gallery import (
    MOST_CARDS,
    Card,
    Figure,
    Section,
    eight_bit,
    short_names,
    thumbnail,
    write_gallery,
)
from texcore.report.records import Record

VERDICT_COLUMNS = ("path", "score", "threshold", "defective", "regions", "area", "overlay")
REGION_COLUMNS = ("path", "region", "top", "left", "bottom", "right", "area", "peak", "row", "column")

_MOST_OVERLAY_PIXELS = 2**22
_MOST_PASSED_CARDS = 24
_OUTLINE = (0, 229, 255)
# The one colour scale, as red, green, blue and opacity: at half the threshold, at it, and well above.
_COLOURS = np.array([[255, 235, 60, 0], [255, 200, 0, 0.3], [235, 20, 20, 0.45]])
_WELL_ABOVE = 6
_LEGEND = (
    f"Yellow is at the threshold, red is {_WELL_ABOVE} or more above it, and regions are outlined in blue."
)


class Verdict(NamedTuple):
    job: Job
    score: float
    regions: Sequence[Region]
    overlay: Path


def overlay(image: Array, result: Inspection) -> Bytes:
    """The image under its map, with the regions outlined. One of over 4 megapixels is reduced."""
    from scipy.ndimage import binary_dilation

    step = int(np.ceil((result.map.size / _MOST_OVERLAY_PIXELS) ** 0.5))
    values, flagged = result.map[::step, ::step], result.flagged[::step, ::step]
    pixels = np.array(Image.fromarray(eight_bit(image[::step, ::step])).convert("RGB"))
    stops = np.array([0.5, 1, 1]) * result.threshold + [0, 0, _WELL_ABOVE]
    tinted = values > stops[0]
    colours = np.stack([np.interp(values[tinted], stops, column) for column in _COLOURS.T], axis=1)
    pixels[tinted] = pixels[tinted] + colours[:, 3:] * (colours[:, :3] - pixels[tinted])
    if result.defective:
        around = binary_dilation(flagged, iterations=2)
        pixels[binary_dilation(around, iterations=1 + max(flagged.shape) // 1000) & ~around] = _OUTLINE
    return pixels


def verdict_records(verdicts: Sequence[Verdict], threshold: float) -> list[Record]:
    rows = (
        (job.name, score, threshold, bool(regions), len(regions), sum(one.area for one in regions), str(path))
        for job, score, regions, path in verdicts
    )
    return [dict(zip(VERDICT_COLUMNS, row, strict=True)) for row in rows]


def region_records(verdicts: Sequence[Verdict]) -> list[Record]:
    rows = (
        (verdict.job.name, number, *region.box, region.area, region.peak, *region.position)
        for verdict in verdicts
        for number, region in enumerate(verdict.regions, 1)
    )
    return [dict(zip(REGION_COLUMNS, row, strict=True)) for row in rows]


def write_page(path: str | os.PathLike[str], verdicts: Sequence[Verdict], summary: str) -> None:
    """The worst images first, each defective one with a close view of its worst region."""
    ranked = sorted(verdicts, key=lambda verdict: -verdict.score)
    defective = [verdict for verdict in ranked if verdict.regions]
    passed = ranked[len(defective) :]
    shown = {verdict.overlay: verdict for verdict in (*defective[:MOST_CARDS], *passed[:_MOST_PASSED_CARDS])}
    names = short_names(verdict.job.name for verdict in verdicts)
    made = run(lambda job: _figures(shown[job.image]), map(Job, shown), len(shown), on_error=lambda _: None)  # type: ignore[index]
    cards = [
        Card(names[verdict.job.name], figures or [], _note(verdict), bool(verdict.regions))
        for verdict, (_, figures) in zip(shown.values(), made, strict=True)
    ]
    sections = [
        Section("Defective", [card for card in cards if card.flagged], _LEGEND, len(defective)),
        Section(
            "Passed, the highest scores first", [card for card in cards if not card.flagged], "", len(passed)
        ),
    ]
    write_gallery(path, "inspect", "Inspection", summary, [section for section in sections if section.cards])


def _note(verdict: Verdict) -> str:
    count = len(verdict.regions)
    return f"score {verdict.score:.2f}" + (f", {count:,} region{'s' * (count > 1)}" if count else "")


def _figures(verdict: Verdict) -> list[Figure]:
    figures = [Figure(thumbnail(Job(verdict.overlay).pixels()), "map")]
    if verdict.regions:
        top, left, bottom, right = verdict.regions[0].box
        image, reach = verdict.job.pixels(), max(bottom - top, right - left, 64) * 3 // 4
        row, column = (max((start + stop) // 2 - reach, 0) for start, stop in ((top, bottom), (left, right)))
        close = thumbnail(image[row : row + 2 * reach, column : column + 2 * reach])
        box = top - row, left - column, bottom - row, right - column
        figures.append(Figure(close, "worst region", f"row {top}, column {left}", box))
    return figures
