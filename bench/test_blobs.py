import cv2
import numpy as np

from texcore.features import blobs


def test_blobs(race, picture, shape):
    image = picture(shape)

    def peer():
        plane = ((image - image.mean()) / (image.std() or 1)).astype(np.float32)
        for sigma in (1, 2, 4, 8, 16, 32):
            residual = plane - cv2.GaussianBlur(plane, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)
            for bias in np.linspace(-1, 1, 9, dtype=np.float32):
                bright = residual > bias
                for side in (bright, ~bright):
                    cv2.connectedComponentsWithStats(side.view(np.uint8), connectivity=4)

    race("blobs", shape, lambda: blobs(image), "OpenCV", peer, 4)
