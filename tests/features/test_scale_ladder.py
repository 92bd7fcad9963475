import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.transform import rescale, rotate

import texcore
from tests.images import PHOTOGRAPHS, disc, noise, texture
from tests.reference import ladder as reference
from texcore import Descriptor
from texcore._algorithms.ladder_distance import SHIFT_SEARCH
from texcore._algorithms.ladder_network import NETWORK_FILE
from texcore._algorithms.rungs import rung_statistics
from texcore._core.gate import admit
from texcore.features import scale_ladder


def zoomed(name, zoom, side=160):
    """The middle of a photograph. Zoom 1 is a third of its own size, so that every zoom up to 3 is sharp."""
    image = rescale(texture((512, 512), name), zoom / 3, anti_aliasing=True)
    start = (len(image) - side) // 2
    return image[start : start + side, start : start + side]


def distance(query, references):
    return SHIFT_SEARCH(query[None], references)[0]


def zoom_of(query, other):
    return SHIFT_SEARCH.zoom(*(SHIFT_SEARCH.prepare(row[None], {}) for row in (query, other)))[0]


def random_rows(count, seed=0):
    """Ladders of 1 to 16 rungs, half of them coloured."""
    rng = np.random.default_rng(seed)
    rungs = rng.standard_normal((count, 16, 49)) + rng.standard_normal((count, 1, 49))
    rungs[..., 1:] /= np.linalg.norm(rungs[..., 1:], axis=2, keepdims=True)
    rungs[..., 0] = rng.uniform(0.2, 1, (count, 16))
    rungs[np.arange(16) >= rng.integers(1, 17, (count, 1))] = 0
    colour = np.c_[rng.choice([0.06, 0.6], count), rng.normal(0, 0.1, (count, 4))] * rng.integers(
        2, size=(count, 1)
    )
    return np.c_[colour, rungs.reshape(count, -1)]


@pytest.fixture(scope="module")
def photographs():
    return np.array([scale_ladder(zoomed(name, 1)) for name in PHOTOGRAPHS])


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(("name", "shape"), [("gravel", (131, 150)), ("brick", (97, 301))])
def test_statistics_match_the_definition(name, shape, masked):
    mask = disc((shape[0] + 2, shape[1] + 2))[1:-1, 1:-1] if masked else None
    picture = admit(texture(shape, name), mask)
    plane = picture.standardised()
    found, n_pixels = rung_statistics(plane, picture.mask, 16)
    for index in (0, 1, 3, 4, 6, len(found) - 1):
        groups, count = reference.statistics(plane.astype(float), index, mask)
        assert n_pixels[index] == count
        parts = np.split(found[index], np.cumsum([len(group) for group in groups])[:-1])
        for part, group in zip(parts, groups, strict=True):
            assert np.linalg.norm(part - group) <= 1e-4 * np.linalg.norm(group), (index, len(group))


def test_codes_match_the_definition_of_the_network():
    stripes = np.tile([0, 0, 255], (90, 30))  # far enough from the training pictures to be clipped
    for image in (texture((90, 120)), stripes):
        with np.load(NETWORK_FILE) as network:
            expected = reference.encoded(*rung_statistics(admit(image).standardised(), None, 7), network)
        assert_allclose(scale_ladder(image, rungs=7)[5:], expected.ravel(), rtol=1e-4, atol=1e-5)


def test_rungs_are_unit_codes_until_the_image_runs_out():
    rungs = scale_ladder(texture((100, 100)))[5:].reshape(16, 49)
    assert (rungs[:9, 0] > 0).all()
    assert_allclose(np.linalg.norm(rungs[:9, 1:], axis=1), 1)
    assert not rungs[9:].any()


def test_fewer_rungs_are_a_prefix():
    assert_array_equal(scale_ladder(texture(), rungs=5), scale_ladder(texture())[: 5 + 5 * 49])


