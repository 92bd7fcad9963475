import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import texcore
from tests.images import texture
from tests.inspector.flaws import FLAWS, cloth, painted
from texcore.inspector import Inspector, _tiles

pytestmark = pytest.mark.filterwarnings("ignore:the threshold is a guess")

GOOD = [cloth(seed) for seed in range(6)]
CRACKED, CRACK = painted(cloth(50), "crack", 70, 90)


@pytest.fixture(scope="module")
def inspector():
    return Inspector().fit(GOOD)


def tinted(image):
    return np.uint8(image[..., None] * [1, 0.8, 0.6])


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize("place", [(75, 90), (1, 60), (157, 157)], ids=["middle", "border", "corner"])
def test_each_kind_of_defect_is_found_where_it_is(inspector, flaw, place):
    image, truth = painted(cloth(51), flaw, *place)
    result = inspector.inspect(image)
    assert result.defective
    assert result.flagged[truth].mean() > 0.5
    assert np.hypot(*(np.argwhere(truth) - result.regions[0].position).T).min() < 8
    assert result.flagged.sum() < 4 * truth.sum() + 300


def test_good_images_pass(inspector):
    results = [inspector.inspect(cloth(seed)) for seed in range(100, 130)]
    assert sum(result.defective for result in results) <= 3
    assert all(result.defective or not (result.regions or result.flagged.any()) for result in results)


def test_the_parts_of_a_result_agree(inspector):
    result = inspector.inspect(painted(painted(cloth(52), "spot", 30, 30)[0], "stain", 115, 110)[0])
    assert (result.map.shape, result.map.dtype, len(result.regions)) == ((160, 160), np.float32, 2)
    assert (
        result.score
        == result.map.max()
        == result.regions[0].peak
        >= result.regions[1].peak
        > result.threshold
    )
    for region in result.regions:
        top, left, bottom, right = region.box
        assert result.flagged[top:bottom, left:right].sum() == region.area
        assert result.map[region.position] == region.peak
    assert sum(region.area for region in result.regions) == result.flagged.sum()


@pytest.mark.parametrize("flaw", ["crack", "spot", "stain", "weave"])
def test_without_a_fit_an_image_is_its_own_reference(flaw):
    image, truth = painted(cloth(53, (256, 256)), flaw, 90, 150)
    result = Inspector().inspect(image)
    assert result.defective
    assert result.flagged[truth].mean() > 0.5
    assert not Inspector().inspect(cloth(53, (256, 256))).defective


def test_one_good_image_is_enough():
    inspector = Inspector().fit([cloth(0, (256, 256))])
    assert [inspector.inspect(image).defective for image in (cloth(50), CRACKED)] == [False, True]
    assert len(inspector.good_scores) == 4


def test_seams_and_edges_of_the_good_images_are_normal(inspector):
    def framed(seed):
        image = cloth(seed)
        image[:, : 20 + seed % 9] = 255
        image[90 + seed % 7 :][:4] //= 3
        return image

    taught = Inspector().fit(map(framed, range(8)))
    assert inspector.inspect(framed(20)).defective
    assert sum(taught.inspect(framed(seed)).defective for seed in range(20, 26)) <= 1
    assert taught.inspect(painted(framed(20), "spot", 40, 100)[0]).defective


@pytest.mark.parametrize("part", [np.s_[90:93], np.s_[:, 40], np.s_[:, :25], np.s_[80:], np.s_[:]])
@pytest.mark.parametrize("value", [0, 255])
def test_a_bar_or_a_blank_that_no_good_image_has_is_a_defect(inspector, part, value):
    image = cloth(55)
    image[part] = value
    assert inspector.inspect(image).flagged[part].mean() > 0.5


def test_another_material_is_defective_as_a_whole(inspector):
    assert inspector.inspect(cloth(60, (80, 80)).repeat(2, 0).repeat(2, 1)).flagged.mean() > 0.5
    wall = Inspector().fit(np.vsplit(texture((512, 170), "brick")[:510], 3))
    assert wall.inspect(np.full((170, 170), 100)).defective


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype(np.uint16) * 257,
        lambda x: x / 255,
        lambda x: np.float32(x * 0.6),
        lambda x: np.dstack([x] * 3),
    ],
    ids=["16-bit", "unit", "darker", "rgb"],
)
def test_depth_and_exposure_change_nothing(inspector, convert):
    assert_allclose(inspector.inspect(convert(CRACKED)).map, inspector.inspect(CRACKED).map, atol=0.02)


@pytest.mark.parametrize(
    "convert", [lambda x: (x - 130.0) / 20, lambda x: x + np.uint16(50_000)], ids=["signed", "offset"]
)
def test_values_with_no_true_zero(convert):
    inspector = Inspector().fit(map(convert, GOOD))
    assert [inspector.inspect(convert(image)).defective for image in (cloth(50), CRACKED)] == [False, True]


def test_a_stain_of_colour_alone_is_found():
    inspector, image = Inspector().fit(map(tinted, GOOD)), tinted(cloth(50))
    assert not inspector.inspect(image).defective
    image[60:90, 60:90] = image[60:90, 60:90, ::-1]
    assert inspector.inspect(image).flagged[65:85, 65:85].all()
    with pytest.raises(ValueError, match="image is grey, but the good images have 3 channels"):
        inspector.inspect(CRACKED)


