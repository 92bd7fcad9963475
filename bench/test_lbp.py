import cv2
import numpy as np
import pytest
from skimage.feature import local_binary_pattern

from texcore.features import lbp


@pytest.mark.parametrize(("points", "radius"), [(8, 1), (8, 3), (16, 2), (24, 3)])
def test_circle(race, agree, picture, shape, points, radius):
    image = picture(shape)

    def peer():
        codes = local_binary_pattern(image, points, radius, "nri_uniform")
        return np.bincount(codes.astype(np.intp).ravel()) / codes.size

    # Away from the border the codes differ only where rounding breaks a tie.
    inner = local_binary_pattern(image, points, radius, "nri_uniform")[radius:-radius, radius:-radius]
    ours = lbp(image, points, radius)
    agree(ours, np.bincount(inner.astype(np.intp).ravel(), minlength=len(ours)) / inner.size, 0.01)
    race(f"lbp ({points},{radius})", shape, lambda: lbp(image, points, radius), "scikit-image", peer, 50)


def test_square(race, picture, shape):
    image = picture(shape)
    height, width = shape

    def peer():
        centre = image[1:-1, 1:-1]
        codes = np.zeros(centre.shape, np.uint8)
        for bit, (y, x) in enumerate([(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)]):
            codes += (image[y : y + height - 2, x : x + width - 2] >= centre).view(np.uint8) * np.uint8(
                1 << bit
            )
        return cv2.calcHist([codes], [0], None, [256], [0, 256]).ravel() / codes.size

    def ours():
        return lbp(image, sampling="square", mapping="none")

    np.testing.assert_allclose(ours(), peer(), rtol=1e-6)
    race("lbp, square", shape, ours, "NumPy and OpenCV", peer, 3)
