import mahotas
import numpy as np
import pytest
from skimage.feature import graycomatrix, graycoprops

from bench.timing import least_seconds
from texcore import features, maps

WINDOW = 15
ANGLES = -np.pi / 4 * np.arange(4)


def test_glcm(race, agree, picture, shape):
    image = picture(shape)

    def peer():
        return mahotas.features.haralick(image >> 3, return_mean=True)

    # mahotas defines difference variance, the tenth, in another way.
    agree(np.delete(features.glcm(image, value_range=(0, 256)), 9), np.delete(peer(), 9), 1e-9)
    race("glcm", shape, lambda: features.glcm(image), "mahotas", peer, 4)


@pytest.mark.parametrize("third", ["correlation", "ASM"])
def test_glcm_map(race, picture, shape, third):
    """The peer would take many minutes, so it is timed on a grid of 64 windows and scaled to all pixels."""
    image, names = picture(shape), ("contrast", "homogeneity", third)
    corners = [np.linspace(0, side - WINDOW, 8).astype(int) for side in shape]
    blocks = [image[y : y + WINDOW, x : x + WINDOW] >> 3 for y in corners[0] for x in corners[1]]

    def peer():
        matrices = (graycomatrix(block, [1], ANGLES, 32, symmetric=True) for block in blocks)
        return [[graycoprops(counts, name).mean() for name in names] for counts in matrices]

    def ours():
        return maps.glcm(image, WINDOW, features=[name.lower() for name in names], value_range=(0, 256))

    sampled = ours()[np.ix_(corners[0] + WINDOW // 2, corners[1] + WINDOW // 2)]
    np.testing.assert_allclose(sampled.reshape(-1, 3), peer(), rtol=1e-5, atol=1e-6)
    seconds = least_seconds(peer, 0.1) * image.size / len(blocks)
    race(f"glcm map: contrast, homogeneity, {third}", shape, ours, "scikit-image per window", seconds, 300)