def test_grey_and_colour_may_be_mixed_among_the_good_images():
    for others in (tinted(GOOD[1]), np.dstack([GOOD[1]] * 3)):
        assert Inspector().fit([others, GOOD[0], GOOD[2]]).inspect(CRACKED).defective


def test_pixels_outside_a_mask_take_no_part(inspector):
    inside = np.hypot(*(np.indices((160, 160)) - 80)) < 70
    clean, cluttered = (np.where(inside, cloth(50), outside) for outside in (0, np.nan))
    result = inspector.inspect(clean, inside)
    assert_allclose(inspector.inspect(cluttered, inside).map, result.map, atol=1e-3)
    assert not result.map[~inside].any()
    masked = Inspector().fit([image * inside for image in GOOD], inside)
    assert [masked.inspect(image, inside).defective for image in (clean, CRACKED)] == [False, True]


def test_files_threads_and_executors_give_the_same_bits(inspector, tmp_path):
    paths = [tmp_path / f"{index}.png" for index in range(len(GOOD) + 1)]
    for path, image in zip(paths, [*GOOD, CRACKED], strict=True):
        Image.fromarray(image).save(path)
    texcore.set_num_threads(3)
    steps = []
    with ThreadPoolExecutor(2) as executor:
        other = pickle.loads(
            pickle.dumps(Inspector().fit(paths[:-1], executor=executor, progress=steps.append))
        )
    found = other.inspect(paths[-1]).map
    texcore.set_num_threads(1)
    assert_array_equal(found, inspector.inspect(CRACKED).map)
    assert sum(steps) == 2 * len(GOOD)


def test_tiles_leave_no_seam_and_bound_the_memory(inspector, monkeypatch):
    image, truth = painted(cloth(54, (150, 2000)), "crack", 70, 992, angle=0)
    whole = inspector.inspect(image)
    monkeypatch.setattr(_tiles, "_TILE_SIDE", 128)
    tracemalloc.start()
    tiled = inspector.inspect(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.abs(np.subtract(tiled.regions[0].box, whole.regions[0].box)).max() <= 4
    assert tiled.flagged[truth].mean() > 0.8
    assert peak < 45 * image.size


def test_a_large_image_is_also_seen_reduced():
    inspector = Inspector().fit([cloth(seed, (640, 640)) for seed in range(2)])
    rows, columns = np.indices((640, 640))
    faint = cloth(9, (640, 640)) * (1 - 0.08 * np.exp(-((np.hypot(rows - 300, columns - 400) / 150) ** 4)))
    assert inspector.inspect(faint).flagged[250:350, 350:450].mean() > 0.9
    assert inspector.inspect(CRACKED).defective


def test_the_threshold_follows_the_rate_unless_it_is_set():
    with pytest.warns(UserWarning, match="guess: .* 5% takes 19 good images to measure, and there are 3"):
        inspector = Inspector().fit(GOOD[:3])
    assert inspector.threshold_is_guess
    usual = inspector.threshold
    assert usual > inspector.good_scores.max()
    inspector.false_alarm_rate = 0.001
    assert inspector.threshold > usual
    inspector.threshold = 1e6
    assert not inspector.inspect(CRACKED).defective
    assert not inspector.threshold_is_guess


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: Inspector(0), "false_alarm_rate=0 is out of range"),
        (lambda _: Inspector().fit([]), "images is empty"),
        (lambda _: Inspector().fit(GOOD[0]), "could be one image"),
        (lambda _: Inspector().fit([GOOD[0], GOOD[1][:9]]), r"images\[1\]: image is 9x160, too small"),
        (lambda _: Inspector().save("never.npz"), "not fitted"),
        (lambda fitted: fitted.inspect(CRACKED - 130.0), "many negative values"),
        (lambda fitted: fitted.inspect(np.dstack([CRACKED] * 5)), "5 channels"),
        (lambda fitted: fitted.inspect(np.where(CRACK, np.nan, CRACKED)), "non-finite"),
        (lambda fitted: fitted.inspect(CRACKED, CRACK[1:]), "mask has shape"),
    ],
)
def test_bad_input_is_refused(inspector, call, message):
    with pytest.raises(ValueError, match=message):
        call(inspector)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(24))
def test_odd_input_gives_a_finite_map(seed):
    rng = np.random.default_rng(seed)
    shape, channels = tuple(rng.choice([16, 17, 31, 33, 70], 2)), [(), (1,), (2,), (3,), (7,)][seed % 5]
    values = rng.random((2, *shape, *channels))
    images = [
        values > 0.999,
        0 * values,
        0 * values + 7,
        values * 1e30,
        values * 1e-30,
        -values,
        values**40,
        np.int64(values * 2**40),
    ][seed % 8]
    mask = [None, rng.random(shape) < 0.5, np.arange(np.prod(shape)).reshape(shape) == 40][seed % 3]
    for inspector in (Inspector(), Inspector().fit(images[:1], mask), Inspector().fit(list(images), mask)):
        result = inspector.inspect(images[1], mask)
        assert result.map.shape == shape
        assert np.isfinite([result.map.sum(), result.threshold]).all()


def test_a_blank_surface_passes_until_it_is_marked():
    blank = np.full((96, 96), 200, np.uint8)
    for inspector in (Inspector(), Inspector().fit([blank] * 3)):
        assert not inspector.inspect(blank).defective
        assert inspector.inspect(painted(blank, "spot", 40, 50)[0]).defective
