"""Faults that other texture tools have had, one test for each."""

import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import texcore
from tests.fitted import fitted
from tests.images import disc, noise, texture
from tests.reference import glcm as reference
from texcore import evaluation, features, maps, transforms
from texcore._core.kernels import glcm_windows
from texcore.datasets import Dataset
from texcore.descriptor._catalogue import CATALOGUE
from texcore.io import read_image

BRICK = texture((120, 131), "brick")
CONTRAST, SUM_VARIANCE = 1, 6


@pytest.mark.parametrize(("points", "radius"), [(8, 1), (16, 2), (24, 3), (7, 1.3)])
def test_flat_areas_have_one_lbp_code_at_every_grey_value(points, radius):
    values = np.concatenate([np.arange(256), np.arange(256) / 255, [-0.1, 1e-7, 3e7]])
    for dtype in (np.float32, np.float64):
        patches = np.repeat(values.astype(dtype), 7) * np.ones((7, 1), dtype)
        centres = maps.lbp_codes(patches, points, radius, mapping="none")[3, 3::7]
        assert (centres == 2**points - 1).all()


def test_lbp_is_exact_under_quarter_turns_crops_and_offsets():
    for mapping in ("ri", "riu2"):
        expected = features.lbp(BRICK, 16, 2, mapping=mapping)
        for turns in (1, 2, 3):
            assert_array_equal(features.lbp(np.rot90(BRICK, turns), 16, 2, mapping=mapping), expected)
    codes = maps.lbp_codes(BRICK, 16, 2, mapping="none")
    assert_array_equal(maps.lbp_codes(BRICK[13:, 29:], 16, 2, mapping="none")[2:, 2:], codes[15:, 31:])
    assert_array_equal(maps.lbp_codes(BRICK.astype(np.uint16) + 1001, 16, 2, mapping="none"), codes)


def test_lbp_counts_only_whole_neighbourhoods():
    codes_in_context = maps.lbp_codes(BRICK, 8, 3)[43:69, 43:69]
    expected = np.bincount(codes_in_context.ravel(), minlength=59) / 26**2
    assert_allclose(features.lbp(BRICK[40:72, 40:72], 8, 3), expected)


def test_extreme_lbp_options_are_right_or_refused():
    pit = np.pad([[0]], 4, constant_values=1)
    assert maps.lbp_codes(pit, 32, 4, mapping="none")[4, 4] == 2**32 - 1
    assert features.lbp(pit, 32, 4, mapping="riu2")[32] == 1
    for settings, named in [({"radius": 0}, "radius=0"), ({"points": 33}, "points=33")]:
        with pytest.raises(ValueError, match=named):
            features.lbp(BRICK, **settings)


def test_uniform_mappings_have_the_papers_names():
    assert [len(features.lbp(BRICK, mapping=mapping)) for mapping in ("u2", "riu2")] == [59, 10]
    with pytest.raises(ValueError, match=r"'u2'.*'riu2'"):
        features.lbp(BRICK, mapping="uniform")


def test_gabor_neither_wraps_around_nor_passes_brightness():
    expected = transforms.gabor_responses(BRICK.astype(float))
    for dtype in (np.uint8, np.int16, np.float32):
        assert_allclose(transforms.gabor_responses(BRICK.astype(dtype)), expected, atol=1e-3)
    assert not transforms.gabor_responses(np.full((64, 64), 200, np.uint8)).any()
    assert_allclose(transforms.gabor_responses(BRICK + 1000.0), expected, atol=1e-3)


def test_glcm_honours_a_mask_exactly():
    mask = disc(BRICK.shape)
    expected = reference.glcm(reference.quantised(BRICK, mask=mask)).mean(axis=0)
    for outside in (BRICK, 0, noise(BRICK.shape), np.nan):
        assert_allclose(features.glcm(np.where(mask, BRICK, outside), mask=mask), expected)


def test_deep_and_signed_glcm_keeps_its_values_in_little_memory():
    wide = BRICK.astype(np.int32)
    for stored in (
        (wide * 257).astype(np.uint16),
        (wide * 16).astype(np.uint16),
        (wide * 9 - 1500).astype("i2"),
    ):
        tracemalloc.start()
        found = features.glcm(stored)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert_allclose(found, features.glcm(BRICK))
        assert peak < 200_000


def test_glcm_offsets_and_sum_variance_mean_what_the_manual_says():
    def measure(image, offset):
        return features.glcm(image, levels=4, offsets=[offset], value_range=(0, 4))

    rising_stripes = np.add.outer(np.arange(12), np.arange(12)) % 4
    assert measure(rising_stripes, (-1, 1))[CONTRAST] == 0
    assert measure(rising_stripes, (-1, -1))[CONTRAST] == 4
    assert measure(rising_stripes, (-2, -2))[CONTRAST] == 0
    assert measure([[0, 0, 3, 3]], (0, 1))[SUM_VARIANCE] == np.var([0, 3, 6])


def test_a_glcm_map_is_one_sliding_pass_for_each_offset(monkeypatch):
    """Its speed is measured in bench/test_glcm.py."""
    passes, slide = [], glcm_windows.add_offset
    monkeypatch.setattr(glcm_windows, "add_offset", lambda *arguments: passes.append(slide(*arguments)))
    image = texture((1000, 1000))
    found = maps.glcm(image, 15, features="contrast", value_range=(0, 256))
    assert len(passes) == 4
    assert_allclose(
        found[992, 992], features.glcm(image[-15:, -15:], value_range=(0, 256))[CONTRAST], rtol=1e-6
    )


