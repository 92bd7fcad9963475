import cv2
import numpy as np

from texcore.features import blobs


def peer(image):
    """The number of blobs on each side of each cut. It leaves out their shapes, which flatters it."""
    plane, counts = ((image - image.mean()) / (image.std() or 1)).astype(np.float32), []
    for sigma in (1, 2, 4, 8, 16, 32):
        residual = plane - cv2.GaussianBlur(plane, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)
        for bias in np.linspace(-1, 1, 9, dtype=np.float32):
            bright = residual > bias
            for side in (bright, ~bright):
                counts.append(cv2.connectedComponentsWithStats(side.view(np.uint8), connectivity=4)[0] - 1)
    return counts


def test_blobs(race, agree, picture, shape):
    image = picture(shape)
    agree(np.expm1(10 * blobs(image)[108:]) * image.size / 200**2, peer(image), 1e-3)
    race("blobs", shape, lambda: blobs(image), "OpenCV", lambda: peer(image), 4)
