"""No fit sees a test image, a copy of it, its specimen or its label: meaningless labels score chance."""

from functools import cache, partial

import numpy as np
import pytest

import texcore
from tests.experiments import coded, perfect, pixels, save
from tests.images import noise, texture
from texcore import datasets, evaluation
from texcore.descriptor import CATALOGUE
from texcore.distances import DISTANCES, Distance

N_SCENES, N_CLASSES, SIDE = 40, 4, 74
CHANCE = 100 / N_CLASSES
CACHE = evaluation.FeatureCache()
PROTOCOLS = {
    "cv": evaluation.cross_validation,
    "scale": partial(evaluation.scale_invariance, neighbours=1),
    "ranks": evaluation.rank_measures,
    "few-shot": partial(evaluation.few_shot, shots=6, draws=4, dictionary_draws=2, matrix=False),
    "fixed-condition": partial(evaluation.fixed_condition, train_where={"shift": 0}, test_scales=[1, 2]),
    "sweep": partial(evaluation.sweep, changes="gain"),
}


def thumbnail(image):
    small = image[::4, ::4].ravel().astype(float)
    return (small - small.mean()) / small.std()


class Memoriser:
    """Answers with the label of the likeliest picture that it was fitted on."""

    def fit(self, images, labels):
        self.seen = np.array([thumbnail(image) for image in images])
        self.answers = np.eye(N_CLASSES)[np.asarray(labels, int)]

    def __call__(self, image):
        return self.answers[(self.seen @ thumbnail(image)).argmax()]


MEMORISING_DISTANCE = Distance(
    "memory",
    DISTANCES["l2"].compare,
    lambda rows, state: state["answers"][(rows @ state["seen"].T).argmax(axis=1)],
    lambda rows, labels: {"seen": rows, "answers": np.eye(N_CLASSES)[np.asarray(labels, int)]},
)
USERS = [Memoriser(), texcore.Descriptor(thumbnail, distance=MEMORISING_DISTANCE), thumbnail]


@cache
def built_in_learners():
    """Every descriptor that learns its features, and the first that uses each distance that learns."""
    rows = {}
    for name, entry in CATALOGUE.items():
        if (row := texcore.Descriptor(name)).learns or row.distance.learn:
            small = {"textons": 2, "pyramid_levels": 1}
            options = {key: value for key, value in small.items() if key in entry.defaults}
            rows.setdefault(name if row.learns else row.distance.learn, row.with_options(**options))
    return list(rows.values())


