import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import texcore
from tests.fitted import fitted
from tests.images import PHOTOGRAPHS, disc, texture
from tests.reference import textons as reference
from tests.reference.fractal import density
from texcore import Descriptor, features, transforms
from texcore._algorithms.dictionary import _sample
from texcore.features._textons import mr8_densities

NAMES = ["mr8_fractal", "dense_sift", "affine_regions"]
IMAGES = [texture((96, 96), name) for name in PHOTOGRAPHS]


def shares(descriptors, dictionary):
    return np.bincount(cdist(descriptors, dictionary).argmin(axis=1), minlength=len(dictionary)) / len(
        descriptors
    )


def learned(name, images=IMAGES, labels=PHOTOGRAPHS, **settings):
    return Descriptor(name, **settings).fit(images, labels).learned["dictionary"]


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_mr8_fractal_matches_the_definition():
    image, describe = texture((230, 90)), fitted("mr8_fractal")
    responses = np.abs(reference.mr8(reference.standardise(image))) + 1e-5
    expected = np.array([density(response)[25:-25, 25:-25].ravel() for response in responses]).T
    assert_allclose(np.concatenate(list(mr8_densities(image))), expected, atol=2e-4)
    assert np.abs(describe(image) - shares(expected, describe.learned["dictionary"])).sum() < 2e-3


def test_flat_areas_have_the_density_of_a_constant():
    image = texture((60, 200))
    image[:, 60:] = 255
    densities = next(mr8_densities(image)).reshape(10, 150, 8)
    assert_allclose(densities[:, 70:], density(np.ones((1, 1)))[0, 0], atol=0.02)


def test_mr8_fractal_counts_pixels_well_inside_the_mask():
    mask = np.ones((70, 120), bool)
    mask[:, 60] = False
    assert sum(map(len, mr8_densities(texture(mask.shape), mask))) == 20 * (10 + 9)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("dense_sift", {"step": 3, "cell": 4}), ("affine_regions", {}), ("affine_regions", {"upright": True})],
)
def test_sift_histograms_count_the_transforms_descriptors(name, settings):
    image, dictionary = texture((150, 170)), fitted(name).learned["dictionary"]
    expected = shares(getattr(transforms, name)(image, **settings).descriptors, dictionary)
    assert_allclose(getattr(features, name)(image, dictionary=dictionary, **settings), expected, atol=1e-3)


@pytest.mark.parametrize(("name", "tolerance"), [("mr8_fractal", 0.002), ("affine_regions", 0.1)])
def test_a_quarter_turn_changes_little(name, tolerance):
    image, describe = texture((257, 257)), fitted(name)
    assert np.abs(describe(np.rot90(image)) - describe(image)).sum() < tolerance


@pytest.mark.parametrize("name", NAMES)
def test_recognises_other_parts_of_the_photographs(name):
    describe = Descriptor(name).fit([texture((160, 160), source) for source in PHOTOGRAPHS], PHOTOGRAPHS)
    known = describe.extract([texture((160, 160), source) for source in PHOTOGRAPHS])
    unseen = describe.extract([texture((400, 400), source)[240:, 240:] for source in PHOTOGRAPHS])
    assert_allclose(unseen.sum(axis=1), 1)
    assert describe.distances(unseen, known).argmin(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", NAMES)
def test_without_a_dictionary_says_how_to_fit_one(name):
    with pytest.raises(ValueError, match=rf'Descriptor\("{name}"\)\.fit\(images, labels\)'):
        getattr(features, name)(IMAGES[0])


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"dictionary": np.zeros((5, 8))}, ValueError, r"\(textons, 128\)"),
        ({"dictionary": np.zeros((0, 128))}, ValueError, "shape"),
        ({"dictionary": np.full((5, 128), np.nan)}, ValueError, "not finite"),
        ({"dictionary": "wood.npy"}, TypeError, "dictionary"),
        ({"textons": 0}, ValueError, "textons=0"),
        ({"seed": -1}, ValueError, "seed=-1"),
        ({"seed": 0.5}, TypeError, "seed=0.5"),
    ],
)
def test_bad_options_are_refused(settings, error, message):
    with pytest.raises(error, match=message):
        features.dense_sift(IMAGES[0], **settings)


