import cv2
import numpy as np
import pytest

from tests.fitted import fitted
from tests.reference import vlfeat
from texcore import transforms

FILTERS = transforms.mr8_filters()[:, ::-1, ::-1].astype(np.float32)
DISCS = [
    (np.square(np.indices((2 * r + 1,) * 2) - r).sum(axis=0) <= r * r).astype(np.float32) for r in range(1, 9)
]
LOG_RADII = np.log(np.arange(1, 9)) - np.log(np.arange(1, 9)).mean()
SLOPE = (LOG_RADII / (LOG_RADII @ LOG_RADII)).astype(np.float32)


def filtered(plane, taps):
    return cv2.filter2D(plane, -1, taps, borderType=cv2.BORDER_REFLECT)


def opencv_mr8(image):
    mean, deviation = (value.item() for value in cv2.meanStdDev(image))
    plane = (image.astype(np.float32) - mean) / (deviation or 1)
    responses = np.zeros((8, *image.shape), np.float32)
    for index, taps in enumerate(FILTERS[:36]):
        np.maximum(responses[index // 6], np.abs(filtered(plane, taps)), out=responses[index // 6])
    responses[6], responses[7] = (filtered(plane, taps) for taps in FILTERS[36:])
    return responses


def blas_histogram(descriptors, dictionary):
    halves, counts = np.square(dictionary).sum(axis=1) / 2, np.zeros(len(dictionary))
    for first in range(0, len(descriptors), 2048):
        labels = (descriptors[first : first + 2048] @ dictionary.T - halves).argmax(axis=1)
        counts += np.bincount(labels, minlength=len(counts))
    return counts / max(len(descriptors), 1)


def test_mr8(race, picture, shape):
    image = picture(shape)
    corner = image[:250, :250]
    np.testing.assert_allclose(transforms.mr8(corner), opencv_mr8(corner), atol=1e-5)
    race(
        "mr8_fractal, MR8 alone", shape, lambda: transforms.mr8(image), "OpenCV", lambda: opencv_mr8(image), 4
    )


def test_mr8_fractal(race, picture, shape):
    image, describe = picture(shape), fitted("mr8_fractal")

    def peer(image=image):
        densities = []
        for response in np.abs(opencv_mr8(image)[:, 17:-17, 17:-17]) + np.float32(1e-5):
            slopes = sum(
                weight * np.log(filtered(response, disc)) for weight, disc in zip(SLOPE, DISCS, strict=True)
            )
            densities.append(slopes[8:-8, 8:-8].ravel())
        return blas_histogram(np.array(densities).T, describe.learned["dictionary"])

    assert np.abs(describe(image[:250, :250]) - peer(image[:250, :250])).sum() < 0.01
    race("mr8_fractal", shape, lambda: describe(image), "OpenCV and NumPy", peer, 4)


def test_dense_sift_descriptors(race, agree, picture, shape):
    image = picture(shape)

    def peer():
        return vlfeat.dense_sift(image, 4, 3, flat_window=True, keep=False)

    # The flat window is VLFeat's quicker approximation of the Gaussian one.
    corner = image[:60, :60]
    theirs = vlfeat.dense_sift(corner, 1, 3, flat_window=True)[3:-3, 3:-3].reshape(-1, 128)
    agree(transforms.dense_sift(corner, step=1).descriptors, theirs, 0.1)
    race(
        "dense_sift, descriptors", shape, lambda: transforms.dense_sift(image), "VLFeat, flat window", peer, 2
    )


def test_dense_sift(race, agree, picture, shape):
    image, describe = picture(shape), fitted("dense_sift")

    def peer():
        descriptors = vlfeat.dense_sift(image, 2, 3, flat_window=True)
        return blas_histogram(descriptors.reshape(-1, 128), describe.learned["dictionary"])

    agree(describe(image), peer(), 0.2)  # its grid is a pixel off, and reaches further out
    race("dense_sift", shape, lambda: describe(image), "VLFeat and BLAS", peer, None)


@pytest.mark.parametrize("describe", [False, True], ids=["regions", "described"])
@pytest.mark.parametrize("doubled", [False, True])
def test_affine_regions(race, picture, shape, describe, doubled):
    if doubled and max(shape) > 1000:
        pytest.skip("VLFeat takes minutes to search a large image at double size")
    image = picture(shape)

    def ours():
        return transforms.affine_regions(image) if describe else transforms.harris_affine(image)

    def peer():  # VLFeat's own default doubles the image first, and is several times slower
        return vlfeat.harris_affine(image, describe, first_octave=-1 if doubled else 0)

    work = f"affine_regions, {'with SIFT' if describe else 'detection'}"
    # Two detectors find different regions, so the check is that the peer has not many more to work on.
    theirs = peer()
    assert len(ours().centres) >= len(theirs[0] if describe else theirs) / 2
    race(work, shape, ours, "VLFeat's default" if doubled else "VLFeat", peer, 3)
