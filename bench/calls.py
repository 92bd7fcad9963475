"""Every catalogue entry and every map, as a call that takes any image."""

from functools import partial

from tests.fitted import fitted
from texcore import features, maps
from texcore.descriptor._catalogue import CATALOGUE

MAPS = [f"maps.{name}" for name in maps.__all__]
NAMES = [*CATALOGUE, *MAPS]

_NEEDING_OPTIONS = {
    "color_histogram": partial(features.color_histogram, value_range=(0, 255)),
    "maps.tiled": partial(maps.tiled, function=features.lbp, tile=32),
    # 59 bins for each of 48 million pixels would be 11 GB.
    "maps.lbp_histograms": partial(maps.lbp_histograms, mapping="riu2"),
}


def call(name):
    """The function, under its defaults where they serve any dtype and size."""
    if name in _NEEDING_OPTIONS:
        return _NEEDING_OPTIONS[name]
    if name in MAPS:
        return getattr(maps, name.removeprefix("maps."))
    return partial(CATALOGUE[name].function, **fitted(name).learned)
