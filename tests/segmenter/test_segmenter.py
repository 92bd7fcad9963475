import pickle
import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

import texcore
from tests.segmenter.scenes import SAMPLES, agreement, coating, grains, layout, mosaic, overlap, strokes
from texcore.segmenter import Segmenter, _painting, _pixels, _sheet, _strokes

TRUTH = layout()
IMAGE, STROKES = mosaic(TRUTH), strokes(TRUTH)


@pytest.fixture(scope="module")
def scribbled():
    return Segmenter().fit(IMAGE, np.array([0, 700, 3, 20])[STROKES])


@pytest.fixture(scope="module")
def layers():
    return Segmenter().fit(*zip(coating(0), coating(1), strict=True))


@pytest.mark.parametrize("count", [3, None])
def test_textures_are_found_and_numbered_by_area(count):
    labels = Segmenter(count).segment(IMAGE)
    assert (labels.dtype, np.unique(labels).tolist()) == (np.uint8, [1, 2, 3])
    assert agreement(labels, TRUTH) > 0.94
    assert labels[10, -10] == labels[100, 20]
    shares = list(Segmenter.area_fractions(labels).values())
    assert shares == sorted(shares, reverse=True)


@pytest.mark.parametrize(
    "image", [*SAMPLES[:, :300, :300], np.full((64, 64), 7), np.random.default_rng(0).random((99, 80))]
)
def test_one_texture_gives_one_region(image):
    assert (Segmenter().segment(image) == 1).all()


@pytest.mark.parametrize("count", [1, 2, 7, 20])
def test_a_given_count_is_met(count):
    assert np.unique(Segmenter(count).segment(IMAGE)).tolist() == list(range(1, count + 1))


def test_boundaries_are_finer_than_cells():
    rows, columns = np.indices((128, 128))
    truth = 1 + (columns > 51 + rows / 9)
    noise = np.random.default_rng(0).normal(size=(2, 128, 128))
    image = np.where(
        truth == 1, ndimage.uniform_filter1d(noise[0], 4, 0), ndimage.uniform_filter1d(noise[1], 4, 1)
    )
    assert (1 - agreement(Segmenter(2).segment(image), truth)) * 128 < 1.2  # pixels, for each row


def test_results_depend_on_neither_run_nor_threads():
    texcore.set_num_threads(1)
    first = Segmenter(seed=5).predict_proba(IMAGE)
    texcore.set_num_threads(3)
    np.testing.assert_array_equal(Segmenter(seed=5).predict_proba(IMAGE), first)


@pytest.mark.parametrize(
    "stored",
    [
        IMAGE * np.uint16(200) + 9,
        IMAGE * 1e-30,
        IMAGE - 1e9,
        np.dstack([IMAGE] * 3),
        np.asfortranarray(IMAGE),
    ],
)
def test_storage_does_not_matter(stored):
    assert np.mean(Segmenter(3).segment(stored) == Segmenter(3).segment(IMAGE)) > 0.999


def test_colour_alone_parts_regions():
    tints = np.array([[1, 0.8, 0.6], [0.7, 1, 0.7], [0.7, 0.7, 1]])
    labels = Segmenter().segment(SAMPLES[0, :256, :256, None] * tints[TRUTH - 1])
    assert labels.max() == 3
    assert agreement(labels, TRUTH) > 0.97


@pytest.mark.parametrize("n_channels", [2, 5, 16])
def test_one_channel_of_texture_among_noise(n_channels):
    image = np.random.default_rng(0).normal(size=(256, 256, n_channels))
    image[..., 1] = IMAGE
    assert agreement(Segmenter(3).segment(image), TRUTH) > 0.87


def test_masked_pixels_are_0_and_change_nothing():
    inside = np.hypot(*(np.indices(IMAGE.shape) - 128)) < 125
    labels = Segmenter(3).segment(IMAGE, inside)
    np.testing.assert_array_equal(labels > 0, inside)
    assert agreement(labels[inside], TRUTH[inside]) > 0.92
    hidden = np.ma.masked_invalid(np.where(inside, IMAGE, np.nan))
    assert np.mean(Segmenter(3).segment(hidden) == labels) > 0.999
    assert not Segmenter(3).predict_proba(IMAGE, inside)[~inside].any()


def test_a_large_image_of_coarse_texture_is_shrunk():
    large = np.asarray(Image.fromarray(mosaic(layout(400))).resize((1601, 1603), Image.Resampling.BICUBIC))
    assert agreement(Segmenter(3).segment(large)[:1600:4, :1600:4], layout(400)) > 0.95


