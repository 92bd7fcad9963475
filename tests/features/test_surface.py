import numpy as np
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from tests.images import disc, texture
from tests.reference import surface as reference
from texcore import Descriptor, Recognizer
from texcore._algorithms import discriminant, voting
from texcore._algorithms.surface import CHROMA, COLUMNS, N_VIEWS, VIEW_NAMES
from texcore.features import scale_ladder, surface

COLOUR = texture((131, 150, 3)) * np.array([1, 0.8, 0.6])


def views(image, **options):
    return surface(image, **options).reshape(N_VIEWS, -1)


def resized(image, factor):
    size = round(image.shape[1] * factor), round(image.shape[0] * factor)
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))


@pytest.mark.parametrize("index", range(5))
def test_each_view_against_the_reference(index):
    found, planes = views(COLOUR)[index], reference.view(COLOUR, index)
    sizes, moments = reference.colour_statistics(planes)
    assert found[0] == (planes.shape[1] - 4) * (planes.shape[2] - 4)
    assert_allclose(found[COLUMNS["contrast"]], sizes, atol=1e-3)
    assert_allclose(found[COLUMNS["colour"]], moments, atol=2e-3)
    assert_allclose(found[COLUMNS["code"]], scale_ladder(reference.log_luma(planes))[6:54], atol=2e-3)


@pytest.mark.parametrize("degrees", [0, 30, 45, 90, 135])
def test_direction_follows_the_stripes(degrees):
    rows, columns = np.indices((90, 100))
    angle = np.radians(degrees)
    stripes = 100 + 50 * np.sin(0.7 * (rows * np.cos(angle) - columns * np.sin(angle)))
    cosine, sine = (views(stripes)[0, VIEW_NAMES.index(f"{part}2_radius3")] for part in ("cos", "sin"))
    assert abs(np.angle((cosine + 1j * sine) / np.exp(2j * angle))) < 0.2


def test_a_lamp_leaves_the_colour_statistics():
    columns = slice(COLUMNS["contrast"].start, None)
    assert_allclose(views(COLOUR * [1.4, 1, 0.7])[:, columns], views(COLOUR)[:, columns], atol=0.05)
    assert_allclose(surface(COLOUR * 0.013), surface(COLOUR), atol=0.02)


def test_grey_has_no_chroma_however_it_is_stored():
    grey = texture((80, 90), "grass")
    assert_array_equal(surface(np.dstack([grey] * 3)), surface(grey))
    assert not views(COLOUR, grey=True)[:, CHROMA].any()
    assert views(COLOUR)[0, CHROMA].all()


def test_pixels_outside_the_mask_do_not_count():
    mask = disc(COLOUR.shape[:2])
    assert_array_equal(surface(np.where(mask[..., None], COLOUR, 0), mask=mask), surface(COLOUR, mask=mask))
    with pytest.raises(ValueError, match="too small for surface"):
        surface(COLOUR, mask=np.indices(mask.shape).sum(axis=0) % 2 == 0)


def test_the_work_on_each_view_is_bounded():
    pixels = views(np.tile(skimage.data.grass(), (3, 4)))[:, 0]
    assert pixels.all()
    assert pixels.max() <= 120_000


@pytest.mark.parametrize(("factor", "zoom"), [(1, 1), (1.41, 2**0.5), (2, 2), (4, 4), (16, 16)])
def test_zoom_either_way(factor, zoom):
    small = resized(skimage.data.gravel()[:240, :240], 0.5)
    descriptor = Descriptor("surface")
    rows = descriptor.extract([small, resized(small, factor), skimage.data.grass()[:120, :120]])
    distances = descriptor.distances(rows, rows)
    assert_array_equal(distances, distances.T)
    assert_array_equal(np.diag(distances), 0)
    assert distances[0, 1] < distances[0, 2] / 2
    prepared = descriptor.distance.prepare(rows, descriptor.distance.learn(rows, None))
    assert_allclose(descriptor.distance.zoom(prepared[[1, 0]], prepared[[0, 1]]), [zoom, 1 / zoom])


def test_whitening_against_the_covariance():
    random = np.random.default_rng(0)
    rows, classes = random.normal(size=(30, 50)) * random.uniform(0.2, 3, 50), np.arange(30) % 5
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    within = unit - np.array([unit[classes == each].mean(axis=0) for each in classes])
    products = unit @ np.linalg.solve(np.eye(50) + within.T @ within / (0.5 * (within**2).sum() / 30), unit.T)
    vectors = discriminant.whitened(rows, discriminant.learn_whitening(rows, classes, 30))
    inverses = discriminant.inverse_norms(vectors)
    expected = 1 - products / np.sqrt(np.outer(np.diag(products), np.diag(products)))
    assert_allclose(discriminant.cosine_distances(vectors, inverses, vectors, inverses), expected, atol=1e-3)


def test_pooling_by_hand():
    """Two references at right angles: each becomes 0.6 of itself and 0.4 of the other."""
    classes, among = np.array([0, 0, 1]), 1 - np.eye(3)
    mates = voting.find_mates(classes, lambda some: among[np.ix_(some, some)])
    apart = 1 - np.array([[0.5, 0.5, 0.6]])
    pooled = 1 - 0.5 / np.hypot(0.6, 0.4)
    assert_allclose(voting.class_distances(apart, classes, mates), [[pooled**0.92 * 0.5**0.08, 0.4]])
    assert_allclose(voting.class_distances(apart, classes, None), [[0.5, 0.4]])


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    st.integers(24, 130),
    st.integers(24, 130),
    st.sampled_from(["u1", "u2", "i4", "f4", "f8"]),
    st.integers(0, 99),
)
def test_odd_input_gives_finite_answers(height, width, dtype, seed):
    random = np.random.default_rng(seed)
    image = random.integers(0, [2, 256][seed % 2], (height, width, [1, 3][seed % 3 > 0])).astype(dtype)
    image[:, : width * (seed % 5) // 4] = 1
    if dtype[0] == "f":
        image = (image - seed % 4) * 10.0 ** random.integers(-20, 20)
    assert np.isfinite(surface(image)).all()
    match = Recognizer().fit([image, COLOUR[:60, :60]], ["odd", "coffee"]).match([image[::-1]])
    assert np.isfinite([match.distance, match.margin, match.zoom, match.probability]).all()
