import numpy as np
import pytest

import texcore
from bench.peers import networks


@pytest.mark.parametrize("side", [224, 448])
def test_the_deployed_network_agrees_with_pytorch(picture, side):
    image = picture((side, side, 3))
    tokens, exact = networks.deployed(image, side)(), networks.exact_tokens(image, side)
    cosines = (tokens * exact).sum(axis=1) / np.linalg.norm(tokens, axis=1) / np.linalg.norm(exact, axis=1)
    assert min(cosines[0], cosines.mean()) > 0.97


@pytest.mark.parametrize("channels", [(), (3,)], ids=["grey", "rgb"])
def test_scale_ladder(race, picture, channels):
    # One size only: the network shrinks every image to 224x224.
    image = picture((200, 200, *channels))
    race(
        "scale_ladder, RGB" if channels else "scale_ladder, grey",
        (200, 200),
        lambda: texcore.features.scale_ladder(image),
        networks.DEPLOYED,
        networks.deployed(image),
        15,
    )


def test_scale_ladder_query(race, picture):
    ladder = texcore.Descriptor("scale_ladder")
    row = ladder(picture((200, 200)))
    rows = row + np.random.default_rng(0).normal(0, 0.01, (10_000, len(row))) * (row != 0)
    ladder.fit_distance(rows, np.arange(len(rows)) % 100)
    race(
        "scale_ladder, one query",
        "10,000 rows",
        lambda: ladder.distances(rows[:1], rows),
        "the limit",
        0.05,
        1,
    )
