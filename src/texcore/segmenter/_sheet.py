"""What is analysed at once: a whole image of modest size, or blocks of larger ones laid side by side."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from texcore._algorithms.kmeans import kmeans
from texcore._core.arrays import Array, Bytes, Floats
from texcore.segmenter._cells import CELL, COLOUR_RINGS, cell_features, spectra
from texcore.segmenter._maps import halved
from texcore.segmenter._pieces import Cells
from texcore.segmenter._scene import MOST_SHRINK, Box, Scene

BLOCK, MARGIN = 256, 32
MOST_BLOCKS = 16
WHOLE_PIXELS = MOST_BLOCKS * (BLOCK + 2 * MARGIN) ** 2
_SHRUNK_SIDE = 384  # the least that shrinking leaves
_GRAIN = 6  # pixels; the features suit a texture that changes much within this distance


class Sheet(NamedTuple):
    """Standardised channels, the pixels that count, and any labels, as class indices from 1."""

    channels: Floats
    inside: Array
    labels: Bytes

    @classmethod
    def of(cls, scene: Scene, box: Box, margin: int = 0) -> "Sheet":
        """A box without labels, in a margin that only gives context."""
        outer = box.rounded(2 * CELL).grown(margin)
        inside = np.zeros(outer[2:], bool)
        inside[box.slices(outer)] = scene.counted(box)
        return cls(scene.read(outer), inside, np.zeros(outer[2:], np.uint8))

    @classmethod
    def block(cls, scene: Scene, box: Box) -> "Sheet":
        """The square of `BLOCK` pixels at a box's corner, with its margin."""
        return cls.of(scene, Box(box.top, box.left, BLOCK, BLOCK), MARGIN)

    @classmethod
    def joined(cls, blocks: Sequence["Sheet"]) -> "Sheet":
        """Blocks of one size in a nearly square grid."""
        columns = math.isqrt(len(blocks) - 1) + 1
        blocks = [*blocks, *[cls(*map(np.zeros_like, blocks[0]))] * (-len(blocks) % columns)]
        parts = zip(*blocks, strict=True)
        return cls(
            *(np.block([list(part[k : k + columns]) for k in range(0, len(part), columns)]) for part in parts)
        )

    def analysed(self, mixing: Floats) -> tuple[Floats, Cells]:
        """The planes that `mixing` makes of the channels, and their cells."""
        planes = self.channels if mixing.shape == (1, 1) else np.tensordot(mixing, self.channels, 1)
        cover = halved(self.inside[None].astype(np.float32), 3)[0]
        return planes, Cells.of(cell_features(planes), cover > cover.max() / 4)


def overview(scene: Scene, seed: int) -> Sheet:
    """The image, or as many different blocks as fit, so that a rare texture is among them."""
    if scene.planes[0].size <= WHOLE_PIXELS:
        return Sheet.of(scene, scene.box)
    boxes = _filled_blocks(scene)
    points = np.array([_signature(scene.read(box.rounded(CELL))) for box in boxes])
    centres = kmeans(points, min(MOST_BLOCKS, len(boxes)), (seed,))[0]
    chosen = np.unique([np.square(points - centre).sum(axis=1).argmin() for centre in centres])
    return Sheet.joined([Sheet.block(scene, boxes[index]) for index in chosen])


def _filled_blocks(scene: Scene) -> list[Box]:
    boxes = list(scene.box.tiles(BLOCK))
    areas = np.array([np.count_nonzero(scene.counted(box)) for box in boxes])
    return [box for box, area in zip(boxes, areas, strict=True) if area > areas.max() / 8]


def _signature(channels: Floats) -> Floats:
    """A block's mean brightnesses and spectrum, and how far they stray within it."""
    grey = channels.mean(axis=0)
    maps = np.concatenate([spectra(grey, CELL, COLOUR_RINGS, 1e-4), 2 * halved(channels, 3)])
    return np.concatenate([maps.mean(axis=(1, 2)), maps.std(axis=(1, 2))])


def natural_shrink(scene: Scene) -> int:
    """The power of two that brings the grain of a large image's usual texture down to a few pixels."""
    most = min(min(scene.box[2:]) // _SHRUNK_SIDE, MOST_SHRINK)
    if most < 2:
        return 1
    boxes, factors = _filled_blocks(scene), []
    for index in np.unique(np.linspace(0, len(boxes) - 1, 15).astype(int)):
        grey, factor = Sheet.block(scene, boxes[index]).channels.mean(axis=0), 1
        while 2 * factor <= most:
            lag = _GRAIN * factor
            steps = max(np.square(view[lag::4] - view[:-lag:4]).mean() for view in (grey, grey.T))
            if steps >= grey.var():  # half of what unrelated pixels give
                break
            factor *= 2
        factors.append(factor)
    return sorted(factors)[(len(factors) - 1) // 2]
