import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from tests.images import PHOTOGRAPHS, disc, noise, texture
from texcore import Descriptor, Recognizer

REFERENCES = [texture((90 + 20 * index, 128), name) for index, name in enumerate(PHOTOGRAPHS)]
QUERIES = [texture((400, 400), name)[272:, 272:] for name in PHOTOGRAPHS]
SPEC = "lbp:radius=1+2,mapping=riu2"


def flat(*values):
    return [np.full((4, 4), value) for value in values]


@pytest.fixture
def model():
    return Recognizer(SPEC).fit(REFERENCES, PHOTOGRAPHS)


def test_one_image_a_class_of_mixed_sizes(model):
    assert tuple(model.predict(QUERIES)) == PHOTOGRAPHS
    assert repr(model) == f"<Recognizer {SPEC}: 3 references, 3 classes>"
    assert len(model.match([])) == 0


def test_match_by_hand():
    model = Recognizer(np.mean).fit(flat(0, 3, 10, 30), ["dark", "dark", "mid", "light"])
    matches = model.match(flat(2, 26))
    assert matches[["label", "reference", "distance", "margin"]].tolist() == [
        ("dark", 1, 1, 7),
        ("light", 3, 4, 12),
    ]
    assert matches[1].label == "light"
    assert np.isnan(matches.zoom).all()
    assert Recognizer(np.mean).fit(flat(0), [1]).match(flat(5)).margin[0] == np.inf


@pytest.mark.parametrize(("labels", "unknown"), [(["a", "b"], "unknown"), ([1, 2], "unknown"), ([1, 2], -1)])
def test_unknown_past_the_threshold(labels, unknown):
    model = Recognizer(np.mean, threshold=2, unknown=unknown).fit(flat(0, 10), labels)
    assert model.predict(flat(2, 5, 9)).tolist() == [labels[0], unknown, labels[1]]
    model.threshold = None
    assert model.predict(flat(4)).tolist() == labels[:1]
    with pytest.raises(ValueError, match="threshold=nan"):
        model.threshold = np.nan


@pytest.mark.parametrize(
    ("values", "labels", "expected"),
    [((0, 30, 90), "abc", 20), ((0, 1, 31), "aab", 20), ((0, 25, 55), "aab", 25), ((0, 7), "aa", 7)],
)
def test_suggested_threshold_by_hand(values, labels, expected):
    assert Recognizer(np.mean).fit(flat(*values), list(labels)).suggest_threshold() == pytest.approx(expected)


def test_repeated_references_do_not_tighten_the_threshold():
    with pytest.raises(ValueError, match="two references that differ"):
        Recognizer(np.mean).fit(flat(3, 3), ["a", "a"]).suggest_threshold()
    model = Recognizer(np.mean).fit(flat(0, 1, 5, 6, 50, 52), list("aaabcc"))
    assert [model.suggest_threshold(keep) for keep in (0.7, 1)] == [2, 4]
    model.add(flat(0, 1, 5, 6, 50, 52), list("aaabcc"))  # as when a command is run twice
    assert [model.suggest_threshold(keep) for keep in (0.7, 1)] == [2, 4]


def test_adding_equals_fitting_on_all_and_describes_only_the_new():
    calls = []

    def moments(image):
        calls.append(image)
        return [image.mean(), image.std()]

    descriptor = Descriptor(moments, distance="l2_std")
    grown = Recognizer(descriptor).add(REFERENCES[:2], PHOTOGRAPHS[:2]).add(REFERENCES[2:], ["a longer name"])
    assert len(calls) == 3
    whole = Recognizer(descriptor).fit(REFERENCES, [*PHOTOGRAPHS[:2], "a longer name"])
    assert_array_equal(grown.labels, whole.labels)
    assert_array_equal(grown.match(QUERIES).distance, whole.match(QUERIES).distance)
    assert descriptor.distance_state is None


def test_a_failure_leaves_the_model_as_it_was(model):
    before = model.match(QUERIES).distance
    for change, error, message in (
        (lambda: model.fit([REFERENCES[0], noise((2, 2))], ["a", "b"]), ValueError, r"images\[1\]"),
        (lambda: model.fit(REFERENCES, ["a"]), ValueError, "one for each"),
        (lambda: model.add([noise((40, 40, 3))], ["a"]), ValueError, "grey and the other colour"),
        (lambda: model.add(REFERENCES[:1], [4]), TypeError, "strings for all"),
        (lambda: model.predict([noise((40, 40, 3))]), ValueError, "grey and the other colour"),
    ):
        with pytest.raises(error, match=message):
            change()
        assert_array_equal(model.match(QUERIES).distance, before)
        assert len(model.descriptor.feature_names) == 20


def test_an_empty_model_says_so(tmp_path):
    for use in (lambda model: model.predict(QUERIES), lambda model: model.save(tmp_path / "model.npz")):
        with pytest.raises(ValueError, match="call fit"):
            use(Recognizer(SPEC))


def test_files_are_remembered(tmp_path):
    Image.fromarray(REFERENCES[0]).save(tmp_path / "one.png")
    model = Recognizer(SPEC).fit([tmp_path / "one.png", REFERENCES[1]], PHOTOGRAPHS[:2])
    assert model.match(QUERIES[:2]).source.tolist() == [str(tmp_path / "one.png"), ""]


def test_masks_and_regions(model):
    mask = disc((128, 128))
    images = [np.where(mask, query, noise((128, 128))) for query in QUERIES]
    masked = Recognizer(SPEC).fit(images, PHOTOGRAPHS, masks=mask)
    assert_allclose(masked.match(QUERIES, masks=mask).distance, 0)
    labels = np.repeat([[3, 2, 1]], 128, axis=1).repeat(128, axis=0)
    assert tuple(model.predict([np.hstack(QUERIES)], regions=labels)) == PHOTOGRAPHS[::-1]


def test_segment_labels_a_mosaic(model):
    layout = np.array([[0, 1, 2], [2, 2, 0]])
    mosaic = np.block([[QUERIES[index] for index in row] for row in layout])
    assert_array_equal(model.segment(mosaic), np.array(PHOTOGRAPHS)[layout])
    assert_array_equal(model.segment(mosaic, step=64)[::2, ::2], np.array(PHOTOGRAPHS)[layout])
    mask = np.ones(mosaic.shape, bool)
    mask[0, 0] = False
    assert model.segment(mosaic, mask=mask)[0].tolist() == [None, *PHOTOGRAPHS[1:]]
    mosaic[:128, :128], model.threshold = noise((128, 128)), model.match(QUERIES).distance.max()
    assert model.segment(mosaic)[0].tolist() == ["unknown", *PHOTOGRAPHS[1:]]


def test_pickles(model):
    assert_array_equal(
        pickle.loads(pickle.dumps(model)).match(QUERIES).distance, model.match(QUERIES).distance
    )


def test_memory_does_not_grow_with_queries_times_references():
    rows = np.random.default_rng(0).random((10_000, 2))
    model = Recognizer(np.mean).add_rows(rows, np.arange(10_000) % 50)
    tracemalloc.start()
    matches = model.match_rows(rows[:2000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(matches.reference, np.arange(2000))
    assert peak < 2000 * 10_000 * 8 / 4
