"""The pulse-coupled networks, written out in float64."""

import numpy as np
from scipy import ndimage

SCM_WEIGHTS = np.array([[0.1091, 0.1409, 0.1091], [0.1409, 0, 0.1409], [0.1091, 0.1409, 0.1091]])
WEIGHTS = np.array([[0.5, 1, 0.5], [1, 0, 1], [0.5, 1, 0.5]])


def pulses(stimulus, model, steps=37, mask=True):
    """The (H, W, steps) pulses under each model's default constants."""
    feeding, linking, threshold, fired = 0, 0, 1, np.zeros(stimulus.shape, bool)
    outputs = []
    for _ in range(steps):
        coupling = ndimage.correlate(1.0 * fired, SCM_WEIGHTS if model == "scm" else WEIGHTS, mode="constant")
        if model == "scm":
            activity = feeding = 0.2 * feeding + stimulus * coupling + stimulus
            threshold = 0.9 * threshold + 20 * fired
        elif model == "icm":
            activity = feeding = 0.9 * feeding + stimulus + coupling
            threshold = 0.8 * threshold + 20 * fired
        else:
            feeding = np.exp(-0.1) * feeding + 0.5 * coupling + stimulus
            linking = np.exp(-1) * linking + 0.2 * coupling
            activity = feeding * (1 + 0.1 * linking)
            threshold = np.exp(-1) * threshold + 20 * fired
        fired = (activity > threshold) & mask
        outputs.append(fired)
    return np.stack(outputs, axis=2)


def peer_pulses(stimulus, model, steps=37):
    """Each step's pulses from the `pulse-coupled-nn` package, given the same constants."""
    import pulse_coupled_nn as peer

    kind, constants = {
        "scm": (peer.SCM, {"f": 0.2, "g": 0.9, "W": SCM_WEIGHTS}),
        "icm": (peer.ICM, {"f": 0.9, "g": 0.8, "W": WEIGHTS}),
        "pcnn": (peer.ClassicalPCNN, {"f": np.exp(-0.1), "g": np.exp(-1), "h": np.exp(-1), "W": WEIGHTS}),
    }[model]
    network = kind(stimulus.shape, "gaussian", 3)
    vars(network).update(constants, M=WEIGHTS, v_f=0.5, v_l=0.2, beta=0.1, v_theta=20)
    network.Theta = np.ones(stimulus.shape)
    for _ in range(steps):
        yield network.iterate(stimulus)
