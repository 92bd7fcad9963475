"""The binary images of a pulse-coupled network."""

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms.pulse_network import checked_iterations, count_pulses, network
from texcore._core.arrays import Array, ValueRange
from texcore._core.gate import admit

_MOST_BYTES = 2**33


def pulses(
    image: ArrayLike,
    model: str = "scm",
    iterations: int = 37,
    *,
    value_range: ValueRange | None = None,
    mask: ArrayLike | None = None,
    **constants: float,
) -> Array:
    """Which neurons of a pulse-coupled network fire at each step.

    A pulse travels one pixel a step, so a block of a larger image needs a margin of ``iterations - 1``, and a
    `value_range`.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array_like
        The pixels; RGB is reduced to its luma.
    model : {"scm", "icm", "pcnn"}, optional
        The network, which the function of that name in `texcore.features` defines.
    iterations : int, optional
        The number of steps, 1 to 1000.
    value_range : (float, float), optional
        The values that give a stimulus of 0 and 1. By default the mean ± 3 standard deviations.
    mask : (H, W) array_like, optional
        Non-zero where pixels count. There are no neurons elsewhere.
    **constants
        That function's constants, such as `decay`.

    Returns
    -------
    (H, W, iterations) ndarray of bool
        The pulses; a masked array if there is a mask.

    References
    ----------
    .. [1] J. Johnson, "Pulse-coupled neural nets: translation, rotation, scale, distortion, and intensity
       signal invariance for images", Applied Optics 33(26), 1994.

    Examples
    --------
    >>> pulses([[1.0, 0.5]], "scm", 5, value_range=(0, 1))[0].astype(int)
    array([[1, 0, 0, 0, 0],
           [0, 0, 0, 0, 1]])
    """
    checked = network(model, **constants)
    steps = checked_iterations(iterations)
    picture = admit(image, mask, grey=True, crop=False, value_range=value_range)
    if steps * picture.planes.size > _MOST_BYTES:
        raise ValueError(
            f"iterations={steps} on an image of shape {picture.shape} gives over {_MOST_BYTES >> 30} GiB of "
            "pulses; use fewer iterations or work on tiles"
        )
    out = np.empty((steps, *picture.shape), np.uint8)
    count_pulses(picture.unit(0, value_range), picture.mask, checked, steps, out)
    fired = out.view(bool).transpose(1, 2, 0)
    if picture.mask is None:
        return fired
    return np.ma.array(fired, mask=np.repeat(picture.mask[..., None] == 0, steps, axis=2))
