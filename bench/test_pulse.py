import numpy as np
import pytest
from scipy.special import entr

from tests.reference.pulse import peer_pulses
from texcore import features


@pytest.mark.parametrize("model", ["scm", "icm", "pcnn"])
def test_signature(race, agree, picture, shape, model):
    image, signature = picture(shape), getattr(features, model)

    def peer():
        share = np.array([np.count_nonzero(fired) for fired in peer_pulses(image / 255, model)]) / image.size
        return (entr(share) + entr(1 - share)) / np.log(2)

    pytest.importorskip("pulse_coupled_nn")
    agree(signature(image, value_range=(0, 255)), peer(), 1e-3)
    race(model, shape, lambda: signature(image), "pulse-coupled-nn", peer, 30)
