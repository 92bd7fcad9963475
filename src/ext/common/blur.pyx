"""A separable symmetric filter with mirrored borders: down the columns, then along the row, a row at a time.

Reference: `scipy.ndimage.correlate1d` along each axis, with `mode="reflect"`.
"""

from cython.parallel cimport prange

from common cimport band_start
from filter_rows cimport blur_row


def separable(const float[:, ::1] plane, const float[::1] taps, float[:, ::1] scratch, float[:, ::1] out):
    """Filter a plane along both axes.

    Parameters
    ----------
    plane : (H, W), IN
    taps : (radius + 1,), from the centre outwards, IN
    scratch : (threads, W + 2 * radius), SCRATCH
    out : (H, W), OUT
    """
    cdef Py_ssize_t height = plane.shape[0], width = plane.shape[1], band, y
    cdef int n_bands = scratch.shape[0]
    for band in prange(n_bands, nogil=True, num_threads=n_bands, schedule="static"):
        for y in range(band_start(band, n_bands, height), band_start(band + 1, n_bands, height)):
            blur_row(
                &plane[0, 0], height, width, y, &taps[0], taps.shape[0] - 1, &scratch[band, 0], &out[y, 0]
            )
