import numpy as np
import pytest

from bench.peers import fractal as peers
from texcore import features, maps

PEER = "OpenCV and NumPy"


@pytest.mark.parametrize(
    ("label", "peer"),
    [("with lacunarity", peers.dimension_and_lacunarity), ("counts alone", peers.dyadic_dimension)],
)
def test_dyadic_boxes(race, agree, picture, shape, label, peer):
    members = picture(shape) > 140

    def ours():
        return features.fractal_dimension(members)

    # The peers count cut boxes as whole, on one grid; on whole boxes the definitions meet.
    whole = members[: shape[0] // 32 * 32, : shape[1] // 32 * 32].copy()
    theirs = np.atleast_1d(peer(whole))
    agree(features.fractal_dimension(whole)[: len(theirs)], theirs, 1e-3)
    race("fractal_dimension, binary", shape, ours, f"NumPy pooling, {label}", lambda: peer(members), 2)


def test_dyadic_boxes_beside_boxcounting(race, agree, picture, shape):
    counter = pytest.importorskip("boxcounting").boxCount
    members = picture(shape) > 140

    def ours():
        return features.fractal_dimension(members)

    def peer():
        return counter(members).calculateBoxCount()

    peer()  # compiles it
    whole = members[:128, :128].copy()
    counts, sides = map(np.asarray, counter(whole).calculateBoxCount()[:2])
    used = (sides >= 2) & (sides <= 32)
    agree(
        features.fractal_dimension(whole)[0],
        -np.polyfit(np.log(sides[used]), np.log(counts[used]), 1)[0],
        1e-3,
    )
    race("fractal_dimension, binary", shape, ours, "boxcounting", peer, 2)


def test_differential(race, picture, shape):
    image = picture(shape)

    def ours():
        return features.fractal_dimension(image, "differential")

    assert ours()[0] == pytest.approx(peers.differential_dimension(image), abs=1e-4) or not np.ptp(image)
    race("fractal_dimension, grey", shape, ours, PEER, lambda: peers.differential_dimension(image), None)


def test_variogram(race, picture, shape):
    image = picture(shape)

    def ours():
        return features.fractal_dimension(image, "variogram")

    def peer():
        return peers.variogram_dimension(image)

    assert ours()[0] == pytest.approx(peer(), abs=1e-4)
    race("fractal_dimension, variogram", shape, ours, PEER, peer, None)


def test_local_density(race, picture, shape):
    image = picture(shape)

    def peer():
        return peers.density(peers.unit(image))

    np.testing.assert_allclose(maps.local_density(image), peer(), atol=1e-3)
    race("local_density", shape, lambda: maps.local_density(image), PEER, peer, 4)


@pytest.mark.parametrize("name", ["multifractal", "orientation_fractal"])
def test_spectrum(race, picture, shape, name):
    image, ours, peer = picture(shape), getattr(features, name), getattr(peers, name)
    assert np.abs(ours(image) - peer(image)).mean() < 1e-3
    race(name, shape, lambda: ours(image), PEER, lambda: peer(image), 4)
