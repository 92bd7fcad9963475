import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.images import disc, noise
from texcore._core.gate import admit

DTYPES = [
    "?",
    "u1",
    "i1",
    "<u2",
    ">u2",
    "i2",
    ">i2",
    "u4",
    ">i4",
    "u8",
    "i8",
    "f2",
    "f4",
    ">f4",
    "f8",
    ">f8",
    "g",
]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(7, 300), (7, 30, 3), (7, 30, 5)])
def test_values_survive_every_dtype(dtype, shape):
    image = (noise(shape) // 2).astype(dtype)
    picture = admit(image)
    planes = np.atleast_3d(image).astype(float)
    for index in range(planes.shape[2]):
        plane = planes[..., index]
        assert_array_equal(picture.standardised(index, (0, 1)), plane)
        assert_allclose(picture.standardised(index), (plane - plane.mean()) / plane.std(), atol=1e-6)


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u8", "f4", "f8"])
def test_the_ends_of_a_dtype(dtype):
    info = (np.finfo if "f" in dtype else np.iinfo)(dtype)
    assert_allclose(admit(np.array([[info.min, info.max]], dtype)).standardised(), [[-1, 1]])


def test_unaligned_memory():
    image = np.zeros(8 * 12 + 1, np.uint8)[1:].view(float).reshape(3, 4)
    assert admit(image).planes.flags.aligned


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4", "f8"])
def test_luma(dtype):
    rgb = noise((9, 40, 3)).astype(dtype)
    assert_allclose(admit(rgb, grey=True).planes[0], rgb @ [0.299, 0.587, 0.114], rtol=1e-6)
    assert_array_equal(admit(rgb[..., [0, 0, 0]], grey=True).planes[0], rgb[..., 0])


def test_a_fourth_channel_is_alpha_only_if_opaque():
    image = noise((9, 9, 4))
    assert len(admit(image).planes) == 4
    with pytest.raises(ValueError, match=r"4 channels.*image\[\.\.\., 0\]"):
        admit(image, grey=True)
    image[..., 3] = 255
    assert [len(admit(stored).planes) for stored in (image, image / 255, image.astype(int))] == [3, 3, 3]


def test_statistics_come_from_inside_the_mask():
    image, mask = noise((21, 301)).astype(float), disc((21, 301))
    picture = admit(np.where(mask, image, np.nan), mask, crop=False)
    assert_allclose(picture.moments(), (image[mask].mean(), image[mask].std()))
    assert not picture.standardised()[~mask].any()


def test_a_rectangular_mask_is_a_crop():
    image, mask = noise((20, 20)), np.zeros((20, 20), np.uint8)
    mask[3:9, 5:17] = 255
    picture = admit(image, mask)
    assert picture.mask is None
    assert_array_equal(picture.planes[0], image[3:9, 5:17])
    with pytest.raises(ValueError, match="mask= selects is 6x12"):
        picture.require_side(8, "this")


def test_unit_spans_three_deviations_or_the_given_range():
    image = np.array([[-10, 10]], np.int16)
    assert_allclose(admit(image).unit(), [[1 / 3, 2 / 3]])
    assert_allclose(admit(image).unit(0, (0, 20)), [[0, 0.5]])
    assert_array_equal(admit(np.full((2, 2), 1e30)).unit(), 0.5)


@pytest.mark.parametrize("value_range", [(1, 1), (2, 1), (0, np.inf), 5, "01", (1, 2, 3), (0, 1e-200)])
def test_wrong_value_range(value_range):
    with pytest.raises((ValueError, TypeError), match="value_range="):
        admit(noise((4, 4))).standardised(0, value_range)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (np.ones((4, 5), bool), "shape"),
        (np.zeros((4, 4), bool), "no pixel"),
        (np.arange(16).reshape(4, 4), "labels == 1"),
        (np.full((4, 4), np.nan), "booleans"),
        ("mask.png", "dtype"),
    ],
)
def test_wrong_mask(mask, message):
    with pytest.raises((ValueError, TypeError), match=message):
        admit(noise((4, 4)), mask)


@pytest.mark.parametrize(
    "store", [np.asarray, lambda image: image / 255, lambda image: image * np.uint16(257)]
)
def test_alpha_is_never_described_as_texture(store):
    image = noise((20, 20, 4))
    assert len(admit(store(image)).planes) == 4
    image[..., 3] = 255
    image[3, 4, 3] = 254
    assert len(admit(store(image)).planes) == 3
    for clear in (np.s_[3, 4], np.s_[:15]):
        image[..., 3][clear] = 0
        with pytest.raises(ValueError, match="looks like alpha"):
            admit(store(image))
        assert len(admit(store(image), image[..., 3] > 0).planes) == 3


@pytest.mark.parametrize(
    ("image", "value_range"),
    [
        (noise((20, 20)) / 255, (0, 256)),
        (noise((20, 20)), (0, 65535)),
        (noise((20, 20)), (0, 1)),
        (noise((20, 20)) + 300.0, (0, 255)),
    ],
)
def test_a_value_range_in_other_units_is_warned_of(image, value_range):
    with pytest.warns(UserWarning, match="value_range="):
        admit(image, value_range=value_range)


@pytest.mark.filterwarnings("error")
def test_a_dark_or_clipped_image_fits_its_value_range():
    admit(noise((20, 20)) % 2, value_range=(0, 255))
    admit(noise((20, 20)), value_range=(100, 150))
    admit(noise((20, 20)) * np.uint16(4), value_range=(0, 65535))
