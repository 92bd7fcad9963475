"""Train the network that says whether two regions are one texture: `python train.py CACHE OUTPUT.npz`.

It sees only procedural mosaics, cut into pieces as `Segmenter` cuts them. It needs OpenCV and 6 minutes.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from mosaics import Image, lookalikes, mosaic, photographs

from texcore._core.arrays import Floats
from texcore.segmenter._cells import cell_features, mixing
from texcore.segmenter._maps import halved, one_hot
from texcore.segmenter._perceptron import trained
from texcore.segmenter._pieces import Cells, cut
from texcore.segmenter._regions import Regions, comparison
from texcore.segmenter._scene import Scene

N_SURFACE_PAIRS, N_MOSAICS, PAIRS_A_STAGE = 450, 2400, 100
HIDDEN, N_STEPS = (96, 48), 12_000


def examples(image: Image, labels: Image, rng: np.random.Generator) -> Iterator[Floats]:
    """Rows of inputs, each ending in the right answer: for the pieces, and at three stages of joining."""
    if rng.random() < 0.2:
        side = 16 * rng.integers(8, 24)
        image, labels = image[:side, :side], labels[:side, :side]
    scene = Scene(image)
    channels = scene.read(scene.box)
    planes = np.tensordot(mixing(channels, scene.counted(scene.box)), channels, 1)
    features = cell_features(planes)
    cells = Cells.of(features, np.ones(features.shape[1:], bool))
    pieces = cut(cells, 1, 0)
    regions = Regions.of(planes[0], cells, pieces)
    truth = halved(one_hot(labels, labels.max() + 1), 3)
    content = np.tensordot(one_hot(pieces, pieces.max() + 1), truth, ((1, 2), (1, 2)))
    order = regions.summary().centres @ rng.normal(size=2) if rng.random() < 0.6 else rng.random(len(content))
    ranks, alive = order.argsort().argsort(), np.arange(len(content))
    for parts in (len(ranks), 4, 2, 1):
        groups = content[alive].argmax(axis=1) * parts + ranks[alive] * parts // len(ranks)
        for group in np.unique(groups):
            kept, *others = alive[groups == group]
            for gone in others:
                regions.join(kept, gone)
                content[kept] += content[gone]
        alive = alive[np.unique(groups, return_index=True)[1]]
        first, second = alive[np.argwhere(~np.eye(len(alive), dtype=bool)).T]
        if len(first):
            areas = regions.places[:, 0]
            chance = np.sqrt(np.minimum(areas[first], areas[second])) * (
                1 + (regions.borders[first, second, -1] > 0)
            )
            chosen = rng.choice(len(first), min(len(first), PAIRS_A_STAGE), False, chance / chance.sum())
            first, second = first[chosen], second[chosen]
            units = content / np.linalg.norm(content, axis=1, keepdims=True)
            inputs = comparison(regions.summary(), regions.borders, first, second)
            yield np.column_stack([inputs, (units[first] * units[second]).sum(axis=1)])


def main(cache: Path, output: Path) -> None:
    cache.mkdir(exist_ok=True)
    pictures_file, rows_file = cache / "photographs.npy", cache / "pairs.npy"
    if not pictures_file.exists():
        np.save(pictures_file, [picture for seed in range(N_SURFACE_PAIRS) for picture in photographs(seed)])
    if not rows_file.exists():
        pictures, rng = np.load(pictures_file), np.random.default_rng(0)
        alike = lookalikes(pictures)
        rows = [rows for seed in range(N_MOSAICS) for rows in examples(*mosaic(seed, pictures, alike), rng)]
        np.save(rows_file, np.vstack(rows))
    table = np.load(rows_file)
    np.savez(output, *trained(table[:, :-1], table[:, -1:], HIDDEN, N_STEPS, 2e-3, np.random.default_rng(0)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
