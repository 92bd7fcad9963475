"""Fine structure from full label images: a small U-Net, trained on them alone."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from texcore._core.arrays import Array, Bytes, Floats
from texcore.segmenter import _unet
from texcore.segmenter._adam import Adam
from texcore.segmenter._maps import class_counts, one_hot, softmax
from texcore.segmenter._painting import Tile, by_tiles
from texcore.segmenter._scene import Box, Scene
from texcore.segmenter._sheet import MARGIN, Sheet

_TILE = 1024
_DEPTH, _SIDE, _N_CROPS = 6, 128, 2
_FEWEST_STEPS, _MOST_STEPS = 200, 1200
_RATE, _DECAY = 8e-3, 0.02
_RARITY = 0.25  # a class's pixels weigh its share of the labels to minus this power
_CONTRAST, _BRIGHTNESS, _COLOUR, _NOISE = 0.2, 0.3, 0.05, 0.15
_PLACES_A_CLASS = 2000


class Network(NamedTuple):
    """The weights of a U-Net, which is its own painter."""

    weights: list[Floats]
    step: int = 1

    @property
    def classes(self) -> Array:
        """The index of each score's class."""
        return np.arange(len(self.weights[-1]))

    @classmethod
    def fit(
        cls, blocks: Sequence[Sheet], n_classes: int, seed: int, progress: Callable[[float], None]
    ) -> "Network":
        """Minimise the weighted cross-entropy plus the Dice loss of random crops, under random exposures."""
        rng = np.random.default_rng(seed)
        counts = 1 + np.sum([class_counts(block.labels, n_classes) for block in blocks], axis=0)
        rarity = np.r_[0, (counts / counts.max()) ** -_RARITY].astype(np.float32)
        n_steps = int(np.clip(1.5 * np.sqrt(counts.sum()), _FEWEST_STEPS, _MOST_STEPS))
        shapes = _unet.shapes(len(blocks[0].channels), n_classes, _DEPTH)
        optimiser, crops = (
            Adam(shapes, n_steps, _RATE, _DECAY, rng),
            _crops(blocks, n_classes, _SIDE, rng),
        )
        for step in range(n_steps):
            images, labels = zip(*(next(crops) for _ in range(_N_CROPS)), strict=True)
            trace: _unet.Trace = []
            chances = softmax(_unet.scores(optimiser.weights, _exposed(np.stack(images, axis=1), rng), trace))
            slope = loss_slope(chances, np.stack(labels), rarity)
            optimiser.step(_unet.gradients(optimiser.weights, trace, slope))
            progress((step + 1) / n_steps)
        return cls(optimiser.weights)

    def scores(self, scene: Scene) -> Iterator[Tile]:
        """The scores of each tile."""
        reach = _unet.reach(_unet.depth_of(self.weights))

        def work(tile: Box) -> Tile:
            # Tiles start at multiples of the coarsest level's pixel, so that they agree.
            box = tile.grown(reach + -reach % MARGIN).within(scene.box.grown(MARGIN)).rounded(MARGIN)
            box = box._replace(height=max(box.height, _SIDE), width=max(box.width, _SIDE))
            return Tile(tile, box, _unet.scores(self.weights, scene.read(box)[:, None])[:, 0])

        return by_tiles(work, scene, _TILE)


def loss_slope(chances: Floats, labels: Bytes, rarity: Floats) -> Floats:
    """The loss's gradient by the logits of `(classes, n, H, W)` probabilities. Label 0 does not count."""
    truth, weights, counted = one_hot(labels, len(chances) + 1)[1:], rarity[labels], labels > 0
    axes = (1, 2, 3)
    common = (chances * truth).sum(axis=axes, keepdims=True) + 10
    both = (chances * counted + truth).sum(axis=axes, keepdims=True) + 20
    dice = (common / both - truth) * (2 / len(chances) / both) * counted
    dice -= (dice * chances).sum(axis=0)
    return np.asarray((chances - truth) * (weights / weights.sum()) + chances * dice)


def _crops(
    blocks: Sequence[Sheet], n_classes: int, side: int, rng: np.random.Generator
) -> Iterator[tuple[Floats, Bytes]]:
    """Endless crops, about a pixel of each class in turn."""
    places = [_places(blocks, label, rng) for label in range(1, n_classes + 1)]
    while True:
        for index, *centre in (rng.choice(own) for own in places if len(own)):
            block = blocks[index]
            corner = centre - rng.integers(side // 6, side - side // 6, 2)
            top, left = corner.clip(0, np.subtract(block.labels.shape, side))
            window = Box(top, left, side, side).slices()
            image, labels = block.channels[:, *window], block.labels[window]
            if rng.random() < 0.5:  # up stays up, as layers and shadows depend on it
                image, labels = image[..., ::-1], labels[:, ::-1]
            yield image, labels


def _exposed(batch: Floats, rng: np.random.Generator) -> Floats:
    """Each crop of `(channels, n, H, W)` under its own contrast, brightness, colour and noise."""
    shape = (*batch.shape[:2], 1, 1)
    gains, shifts = (
        rng.normal(0, size, shape[1:]) + rng.normal(0, _COLOUR, shape) for size in (_CONTRAST, _BRIGHTNESS)
    )
    noise = rng.uniform(0, _NOISE, shape[1:]) * rng.standard_normal(batch.shape, np.float32)
    return np.asarray(batch * np.exp(gains) + shifts + noise, np.float32)


def _places(blocks: Sequence[Sheet], label: int, rng: np.random.Generator) -> Array:
    """Rows of a block's index, a row and a column, for a sample of the pixels of one class."""
    counts = np.array([np.count_nonzero(block.labels == label) for block in blocks])
    found = [np.empty((0, 3), np.intp)]
    for index in np.flatnonzero(counts).tolist():
        size = -(-_PLACES_A_CLASS * counts[index] // counts.sum())
        found.append(
            np.insert(rng.choice(np.argwhere(blocks[index].labels == label), size), 0, index, axis=1)
        )
    return np.vstack(found)
