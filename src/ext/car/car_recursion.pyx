"""The recursive CAR statistics: each pixel is predicted from those before it, and then joins them.

V is kept as U' D U, with U unit upper triangular, and takes each rank-one update in that form, by Givens
rotations without square roots, so it stays positive definite. With the pixel ordered last, the update yields
the error e, the leverage h and λ on its way, and these give the Student density of the pixel. The three
directions of a plane advance together in vector lanes, and planes run on separate threads.

For term k of a pixel with value x and weight w, a rotation sets D' = D + w x², w' = w D / D', and for each
later term t, t' = t - x U and U' = (D U + w x t) / D'. Reference: `log_predictions` in tests/reference/car.py.
"""

from cython.parallel cimport prange
from libc.math cimport M_PI, exp
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from car_bands cimport DIRECTIONS, NEIGHBOURS, REACH, TERMS
from common cimport double_out
from inlining cimport not_inlined
from logarithm cimport precise_log

cdef enum:
    LANES = 4  # one is idle
    BLOCK = 32  # pixels gathered at a time, so that cache misses overlap


cdef struct Scan:
    # A direction's lines, as steps in the flat plane.
    Py_ssize_t start
    Py_ssize_t line_step
    Py_ssize_t pixel_step
    Py_ssize_t length
    Py_ssize_t offsets[TERMS]


cdef inline void _gather(
    const double* plane, const uint8_t* support, const Scan* scan, int64_t* cursor, Py_ssize_t count,
    Py_ssize_t* places, double* terms,
) noexcept nogil:
    """Fill one lane with the next `count` pixels of the support. `cursor` is (line, position in it)."""
    cdef Py_ssize_t line = cursor[0], position = cursor[1], place, k, i = 0
    while i < count:
        place = scan.start + line * scan.line_step + position * scan.pixel_step
        if support[place]:
            places[i] = place
            for k in range(TERMS):
                terms[(i * TERMS + k) * LANES] = plane[place + scan.offsets[k]]
            i += 1
        position += 1
        if position == scan.length:
            line, position = line + 1, 0
    cursor[0], cursor[1] = line, position


cdef inline void _rotate(
    double_out diagonal, const double* pivots, double_out weights, double_out keeps, double_out gains
) noexcept nogil:
    cdef double weighted, after, inverse
    cdef Py_ssize_t lane
    for lane in range(LANES):
        weighted = weights[lane] * pivots[lane]
        after = diagonal[lane] + weighted * pivots[lane]
        inverse = 1 / after
        gains[lane] = weighted * inverse
        keeps[lane] = diagonal[lane] * inverse
        weights[lane] *= keeps[lane]
        diagonal[lane] = after


cdef inline void _eliminate(
    double_out row, double_out terms, const double* pivots, const double* keeps, const double* gains,
    Py_ssize_t n_columns,
) noexcept nogil:
    cdef double value, entry
    cdef Py_ssize_t j, lane
    for j in range(n_columns):
        for lane in range(LANES):
            value, entry = terms[j * LANES + lane], row[j * LANES + lane]
            terms[j * LANES + lane] = value - pivots[lane] * entry
            row[j * LANES + lane] = keeps[lane] * entry + gains[lane] * value


cdef not_inlined _update(double* factor, double* terms, double* weights, Py_ssize_t count) noexcept nogil:
    """Add `count` pixels to `factor`, which is U with D on its diagonal, but for the last row.

    Each pixel's last term becomes its error e, and its weight 1 / (1 + h). Taking all the pixels through
    one row before the next lets their divisions overlap.
    """
    cdef double keeps[BLOCK * LANES]
    cdef double gains[BLOCK * LANES]
    cdef double* row
    cdef double* pivots
    cdef Py_ssize_t i, k
    for i in range(count * LANES):
        weights[i] = 1
    for k in range(NEIGHBOURS):
        row = factor + k * (TERMS + 1) * LANES
        for i in range(count):
            pivots = terms + (i * TERMS + k) * LANES
            _rotate(row, pivots, weights + i * LANES, keeps + i * LANES, gains + i * LANES)
        for i in range(count):
            pivots = terms + (i * TERMS + k) * LANES
            _eliminate(
                row + LANES, pivots + LANES, pivots, keeps + i * LANES, gains + i * LANES, NEIGHBOURS - k
            )


