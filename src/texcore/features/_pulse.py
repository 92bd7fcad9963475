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
    """The entropy signature of the spiking cortical model.

    Each pixel is a neuron, with a stimulus S from 0 to 1. From U = 0, Θ = 1 and Y = 0, each step is::

        U ← decay·U + S·(1 + K),   Θ ← threshold_decay·Θ + threshold_jump·Y,   Y ← [U > Θ],

    where K sums the neighbours' last pulses Y, with weights 0.1409 at the edges and 0.1091 at the corners.
    The weights and the default constants are those of [1]_.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma.
    iterations : int, optional
        The number of steps, 1 to 1000.
    decay : float, optional
        The share of the activity that remains after a step, 0 to 1; the literature's exp(−α).
    threshold_decay : float, optional
        The share of the threshold that remains after a step.
    threshold_jump : float, optional
        What a pulse adds to the threshold.
    value_range : (float, float), optional
        The values that give a stimulus of 0 and 1. By default the mean ± 3 standard deviations.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. There are no neurons elsewhere.

    Returns
    -------
    (iterations,) ndarray of float64
        The binary entropy, in bits, of the share of neurons that fire at each step. Compared by ``"l2"``.

    See Also
    --------
    texcore.maps.pulses : Which neurons fire at each step.

    References
    ----------
    .. [1] K. Zhan, H. Zhang and Y. Ma, "New spiking cortical model for invariant texture retrieval and image
       processing", IEEE Transactions on Neural Networks 20(12), 2009.

    Examples
    --------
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
    """The entropy signature of the intersecting cortical model.

    As `scm`, but U ← decay·U + S + K, and K has weights 1 at the edges and 0.5 at the corners. The weights
    and constants are a reconstruction from common use, since those of [1]_ could not be had.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma.
    iterations : int, optional
        The number of steps, 1 to 1000.
    decay : float, optional
        The share of the activity that remains after a step, 0 to 1; the literature's exp(−α).
    threshold_decay : float, optional
        The share of the threshold that remains after a step.
    threshold_jump : float, optional
        What a pulse adds to the threshold.
    value_range : (float, float), optional
        The values that give a stimulus of 0 and 1. By default the mean ± 3 standard deviations.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. There are no neurons elsewhere.

    Returns
    -------
    (iterations,) ndarray of float64
        The binary entropy, in bits, of the share of neurons that fire at each step. Compared by ``"l2"``.

    References
    ----------
    .. [1] Y. Ma, L. Liu, K. Zhan and Y. Wu, "Pulse coupled neural networks and one-class support vector
       machines for geometry invariant texture retrieval", Image and Vision Computing 28(11), 2010.

    Examples
    --------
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
    """The entropy signature of the standard pulse-coupled neural network.

    As `icm`, but a neuron has a feeding input F and a linking input L, which both start at 0 [1]_::

        F ← decay·F + feeding_gain·K + S,   L ← linking_decay·L + linking_gain·K,   U = F·(1 + beta·L).

    The constants are a reconstruction from common use.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma.
    iterations : int, optional
        The number of steps, 1 to 1000.
    decay : float, optional
        The share of F that remains after a step, 0 to 1; the literature's exp(−α).
    threshold_decay : float, optional
        The share of the threshold that remains after a step.
    threshold_jump : float, optional
        What a pulse adds to the threshold.
    feeding_gain : float, optional
        The weight of the neighbours' pulses in F.
    linking_decay : float, optional
        The share of L that remains after a step, 0 to 1.
    linking_gain : float, optional
        The weight of the neighbours' pulses in L.
    beta : float, optional
        The linking strength.
    value_range : (float, float), optional
        The values that give a stimulus of 0 and 1. By default the mean ± 3 standard deviations.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. There are no neurons elsewhere.

    Returns
    -------
    (iterations,) ndarray of float64
        The binary entropy, in bits, of the share of neurons that fire at each step. Compared by ``"l2"``.

    References
    ----------
    .. [1] J. Johnson, "Pulse-coupled neural nets: translation, rotation, scale, distortion, and intensity
       signal invariance for images", Applied Optics 33(26), 1994.

    Examples
    --------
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
    checks: list[Callable[..., object]] = [checked_iterations, partial(network, model)]
    return Entry(
        function, f"Entropy signature of {network_name}", partial(_names, model), "l2", checks=checks
    )


declare(_entry(pcnn, "a pulse-coupled neural network"))
declare(_entry(icm, "the intersecting cortical model"))
declare(_entry(scm, "the spiking cortical model"))
