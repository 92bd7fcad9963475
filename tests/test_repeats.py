import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.images import PHOTOGRAPHS, texture
from texcore import Descriptor
from texcore.descriptor._catalogue import CATALOGUE
from texcore.repeats import seeded_features

TRAIN = [texture((96, 96), name) for name in PHOTOGRAPHS]
IMAGES = [texture((200, 200), name)[100:, 100:] for name in ("gravel", "grass")]
SEEDED = [name for name, entry in CATALOGUE.items() if "seed" in entry.defaults]


@pytest.mark.parametrize("seeds", [[7], range(3)])
@pytest.mark.parametrize("spec", [*SEEDED, "dense_sift:step=5,textons=3,scale_search=true"])
def test_equals_fitting_each_seed_alone(spec, seeds):
    descriptor, done = Descriptor(spec), []
    found = seeded_features(descriptor, TRAIN, PHOTOGRAPHS, IMAGES, seeds, done.append)
    for seed, rows in zip(seeds, found, strict=True):
        assert_array_equal(rows, Descriptor(spec, seed=seed).fit(TRAIN, PHOTOGRAPHS).extract(IMAGES))
    assert sum(done) == len(IMAGES)
    assert not descriptor.learned


@pytest.mark.parametrize(
    "descriptor",
    [
        Descriptor("lbp:radius=2"),
        Descriptor("mr8_fractal", dictionary=2 + np.eye(8)),
        Descriptor(np.ptp, axis=0),
    ],
)
def test_what_no_seed_changes_is_repeated(descriptor):
    found = seeded_features(descriptor, TRAIN, PHOTOGRAPHS, IMAGES, [0, 1])
    assert_array_equal(found, [descriptor.extract(IMAGES)] * 2)


def test_no_seeds_are_refused():
    with pytest.raises(ValueError, match="seeds has 0"):
        seeded_features(Descriptor("dense_sift"), TRAIN, PHOTOGRAPHS, IMAGES, [])
