from collections import Counter

import numpy as np
import pytest
from scipy import stats

from texcore.evaluation._measures import interval, mcnemar, ranks_of, rating, relative_decrease, vote


def test_votes_by_hand():
    neighbours = np.array([[2, 0, 1, 0, 2, -1], [1, -1, -1, -1, -1, -1]])
    assert vote(neighbours, "nearest").tolist() == [[2, 2, 2, 0, 2, 2], [1] * 6]
    assert vote(neighbours, "lowest").tolist() == [[2, 0, 0, 0, 0, 0], [1] * 6]


def test_votes_match_a_plain_count():
    neighbours = np.random.default_rng(0).integers(0, 4, (50, 10))
    for row, nearest, lowest in zip(
        neighbours, vote(neighbours, "nearest"), vote(neighbours, "lowest"), strict=True
    ):
        for k in range(10):
            counts = Counter(row[: k + 1])
            leaders = [label for label in counts if counts[label] == max(counts.values())]
            assert (nearest[k], lowest[k]) == (leaders[0], min(leaders))


def test_decreases_match_the_papers_row_for_blobs():
    decreases = [relative_decrease(86.3, accuracy) for accuracy in (83.7, 80.2, 77.1, 59.6)]
    assert decreases == pytest.approx([3.1, 7.1, 10.7, 31.0], abs=0.1)
    assert relative_decrease(35.8, 44.0) == relative_decrease(0, 0) == 0


def outcomes(lost, gained):
    first = np.array([True] * lost + [False] * gained + [True, False])
    return first, np.array([False] * lost + [True] * gained + [True, False])


def test_mcnemar_is_exact_for_small_counts():
    assert mcnemar(*outcomes(8, 0)) == 2 / 2**8
    assert mcnemar(*outcomes(1, 9)) == 22 / 2**10
    assert mcnemar(*outcomes(0, 0)) == mcnemar(*outcomes(3, 3)) == 1
    assert mcnemar(*outcomes(17, 7)) == pytest.approx(stats.binomtest(7, 24).pvalue)


def test_mcnemar_is_chi_square_for_large_counts():
    assert mcnemar(*outcomes(30, 10)) == pytest.approx(stats.chi2.sf(19**2 / 40, 1))
    assert mcnemar(*outcomes(20, 20)) == 1


@pytest.mark.parametrize("right", [0, 16, 20])
def test_the_interval_is_wilsons_and_copies_do_not_narrow_it(right):
    expected = 100 * np.array(stats.binomtest(right, 20).proportion_ci(method="wilson"))
    for copies in (1, 5):
        scores, units = np.repeat(np.arange(20) < right, copies), np.repeat(np.arange(20), copies)
        assert interval(5 * right, scores.astype(float), units) == pytest.approx(expected, abs=1e-4)


def test_ranks_by_hand():
    distances = np.array([[0.0, 3, 1, 3, 7]])
    assert ranks_of(distances, distances > 0).tolist() == [3.5, 2, 3.5, 5]
    assert ranks_of(distances, distances > 0, distances == 0).tolist() == [2.5, 1, 2.5, 4]


def test_ratings_follow_the_stated_rule():
    assert [rating(rank, 9) for rank in (1, 5, 5.5, 9, 9.5)] == ["+", "+", "o", "o", "-"]
