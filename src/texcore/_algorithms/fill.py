"""Mirrored borders for a region of any outline."""

import numpy as np

from texcore._core.arrays import Bytes, Floats

_ROWS_AT_ONCE = 64


def mirror_outside(planes: Floats, mask: Bytes) -> None:
    """Overwrite each pixel outside the mask with its reflection in the mask's nearest edge.

    A flat fill would draw an edge around the region and lower the energy beside it; a reflection does
    neither. Where the reflection misses the region, the nearest pixel inside is used.
    """
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(mask == 0, return_distances=False, return_indices=True)
    last = np.subtract(mask.shape, 1)[:, None]
    for top in range(0, len(mask), _ROWS_AT_ONCE):
        rows, columns = np.nonzero(mask[top : top + _ROWS_AT_ONCE] == 0)
        rows += top
        edge = nearest[:, rows, columns]
        inwards = edge - (rows, columns)
        reflected = np.clip(edge + inwards - np.sign(inwards), 0, last)
        source = np.where(mask[reflected[0], reflected[1]], reflected, edge)
        planes[:, rows, columns] = planes[:, source[0], source[1]]
