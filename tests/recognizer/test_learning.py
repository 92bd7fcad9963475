"""The default Recognizer: what it learns, clutter, resolution, probabilities and joined descriptors."""

import copy
import io
import pickle
import threading
from functools import cache

import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage

from bench.clutter import KINDS, cluttered
from texcore import Descriptor, Recognizer
from texcore.features import surface
from texcore.sklearn import TextureClassifier, TextureTransformer

NAMES = ["brick", "grass", "gravel"]
PHOTOGRAPHS = [getattr(skimage.data, name)() for name in NAMES]
TOPS, BOTTOMS = ([image[rows, :256] for image in PHOTOGRAPHS] for rows in (slice(256), slice(256, None)))


@cache
def fitted():
    return Recognizer().fit(TOPS, NAMES)


def tiles(side, count, start=0):
    corners = [
        (index * 97 % (512 - side), index * 151 % (512 - side)) for index in range(start, start + count)
    ]
    images = [image[y : y + side, x : x + side] for image in PHOTOGRAPHS for y, x in corners]
    return images, np.repeat(NAMES, count)


def grains(random, sigmas):
    field = ndimage.gaussian_filter(random.normal(size=(128, 128)), sigmas)
    return 128 + 90 * np.tanh(1.5 * field / field.std()) + random.normal(0, 3, field.shape)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("kinds", [(1.2, 2.4), ((1, 3), (3, 1))], ids=["size", "direction"])
def test_classes_that_differ_only_in(kinds, count):
    random = np.random.default_rng(0)
    model = Recognizer().fit([grains(random, kind) for kind in kinds * count], [0, 1] * count)
    assert model.predict([grains(random, kind) for kind in kinds * 5]).tolist() == [0, 1] * 5


@pytest.mark.parametrize("kind", KINDS)
def test_clutter_in_queries_or_references(kind):
    random = np.random.default_rng(1)
    assert fitted().predict([cluttered(image, kind, random) for image in BOTTOMS]).tolist() == NAMES
    model = Recognizer().fit([cluttered(image, kind, random) for image in TOPS], NAMES)
    assert model.predict(BOTTOMS).tolist() == NAMES


@pytest.mark.parametrize("grain", [0, 2])
def test_the_box_is_the_part_that_matched(grain):
    image = np.pad(BOTTOMS[1], [(20, 100), (90, 30)], constant_values=235)
    match = fitted().match([image + np.random.default_rng(0).normal(0, grain, image.shape)])[0]
    assert match.label == "grass"
    assert_allclose([match.top, match.left, match.bottom, match.right], [20, 90, 276, 346], atol=12 * grain)


def test_regions_have_their_own_boxes_and_specks_are_rejected():
    regions = np.zeros((256, 512), int)
    regions[10:200, 20:250], regions[40:, 300:], regions[0, 0] = 1, 2, 3
    with pytest.warns(UserWarning, match="1 region"):
        matches = fitted().match([np.hstack(BOTTOMS[1:])], regions=regions)
    assert matches[["label", "rejected", "top", "left", "bottom", "right"]].tolist() == [
        ("grass", False, 10, 20, 200, 250),
        ("gravel", False, 40, 300, 256, 512),
        ("unknown", True, 0, 0, 0, 0),
    ]


def test_a_large_photograph_matches_a_shrunken_view_or_a_crop_and_the_reverse():
    large = [np.tile(image, (4, 5)) for image in PHOTOGRAPHS]
    enlarged = [np.asarray(Image.fromarray(image).resize((2048, 2048), Image.BICUBIC)) for image in BOTTOMS]
    for images, zoom in ((large, 1), (enlarged, 8)):
        matches = fitted().match(images)
        assert matches.label.tolist() == NAMES
        assert abs(np.log2(matches.zoom / zoom)).max() <= 0.5
        assert Recognizer().fit(images, NAMES).predict(TOPS).tolist() == NAMES


def test_grey_queries_against_colour_references_are_judged_in_grey():
    colour = [np.dstack([image, 0.7 * image + 20, 0.002 * image**2.0]) for image in TOPS]
    mixed = Recognizer().fit(colour, NAMES).match([BOTTOMS[0], colour[1], BOTTOMS[2]])
    grey = Recognizer("surface:grey=true").fit(colour, NAMES).match(BOTTOMS)
    assert mixed.label.tolist() == NAMES
    assert_allclose(mixed.distance, [grey.distance[0], 0, grey.distance[2]], atol=0.03)


def test_probabilities_are_sure_only_where_the_references_allow():
    (images, labels), (queries, truth) = tiles(64, 8), tiles(64, 5, 8)
    model = Recognizer().fit(images, labels)
    probabilities, matches = model.predict_proba(queries), model.match(queries)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.classes[probabilities.argmax(axis=1)], truth)
    assert_array_equal(probabilities.max(axis=1), matches.probability)
    assert_array_equal(model.labels[matches.reference], truth)
    assert matches.probability.mean() > 0.9
    meaningless = TextureClassifier().fit(images, np.arange(24) % 2)
    assert meaningless.predict_proba(queries).max(axis=1).mean() < 0.7
    assert model.predict_proba([]).shape == (0, 3)


