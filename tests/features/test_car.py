import importlib
import re
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, signal

import texcore
from tests.images import disc, noise, texture
from tests.reference import car as reference
from texcore._algorithms import car_model as _car_model
from texcore._algorithms import decorrelate as _decorrelate
from texcore._core.kernels import LEVELS
from texcore.descriptor._catalogue import CATALOGUE
from texcore.features import car


def names(channels=1, **options):
    entry = CATALOGUE["car"]
    return entry.names({**entry.defaults, **options}, channels)


def named(image, **options):
    return dict(zip(names(np.atleast_3d(image).shape[2], **options), car(image, **options), strict=True))


def ragged(shape):
    """Blobs and pinholes that touch all four borders."""
    rng = np.random.default_rng(3)
    mask = (ndimage.gaussian_filter(rng.normal(size=shape), 4) > -0.07) & (rng.random(shape) > 0.005)
    mask[0, 0] = mask[-1, -1] = True
    return mask


def autoregressive(shape, seed=0):
    """Y(y, x) = 0.6 Y(y - 1, x) + 0.3 Y(y, x - 1) - 0.18 Y(y - 1, x - 1) + unit Gaussian noise."""
    field = np.random.default_rng(seed).normal(size=shape)
    return signal.lfilter([1], [1, -0.3], signal.lfilter([1], [1, -0.6], field, axis=0), axis=1)


@pytest.mark.parametrize(
    ("shape", "masked"),
    [((12, 12), False), ((13, 271), False), ((41, 1300), False), ((60, 71), True), ((41, 1300), True)],
)
def test_lag_route_gives_the_pixel_by_pixel_statistics(shape, masked):
    plane, mask = texture(shape), ragged(shape) if masked else np.ones(shape, bool)
    sums, totals = _car_model.first_level(plane[None], mask.view(np.uint8)).statistics()
    standardised = (plane - plane[mask].mean()) / plane[mask].std()
    for found, turn in zip(sums[0], reference.TURNS, strict=True):
        rows = reference.scan(standardised, mask, turn)
        assert_allclose(found, rows.T @ rows, rtol=0, atol=1e-12 * len(rows))
        assert_allclose(totals[0], rows[:, -1].sum(), rtol=0, atol=1e-12 * len(rows))


@pytest.mark.parametrize(("variant", "tolerance"), [("invariant", 2e-5), ("paper", 1e-8)])
@pytest.mark.parametrize("case", ["plain", "decorrelated", "masked"])
def test_matches_the_definitions(variant, tolerance, case):
    image = texture((44, 49, 3))
    options = {"variant": variant, "decorrelate": case != "plain"}
    options["mask"] = ragged(image.shape[:2]) if case == "masked" else None
    expected = reference.car(image, 2, **options)
    assert_allclose(car(image, pyramid_levels=2, **options), expected, rtol=tolerance, atol=tolerance)


def test_residuals_of_long_rows_match_the_definitions():
    image = texture((41, 1300))
    assert_allclose(car(image, pyramid_levels=1), reference.car(image, 1), rtol=2e-5, atol=2e-5)


def test_recovers_a_known_process():
    found = named(autoregressive((400, 400)), pyramid_levels=1)
    for direction, expected in (("rows", [0.6, 0.3, -0.18]), ("down", [0.3, 0.6, -0.18])):
        coefficients = [found[f"car_level0_{direction}_a{index}"] for index in range(1, 15)]
        assert_allclose(coefficients, expected + [0] * 11, atol=0.012)
    ratio = 1 / ((1 - 0.6**2) * (1 - 0.3**2))
    assert found["car_level0_rows_beta5"] == pytest.approx(ratio, rel=0.02)
    assert found["car_level0_rows_alpha3"] == pytest.approx(np.sqrt(2 / np.pi), rel=0.005)
    assert found["car_level0_rows_beta6"] == pytest.approx(np.log(ratio / (4 * np.pi)) / 2, abs=0.01)


@pytest.mark.parametrize("variant", ["invariant", "paper"])
def test_lengths_are_the_papers(variant):
    image = texture((177, 177, 3))
    assert car(image, variant=variant).shape == (1212,)
    assert car(image, variant=variant, pyramid_levels=5, decorrelate=True).shape == (1515,)
    assert len(car(image, variant=variant, grey=True)) == len(names(3, grey=True)) == 516


def test_gain_and_offset_of_each_plane_change_nothing():
    image = texture((120, 131, 3))
    assert_allclose(car(image * [1.5, -0.37, 1e-4] + [40, 0, -3]), car(image), rtol=1e-6, atol=1e-7)


def test_decorrelation_undoes_a_turn_of_colour_space():
    image = texture((120, 131, 3))
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    assert_allclose(
        car(3 * image.astype(float) @ turn, decorrelate=True), car(image, decorrelate=True), atol=1e-6
    )


def test_only_the_default_variant_is_free_of_the_pixel_count():
    def drift(variant):
        small = [
            car(autoregressive((150, 150), seed), pyramid_levels=2, variant=variant) for seed in range(12)
        ]
        large = car(autoregressive((600, 600), 99), pyramid_levels=2, variant=variant)
        return np.abs(large - np.mean(small, axis=0)) / np.std(small, axis=0)

    assert drift("invariant").max() < 2
    assert drift("paper").max() > 10


@pytest.mark.parametrize("options", [{"variant": "paper"}, {"value_range": (0, 255)}])
def test_absolute_forms_keep_contrast_in_beta1(options):
    image = texture((100, 100))
    shift = (
        named(2.0 * image, **options)["car_level0_up_beta1"] - named(image, **options)["car_level0_up_beta1"]
    )
    assert shift == pytest.approx(2 * np.log(2), abs=1e-4)


