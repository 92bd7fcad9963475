"""Nothing is fitted on what it is then tested on, and a caller's Descriptor is left alone."""

import numpy as np
import pytest

import texcore
from tests.experiments import coded, perfect
from texcore import datasets, evaluation
from texcore.descriptor._catalogue import CATALOGUE, Entry
from texcore.distances import DISTANCES, Distance

SCALE, GROUP = 1, 2


def grouped():
    return coded(2, scale=[6, 2], group=range(7), tilt=range(2))


@pytest.fixture
def witness(monkeypatch):
    """A descriptor whose dictionary and spreads each remember the images that they were fitted on."""
    dictionaries, spreads = [], []

    def spy(image, *, dictionary=None, seed=0):
        return np.tile(np.r_[image[0], dictionary], np.size(seed))

    def learn(images, labels, options):
        dictionaries.append(np.array([image[0] for image in images]))
        return {"dictionary": np.array([len(dictionaries) - 1.0])}

    distance = Distance("spy", DISTANCES["l2"].compare, learn=lambda rows, labels: spreads.append(rows) or {})
    entry = Entry(spy, "", lambda options, channels: [], lambda options: distance, learn)
    monkeypatch.setitem(CATALOGUE, "spy", entry)
    return dictionaries, spreads


@pytest.mark.parametrize(
    "protocol", [evaluation.scale_invariance, evaluation.rank_measures, evaluation.few_shot]
)
def test_no_fit_sees_another_scale(witness, protocol):
    options = {"matrix": False} if protocol is evaluation.few_shot else {}
    protocol(grouped(), [evaluation.Method("spy", "spy", seeds=2)], train_scale=6, **options)
    for fits in witness:
        assert set(np.concatenate(fits)[:, SCALE]) == {6}


@pytest.mark.parametrize(
    "run",
    [
        lambda data, rows: evaluation.scale_invariance(data, rows, train_scale=6),
        lambda data, rows: evaluation.fixed_condition(data, rows, train_where={"tilt": 0}),
    ],
)
def test_no_fit_sees_the_group_of_a_query(witness, monkeypatch, run):
    dictionaries, spreads = witness
    call, tested = Distance.__call__, set()

    def checked(self, queries, references, state):
        fitted_on = np.r_[
            spreads[-1][:, GROUP], dictionaries[int(queries[0, -1])][:, GROUP], references[:, GROUP]
        ]
        assert not set(queries[:, GROUP]) & set(fitted_on)
        tested.update(queries[:, GROUP])
        return call(self, queries, references, state)

    monkeypatch.setattr(Distance, "__call__", checked)
    run(grouped(), "spy")
    assert tested == set(range(7))


def test_few_shot_fits_on_the_draw_alone_unless_the_papers_way_is_chosen(witness):
    dictionaries, spreads = witness
    result = evaluation.few_shot(grouped(), "spy", shots=2, matrix=False, dictionary_draws=4)
    assert [len(fit) for fit in dictionaries] == [len(fit) for fit in spreads] == [4] * 4
    assert result.summary()[0]["draws"] == 4
    result = evaluation.few_shot(grouped(), "spy", shots=2, matrix=False, spreads="collection")
    assert len(spreads[-1]) == len(grouped())
    assert "test images included" in result.notes[-1]


def test_a_copy_of_a_training_photograph_is_never_tested():
    # Each photograph is nearest to its own copies, and next nearest to a photograph of the other class.
    data = datasets.Dataset([np.full((20, 20), value) for value in (0.0, 100, 101, 1)], list("aabb"))
    assert not evaluation.sweep(data, np.mean, changes=["zoom", "blur"]).accuracy.any()
    # Drawing 0 and 1, or 100 and 101, gets one of the other two photographs right; any other draw, neither.
    assert set(evaluation.few_shot(data, np.mean, draws=50).per_draw[0].ravel()) == {0, 50}


def test_a_fitted_descriptor_is_neither_used_nor_changed(witness):
    data = grouped()
    spy = texcore.Descriptor("spy").fit(data.images, data.labels)
    spread = texcore.Descriptor(perfect, distance="l2_std").fit([np.ones((1, 4))] * 2)  # sees nothing vary
    before = [dict(vars(descriptor)) for descriptor in (spy, spread)]
    result = evaluation.scale_invariance(data, [spy, spread])
    assert all(rows[0, -1] > 0 for rows in witness[1][1:])
    assert result.accuracy[1].tolist() == [100, 100]
    for descriptor, attributes in zip((spy, spread), before, strict=True):
        assert all(vars(descriptor)[key] is value for key, value in attributes.items())
    assert spy.learned["dictionary"] == 0
