import numpy as np
import pytest

import texcore
from bench.peers import networks


@pytest.mark.filterwarnings("ignore:the threshold is a guess")
@pytest.mark.parametrize("channels", [(), (3,)], ids=["grey", "rgb"])
def test_inspector(race, picture, channels):
    *good, image = map(np.ascontiguousarray, np.hsplit(picture((448, 17 * 448, *channels)), 17))
    inspector = texcore.Inspector().fit(good)
    race(
        "Inspector.inspect, RGB" if channels else "Inspector.inspect, grey",
        (448, 448),
        lambda: inspector.inspect(image),
        networks.DEPLOYED,
        networks.deployed(image, 448),
        10,
    )