@pytest.mark.parametrize("name", PHOTOGRAPHS)
@pytest.mark.parametrize(("zoom", "steps_off"), [(1.3, 1), (2, 1), (2.8, 2)])
def test_finds_the_photograph_and_its_zoom(photographs, name, zoom, steps_off):
    query, own = scale_ladder(zoomed(name, zoom)), PHOTOGRAPHS.index(name)
    assert distance(query, photographs).argmin() == own
    assert 4 * abs(np.log2(zoom_of(query, photographs[own]) / zoom)) < steps_off + 0.01
    assert zoom_of(photographs[own], query) == pytest.approx(1 / zoom_of(query, photographs[own]))


@pytest.mark.parametrize("angle", [20, 45, 90])
@pytest.mark.parametrize("name", PHOTOGRAPHS)
def test_rotation_matters_little(photographs, name, angle):
    turned = rotate(zoomed(name, 1.5, 240), angle, order=3)[40:-40, 40:-40]
    found = distance(scale_ladder(turned), photographs)
    assert found[PHOTOGRAPHS.index(name)] < 0.5 * np.sort(found)[1]


@pytest.mark.parametrize("name", PHOTOGRAPHS)
def test_a_mask_or_another_size_matters_little(photographs, name):
    image = zoomed(name, 1)
    holed = disc(image.shape)
    holed[60:80, 50:90] = False
    for row in (scale_ladder(image, mask=holed), scale_ladder(image[:64, :150])):
        found = distance(row, photographs)
        assert found[PHOTOGRAPHS.index(name)] < 0.5 * np.sort(found)[1]


def test_a_ragged_mask_is_refused():
    with pytest.raises(ValueError, match=r"mask=.*too small"):
        scale_ladder(texture(), mask=noise() > 128)


def test_smallest_image():
    assert scale_ladder(texture((24, 24)))[5] > 0
    with pytest.raises(ValueError, match="24x24"):
        scale_ladder(texture((23, 200)))


@pytest.mark.parametrize(
    "bad", [{"rungs": 0}, {"rungs": 2.5}, {"rungs": 49}, {"grey": "yes"}, {"same_lamp": 1}]
)
def test_bad_options_are_named(bad):
    with pytest.raises((TypeError, ValueError), match=next(iter(bad))):
        scale_ladder(texture(), **bad)


def test_grey_drops_only_the_colour():
    image = texture((120, 120, 3))
    coloured, grey = scale_ladder(image), scale_ladder(image, grey=True)
    assert coloured[:5].all()
    assert not grey[:5].any()
    assert_array_equal(coloured[5:], grey[5:])
    assert distance(coloured, [grey])[0] == pytest.approx(0, abs=1e-12)


def test_grey_saved_as_rgb_is_grey():
    assert_allclose(scale_ladder(np.dstack([texture()] * 3)), scale_ladder(texture()), atol=1e-3)


def test_colour_follows_its_definition_inside_the_mask():
    image, mask = texture((120, 120, 3)) * [1.0, 0.9, 0.6], disc((120, 120))
    pixels = image[mask]
    skews = (((pixels - pixels.mean(0)) / pixels.std(0)) ** 3).mean(0)
    chroma = np.array([[1, -1, 0], [0.5, 0.5, -1]]) @ pixels.mean(0)
    hue = chroma / np.linalg.norm([*chroma, pixels.std(0).mean() / 4])
    assert_allclose(scale_ladder(image, mask=mask)[:5], [0.06, *(skews[[0, 2]] - skews[1]), *hue], atol=1e-5)


def test_colour_ignores_storage_and_tint_ignores_the_lamp():
    image = texture((120, 120, 3))
    expected = scale_ladder(image)
    assert_allclose(scale_ladder(image / 127.5 - 1), expected, atol=1e-3)
    warm = scale_ladder(image * [1.3, 1, 0.7])
    assert_allclose(warm[1:3], expected[1:3], atol=1e-5)
    assert np.abs(warm[3:5] - expected[3:5]).max() > 0.1


