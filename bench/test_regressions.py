"""texcore alone under pytest-benchmark, to save as a baseline and compare with it."""

import time

import numpy as np
import pytest

from bench.calls import NAMES, call
from texcore.distances import DISTANCES, pairwise

pytestmark = pytest.mark.benchmark(timer=time.process_time, min_time=1e-3, max_time=0.3, min_rounds=5)


@pytest.mark.parametrize("size", [(200, 200), (701, 613)], ids=["200x200", "701x613"])
@pytest.mark.parametrize("name", NAMES)
def test_call(benchmark, picture, name, size):
    assert benchmark(call(name), picture(size)).size


@pytest.mark.parametrize("name", DISTANCES)
def test_distance(benchmark, name):
    rows = np.random.default_rng(0).dirichlet(np.ones(512), 500)
    assert benchmark(pairwise, rows, rows, name).size
