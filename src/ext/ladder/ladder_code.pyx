"""From each rung's sums to its statistics, and from those through a small network to its code.

The work is slight, but as a hundred NumPy calls it would hold the GIL that a batch's threads share. The
matrix products sum in a fixed order, which those of BLAS do not.
"""

from libc.math cimport log, sqrt
from libc.string cimport memset

from common cimport float_out
from ladder_layout cimport ENERGIES, ENVELOPE_PAIRS, ENVELOPES, FIRST_ENVELOPE, FIRST_LAG, POOLINGS, SHAPES, UNIT

cdef enum:
    RINGS = 8
    FOLDS = 3


cdef double* write_moments(const double* products, int count, double floor, double* out) noexcept nogil:
    """Means, log deviations and correlations of `count` channels, from their products with the weight first."""
    cdef double deviations[SHAPES]
    cdef const double* means = out
    cdef const double* pair = products + 1 + count
    cdef int i, j
    for i in range(count):
        out[i] = products[1 + i] / products[0]
        deviations[i] = sqrt(pair[0] / products[0] - means[i] * means[i] + floor)
        out[count + i] = log(deviations[i])
        pair += count - i
    out, pair = out + 2 * count, products + 1 + count
    for i in range(count):
        for j in range(i + 1, count):
            out[0] = (pair[j - i] / products[0] - means[i] * means[j]) / (deviations[i] * deviations[j])
            out += 1
        pair += count - i
    return out


cdef void write_ring(
    const double* values, const double* harmonics, Py_ssize_t size, double* out
) noexcept nogil:
    """One ring's mean, extremes, spread, and two-, four- and sixfold parts, RINGS apart in `out`."""
    cdef double parts[2 * FOLDS]
    cdef double total = 0, most = values[0], least = values[0], squares = 0, swing
    cdef Py_ssize_t i, k
    memset(parts, 0, sizeof(parts))
    for i in range(size):
        total, most, least = total + values[i], max(most, values[i]), min(least, values[i])
    for i in range(size):
        swing = values[i] - total / size
        squares += swing * swing
        for k in range(2 * FOLDS):
            parts[k] += swing * harmonics[2 * FOLDS * i + k] / size
    out[0], out[RINGS], out[2 * RINGS] = total / size, most, least
    out[3 * RINGS] = sqrt(sqrt(squares / size + 1e-6))
    for k in range(FOLDS):
        out[(4 + k) * RINGS] = sqrt(sqrt(parts[2 * k] * parts[2 * k] + parts[2 * k + 1] * parts[2 * k + 1] + 1e-6))


def statistics(
    const double[:, ::1] sums, const double[:, ::1] pairs, const Py_ssize_t[::1] order,
    const Py_ssize_t[::1] ends, const double[:, ::1] harmonics, double floor, double[::1] values,
    double[:, ::1] out, double[::1] n_pixels,
):
    """`order` lists the lags ring by ring, `ends` bounds the rings, and `values` is as long as `order`."""
    cdef const double* row
    cdef double* cursor
    cdef double variance, unit = <double>UNIT * UNIT
    cdef Py_ssize_t rung, k
    with nogil:
        for rung in range(sums.shape[0]):
            row, cursor = &sums[rung, 0], &out[rung, 0]
            n_pixels[rung] = row[ENERGIES] / unit
            for k in range(1, ENERGIES):
                cursor[k - 1] = log(row[k] / row[0])
            cursor = write_moments(row + ENERGIES, SHAPES - 1, floor, cursor + ENERGIES - 1)
            for k in range(POOLINGS):
                cursor = write_moments(row + FIRST_ENVELOPE + k * ENVELOPE_PAIRS, ENVELOPES - 1, floor, cursor)
            variance = row[FIRST_LAG] / pairs[rung, 0] / unit + floor
            for k in range(order.shape[0]):
                values[k] = row[FIRST_LAG + order[k]] / max(pairs[rung, order[k]], 1.0) / unit / variance
            for k in range(RINGS):
                write_ring(&values[ends[k]], &harmonics[ends[k], 0], ends[k + 1] - ends[k], cursor + k)


cdef void multiply(
    const float* row, const float* matrix, Py_ssize_t height, Py_ssize_t width, const float* bias, float_out out
) noexcept nogil:
    cdef Py_ssize_t k, x
    cdef const float* line
    memset(out, 0, width * sizeof(float))
    for k in range(0, height - 3, 4):
        line = matrix + k * width
        for x in range(width):
            out[x] = (
                ((out[x] + row[k] * line[x]) + row[k + 1] * line[width + x]) + row[k + 2] * line[2 * width + x]
            ) + row[k + 3] * line[3 * width + x]
    for k in range(height - height % 4, height):
        for x in range(width):
            out[x] += row[k] * matrix[k * width + x]
    for x in range(width if bias else 0):
        out[x] += bias[x]


def encode(
    const double[:, ::1] statistics, double most_deviations, float[::1] scratch, float[:, ::1] codes, *,
    const float[::1] mean, const float[::1] deviation, const float[:, ::1] summary, const float[:, ::1] hidden,
    const float[::1] hidden_bias, const float[:, ::1] out, const float[::1] out_bias,
):
    """A linear summary of the clipped scores, a rectified layer on it, and an output from both.

    `scratch` is as long as the scores and both layers together.
    """
    cdef Py_ssize_t n_scores = summary.shape[0], n_summary = summary.shape[1], n_hidden = hidden.shape[1], rung, k
    cdef float* scores = &scratch[0]
    cdef float* first = scores + n_scores
    cdef float* second = first + n_summary
    with nogil:
        for rung in range(statistics.shape[0]):
            for k in range(n_scores):
                scores[k] = <float>min(
                    max((statistics[rung, k] - mean[k]) / deviation[k], -most_deviations), most_deviations
                )
            multiply(scores, &summary[0, 0], n_scores, n_summary, NULL, first)
            multiply(first, &hidden[0, 0], n_summary, n_hidden, &hidden_bias[0], second)
            for k in range(n_hidden):
                second[k] = max(second[k], <float>0)
            multiply(first, &out[0, 0], out.shape[0], out.shape[1], &out_bias[0], &codes[rung, 0])