@pytest.mark.parametrize("shape", [(64, 64), (100, 100), (201, 333), (515, 700)])
def test_box_dimensions_of_known_sets_hold_at_any_size(shape):
    rows, columns = np.indices(shape)
    side = 2 ** int(np.log2(min(shape)))
    sets = {
        1: rows == 7,
        2: (rows > 4) & (columns > 10),
        np.log2(3): (rows & columns == 0) & (rows < side) & (columns < side),
    }
    for dimension, pixels in sets.items():
        assert features.fractal_dimension(pixels)[0] == pytest.approx(dimension, abs=0.01)
    assert features.fractal_dimension(np.ones(shape, bool))[0] == pytest.approx(2)


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_descriptor_takes_awkward_arrays_and_refuses_nan(name):
    describe, image = fitted(name), texture((130, 140, 3))
    expected = describe(image)
    rgba = np.dstack([image, np.full(image.shape[:2], 255, np.uint8)])
    rgba.flags.writeable = False
    assert_array_equal(describe(rgba), expected)
    if name == "color_histogram":
        describe = describe.with_options(value_range=(0, 65535))
    deep = image * np.uint16(251)
    deep[0, 0] = 0
    assert_array_equal(describe(deep.astype(">u2")), describe(deep))
    spoilt = image.astype(float)
    spoilt[60, 70, 1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        describe(spoilt)


def test_files_are_read_as_shown_and_at_full_depth(tmp_path):
    path, colour = tmp_path / "picture.png", texture((40, 50, 3))
    indexed = Image.fromarray(colour).quantize(20)
    indexed.save(path)
    assert_array_equal(read_image(path), np.asarray(indexed.convert("RGB")))
    deep = colour.astype(np.uint16) * 251
    path.write_bytes(imagecodecs.png_encode(deep))
    assert_array_equal(read_image(path), deep)
    exif = Image.Exif()
    exif[0x0112] = 6  # show turned clockwise
    Image.fromarray(colour).save(path, exif=exif)
    assert_array_equal(read_image(path), np.rot90(colour, -1))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("way", ["threads", *multiprocessing.get_all_start_methods()])
def test_workers_run_after_the_parent_has_used_threads(way):
    """A data loader is such a pool of forked or spawned workers."""
    images = [texture((900, 900), name) for name in ("gravel", "brick")]
    texcore.set_num_threads(2)
    expected = [features.glcm(image) for image in images]
    if way == "threads":
        with ThreadPoolExecutor(2) as pool:
            found = list(pool.map(features.glcm, images, timeout=120))
    else:
        with multiprocessing.get_context(way).Pool(2, texcore.set_num_threads, (2,)) as pool:
            found = pool.map_async(features.glcm, images).get(timeout=120)
    assert_array_equal(found, expected)


def labelled_pictures(value_of):
    """Two classes of four photographs at two scales. Each picture is one value, which np.mean gives back."""
    cases = [(label, 4 * label + shot, scale) for label in (0, 1) for shot in range(4) for scale in (1, 2)]
    labels, photographs, scales = zip(*cases, strict=True)
    images = [np.full((8, 8), float(value_of(*case))) for case in cases]
    return Dataset(images, labels, {"scale": scales, "group": photographs})


def accuracy_by_scale(data, descriptor=np.mean):
    return evaluation.scale_invariance(data, [descriptor], train_scale=1, neighbours=1).accuracy[0].tolist()


def test_evaluation_does_not_let_a_test_scale_into_training():
    # Shuffled, every picture has a neighbour of its class and scale, and the score is 100.
    swapped_by_zoom = labelled_pictures(lambda label, photograph, scale: 10 * (label ^ scale % 2) + scale)
    assert accuracy_by_scale(swapped_by_zoom) == [100, 0]


def test_evaluation_does_not_reward_knowing_the_photograph():
    # The photographs of the two classes alternate along the one feature.
    fingerprints = labelled_pictures(lambda label, photograph, scale: 2 * (photograph % 4) + label)
    assert max(accuracy_by_scale(fingerprints)) <= 50


def test_evaluation_fits_on_the_training_side_only():
    seen, standardised = [], texcore.distances.as_distance("l1_std")

    def learn(rows, labels):
        seen.extend(rows.ravel())
        return standardised.learn(rows, labels)

    data = labelled_pictures(lambda label, photograph, scale: 100 * scale + photograph)
    accuracy_by_scale(data, texcore.Descriptor(np.mean, distance=replace(standardised, learn=learn)))
    assert set(np.floor_divide(seen, 100)) == {1}


@pytest.mark.parametrize("name", ["glcm", "car", "gabor", "opponent_gabor", "fractal_dimension"])
def test_one_reference_does_not_match_everything(name):
    brick, grass = texture((100, 100), "brick"), texture((100, 100), "grass")
    model = texcore.Recognizer(name).fit([brick], ["good"])
    same, near, far = model.match([brick, texture((110, 110), "brick"), grass]).distance
    assert same < near < far
    strict = texcore.Recognizer(name, threshold=same + 1e-9).fit([brick], ["good"])
    assert [label == "good" for label in strict.predict([brick, grass])] == [True, False]


@pytest.mark.parametrize("name", CATALOGUE)
def test_distances_within_a_set_suit_squareform(name):
    images = [texture((100, 100), each) for each in ("brick", "grass", "gravel")]
    descriptor = texcore.Descriptor(name).fit(images, list("abc"))
    rows = descriptor.extract(images)
    found = descriptor.distances(rows, rows)
    # By their papers' definitions, the slide is one-sided and FC3 keeps equal rows apart.
    assert descriptor.distance.name == "slide" or np.array_equal(found, found.T)
    assert descriptor.distance.name == "fc3" or not found.diagonal().any()


def test_a_value_range_for_bytes_is_warned_of_on_unit_floats():
    with pytest.warns(UserWarning, match="nearly flat"):
        features.glcm(BRICK / 255, value_range=(0, 256))
