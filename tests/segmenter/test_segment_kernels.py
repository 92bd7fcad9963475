"""The kernels against their definitions, at sizes that end inside a vector, and the whole on odd images."""

from importlib import import_module

import numpy as np
import pytest
from scipy import ndimage, special

from tests.reference import segmenter as reference
from texcore._core.kernels import LEVELS
from texcore.segmenter import Segmenter, _boundaries, _cells, _maps, _pixels, _unet


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def random_weights(n_channels, n_classes, depth):
    shapes = _unet.shapes(n_channels, n_classes, depth)
    return [normal(k, *shape) * float(np.prod(shape[:-1]) + 9) ** -0.5 for k, shape in enumerate(shapes)]


@pytest.mark.parametrize("cells", [(1, 1), (3, 31), (2, 32), (5, 33), (1, 70)])
@pytest.mark.parametrize(
    ("step", "rings"), [*zip((8, 4, 2), _cells.RINGS, strict=True), (8, _cells.COLOUR_RINGS)]
)
def test_odd_input_spectra(cells, step, rings):
    plane = normal(0, *np.multiply(cells, step)) + 3
    np.testing.assert_allclose(
        _cells.spectra(plane, step, rings, 1e-4), reference.spectra(plane, step, rings, 1e-4), atol=1e-3
    )


@pytest.mark.parametrize(
    ("n_planes", "n_classes", "width"), [(1, 1, 8), (1, 5, 64), (3, 2, 72), (6, 32, 136)]
)
def test_odd_input_patch_scores(n_planes, n_classes, width):
    planes = normal(0, n_planes, 16, width)
    students = _boundaries.Students.fit(planes, normal(1, n_classes, 2, width // 8) ** 4)
    found = students.features(planes)[:n_classes]
    np.testing.assert_allclose(found, reference.patch_scores(planes, *students), atol=5e-3)


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 1, 7), (3, 5, 1), (32, 3, 85), (5, 2, 128), (4, 3, 171)])
def test_odd_input_maps(shape):
    planes = 20 * normal(0, *shape)
    np.testing.assert_allclose(_maps.softmax(planes), special.softmax(planes, axis=0), rtol=1e-4, atol=1e-9)
    np.testing.assert_array_equal(_maps.best(np.round(planes / 20)), np.round(planes / 20).argmax(axis=0))
    enlarged = ndimage.zoom(planes, (1, 2, 2), order=1, mode="nearest", grid_mode=True)
    np.testing.assert_allclose(_maps.doubled(planes), enlarged, atol=1e-4)
    np.testing.assert_allclose(
        _maps.smoothed(planes, 1.5), ndimage.gaussian_filter(planes, (0, 1.5, 1.5)), atol=1e-4
    )


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (2, 3), (3, 17)])
def test_odd_input_cell_products(rows, columns):
    features, slopes, biases = (
        normal(0, 3, 4 * rows, 4 * columns),
        normal(1, 2, 3, rows, columns),
        normal(2, 2, rows, columns),
    )
    out, block = np.empty((2, 4 * rows, 4 * columns), np.float32), np.ones((4, 4))
    _boundaries.segments.cell_products(features, slopes, biases, out)
    np.testing.assert_allclose(
        out, (np.kron(slopes, block) * features).sum(axis=1) + np.kron(biases, block), atol=1e-5
    )


@pytest.mark.parametrize(
    ("n_channels", "n_classes", "depth", "shape"),
    [(1, 2, 2, (1, 8, 8)), (3, 3, 3, (3, 16, 44)), (16, 5, 6, (1, 128, 128))],
)
def test_odd_input_unet(n_channels, n_classes, depth, shape):
    weights, images = random_weights(n_channels, n_classes, depth), normal(0, n_channels, *shape)
    np.testing.assert_allclose(
        _unet.scores(weights, images)[:, -1], reference.unet(weights, images[:, -1]), atol=1e-4
    )


@pytest.mark.parametrize("shape", [(16, 16), (28, 36)])
def test_odd_input_gradients_of_the_loss(shape):
    weights, images = random_weights(2, 3, 3), normal(0, 2, 1, *shape)
    labels, rarity = np.random.default_rng(0).integers(4, size=(1, *shape)), np.float32([0, 1, 2, 3])

    def loss(weights):
        chances = special.softmax(reference.unet(weights, images[:, 0]), axis=0)[:, labels[0] > 0]
        truth = labels[labels > 0] == np.arange(1, 4)[:, None]
        dice = 2 * ((chances * truth).sum(axis=1) + 10) / ((chances + truth).sum(axis=1) + 20)
        return np.average(-np.log(chances.T[truth.T]), weights=rarity[labels[labels > 0]]) - dice.mean()

    trace = []
    chances = _maps.softmax(_unet.scores(weights, images, trace))
    gradients = _unet.gradients(weights, trace, _pixels.loss_slope(chances, labels, rarity))
    before = loss(weights)
    for k, gradient in enumerate(gradients):
        nudge = 1e-8 * normal(k, *gradient.shape).astype(float)
        after = loss([*weights[:k], weights[k] + nudge, *weights[k + 1 :]])
        assert after - before == pytest.approx(np.sum(gradient * nudge), rel=0.01, abs=2e-14)


@pytest.mark.parametrize("seed", range(24))
def test_odd_input_images(seed, monkeypatch):
    monkeypatch.setattr(_pixels, "_MOST_STEPS", 2)
    rng = np.random.default_rng(seed)
    shape = (*rng.choice([32, 33, 47, 64, 130], 2), rng.choice([1, 2, 3, 7]))
    image = [rng.normal(size=shape), np.ones(shape), rng.random(shape) < 0.01, np.indices(shape)[0] // 20][
        seed % 4
    ]
    image = image * rng.choice([1, 1e-200, 1e200])
    inside = rng.random(shape[:2]) < rng.choice([0.7, 1, 1])
    inside[0, :2] = True
    labels = rng.integers(1, 4, shape[:2]) * (rng.random(shape[:2]) < rng.choice([0, 0.01, 1]))
    labels[0, :2] = 1, 2
    detail = ["auto", "broad", "fine"][seed % 3]
    for model in Segmenter(), Segmenter(detail=detail).fit(image, labels, inside):
        np.testing.assert_allclose(model.predict_proba(image, inside).sum(axis=2), inside, atol=1e-4)


@pytest.mark.skipif(len(LEVELS) < 2, reason="this CPU has one level")
def test_cpu_levels_give_the_same_bits(monkeypatch):
    image, weights, results = normal(0, 1, 96, 96).cumsum(axis=2), random_weights(1, 2, 3), []
    for level in LEVELS:
        for module in _boundaries, _cells, _maps:
            monkeypatch.setattr(module, "segments", import_module(f"texcore._core.kernels.segments_{level}"))
        monkeypatch.setattr(_unet, "convolution", import_module(f"texcore._core.kernels.convolution_{level}"))
        trace = []
        scores = _unet.scores(weights, image[None], trace)
        results.append(
            [Segmenter(2).predict_proba(image[0]), scores, *_unet.gradients(weights, trace, scores)]
        )
    np.testing.assert_equal(*results)
