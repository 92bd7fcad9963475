"""The conventions that every catalogue entry keeps."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import texcore
from tests.fitted import fitted
from tests.images import disc, noise, texture
from texcore._core.kernels import LEVELS
from texcore.descriptor._catalogue import CATALOGUE

SHAPE = (181, 203)
# Absolute by nature: other dtypes than uint8 need value_range.
ABSOLUTE = {"color_histogram"}
# The share of a vector's L1 norm that rounding may move, where pixels or regions pass thresholds.
STORAGE_TOLERANCE = {"affine_regions": 0.1}


@pytest.fixture(params=CATALOGUE)
def describe(request):
    return fitted(request.param)


@pytest.fixture(params=[name for name, entry in CATALOGUE.items() if entry.takes_mask])
def masking(request):
    return fitted(request.param)


@pytest.fixture(params=[name for name in CATALOGUE if name not in ABSOLUTE])
def relative(request):
    return fitted(request.param)


@pytest.mark.parametrize("shape", [SHAPE, (*SHAPE, 3)], ids=["grey", "rgb"])
def test_gives_a_named_finite_vector_and_leaves_the_image_alone(describe, shape):
    image = texture(shape)
    rows = describe.extract([image])
    assert_array_equal(image, texture(shape))
    assert rows.dtype == np.float64
    assert np.isfinite(rows).all()
    assert rows.any()
    assert_array_equal(rows[0], describe.function(image, **describe.learned))
    assert len(set(names := describe.names_for(rows))) == len(names) == rows.shape[1]


def test_length_does_not_depend_on_size(describe):
    assert describe(texture(SHAPE)).shape == describe(texture((257, 190))).shape


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("value", [0, 77, 255])
def test_constant_image_is_finite(describe, value):
    assert np.isfinite(describe(np.full(SHAPE, value, np.uint8))).all()


def test_layout_does_not_matter(describe):
    image = texture(SHAPE)
    frozen = image.copy()
    frozen.flags.writeable = False
    strided = np.repeat(image, 2, axis=1)[:, ::2]
    for stored in (frozen, strided, np.asfortranarray(image), image[::-1].copy()[::-1], image[..., None]):
        assert_array_equal(describe(stored), describe(image))


def test_opaque_alpha_is_dropped(describe):
    image = texture((*SHAPE, 3))
    assert_array_equal(describe(np.dstack([image, np.full(SHAPE, 255, np.uint8)])), describe(image))


STORAGES = {
    "12 bits in 16": lambda image: image.astype(np.uint16) * 16,
    "big-endian": lambda image: (image.astype(np.uint16) * 257).astype(">u2"),
    "signed": lambda image: image.astype(np.int16) * 8 - 1024,
    "float32": lambda image: (image / 255).astype(np.float32),
    "huge": lambda image: image * 1e300,
    "tiny": lambda image: image * 1e-300,
    "offset": lambda image: image + 1e9,
}


@pytest.mark.parametrize("storage", STORAGES)
def test_storage_does_not_matter(relative, storage):
    if relative.name == "surface" and storage in ("signed", "offset"):
        pytest.skip("surface takes logarithms, so zero must mean no light")
    image = texture(SHAPE)
    expected, found = relative(image), relative(STORAGES[storage](image))
    norm = np.abs(expected).clip(max=100).sum()  # so that a pixel count does not drown the rest
    assert np.abs(found - expected).sum() <= STORAGE_TOLERANCE.get(relative.name, 1e-3) * norm


def test_nothing_outside_the_mask_matters(masking):
    shape = (300, 320)
    image, mask = texture(shape), disc(shape)
    expected = masking(image, mask)
    assert np.isfinite(expected).all()
    assert not np.array_equal(expected, masking(image))
    assert_array_equal(masking(np.where(mask, image, noise(shape)), mask), expected)
    assert_array_equal(masking(np.ma.array(image, mask=~mask)), expected)
    assert_array_equal(masking(image, np.ones(shape, bool)), masking(image))


@pytest.mark.parametrize("name", [name for name, entry in CATALOGUE.items() if not entry.takes_mask])
def test_a_mask_that_cannot_be_honoured_is_refused(name):
    with pytest.raises((TypeError, ValueError), match="mask"):
        fitted(name)(np.ma.array(texture(SHAPE), mask=~disc(SHAPE)))


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (np.zeros((0, 0), np.uint8), ValueError, "empty"),
        (np.zeros(40_000, np.uint8), ValueError, "shape"),
        (np.zeros((3, 200, 200), np.uint8), ValueError, "channel-first"),
        (np.zeros(SHAPE, complex), TypeError, "complex"),
        (np.where(disc(SHAPE), 1.0, np.nan), ValueError, "mask="),
        (np.broadcast_to(np.uint8(0), (40_000, 40_000)), ValueError, "limit"),
        ("wood.png", TypeError, "read_image"),
    ],
    ids=["empty", "1-D", "channel-first", "complex", "NaN", "oversize", "path"],
)
def test_bad_input_is_refused(describe, image, error, message):
    with pytest.raises(error, match=message):
        describe.function(image, **describe.learned)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_small_images_work_or_say_that_they_are_too_small(describe):
    for side in (1, 2, 3, 4, 5, 7, 8, 11, 12, 16, 17, 31, 33, 64, 65, 97):
        for shape in ((side, side), (side, 130), (130, side)):
            try:
                outcome = np.isfinite(describe(noise(shape))).all()
            except ValueError as error:
                outcome = "too small" in str(error)
            assert outcome, shape


def test_thread_count_changes_no_bit(describe):
    image = texture((613, 701))
    texcore.set_num_threads(1)
    expected = describe(image)
    texcore.set_num_threads(3)
    assert_array_equal(describe(image), expected)


@pytest.mark.skipif(len(LEVELS) == 1, reason="this CPU runs one level")
def test_cpu_level_changes_no_bit():
    script = (
        "import pickle, sys; work, image = pickle.load(sys.stdin.buffer); "
        "pickle.dump([describe(image) for describe in work], sys.stdout.buffer)"
    )
    work, image = [fitted(name) for name in CATALOGUE], texture((*SHAPE, 3))
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps((work, image)),
        env=os.environ | {"TEXCORE_CPU": "baseline"},
        cwd=Path(__file__).parent,
        stdout=subprocess.PIPE,
        check=True,
    )
    for describe, found in zip(work, pickle.loads(done.stdout), strict=True):
        assert_array_equal(found, describe(image), err_msg=describe.name)


def test_a_picture_is_nearest_to_itself(describe):
    rows = describe.extract([texture(SHAPE, name) for name in ("gravel", "grass", "brick")])
    assert_array_equal(describe.distances(rows, rows).argmin(axis=1), [0, 1, 2])
