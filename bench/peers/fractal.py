"""The fractal descriptors on OpenCV's filters and NumPy, in float32."""

import cv2
import numpy as np

from tests.reference.fractal import disc, template_table

DISCS = [disc(radius).astype(np.float32) for radius in range(1, 9)]
TEMPLATE_BITS = np.int32(1) << template_table()
BITS = np.arange(32, dtype=np.int32)
BYTE_BITS = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(float)


def slope_weights(abscissae):
    return np.polyfit(abscissae, np.eye(len(abscissae)), 1)[0]


DENSITY_WEIGHTS = slope_weights(np.log([d.sum() for d in DISCS]) / 2).tolist()
CLASS_WEIGHTS = slope_weights(-np.log([1, 2, 4, 8]))
DYADIC_WEIGHTS = slope_weights(-np.log([2, 4, 8, 16, 32]))


def dyadic_dimension(members):
    """Plain counts on one grid, for boxes of 2 to 32 pixels, with no lacunarity."""
    counts = []
    for _ in range(5):
        height, width = members.shape
        if height % 2 or width % 2:
            even = np.zeros((height + height % 2, width + width % 2), bool)
            even[:height, :width] = members
            members = even
        members = (members[::2] | members[1::2]).view(np.uint16) != 0
        counts.append(np.count_nonzero(members))
    return DYADIC_WEIGHTS @ np.log(np.maximum(counts, 1))


def dimension_and_lacunarity(members):
    height, width = members.shape
    words = np.ascontiguousarray(members[: height // 8 * 8, : width // 8 * 8]).view(np.uint64)
    masses = np.bitwise_count(words).reshape(height // 8, 8, -1).sum(axis=1, dtype=np.uint8)
    mean, deviation = (moment.item() for moment in cv2.meanStdDev(masses))
    return dyadic_dimension(members), 1 + (deviation / (mean or 1)) ** 2


def variogram_dimension(image):
    def mean_square(first, second):
        return cv2.norm(first, second, cv2.NORM_L2SQR) / first.size

    lags = np.array([2, 4, 8, 16, 32])
    squares = [mean_square(image[h:], image[:-h]) + mean_square(image[:, h:], image[:, :-h]) for h in lags]
    return np.clip(3 - np.average(np.diff(np.log2(squares)), weights=1 / lags[:-1] ** 2) / 2, 2, 3)


def differential_dimension(image):
    corner = np.ones((2, 2), np.uint8)
    low, high = (
        cv2.erode(image, corner, anchor=(0, 0))[:-1, :-1],
        cv2.dilate(image, corner, anchor=(0, 0))[:-1, :-1],
    )
    ranges = []
    for _ in range(5):
        low, high = np.minimum(low[:-1:2], low[1::2]), np.maximum(high[:-1:2], high[1::2])
        low, high = np.minimum(low[:, :-1:2], low[:, 1::2]), np.maximum(high[:, :-1:2], high[:, 1::2])
        ranges.append(cv2.mean(high - low)[0])
    return 3 + DYADIC_WEIGHTS @ np.log(np.maximum(ranges, 1e-9))


def unit(image):
    mean, deviation = (moment.item() for moment in cv2.meanStdDev(image))
    return np.clip((image - np.float32(mean)) / (6 * deviation or 1) + 0.5, 0, 1)


def density(measure):
    slopes = np.zeros_like(measure)
    for footprint, weight in zip(DISCS, DENSITY_WEIGHTS, strict=True):
        mass = cv2.filter2D(
            measure, -1, footprint, delta=1e-3 * footprint.sum(), borderType=cv2.BORDER_REFLECT
        )
        cv2.scaleAdd(np.log(mass, out=mass), weight, slopes, slopes)
    return slopes


def class_dimensions(labels, class_bits, n_classes):
    """The box dimension of each class, where `class_bits` gives the bit of each label's class."""
    labels = labels[
        tuple(slice(9 + (n - 18) % 8 // 2, n - 9 - ((n - 18) % 8 + 1) // 2) for n in labels.shape)
    ]
    cells = cv2.LUT(labels, class_bits)
    counts = [cv2.calcHist([labels], [0], None, [256], [0, 256]).ravel() @ (class_bits[:, None] >> BITS & 1)]
    for _ in range(3):
        cells = cells[::2] | cells[1::2]
        cells = cells[:, ::2] | cells[:, 1::2]
        quarters = cells.view(np.uint8).reshape(*cells.shape, 4)
        histograms = [cv2.calcHist([quarters], [byte], None, [256], [0, 256]).ravel() for byte in range(4)]
        counts.append((histograms @ BYTE_BITS).ravel())
    return CLASS_WEIGHTS @ np.log(np.maximum(counts, 1))[:, :n_classes]


def multifractal(image):
    blurred = cv2.GaussianBlur(unit(image), (9, 9), 1, borderType=cv2.BORDER_REFLECT)
    squares = np.zeros_like(blurred)
    for row, column in [(0, 1), (1, 0), (1, 1), (1, -1)]:
        taps = np.zeros((3, 3), np.float32)
        taps[1 + row, 1 + column], taps[1 - row, 1 - column] = np.array([0.5, -0.5]) / np.hypot(row, column)
        cv2.accumulateSquare(cv2.filter2D(blurred, -1, taps), squares)
    spectra = []
    for measure in (blurred, cv2.sqrt(squares), np.abs(cv2.Laplacian(blurred, -1))):
        levels = np.clip((density(measure) - 1) * 8.5, 0, 25).astype(np.uint8)
        spectra.append(class_dimensions(levels, 1 << np.arange(256, dtype=np.int32) % 26, 26))
    return np.concatenate(spectra)


def orientation_fractal(image):
    across, down = (cv2.Sobel(image, cv2.CV_32F, *order, ksize=1) for order in [(1, 0), (0, 1)])
    magnitude, angle = cv2.cartToPolar(across, down)
    direction = (angle * (4 / np.pi) + 0.5).astype(np.uint8) & 7
    votes = [magnitude * (direction == index) for index in range(8)]
    dimensions = []
    for side in range(3, 18, 2):
        eighth = cv2.boxFilter(magnitude, -1, (side, side), normalize=False) / 8 - 1e-4
        codes = np.zeros(image.shape, np.uint8)
        for plane in votes:
            codes += codes
            codes += (cv2.boxFilter(plane, -1, (side, side), normalize=False) >= eighth).view(np.uint8)
        dimensions.append(class_dimensions(codes, TEMPLATE_BITS, 29))
    frame = np.array([[1, 2, 1], [-np.sqrt(2), 0, np.sqrt(2)], [-1, 2, -1]]) / 4
    bands = [
        cv2.filter2D(np.array(dimensions), -1, taps[:, None], borderType=cv2.BORDER_REFLECT) for taps in frame
    ]
    return np.concatenate(bands, axis=None)
