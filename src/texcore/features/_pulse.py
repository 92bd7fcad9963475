"""Entropy signatures of pulse-coupled networks."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.entry import Entry, Options, declare
from texcore._algorithms.pulse_network import CONSTANTS, checked_iterations, count_pulses, network
from texcore._core.arrays import Doubles, ValueRange
from texcore._core.gate import admit

_SCM, _ICM, _PCNN = CONSTANTS["scm"], CONSTANTS["icm"], CONSTANTS["pcnn"]


def scm(
    image: ArrayLike,
    iterations: int = 37,
    *,
    decay: float = _SCM["decay"],
    threshold_decay: float = _SCM["threshold_decay"],
    threshold_jump: float = _SCM["threshold_jump"],
    value_range: ValueRange | None = None,
    mask: ArrayLike | None = None,
) -> Doubles:
    """The entropy signature of the spiking cortical model (Zhan, Zhang and Ma, 2009).

    Each pixel is a neuron, with a stimulus S from 0 to 1 across the grey image's mean ± 3 deviations, or
    across `value_range`. From U = 0, Θ = 1 and Y = 0, each step is

        U ← decay·U + S·(1 + K),   Θ ← threshold_decay·Θ + threshold_jump·Y,   Y ← [U > Θ],

    where K sums the neighbours' last pulses Y, with weights 0.1409 at the edges and 0.1091 at the corners.
    There are no neurons outside the image or the mask. Feature n is the binary entropy, in bits, of the
    share of neurons that fire at step n. The length is `iterations`, and any size of image is accepted.
    Compared by L2 distance.

    >>> scm([[0.5, 0.0]], 6, value_range=(0, 1))  # one neuron of two fires, at step 5
    array([0., 0., 0., 0., 1., 0.])
    """
    constants = network("scm", decay=decay, threshold_decay=threshold_decay, threshold_jump=threshold_jump)
    return _signature(image, mask, value_range, constants, iterations)


def icm(
    image: ArrayLike,
    iterations: int = 37,
    *,
    decay: float = _ICM["decay"],
    threshold_decay: float = _ICM["threshold_decay"],
    threshold_jump: float = _ICM["threshold_jump"],
    value_range: ValueRange | None = None,
    mask: ArrayLike | None = None,
) -> Doubles:
    """The entropy signature of the intersecting cortical model (Ma, Liu, Zhan and Wu, 2010).

    As `scm`, but U ← decay·U + S + K, and K has weights 1 at the edges and 0.5 at the corners. The weights
    and constants are a reconstruction from common use, since the paper's own could not be had.

    >>> icm([[0.5, 0.0]], 3, value_range=(0, 1))  # the first neuron fires at step 2, and sets off the other
    array([0., 1., 1.])
    """
    constants = network("icm", decay=decay, threshold_decay=threshold_decay, threshold_jump=threshold_jump)
    return _signature(image, mask, value_range, constants, iterations)


def pcnn(
    image: ArrayLike,
    iterations: int = 37,
    *,
    decay: float = _PCNN["decay"],
    threshold_decay: float = _PCNN["threshold_decay"],
    threshold_jump: float = _PCNN["threshold_jump"],
    feeding_gain: float = _PCNN["feeding_gain"],
    linking_decay: float = _PCNN["linking_decay"],
    linking_gain: float = _PCNN["linking_gain"],
    beta: float = _PCNN["beta"],
    value_range: ValueRange | None = None,
    mask: ArrayLike | None = None,
) -> Doubles:
    """The entropy signature of the standard pulse-coupled neural network (Johnson, 1994).

    As `icm`, but a neuron has a feeding input F and a linking input L, which both start at 0:

        F ← decay·F + feeding_gain·K + S,   L ← linking_decay·L + linking_gain·K,   U = F·(1 + beta·L).

    A decay is the literature's exp(−α). The constants are a reconstruction from common use.

    >>> pcnn([[0.5, 0.0]], 3, value_range=(0, 1))  # the first neuron fires at once, and sets off the other
    array([1., 1., 0.])
    """
    constants = network(
        "pcnn",
        decay=decay,
        threshold_decay=threshold_decay,
        threshold_jump=threshold_jump,
        feeding_gain=feeding_gain,
        linking_decay=linking_decay,
        linking_gain=linking_gain,
        beta=beta,
    )
    return _signature(image, mask, value_range, constants, iterations)


def _names(model: str, settings: Options, channels: int) -> list[str]:
    return [f"{model}_step{step}" for step in range(1, settings["iterations"] + 1)]


def _signature(
    image: ArrayLike,
    mask: ArrayLike | None,
    value_range: ValueRange | None,
    constants: Mapping[str, float],
    iterations: int,
) -> Doubles:
    steps = checked_iterations(iterations)
    picture = admit(image, mask, grey=True, value_range=value_range)
    stimulus = picture.unit(0, value_range)
    counts = count_pulses(stimulus, picture.mask, constants, steps)
    neurons = stimulus.size if picture.mask is None else np.count_nonzero(picture.mask)
    outcomes = np.array([counts, neurons - counts])
    entropy: Doubles = (outcomes * np.log2(neurons / np.maximum(outcomes, 1))).sum(axis=0) / neurons
    return entropy


def _entry(function: Callable[..., Doubles], network_name: str) -> Entry:
    model = function.__name__
    checks = [checked_iterations, partial(network, model)]
    return Entry(
        function, f"Entropy signature of {network_name}", partial(_names, model), "l2", checks=checks
    )


declare(_entry(pcnn, "a pulse-coupled neural network"))
declare(_entry(icm, "the intersecting cortical model"))
declare(_entry(scm, "the spiking cortical model"))