def test_groups_keep_near_copies_from_teaching_certainty():
    images = [image[shift:, shift:] for image in tiles(64, 4)[0] for shift in range(3)]
    specimens, queries = np.arange(36) // 3, tiles(64, 5, 8)[0]
    sureness = [
        Recognizer().fit(images, specimens % 2, groups=groups).match(queries).probability.mean()
        for groups in (None, specimens)
    ]
    assert sureness[1] < min(sureness[0], 0.75)


def test_a_list_is_weighed_by_what_the_references_show(tmp_path):
    def useless(image):
        return np.random.default_rng(image.sum()).random(20)

    (images, labels), (queries, truth) = tiles(64, 6), tiles(64, 4, 6)
    model = Recognizer([useless, "lbp", "surface"]).fit(images, labels)
    assert model.weights[0] < model.weights[1:].min()
    assert_array_equal(model.predict(queries), truth)
    assert len(model.descriptor.feature_names) == model.features.shape[1]
    model.save(tmp_path / "model.npz")
    for twin in (Recognizer.load(tmp_path / "model.npz", function=[useless]), copy.deepcopy(model)):
        assert_array_equal(twin.match(queries), model.match(queries))
        assert_array_equal(twin.match_rows(twin.descriptor.extract(queries)).label, truth)


def test_a_list_may_hold_a_search_over_zoom():
    model = Recognizer(["glcm", "scale_ladder"]).fit(TOPS, NAMES)
    match = pickle.loads(pickle.dumps(model)).match([TOPS[2][:128, :128].repeat(2, 0).repeat(2, 1)])[0]
    assert (match.label, match.zoom) == ("gravel", 2)
    with pytest.raises(ValueError, match="give 1 to 16"):
        Recognizer([])


def test_adding_to_many_references_keeps_the_distance_and_finds_the_new_class():
    random, rows = np.random.default_rng(0), np.array([surface(image) for image in tiles(32, 12)[0]])
    many = np.repeat(rows[:35], 9, axis=0) * random.normal(1, 0.05, (315, rows.shape[1]))
    model = Recognizer().add_rows(many, np.arange(315) // 9)
    state = model.descriptor.distance_state
    model.add_rows(rows[[35, 35, 0]] * random.normal(1, 0.05, (3, rows.shape[1])), [-1, -1, 0])
    assert model.descriptor.distance_state is state
    assert model.match_rows(rows).label.tolist() == [*range(35), -1]


def test_an_automatic_threshold_follows_the_references(tmp_path):
    model = Recognizer(threshold="auto").fit(TOPS, NAMES)
    assert model.predict([*BOTTOMS, skimage.data.page()]).tolist() == [*NAMES, "unknown"]
    model.save(tmp_path / "model.npz")
    twin = Recognizer.load(tmp_path / "model.npz").add(BOTTOMS, NAMES)
    assert twin.threshold == twin.suggest_threshold() != model.threshold


def test_a_class_called_unknown_is_told_from_a_rejection():
    model = Recognizer(np.mean, threshold=2).fit([np.zeros((4, 4))], ["unknown"])
    matches = model.match([np.ones((4, 4)), np.full((4, 4), 9)])
    assert matches[["label", "rejected"]].tolist() == [("unknown", False), ("(unknown)", True)]


def test_threads_that_add_and_match_lose_nothing():
    model, errors = Recognizer(np.mean).fit([np.zeros((2, 2))], [0]), []

    def work(first):
        for value in range(first, 200, 4):
            image = np.full((2, 2), value)
            if model.add([image], [value]).predict([image])[0] != value:
                errors.append(value)

    threads = [threading.Thread(target=work, args=(first,)) for first in range(1, 5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (sorted(model.labels), errors) == (list(range(200)), [])


@pytest.mark.parametrize("spec", ["surface", "scale_ladder", "glcm", "gabor"])
def test_a_constant_frame_is_left_out(spec):
    model, image = Recognizer(spec).fit(TOPS, NAMES), BOTTOMS[2][:128, :160]
    framed = [
        np.pad(image, 2),
        np.pad(np.pad(image, 1), 9, constant_values=255),
        np.pad(image, [(30, 30), (0, 0)]),
        np.pad(image, [(0, 12), (0, 0)], constant_values=200),
    ]
    assert_array_equal(model.match(framed).distance, model.match([image]).distance[0])
    assert not np.array_equal(model.descriptor(framed[0]), model.descriptor(image))


def test_a_frame_saved_as_jpeg_is_left_out():
    stream = io.BytesIO()
    Image.fromarray(np.pad(BOTTOMS[2], 3)).save(stream, "jpeg", quality=85)
    match = Recognizer("lbp").fit(TOPS, NAMES).match([np.asarray(Image.open(stream))])[0]
    assert (match.top, match.left, match.bottom, match.right) == (3, 3, 259, 259)


def test_stripes_and_sparse_spots_are_no_frame():
    spots = np.zeros((40, 40))
    spots[9:31:7, 12:30:5] = 1
    model = Recognizer(Descriptor(np.shape)).fit([np.tile([0, 0, 9, 9], (40, 10)), spots], [0, 1])
    assert_array_equal(model.features, 40)


def test_whole_number_targets_of_a_regression_are_no_classes():
    images = tiles(48, 4)[0]
    lengths = [
        TextureTransformer("dense_sift").fit(images, y).n_features_out_ for y in (np.arange(12) * 7, None)
    ]
    assert lengths[0] == lengths[1]
