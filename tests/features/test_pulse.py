"""The pulse networks' signatures, and the pulse images behind them."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy

import texcore
from tests.images import disc, noise, texture
from tests.reference import pulse as reference
from tests.reference.fractal import unit
from texcore import features
from texcore.maps import pulses

MODELS = ["scm", "icm", "pcnn"]
# The share of 37 steps' pulses that float32 may move, by tipping a neuron over its threshold.
MISMATCH = 1e-4


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (7, 16), (50, 33), (45, 2100)])
def test_pulses_match_the_definition(model, shape):
    image = texture(shape)
    found = pulses(image, model, value_range=(0, 255))
    assert found.dtype == bool
    assert found.shape == (*shape, 37)
    assert (found != reference.pulses(image / 255, model)).mean() <= MISMATCH


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("steps", [1, 2, 17, 90])
def test_any_number_of_steps(model, steps):
    image = noise((60, 70))
    differs = pulses(image, model, steps) != reference.pulses(unit(image), model, steps)
    assert differs.mean() <= MISMATCH * max(steps / 37, 1) ** 2  # a moved pulse goes on to move others


@pytest.mark.parametrize("model", MODELS)
def test_no_neuron_lives_outside_the_mask(model):
    image, mask = texture((80, 90)), disc((80, 90)) & (noise((80, 90)) > 9)
    found = pulses(np.where(mask, image, np.nan), model, mask=mask)
    assert_array_equal(found.mask.any(axis=2), ~mask)
    assert (found.data != reference.pulses(unit(image, mask), model, mask=mask)).mean() <= MISMATCH


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("masked", [False, True])
def test_signature_is_the_entropy_of_the_pulses(model, masked):
    image = texture((90, 1100))
    mask = disc(image.shape) if masked else None
    share = pulses(image, model, mask=mask).mean(axis=(0, 1))
    assert_allclose(
        getattr(features, model)(image, mask=mask), entropy([share, 1 - share], base=2), atol=1e-12
    )


@pytest.mark.parametrize("model", MODELS)
def test_tiles_and_threads_change_no_pulse(model):
    image = texture((330, 1200))
    texcore.set_num_threads(1)
    whole = pulses(image, model, value_range=(0, 255))
    part = pulses(image[100:, 501:], model, value_range=(0, 255))
    assert_array_equal(part[36:, 36:], whole[136:, 537:])
    texcore.set_num_threads(4)
    assert_array_equal(pulses(image, model, value_range=(0, 255)), whole)


@pytest.mark.parametrize("model", MODELS)
def test_agrees_with_pulse_coupled_nn(model):
    pytest.importorskip("pulse_coupled_nn")
    image = texture((96, 96), "grass")
    expected = np.stack(list(reference.peer_pulses(unit(image), model)), axis=2)
    assert (pulses(image, model) != expected).mean() <= MISMATCH


def test_half_grey_first_fires_the_scm_at_step_five():
    # U is 0.5, 0.6, 0.62, 0.624, 0.6248, while Θ falls to 0.9^5 = 0.59049.
    fired = pulses(np.full((9, 9), 0.5), "scm", 6, value_range=(0, 1))
    assert_array_equal(fired, np.broadcast_to([0, 0, 0, 0, 1, 0], fired.shape))


def test_an_icm_wave_travels_a_pixel_a_step():
    # Each dark neuron gets K = 1 from its neighbour, which beats any Θ = 0.8^n.
    assert_array_equal(pulses([[1, 0, 0, 0]], "icm", 4, value_range=(0, 1))[0], np.eye(4))


def test_constants_take_effect():
    # With no memory U stays 0.3, so it fires when Θ is 0.25; then Θ is 1.125, 0.5625, 0.28125.
    constants = {"decay": 0, "threshold_decay": 0.5, "threshold_jump": 1, "value_range": (0, 1)}
    for model in MODELS:
        assert_array_equal(pulses([[0.3]], model, 5, **constants)[0, 0], [0, 1, 0, 0, 1])


@pytest.mark.parametrize("model", MODELS)
def test_each_constant_reaches_the_network(model):
    image, signature = texture((48, 48)), getattr(features, model)
    for name in signature.__kwdefaults__.keys() - {"mask", "value_range"}:
        share = pulses(image, model, **{name: 0.6}).mean(axis=(0, 1))
        assert_allclose(signature(image, **{name: 0.6}), entropy([share, 1 - share], base=2), atol=1e-12)
        assert not np.allclose(signature(image, **{name: 0.6}), signature(image)), name


@pytest.mark.parametrize("model", MODELS)
def test_quarter_turns_and_flips_change_nothing(model):
    image, signature = texture((70, 110)), getattr(features, model)
    for moved in (np.rot90(image), image[::-1]):
        assert_array_equal(signature(moved, value_range=(0, 255)), signature(image, value_range=(0, 255)))


@pytest.mark.parametrize("model", MODELS)
def test_size_and_memory(model):
    signature, large = getattr(features, model), noise((800, 800))
    tracemalloc.start()
    found = signature(large)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 * large.size
    assert_allclose(signature(noise((300, 300), seed=1)), found, atol=0.05)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"model": "flm"}, ValueError, "model='flm'"),
        ({"iterations": 0}, ValueError, "iterations=0"),
        ({"iterations": 10**6}, ValueError, "iterations="),
        ({"decay": 1.5}, ValueError, "decay=1.5"),
        ({"threshold_decay": 0}, ValueError, "threshold_decay=0"),
        ({"threshold_jump": np.nan}, ValueError, "threshold_jump=nan"),
        ({"beta": 0.1}, TypeError, "not a constant of model='scm'"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        pulses(noise((9, 9)), **options)


def test_too_many_pulses_are_refused():
    with pytest.raises(ValueError, match="fewer iterations"):
        pulses(np.zeros((3000, 3000), np.uint8), iterations=1000)
