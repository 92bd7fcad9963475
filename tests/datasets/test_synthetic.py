import numpy as np
import pytest

from tests.images import texture
from texcore.datasets import Dataset, altered, rescaled


def copies_of(image, **options):
    data = altered(Dataset([image], ["a"]), **options)
    return {name.split(", ")[1]: copy for name, copy in zip(data.images.names, data.images, strict=True)}


def slope(image):
    return np.diff(image, axis=1).mean()


RAMP = np.tile(np.arange(120.0), (100, 1))


def test_rescaled_copies_have_one_size_and_the_stated_scale():
    data = rescaled(Dataset([RAMP, np.tile(np.arange(300.0), (90, 1))], ["a", "b"]))
    assert data.values("scale") == [0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1]
    assert data.synthetic
    assert data.column("group").tolist() == ["0"] * 11 + ["1"] * 11
    for image, scale in zip(data.images, data.column("scale"), strict=True):
        assert image.shape == (45, 60)
        assert slope(image) == pytest.approx(1 / scale, rel=0.01)


def test_shrinking_does_not_alias():
    stripes = np.tile([0.0, 100.0], (100, 50))
    assert rescaled(Dataset([stripes], ["a"]), [0.55]).images[0][:, 2:-2].std() < 5


def test_each_change_does_what_its_name_says():
    ramps = copies_of(RAMP)
    assert {copy.shape for copy in ramps.values()} == {(70, 70)}
    for zoom in (0.71, 1.41, 2):
        assert slope(ramps[f"zoom {zoom}"]) == pytest.approx(1 / zoom, rel=0.01)
    for angle in (15, 45, 90):
        assert slope(ramps[f"rotation {angle}"]) == pytest.approx(np.cos(np.radians(angle)), abs=0.01)
    flat = copies_of(np.full((40, 40, 3), 200, np.uint8))
    expected = {
        "gain 0.5": [100] * 3,
        "gain 1.5": [255] * 3,
        "gamma 2": [157] * 3,
        "cast 0.25": [250, 200, 150],
    }
    assert {name: flat[name][9, 9].tolist() for name in expected} == expected
    gravel = copies_of(texture((100, 100)).astype(float))
    original = gravel["unchanged"]
    assert (gravel["noise 0.3"] - original).std() == pytest.approx(0.3 * original.std(), rel=0.05)
    assert gravel["blur 2"].std() < gravel["blur 1"].std() < original.std()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32, bool])
def test_copies_keep_dtype_and_channels(dtype):
    for shape in [(31, 40), (31, 40, 3)]:
        for copy in copies_of(texture(shape).astype(dtype), side=16).values():
            assert (copy.dtype, copy.shape) == (dtype, (16, 16, *shape[2:]))


def test_masked_pixels_stay_masked_and_reach_no_copy():
    hole = np.zeros((60, 60), bool)
    hole[25:35, 25:35] = True
    clean, spoilt = (
        np.ma.masked_array(np.where(hole, fill, texture((60, 60))), hole) for fill in (0.0, np.nan)
    )
    for first, second in zip(copies_of(clean).values(), copies_of(spoilt).values(), strict=True):
        assert first.mask[21, 21]
        assert np.array_equal(first.filled(0), second.filled(0))


def test_what_cannot_be_made_is_refused():
    with pytest.raises(ValueError, match="grey, so it cannot take a colour cast"):
        copies_of(RAMP, changes=["cast"])
    with pytest.raises(ValueError, match="changes='fog' is not known"):
        copies_of(RAMP, changes=["fog"])
    with pytest.raises(ValueError, match="changes is empty"):
        copies_of(RAMP, changes=[])
    with pytest.raises(ValueError, match="image 0: image has non-finite"):
        copies_of(RAMP * np.nan)
    with pytest.raises(ValueError, match="several scales of its own"):
        rescaled(Dataset([RAMP] * 2, ["a", "a"], {"scale": [1, 2]}))