cdef not_inlined _surprises(
    const double* terms, const double* weights, Py_ssize_t count, double freedom, double* ratio,
    double_out noise, double_out out,
) noexcept nogil:
    """Each pixel's -ln p, from what `_update` left. `noise`, which is λ, and `ratio` move on past them.

    With w = 1 / (1 + h), p = ratio sqrt(w / (π λ)) (1 + w e² / λ)^(-(ν + 1) / 2). The next `ratio` is
    (ν / 2) / ratio, since Γ(x + 1) = x Γ(x).
    """
    cdef double[BLOCK * LANES] squares, noises, powers, heights
    cdef double error
    cdef Py_ssize_t i, lane, at
    for i in range(count):
        for lane in range(LANES):
            at, error = i * LANES + lane, terms[(i * TERMS + NEIGHBOURS) * LANES + lane]
            squares[at], noises[at] = error * error * weights[at], noise[lane]
            powers[at], heights[at] = freedom + i + 1, ratio[0] * ratio[0] * (1 / M_PI)
            noise[lane] += squares[at]
        ratio[0] = 0.5 * (freedom + i) / ratio[0]
    for at in range(count * LANES):
        out[at] = 0.5 * powers[at] * precise_log(1 + squares[at] / noises[at])
    for at in range(count * LANES):  # the square of the density's peak
        out[at] -= 0.5 * precise_log(heights[at] * weights[at] / noises[at])


cdef void _advance(
    const double* plane, const uint8_t* support, const Scan* scans, double* state, int64_t* cursors,
    Py_ssize_t count, double freedom, double ratio, double* densities, double* surprise,
) noexcept nogil:
    cdef double factor[TERMS * TERMS * LANES]  # a copy on the stack is aligned for vectors
    cdef double terms[BLOCK * TERMS * LANES]
    cdef double[BLOCK * LANES] weights, found
    cdef double* noise = factor + (TERMS * TERMS - 1) * LANES  # λ
    cdef Py_ssize_t places[DIRECTIONS][BLOCK]
    cdef Py_ssize_t i, d, size
    memcpy(factor, state, sizeof(factor))
    memset(terms, 0, sizeof(terms))
    while count > 0:
        size = min(count, <Py_ssize_t>BLOCK)
        for d in range(DIRECTIONS):
            _gather(plane, support, &scans[d], cursors + 2 * d, size, places[d], terms + d)
        _update(factor, terms, weights, size)
        _surprises(terms, weights, size, freedom, &ratio, noise, found)
        for i in range(size):
            for d in range(DIRECTIONS):
                if surprise == NULL:
                    densities[d] += exp(-found[i * LANES + d])
                else:
                    surprise[places[d][i]] += found[i * LANES + d]
        freedom += size
        count -= size
    memcpy(state, factor, sizeof(factor))


def advance(
    const double[:, :, ::1] planes, const uint8_t[:, ::1] support, const int32_t[:, :, ::1] neighbours,
    double[:, :, :, ::1] factors, int64_t[:, :, ::1] cursors, Py_ssize_t count, double freedom, double ratio,
    double[:, ::1] densities, double[:, :, ::1] surprise, int n_threads,
):
    """Take the next `count` pixels of the support in each plane and direction.

    Parameters
    ----------
    planes : (C, H, W), standardised, IN
    support : (H, W), IN
    neighbours : (DIRECTIONS, TERMS, 2) offsets (dy, dx), IN
    factors : (C, TERMS, TERMS, LANES), U with D on its diagonal, INOUT
    cursors : (C, DIRECTIONS, 2), the line and the position in it, INOUT
    freedom, ratio : the first pixel's ν, and its Γ((ν + 1) / 2) / Γ(ν / 2)
    densities : (C, DIRECTIONS), INOUT
        Each pixel's p is added, unless there is a `surprise`.
    surprise : (C, H, W) or None, INOUT
        Each pixel's -ln p is added.
    """
    cdef Py_ssize_t height = planes.shape[1], width = planes.shape[2], plane, d, k
    cdef bint mapped = surprise is not None
    cdef Scan scans[DIRECTIONS]
    for d in range(DIRECTIONS):
        for k in range(TERMS):
            scans[d].offsets[k] = neighbours[d, k, 0] * width + neighbours[d, k, 1]
        # The first two neighbours are the pixel on the line before, and the one before on this line.
        scans[d].line_step = -scans[d].offsets[0]
        scans[d].pixel_step = -scans[d].offsets[1]
        scans[d].length = (height if neighbours[d, 1, 0] else width) - 2 * REACH
        scans[d].start = (REACH if scans[d].pixel_step > 0 else height - 1 - REACH) * width + REACH
    for plane in prange(planes.shape[0], nogil=True, num_threads=n_threads, schedule="dynamic"):
        _advance(
            &planes[plane, 0, 0], &support[0, 0], scans, &factors[plane, 0, 0, 0], &cursors[plane, 0, 0],
            count, freedom, ratio, &densities[plane, 0], &surprise[plane, 0, 0] if mapped else NULL,
        )
