"""From how likely a defect is to how much it matters.

The network is sure of faint marks and of wide changes of finish, which real good parts often have. People
reject what stands out, so that is weighted up here. docs/inspect.md says on which data the weights were
chosen.
"""

from collections.abc import Sequence

import numpy as np

from texcore._algorithms.blur import blur
from texcore._core.arrays import Array, Floats
from texcore.inspector._cells import evenly
from texcore.inspector._grid import enlarge
from texcore.inspector._normal import DISTANCE, SPOT_CONTRASTS, USUAL_DISTANCE

_NOVELTY, _SURROUNDINGS, _CONTRAST = 0.5, 0.6, 4.0
_HIGHLIGHT = 0.6  # a bright mark must be stronger than a dark one: dust and glints are bright
_DOUBTFUL = -3.0  # log odds below which neither surroundings nor contrast count
_ALIEN, _ALIEN_SLOPE = 1.5, 10.0
_REACH = 12  # cells


def softplus(odds: Floats) -> Floats:
    return np.asarray(np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds))))


def weighted(odds: Floats, evidence: Sequence[Floats], textured: Array) -> Floats:
    """The network's log odds, raised by novelty and by contrast, and lowered where all around is odd too."""
    # Plain distance also catches what is unlike any defect that the network was shown.
    novelty = evidence[2][DISTANCE]
    for finer in (evidence[1][DISTANCE], evidence[0][DISTANCE]):
        novelty = finer + enlarge(novelty[None], 2, finer.shape)[0]
    odds += _NOVELTY * novelty
    odds -= _SURROUNDINGS * softplus(blur(odds, _REACH) - _DOUBTFUL)
    bright, dark = evidence[0][SPOT_CONTRASTS]
    contrast = np.maximum(bright - _HIGHLIGHT, dark)
    contrast -= np.median(contrast.take(textured[evenly(len(textured), 501)]))
    odds += _CONTRAST * np.maximum(contrast, 0) * (0.5 + 0.5 * np.tanh((odds - _DOUBTFUL) / 2))
    # Where most of an image is unlike the good ones, it is another material.
    usual = max(level[USUAL_DISTANCE].max() for level in evidence[:2])
    if usual > _ALIEN:
        np.maximum(odds, _ALIEN_SLOPE * (np.minimum(novelty / 3, usual) - _ALIEN), out=odds)
    return odds