@pytest.mark.parametrize("name", ["mr8_fractal", "dense_sift"])
def test_a_thin_mask_is_refused(name):
    with pytest.raises(ValueError, match="mask= is too small"):
        fitted(name)(IMAGES[0], np.eye(96))


def test_no_regions_give_zeros_and_a_warning():
    with pytest.warns(UserWarning, match="no region"):
        assert not fitted("affine_regions")(np.full((64, 64), 9)).any()


def test_each_class_gives_its_own_textons_in_sorted_order():
    alone = [learned("dense_sift", [image], ["only"], textons=4) for image in IMAGES]
    assert_array_equal(
        learned("dense_sift", labels=["c", "a", "b"], textons=4), np.vstack(alone[1:] + alone[:1])
    )


@pytest.mark.parametrize(("n_classes", "length"), [(1, 100), (3, 102), (12, 120)])
def test_default_dictionary_size(n_classes, length):
    assert learned("mr8_fractal", [texture((64, 64))] * n_classes, range(n_classes)).shape == (length, 8)


def test_seed_decides_the_dictionary_and_threads_do_not():
    texcore.set_num_threads(1)
    expected = learned("dense_sift", seed=5)
    texcore.set_num_threads(3)
    assert_array_equal(learned("dense_sift", seed=5), expected)
    assert not np.array_equal(learned("dense_sift", seed=6), expected)


def test_fit_keeps_a_given_dictionary():
    assert_array_equal(learned("mr8_fractal", dictionary=np.eye(8)), np.eye(8))


def test_a_class_without_regions_gives_no_textons():
    flat = np.zeros((64, 64))
    assert learned("affine_regions", [IMAGES[0], flat], [0, 1], textons=5).shape == (5, 128)
    with pytest.raises(ValueError, match="no regions"):
        learned("affine_regions", [flat], [0])


def test_a_bad_training_image_is_named():
    with pytest.raises(ValueError, match=r"images\[2\]: image is 30x30, too small"):
        learned("mr8_fractal", [*IMAGES[:2], texture((30, 30))])


def test_fitting_honours_masks():
    mask = disc((96, 96))
    images = IMAGES[0], np.where(mask, IMAGES[0], 0)
    first, second = (Descriptor("dense_sift").fit([image], masks=mask).learned for image in images)
    assert_array_equal(first["dictionary"], second["dictionary"])


def test_the_training_sample_is_uniform():
    stream = np.arange(50_000, dtype=np.float32)[:, None]
    sample = _sample(np.array_split(stream, 37), 5000).ravel()
    assert len(set(sample)) == 5000
    assert_allclose(np.histogram(sample, 5, (0, 50_000))[0], 1000, atol=100)
    assert_array_equal(_sample([stream[:0], stream[:7], stream[7:9]], 5000), stream[:9])


def test_fitting_memory_does_not_grow_with_the_training_set():
    few, many = (
        peak_bytes(lambda n=n: learned("dense_sift", [IMAGES[0]] * n, [0] * n, textons=2)) for n in (2, 40)
    )
    assert many < 1.1 * few


@pytest.mark.parametrize("name", NAMES)
def test_peak_memory_is_under_64_bytes_a_pixel(name):
    image, describe = texture((600, 700)), fitted(name)
    texcore.set_num_threads(2)
    describe(image)  # fills the caches of filters
    assert peak_bytes(lambda: describe(image)) < 64 * image.size


def test_dense_sift_never_holds_the_descriptors_of_12_megapixels():
    image = texture((3000, 4000))  # at step 2 they would take 128 bytes a pixel
    assert peak_bytes(lambda: features.dense_sift(image, dictionary=np.eye(128)[:2])) < 8 * image.size
