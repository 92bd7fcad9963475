"""Learning from good images, and mapping the log odds of a defect in another."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np

from texcore._batch import Images, Job, run
from texcore._core.arrays import Floats
from texcore._core.picture import Picture
from texcore.inspector import _normal, _threshold
from texcore.inspector._cells import evenly
from texcore.inspector._grid import enlarge
from texcore.inspector._network import log_odds
from texcore.inspector._normal import Normal, Sample
from texcore.inspector._result import odds_of, pixel_map
from texcore.inspector._severity import weighted
from texcore.inspector._tiles import SMALLEST_SIDE, ZOOM, Kind, Scale, admitted, common_kind, kind_of, scales

_SAMPLED_CELLS = 12_000  # on each level, over all the good images
_SAMPLED_TILES = 128
_MOST_FOLDS = 16
MOST_HELD_OUT = 200
_OUTSIDE = np.float32(-30)  # the log odds outside a mask

# For each scale, each sampled tile, and each level.
Summary = list[list[list[Sample]]]
Normals = list[list[Normal]]


class Model(NamedTuple):
    kind: Kind
    normals: Normals  # for each scale and level
    peaks: Floats  # the highest log odds in each held-out image
    n_images: int


def n_steps(n_images: int) -> int:
    """How many steps of progress `fit` reports."""
    return n_images + (min(n_images, MOST_HELD_OUT) if n_images > 1 else 0)


def fit(images: Images, executor: Executor | None, progress: Callable[[int], None] | None) -> Model:
    jobs, count = list(images.jobs()), len(images)
    probes = [jobs[index] for index in evenly(count, 5)]
    kind = common_kind([kind for _, kind in run(_kind, probes, len(probes)) if kind])
    work = partial(_summary, kind, count)
    summaries = [found for _, found in run(work, jobs, count, executor=executor, progress=progress) if found]
    normals = _learn(summaries)
    if count == 1:
        jobs, executor, progress = _quarters(jobs[0]), None, None
        summaries = [_summary(kind, len(jobs), job) for job in jobs]
    n_folds = min(len(jobs), _MOST_FOLDS)
    folds = [
        _learn([summary for index, summary in enumerate(summaries) if index % n_folds != fold])
        for fold in range(n_folds)
    ]
    held = [jobs[index]._replace(label=str(index % n_folds)) for index in evenly(len(jobs), MOST_HELD_OUT)]
    found = run(partial(_peak, kind, folds), held, len(held), executor=executor, progress=progress)
    peaks = np.array([peak for _, peak in found], np.float32)
    return Model(kind, normals, peaks, count)


def cell_odds(picture: Picture, kind: Kind, normals: Normals | None) -> Floats:
    """The log odds of a defect in each cell. With no `normals`, the image is its own reference."""
    pairs = zip(normals or itertools.repeat(None), scales(picture, kind), strict=False)
    *finer, merged = (_scale_odds(scale, own) for own, scale in pairs)
    for odds in reversed(finer):
        merged = np.maximum(odds, enlarge(merged[None], ZOOM, odds.shape)[0])
    return merged


def _scale_odds(scale: Scale, normals: Sequence[Normal] | None) -> Floats:
    out = np.full(scale.cell_shape, _OUTSIDE)
    for box in scale.boxes:
        levels, kept, place = scale.tile(box)
        own = normals or [_normal.learn(_normal.parts(level), alone=True) for level in levels]
        evidence = list(map(_normal.evidence, levels, own))
        odds = weighted(log_odds(evidence).max(axis=0), evidence, levels[0].textured)
        if not normals:
            odds -= _threshold.roughness(odds, levels[0].inside)
        out[place] = (odds if levels[0].inside is None else np.where(levels[0].inside, odds, _OUTSIDE))[kept]
    return out


def _kind(job: Job) -> Kind:
    return kind_of(admitted(*job.read()))


def _summary(kind: Kind, n_images: int, job: Job) -> Summary:
    summary = []
    for scale in scales(admitted(*job.read(), kind), kind):
        boxes = [scale.boxes[index] for index in evenly(len(scale.boxes), max(_SAMPLED_TILES // n_images, 1))]
        most = max(_SAMPLED_CELLS // (n_images * len(boxes)), 16)
        summary.append([[_normal.sample(level, most) for level in scale.tile(box).levels] for box in boxes])
    return summary


def _learn(summaries: Sequence[Summary]) -> Normals:
    """A scale that under half of the images have is left out: it could not be tested on held-out ones."""
    n_scales = sorted(map(len, summaries))[(len(summaries) - 1) // 2]
    tiles = (
        [tile for summary in summaries for tile in (summary[scale] if scale < len(summary) else ())]
        for scale in range(n_scales)
    )
    return [[_normal.learn(samples) for samples in zip(*own, strict=True)] for own in tiles]


def _peak(kind: Kind, folds: Sequence[Normals], job: Job) -> float:
    picture = admitted(*job.read(), kind)
    return odds_of(float(pixel_map(cell_odds(picture, kind, folds[int(job.label)]), picture).max()))


def _quarters(job: Job) -> list[Job]:
    """Four pieces of a lone good image, to hold out in turn; none if it is too small."""
    pieces = [job.pixels()]
    for _ in range(2):
        pieces = [
            half for piece in pieces for half in np.array_split(piece, 2, int(np.argmax(piece.shape[:2])))
        ]
    pieces = [piece for piece in pieces if min(piece.shape[:2]) >= SMALLEST_SIDE and np.ma.count(piece)]
    return [Job(piece, title=job.name) for piece in pieces] if len(pieces) > 1 else []