def test_value_range_gives_the_paper_variant_its_scale():
    image = texture((100, 100))
    signed = image.astype(np.int16) * 8 - 1024
    for stored, value_range in ((image / 255, (0, 1)), (signed, (-1024, 1016))):
        found = car(stored, variant="paper", value_range=value_range)
        assert_allclose(found, car(image, variant="paper"), rtol=1e-8, atol=1e-10)
    with pytest.raises(ValueError, match="value_range"):
        car(image * 1e30, variant="paper")


def test_rounding_error_is_not_taken_for_texture():
    grey, flat = texture((100, 100)), car(np.zeros((100, 100)))
    tinted = named((grey[..., None] * [0.3, 0.5, 0.7]).astype(np.float32), decorrelate=True)
    assert_allclose([value for name, value in tinted.items() if re.search(r"kl[12]_a\d", name)], 0, atol=0)
    chequers = np.indices((100, 100)).sum(axis=0) % 2
    assert_allclose(car(chequers * 0.3 + 0.1)[129:], flat[129:], atol=1e-6)


def test_no_feature_is_constant_up_to_rounding():
    """FC3 divides by each feature's spread, which would turn such a feature into loud noise."""
    rows = np.array(
        [car(texture((200, 200), name)[y : y + 100]) for name in ("gravel", "grass") for y in (0, 99)]
    )
    assert (rows.std(axis=0) > 1e-4 * np.abs(rows.mean(axis=0))).all()


@pytest.mark.parametrize("variant", ["invariant", "paper"])
@pytest.mark.parametrize("gain", [1e-6, 1, 1e9])
def test_exactly_predictable_images_are_finite(variant, gain):
    y, x = np.indices((90, 97))
    corner = (y + x == 0) * 1.0
    for image in (y + 2.0 * x, np.sin(0.3 * x + y), x % 2, y > 40, corner, corner[::-1, ::-1], 0 * y):
        assert np.isfinite(car(gain * image, variant=variant)).all()


def test_a_rectangular_mask_is_a_crop():
    image, mask = texture((150, 160, 3)), np.zeros((150, 160), bool)
    mask[11:120, 30:151] = True
    assert_array_equal(car(image, mask=mask), car(image[11:120, 30:151]))


@pytest.mark.parametrize("variant", ["invariant", "paper"])
def test_threads_and_split_calls_change_nothing(variant, monkeypatch):
    image, options = (
        texture((300, 310, 3)),
        {"variant": variant, "decorrelate": True, "mask": disc((300, 310))},
    )
    texcore.set_num_threads(1)
    expected = car(image, **options)
    texcore.set_num_threads(3)
    assert_array_equal(car(image, **options), expected)
    monkeypatch.setattr(_car_model, "_PIXELS_PER_CALL", 1)
    monkeypatch.setattr(_car_model, "_UPDATES_PER_CALL", 10_000)
    assert_allclose(car(image, **options), expected, rtol=1e-8)


@pytest.mark.skipif(len(LEVELS) == 1, reason="this CPU runs one level")
def test_cpu_level_changes_no_bit_of_the_recursion_or_the_decorrelation(monkeypatch):
    image, results = texture((100, 110, 3)), []
    for level in LEVELS:
        for module, alias, kernel in (
            (_car_model, "car_recursion", "car_recursion"),
            (_decorrelate, "kernel", "decorrelate"),
        ):
            monkeypatch.setattr(
                module, alias, importlib.import_module(f"texcore._core.kernels.{kernel}_{level}")
            )
        results.append(car(image, variant="paper", decorrelate=True))
    assert_array_equal(*results)


@pytest.mark.parametrize("shape", [(600, 600), (12, 30_000), (30_000, 12)])
@pytest.mark.parametrize("variant", ["invariant", "paper"])
def test_memory_stays_under_64_bytes_a_pixel(shape, variant):
    image = noise(shape)
    tracemalloc.start()
    car(image, variant=variant, decorrelate=True, pyramid_levels=1 if 12 in shape else 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 * image.size


@pytest.mark.parametrize(("side", "fitting"), [(88, 3), (45, 3), (44, 2), (12, 1)])
def test_a_small_image_is_told_how_many_levels_fit(side, fitting):
    with pytest.raises(ValueError, match=f"89x89.*use pyramid_levels={fitting}"):
        car(noise((side, 200)))
    assert np.isfinite(car(noise((side, 200)), pyramid_levels=fitting)).all()


def test_a_thin_mask_is_refused():
    y, x = np.indices((200, 200))
    with pytest.raises(ValueError, match=r"mask= selects is too small.*use pyramid_levels=2"):
        car(noise(), mask=abs(y - x) < 10)
    with pytest.raises(ValueError, match="more solid"):
        car(noise(), mask=(y + x) % 2 == 0)


@pytest.mark.parametrize(
    "options",
    [
        {"pyramid_levels": 0},
        {"pyramid_levels": 2.5},
        {"variant": "3d"},
        {"decorrelate": "yes"},
        {"value_range": 9},
    ],
)
def test_wrong_options_are_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        car(noise(), **options)


def test_recognises_kth_tips_under_other_poses_and_lights(real_data):
    paths = sorted((real_data / "kth-tips-grey").rglob("*scale_6_*.png"))
    labels, describe = np.array([path.parent.name for path in paths]), texcore.Descriptor("car")
    rows = describe.extract(paths)
    hits = []
    for index in range(len(rows)):
        others = np.arange(len(rows)) != index
        hits.append(labels[others][describe.distances(rows[[index]], rows[others]).argmin()] == labels[index])
    assert np.mean(hits) > 0.88
