"""The two ends of one scale of the steerable pyramid; a cosine transform runs between them.

With (u, v) the unit direction of a frequency, every oriented filter is a weighted sum of the K basis filters
radial · u^(K−1−j) · v^j. Each of those is even or odd along each axis, so it maps a cosine series to a cosine
or sine series. A sine series is a cosine series with its terms reversed and every other sample negated.
Reference: `steerable_bands` in tests/reference/wavelets.py.
"""

from cython.parallel cimport prange
from libc.math cimport M_PI, fabsf, sqrtf
from libc.string cimport memcpy, memset

from band_sums cimport add_moments
from common cimport band_start, float_out
from logarithm cimport quick_log2


cdef inline float radial(float square) noexcept nogil:
    """cos(π/2 · log2 2r) for r from 1/4 to 1, else 0, given r²."""
    cdef float angle = <float>(M_PI / 4) * quick_log2(4 * square), a = angle * angle
    # The cosine's Taylor series, which vectorises.
    cdef float high = <float>(-1 / 720.0) + a * (<float>(1 / 40320.0) - a * <float>(1 / 3628800.0))
    cdef float cosine = <float>1 + a * (<float>-0.5 + a * (<float>(1 / 24.0) + a * high))
    return cosine if a < <float>(M_PI * M_PI / 4) else <float>0


cdef void basis_row(
    const float* spectrum, float v, const float* u, Py_ssize_t count, float gain, bint cosines, Py_ssize_t y,
    float* out, Py_ssize_t order, Py_ssize_t height, Py_ssize_t width, Py_ssize_t apart, float_out common,
) noexcept nogil:
    """Row `y` of every basis plane, from `count` frequencies and then zeros."""
    cdef float square, inverse
    cdef float_out cosine = common + width
    cdef float_out sine = cosine + width
    cdef float_out term = sine + width
    cdef float* row
    cdef Py_ssize_t j, x, _power
    for x in range(count):
        square = u[x] * u[x] + v * v
        inverse = <float>1 / sqrtf(square + <float>1e-20)
        common[x], cosine[x], sine[x] = gain * spectrum[x] * radial(square), u[x] * inverse, v * inverse
    memset(term + count, 0, (width - count) * sizeof(float))
    for j in range(order + 1):
        for x in range(count):
            term[x] = common[x]
            common[x] *= sine[x]
        for _power in range(order - j):
            for x in range(count):
                term[x] *= cosine[x]
        row = out + j * height * apart + ((height - y) % height if cosines and j % 2 else y) * apart
        if cosines and (order - j) % 2:
            row[0] = 0
            for x in range(1, width):
                row[x] = term[width - x]
        else:
            memcpy(row, term, width * sizeof(float))


def basis(
    const float[:, :] spectrum,  # IN: with contiguous rows
    const float[::1] v, const float[::1] u,  # IN: its first rows' and columns' frequencies; 1 is this scale's limit
    float gain,
    bint cosines,  # write sine series reversed
    float[:, ::1] scratch,  # (n_threads, 4 width)
    float[:, :, ::1] out,  # OUT: (K, height, at least width), padded with zeros
    Py_ssize_t width,
    Py_ssize_t start, Py_ssize_t stop,  # the rows of frequencies to write
):
    """Multiply the `(len(v), len(u))` corner of a spectrum by each basis filter."""
    cdef Py_ssize_t height = out.shape[1], count = stop - start, band, y, row
    cdef int n_bands = scratch.shape[0]
    for band in prange(n_bands, nogil=True, num_threads=n_bands, schedule="static"):
        for y in range(start + band_start(band, n_bands, count), start + band_start(band + 1, n_bands, count)):
            row = min(y, v.shape[0] - 1)
            basis_row(
                &spectrum[row, 0], v[row], &u[0], u.shape[0] if row == y else 0, gain, cosines, y,
                &out[0, 0, 0], out.shape[0] - 1, height, width, out.shape[2], &scratch[band, 0],
            )


cdef void steer_row(
    const float* planes, Py_ssize_t apart, Py_ssize_t count, Py_ssize_t width, Py_ssize_t y,
    const float* weights, float_out band,
) noexcept nogil:
    """band = Σ weights[j] · plane j, where every other sample is negated along the axes of a sine series."""
    cdef float signs[2]
    cdef float weight
    cdef Py_ssize_t j, x
    memset(band, 0, width * sizeof(float))
    for j in range(count):
        weight = -weights[j] if j % 2 and y % 2 else weights[j]
        signs[0], signs[1] = weight, -weight if (count - 1 - j) % 2 else weight
        if weight != 0:
            for x in range(width // 2):
                band[2 * x] += signs[0] * planes[j * apart + 2 * x]
                band[2 * x + 1] += signs[1] * planes[j * apart + 2 * x + 1]
            if width % 2:
                band[width - 1] += weight * planes[j * apart + width - 1]


def steer(
    const float[:, :, ::1] planes,  # IN: (K, H, at least width), the basis planes of a cosine series
    Py_ssize_t width,
    const float[:, ::1] weights,  # IN: (K, K), of each basis plane in each band
    float[:, ::1] scratch,  # (n_threads, width)
    float[:, :, ::1] bands,  # OUT: (K, H, width), or None
    double[:, :, ::1] sums,  # INOUT: (H, K, 2), if `bands` is None
):
    """Combine the basis planes into oriented bands, or into the sums of their magnitudes and squares."""
    cdef Py_ssize_t count = planes.shape[0], height = planes.shape[1], part, y, k, x
    cdef int n_parts = scratch.shape[0]
    cdef bint keep = bands is not None
    cdef float* row
    for part in prange(n_parts, nogil=True, num_threads=n_parts, schedule="static"):
        for y in range(band_start(part, n_parts, height), band_start(part + 1, n_parts, height)):
            for k in range(count):
                row = &bands[k, y, 0] if keep else &scratch[part, 0]
                steer_row(&planes[0, y, 0], height * planes.shape[2], count, width, y, &weights[k, 0], row)
                if not keep:
                    for x in range(width):
                        row[x] = fabsf(row[x])
                    add_moments(row, row, width, &sums[y, k, 0])
