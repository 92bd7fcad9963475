"""Each protocol's own cost, with the features given, on data of KTH-TIPS's shape and on ten times as much."""

from functools import partial
from itertools import product

import numpy as np
import pytest

from texcore import Descriptor, evaluation
from texcore.datasets import Dataset

N_FEATURES = 512
PROTOCOLS = {
    "cv": evaluation.cross_validation,
    "scale": evaluation.scale_invariance,
    "scale-matrix": partial(evaluation.scale_invariance, matrix=True),
    "ranks": evaluation.rank_measures,
    "fixed-condition": partial(evaluation.fixed_condition, train_where={"illumination": 0}),
    "one-shot-20-draws": partial(evaluation.few_shot, shots=1, draws=20, matrix=False),
}


def given_features(n_classes):
    """Images of one row, which are their own features."""
    labels, *columns = np.array(list(product(range(n_classes), range(5), range(3), range(3)))).T
    random = np.random.default_rng(0)
    rows = random.random((n_classes, N_FEATURES))[labels] + 3 * random.random((len(labels), N_FEATURES))
    conditions = dict(zip(("scale", "viewpoint", "illumination"), columns, strict=True))
    return Dataset(list(rows[:, None]), labels, conditions)


def time_with_warm_cache(benchmark, run):
    cache = evaluation.FeatureCache()
    benchmark.pedantic(lambda: run(cache=cache), rounds=1, warmup_rounds=1)


@pytest.mark.parametrize("n_classes", [10, 100])
@pytest.mark.parametrize("distance", ["l1", "fc3"])  # fc3 fits standard deviations, again for every draw
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_protocol(benchmark, protocol, distance, n_classes):
    descriptor = Descriptor(np.ravel, distance=distance)
    time_with_warm_cache(benchmark, partial(PROTOCOLS[protocol], given_features(n_classes), descriptor))


@pytest.mark.parametrize("n_photographs", [10, 100])
def test_sweep(benchmark, picture, n_photographs):
    """Making the copies is the sweep's own cost, so the feature is a single pixel."""
    data = Dataset([picture((200, 200))] * n_photographs, np.arange(n_photographs) % 2)
    benchmark.pedantic(lambda: evaluation.sweep(data, lambda image: image[0, :1]), rounds=1)
