import time

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import texcore
from texcore._core.blas import _libraries, one_blas_thread

pytestmark = pytest.mark.skipif(not _libraries(False).info(), reason="this BLAS has no pool of its own")


def count():
    return max(each["num_threads"] for each in _libraries(False).info())


def test_an_error_or_an_inner_block_leaves_the_limit_right():
    with threadpool_limits(2, "blas"):
        with one_blas_thread():
            with one_blas_thread():
                pass
            assert count() == 1
        with pytest.raises(np.linalg.LinAlgError), one_blas_thread():
            np.linalg.inv(np.zeros((2, 2)))
        assert count() == 2


def test_the_threads_of_a_batch_have_one_each_and_the_count_comes_back():
    def slow(image):
        time.sleep(0.025)
        return [count()]

    texcore.set_num_threads(2)
    with threadpool_limits(2, "blas"):
        assert texcore.Descriptor(slow).extract([np.zeros((2, 2))] * 6)[2:].max() == 1
        assert count() == 2