@pytest.mark.parametrize(("same_lamp", "low", "high"), [(False, 1.01, 1.1), (True, 2, 2.6)])
def test_hue_counts_little_unless_the_lamp_is_the_same(same_lamp, low, high):
    left, right = np.hsplit(texture((150, 300))[..., None] * 1.0, 2)
    query, red, blue = (
        scale_ladder(image, same_lamp=same_lamp)
        for image in (left * [1, 0.6, 0.5], right * [1, 0.6, 0.5], right * [0.5, 0.6, 1])
    )
    to_red, to_blue = distance(query, [red, blue])
    assert low < to_blue / to_red < high


def test_rows_stay_comparable_with_saved_models():
    # Saved models hold rows, so a new network or statistic needs a new descriptor name.
    assert_allclose(
        scale_ladder(texture())[[5, 6, 7, 250, 251, 252]],
        [3.5794, 0.2515, -0.0824, 1.6127, 0.196, -0.0127],
        atol=2e-3,
    )


@pytest.mark.parametrize("labelled", [False, True])
def test_distance_matches_the_definition(labelled):
    queries, references = random_rows(12, 1), random_rows(70)
    state = SHIFT_SEARCH.learn(references, np.arange(70) % 5 if labelled else None)
    assert bool(state) == labelled
    expected = [[reference.distance(q, r, state.get("whitening")) for r in references] for q in queries]
    assert_allclose(SHIFT_SEARCH(queries, references, state), expected, atol=3e-4)


def test_distance_is_symmetric_zero_on_itself_and_the_same_on_any_threads():
    rows = random_rows(200)
    texcore.set_num_threads(1)
    found = SHIFT_SEARCH(rows, rows)
    assert_array_equal(found, found.T)
    assert not np.diag(found).any()
    texcore.set_num_threads(3)
    assert_array_equal(SHIFT_SEARCH(rows, rows), found)


def test_a_shifted_ladder_is_at_distance_zero_and_gives_its_zoom():
    row = scale_ladder(texture())
    farther = np.r_[row[:5], row[5 + 4 * 49 :], np.zeros(4 * 49)]
    assert distance(row, [farther])[0] == pytest.approx(0, abs=1e-6)
    assert zoom_of(row, farther) == pytest.approx(2)
    assert zoom_of(row, row) == 1


def test_fit_discounts_what_varies_within_a_class():
    # The first number of each code varies widely within both classes; only the second tells them apart.
    def rows(nuisance, label):
        code = np.r_[1, nuisance, 0.3 * label, 1, np.zeros(45)]
        return np.r_[np.zeros(5), np.tile(code, 16)]

    training = [rows(nuisance, label) for label in (-1, 1) for nuisance in np.linspace(-1, 1, 9)]
    descriptor, query, rivals = Descriptor("scale_ladder"), [rows(0.6, 1)], [rows(0.6, -1), rows(-0.6, 1)]
    assert descriptor.distances(query, rivals).argmin() == 0
    descriptor.fit_distance(training, np.repeat(["a", "b"], 9))
    assert descriptor.distances(query, rivals).argmin() == 1


def test_one_image_a_class_leaves_the_distance_alone():
    assert SHIFT_SEARCH.learn(random_rows(5), np.arange(5)) == {}


def test_foreign_rows_are_refused():
    with pytest.raises(ValueError, match="59 columns"):
        SHIFT_SEARCH(np.ones((1, 59)), np.ones((2, 59)))


def test_memory_is_bounded():
    image, mask, rows = texture((1024, 1024)), disc((1024, 1024)), random_rows(3000)
    scale_ladder(texture())
    for work, most in [
        (lambda: scale_ladder(image), 64 * image.size),
        (lambda: scale_ladder(image, mask=mask), 64 * image.size),
        (lambda: SHIFT_SEARCH(rows[:20], rows), rows.nbytes // 2),
    ]:
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < most