def test_tiles_leave_no_seams(monkeypatch):
    for module in _sheet, _painting:
        monkeypatch.setattr(module, "WHOLE_PIXELS", 0)
    truth = layout(500)[:, :470]
    whole = Segmenter(3).segment(mosaic(truth))
    monkeypatch.setattr(_painting, "_TILE", 192)
    assert agreement(whole, truth) > 0.95
    assert np.mean(Segmenter(3).segment(mosaic(truth)) == whole) > 0.9995


def test_memory_grows_only_by_the_labels(monkeypatch):
    texcore.set_num_threads(1)
    monkeypatch.setattr(_sheet, "MOST_BLOCKS", 2)
    monkeypatch.setattr(_painting, "_TILE", 512)
    image = np.tile(IMAGE, (7, 7))
    Segmenter(3).segment(IMAGE)
    tracemalloc.start()
    Segmenter(3).segment(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * image.size + 40e6  # the whole at once takes 250 MB


def test_strokes_grow_into_regions_with_their_numbers(scribbled):
    assert (scribbled.classes, scribbled.detail, scribbled.colours) == ([3, 20, 700], "broad", {})
    assert np.mean(scribbled.segment(IMAGE) == np.array([0, 700, 3, 20])[TRUTH]) > 0.94


@pytest.mark.parametrize(
    "truth", [TRUTH.T[::-1], np.minimum(TRUTH, 2), TRUTH * 0 + 3], ids=["all", "two", "one"]
)
@pytest.mark.parametrize("turns", [0, 1])
def test_other_images_under_another_exposure(scribbled, truth, turns):
    image = np.rot90(30 + 120 * (mosaic(truth, 256) / 255) ** 1.3, turns)
    assert np.mean(scribbled.segment(image) == np.rot90(np.array([0, 700, 3, 20])[truth], turns)) > 0.9


def test_probabilities_sum_to_one_and_agree_with_labels(scribbled):
    chances = scribbled.predict_proba(IMAGE[:201, :250])
    np.testing.assert_allclose(chances.sum(axis=2), 1, atol=1e-5)
    np.testing.assert_array_equal(
        np.take(scribbled.classes, chances.argmax(axis=2)), scribbled.segment(IMAGE[:201, :250])
    )


def test_each_image_may_show_one_class():
    model = Segmenter().fit(SAMPLES[:, 300:, 300:], [np.full((212, 212), label) for label in (1, 2, 3)])
    assert np.mean(model.segment(IMAGE) == TRUTH) > 0.92


def test_direction_alone_can_make_a_class():
    def turned(truth, shift):
        bricks = SAMPLES[1, shift : shift + 256, shift : shift + 256]
        return np.where(truth == 1, bricks, bricks.T)

    truth = np.minimum(TRUTH, 2)
    assert np.mean(Segmenter().fit(turned(truth, 0), truth).segment(turned(truth.T, 256)) == truth.T) > 0.9


def test_brightness_alone_can_make_a_class():
    truth = np.minimum(TRUTH, 2)
    model = Segmenter().fit(SAMPLES[0, :256, :256] + 60.0 * truth, strokes(truth))
    for other in truth.T, truth * 0 + 1, truth * 0 + 2:
        assert np.mean(model.segment(SAMPLES[0, 256:, 256:] + 60.0 * other) == other) > 0.93


@pytest.mark.parametrize(("share", "gain"), [(0.3, 1), (0.03, 1), (0.85, 1), (0.05, 0.4), (0.8, 3)])
def test_grains_are_measured_whatever_their_share_and_exposure(share, gain):
    image, truth = grains(0, size=6)
    model = Segmenter().fit(image, strokes(truth))
    image, truth = grains(1, share, size=3)
    assert model.detail == "fine"
    assert np.mean(model.segment(gain * (image + 10.0 * (gain != 1))) == truth) > 0.96


def test_a_thin_layer_is_told_from_its_like_by_context(layers):
    image, truth = coating(2)
    assert layers.detail == "fine"
    assert overlap(layers.segment(0.6 * image + 11), truth) > 0.75
    assert overlap(1 + (image < 105), truth) < 0.5


def test_fine_tiles_leave_no_seams(layers, monkeypatch):
    image, truth = coating(3, 300)
    dabs = truth * (np.random.default_rng(0).random(truth.shape) < 0.02)
    for model, module in (layers, _pixels), (Segmenter(detail="fine").fit(image, dabs), _strokes):
        whole = model.predict_proba(image[:, :277])
        monkeypatch.setattr(module, "_TILE", 128)
        np.testing.assert_allclose(model.predict_proba(image[:, :277]), whole, atol=2e-3)


def painted(ground):
    """Strokes with soft edges: blue on label 1, red on 2 and green on 3."""
    layer = Image.new("RGBA", (1024, 1024))
    for label, colour in enumerate(["#2030f0", "#e01010", "#10b030"], 1):
        row, column = 4 * np.argwhere(label == STROKES).mean(axis=0)
        ImageDraw.Draw(layer).line([column - 70, row - 25, column + 70, row + 25], colour, 22)
    layer = layer.reduce(4)
    return layer if ground is None else Image.alpha_composite(ground.convert("RGBA"), layer).convert("RGB")


@pytest.mark.parametrize("kind", ["clear", "white", "black", "image", "colour image", "jpeg", "palette"])
def test_strokes_painted_in_colours(kind, tmp_path):
    image = (IMAGE[..., None] * [1, 0.8, 0.5]).astype(np.uint8) if kind == "colour image" else IMAGE
    grounds = {"clear": None, "white": Image.new("L", (256, 256), 255), "black": Image.new("L", (256, 256))}
    picture = painted(grounds["white"] if kind == "palette" else grounds.get(kind, Image.fromarray(image)))
    path = tmp_path / ("strokes.jpg" if kind == "jpeg" else "strokes.png")
    (picture.quantize(16) if kind == "palette" else picture).save(path, quality=90)
    for given in [path] if kind == "palette" else [path, np.asarray(Image.open(path))]:
        model = Segmenter().fit(image, given)
        assert [np.argmax(colour) for colour in model.colours.values()] == [0, 1, 2]
        assert np.mean(model.segment(image) == np.array([0, 3, 1, 2])[TRUTH]) > 0.93


def test_a_palette_of_classes_keeps_its_numbers(tmp_path):
    picture = Image.fromarray(np.uint8(2 * STROKES))
    picture.putpalette([0, 0, 0, 9, 9, 99, 0, 0, 255, 9, 99, 9, 0, 255, 0, 99, 9, 9, 255, 0, 0])
    picture.save(tmp_path / "labels.png")
    assert Segmenter().fit(IMAGE, tmp_path / "labels.png").classes == [2, 4, 6]


def test_area_fractions_leave_out_0():
    assert Segmenter.area_fractions([[0, 5, 5], [5, 2, 0]]) == {2: 0.25, 5: 0.75}


def test_a_model_pickles(scribbled):
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(scribbled)).segment(IMAGE), scribbled.segment(IMAGE)
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Segmenter(0), "n_textures=0 is out of range"),
        (lambda: Segmenter(10**6), "use 1 to 32"),
        (lambda: Segmenter(2.5), "whole number"),
        (lambda: Segmenter(shrink=3), "power of two"),
        (lambda: Segmenter(shrink=16).segment(IMAGE), "too small for shrink=16"),
        (lambda: Segmenter().segment(IMAGE[:20]), "20x256, too small"),
        (lambda: Segmenter(9).segment(IMAGE[:40, :40]), "too few for 9"),
        (lambda: Segmenter().segment(np.where(TRUTH == 1, np.nan, IMAGE)), "non-finite"),
        (lambda: Segmenter().fit(IMAGE, STROKES[1:]), r"labels have shape \(255, 256\)"),
        (lambda: Segmenter().fit(IMAGE, STROKES == 1), "only one class"),
        (lambda: Segmenter().fit(IMAGE, STROKES * 0), "no class"),
        (lambda: Segmenter().fit(IMAGE, STROKES, TRUTH == 1), "only one class"),
        (lambda: Segmenter().fit(IMAGE, IMAGE), "over the limit of 32"),
        (lambda: Segmenter().fit(IMAGE, STROKES / 2), "whole numbers"),
        (lambda: Segmenter().fit(IMAGE, STROKES - 1), "whole numbers from 0"),
        (lambda: Segmenter().fit([IMAGE, IMAGE], [STROKES]), "1 label image"),
        (
            lambda: Segmenter().fit([IMAGE, SAMPLES[:, :256, :256].T], [STROKES] * 2),
            r"images\[1\].*3 channel",
        ),
        (lambda: Segmenter(2).fit(IMAGE, STROKES), "labels hold 3"),
        (lambda: Segmenter().fit(IMAGE, STROKES).segment(SAMPLES.T), "fitted on 1"),
        (lambda: Segmenter().save("model.npz"), "call fit"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_real_mosaics(real_data):
    from bench.segmentation import mosaics, scribbled, unlabelled

    if not (real_data / "segmentation").is_dir():
        pytest.skip("the Outex mosaics are absent")
    cases = mosaics(real_data)[:3]
    assert min(unlabelled(cases, count_given=False), scribbled(Segmenter, cases)) > 98.3