@cache
def meaningless(link):
    """Parts of one material in arbitrary classes, each shown twice. Only `link` ties the two together."""
    sheet, rows = texture((7 * SIDE, 6 * SIDE), "gravel"), []
    labels = np.random.default_rng(0).permutation(N_SCENES) % N_CLASSES
    for scene, label in enumerate(labels):
        top, left = SIDE * (scene // 6), SIDE * (scene % 6)
        picture = sheet[top : top + SIDE, left : left + SIDE]
        turn = int((labels[:scene] == label).sum())
        for again in (0, 1):
            grain = 0 if link == "copy" else noise(picture.shape, 2 * scene + again) // 128
            rows.append((picture // 2 + grain, label, scene, turn, again))
    images, labels, scene, turn, again = (np.array(column) for column in zip(*rows, strict=True))
    columns = {
        "view": {"scale": 1 + again, "viewpoint": turn, "shift": turn % 2},
        "group": {"scale": 1 + (turn > 5) * again, "Specimen": scene, "shift": (turn > 2) * again},
        "copy": {"scale": 1 + (turn > 5) * again, "shift": (turn > 2) * again},
    }[link]
    return datasets.Dataset(list(images.astype(np.uint8)), labels, columns)


def scores(result):
    """Accuracies; or for ranks, the percentage of images beyond RoS, shifted so that chance is 25 too."""
    if isinstance(result, evaluation.RankResult):
        return 100 * (1 - result.measure("RoS")[:, 0] / np.sum(result.data.column("scale") == 1)) - 25
    return np.array([result.recall(name).mean() for name in result.descriptors])


@pytest.mark.filterwarnings("ignore:affine_regions found no region")
@pytest.mark.parametrize("link", ["view", "group", "copy"])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_meaningless_labels_score_chance(protocol, link):
    rows = USERS + (built_in_learners() if link == "view" else [])
    rows += [[Memoriser(), thumbnail], ["lbp", thumbnail]] * (protocol == "cv")
    result = PROTOCOLS[protocol](meaningless(link), rows, cache=CACHE)
    assert dict(zip(result.descriptors, scores(result), strict=True)) == pytest.approx(
        dict.fromkeys(result.descriptors, CHANCE), abs=20
    )


@pytest.mark.parametrize("protocol", ["scale", "ranks"])
def test_the_papers_single_fit_flatters_and_says_so(protocol):
    result = PROTOCOLS[protocol](
        meaningless("view"), [evaluation.Method("", row, fit_once=True) for row in USERS[:2]]
    )
    assert (scores(result) > CHANCE + 30).all()
    assert "test images included, which flatters them: Memoriser; thumbnail" in " ".join(result.notes)
    assert all(row.fit_once for row in evaluation.suite("uhl-wimmer"))


class Witness:
    """Notes what it is fitted on. An image is the row (class, value, value, ...)."""

    fits = []  # noqa: RUF012

    def fit(self, images, labels):
        self.fits.append(np.array([image[0] for image in images]))

    def __call__(self, image):
        return image[0]


@pytest.mark.parametrize("protocol", ["scale", "ranks", "few-shot"])
def test_no_fit_sees_another_scale(protocol):
    Witness.fits.clear()
    PROTOCOLS[protocol](coded(2, scale=[6, 2], group=range(7), tilt=range(2)), Witness(), train_scale=6)
    assert set(np.concatenate(Witness.fits)[:, 1]) == {6}


def test_views_are_held_out_where_they_cross_groups():
    data = coded(2, scale=[1, 2], viewpoint=range(6))
    data.conditions["group"] = np.arange(len(data)) // 2
    design = evaluation.scale_invariance(data, perfect).design
    queries = np.arange(len(data))
    folds = design.folds(np.flatnonzero(data.column("scale") == 1), queries)
    assert sorted(np.concatenate([fold.positions for fold in folds])) == list(queries)
    for fold in folds:
        for key in (data.column("group"), np.char.add(data.labels, data.column("viewpoint").astype(str))):
            assert not set(key[fold.positions]) & set(key[fold.fitted])


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_given_split_is_used(protocol):
    # The test images are like each other, and like the training images of the other class.
    shape = coded(2, scale=[1, 2], shift=[0, 1], split=[0, 1], serial=range(7))
    images = [
        np.full((8, 8), 100 * (row[0] != row[3]) + index / 1e3) for index, (row,) in enumerate(shape.images)
    ]
    columns = {key: shape.column(key) for key in ("scale", "shift")}
    columns["split"] = np.where(shape.column("split"), "test", "train")
    result = PROTOCOLS[protocol](
        datasets.Dataset(images, shape.labels, columns), lambda image: [image.mean() > 10]
    )
    if protocol == "ranks":
        assert result.measure("RoS").min() > 13
    else:
        assert not result.accuracy.any()
    assert "The given split is used: 56 images train, 56 are tested." in result.notes


def test_a_picture_on_both_sides_of_a_split_is_held_out():
    images = [np.array([[value, -1]]) for value in (0, 9, 1, 10, 0, 1)]
    data = datasets.Dataset(images, list("aabbab"), {"split": ["train"] * 4 + ["test"] * 2})
    result = evaluation.cross_validation(data, pixels)
    assert result.accuracy.tolist() == [[50]]
    assert any(note.startswith("2 test image(s) share") for note in result.notes)


def test_equal_pictures_are_found_across_formats_and_reported(tmp_path):
    for index in range(24):
        picture, folder = noise((16, 16), index), tmp_path / "abc"[index % 3]
        save(folder / f"{index:02}.png", picture)
        deep = picture.astype(np.uint16)
        forms = [(".bmp", np.dstack([picture] * 3)), (".pgm", picture)]
        forms += [(".tif", each) for each in (deep, deep * 257, deep << 8, np.float32(picture / 255))]
        suffix, copy = forms[index // 4]
        save(folder / f"{index:02}_copy{suffix}", copy)
    result = evaluation.cross_validation(tmp_path, pixels)
    assert result.accuracy[0, 0] < 60
    (note,) = [note for note in result.notes if "duplicates" in note]
    assert note.startswith("24 image(s) are duplicates: ")
    assert "00_copy.bmp" in note
    assert "00.png" in note


def test_an_equal_picture_joins_two_groups_unless_it_is_blank():
    images = [np.array([[value, -1]]) for value in (0, 1, 1, 2, 5, 6, 7, 8)]
    data = datasets.Dataset(images, list("aaaabbbb"), {"group": [1, 1, 2, 2, 3, 3, 4, 4]})
    with pytest.raises(ValueError, match=r"'a' has only one group.*image 2 equals image 1"):
        evaluation.cross_validation(data, pixels)
    blank = datasets.Dataset([image[:, :1] for image in images], data.labels, data.conditions)
    assert evaluation.cross_validation(blank, pixels).accuracy.tolist() == [[100]]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_notes_claim_only_what_is_known(protocol):
    for link, grouped in (("group", True), ("copy", False)):
        notes = " ".join(PROTOCOLS[protocol](meaningless(link), np.std).notes)
        assert ("never sees" in notes, "Nothing says which images show one specimen" in notes) == (
            grouped,
            not grouped,
        )


def test_few_shot_fits_on_the_draw_alone_unless_the_papers_way_is_chosen():
    fits, data = [], coded(2, scale=[6, 2], group=range(7))
    distance = Distance("spy", DISTANCES["l2"].compare, learn=lambda *given: fits.append(given) or {})
    run = partial(
        evaluation.few_shot, data, texcore.Descriptor(pixels, distance=distance), shots=2, matrix=False
    )
    run(draws=4)
    assert [(len(rows), len(labels)) for rows, labels in fits] == [(4, 4)] * 4
    assert "test images included" in run(spreads="collection").notes[-1]
    assert [(len(rows), labels) for rows, labels in fits[4:]] == [(len(data), None)]


def test_a_copy_of_a_training_photograph_is_never_tested():
    # Each photograph is nearest to its own copies, and next nearest to a photograph of the other class.
    data = datasets.Dataset([np.full((20, 20), value) for value in (0.0, 100, 101, 1)], list("aabb"))
    assert not evaluation.sweep(data, np.mean, changes=["zoom", "blur"]).accuracy.any()
    # Drawing 0 and 1, or 100 and 101, gets one of the other two photographs right; any other draw, neither.
    assert set(evaluation.few_shot(data, np.mean, draws=50).per_draw[0].ravel()) == {0, 50}


def test_a_fitted_descriptor_is_neither_used_nor_changed():
    data = meaningless("view")
    fitted = texcore.Descriptor(Memoriser()).fit(data.images, data.labels)
    rows = fitted.extract(data.images)
    assert evaluation.scale_invariance(data, fitted).accuracy.max() < CHANCE + 20
    assert np.array_equal(fitted.extract(data.images), rows)
    assert rows.argmax(axis=1).tolist() == data.labels.astype(int).tolist()
