"""Local density: a weighted sum of the logarithms of a measure's mass in discs of radius 1 to 8.

A disc is a run of columns, so each row first sums its columns at every half-height, and a disc of radius r
then adds 2r + 1 of those sums. Nothing is subtracted, so a faint disc beside a bright one keeps its digits.
Reference: `density` in tests/reference/fractal.py.
"""

from cython.parallel cimport prange
from libc.math cimport fabsf

from common cimport float_out, mirror
from logarithm cimport quick_log2

cdef enum:
    RADIUS = 8
    TILE = 256  # pixels of a row at a time
    LINE = TILE + 2 * RADIUS  # `columns[h * LINE + x]` sums column x over the 2 h + 1 rows about this one


cdef inline float _pair(const float* columns, int half_height, int offset) noexcept nogil:
    return columns[half_height * LINE - offset] + columns[half_height * LINE + offset]


cdef inline float _three_pairs(const float* columns, int half_height) noexcept nogil:
    return _pair(columns, half_height, 1) + _pair(columns, half_height, 2) + _pair(columns, half_height, 3)


cdef inline void _disc_masses(const float* columns, float_out masses, Py_ssize_t count) noexcept nogil:
    """Fill row r - 1 of `masses` for radius r: at offset d, a disc has half-height floor(sqrt(r² - d²))."""
    cdef const float* c
    cdef Py_ssize_t x
    for x in range(count):
        c = columns + x
        masses[x] = c[LINE] + _pair(c, 0, 1)
        masses[TILE + x] = c[2 * LINE] + _pair(c, 1, 1) + _pair(c, 0, 2)
        masses[2 * TILE + x] = c[3 * LINE] + _pair(c, 2, 1) + _pair(c, 2, 2) + _pair(c, 0, 3)
        masses[3 * TILE + x] = c[4 * LINE] + _pair(c, 3, 1) + _pair(c, 3, 2) + _pair(c, 2, 3) + _pair(c, 0, 4)
        masses[4 * TILE + x] = c[5 * LINE] + _three_pairs(c, 4) + _pair(c, 3, 4) + _pair(c, 0, 5)
        masses[5 * TILE + x] = (
            c[6 * LINE] + _three_pairs(c, 5) + _pair(c, 4, 4) + _pair(c, 3, 5) + _pair(c, 0, 6)
        )
        masses[6 * TILE + x] = (
            c[7 * LINE] + _three_pairs(c, 6) + _pair(c, 5, 4) + _pair(c, 4, 5) + _pair(c, 3, 6)
        ) + _pair(c, 0, 7)
        masses[7 * TILE + x] = (
            c[8 * LINE] + _three_pairs(c, 7) + _pair(c, 6, 4) + _pair(c, 6, 5) + _pair(c, 5, 6)
        ) + (_pair(c, 3, 7) + _pair(c, 0, 8))


cdef inline void _grow_columns(
    const float* shorter, const float* above, const float* below, float_out taller, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(count):
        taller[x] = shorter[x] + (fabsf(above[x]) + fabsf(below[x]))


cdef inline void _add_logs(
    const float* masses, float floor, float weight, float_out out, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(count):
        out[x] += weight * quick_log2(masses[x] + floor)


cdef void _tile(
    const float* measure, Py_ssize_t height, Py_ssize_t width, Py_ssize_t y, Py_ssize_t left,
    Py_ssize_t count, const float* floors, const float* weights, float* out,
) noexcept nogil:
    cdef float columns[(RADIUS + 1) * LINE]
    cdef float masses[RADIUS * TILE]
    cdef Py_ssize_t origin = RADIUS - left, x, r, source
    cdef Py_ssize_t first = max(left - RADIUS, 0), last = min(left + count + RADIUS, width)
    for x in range(first, last):
        columns[origin + x] = fabsf(measure[y * width + x])
    for r in range(1, RADIUS + 1):
        _grow_columns(
            &columns[(r - 1) * LINE + origin + first],
            measure + mirror(y - r, height) * width + first,
            measure + mirror(y + r, height) * width + first,
            &columns[r * LINE + origin + first],
            last - first,
        )
    for x in range(left - RADIUS, first):
        source = mirror(x, width)
        for r in range(RADIUS + 1):
            columns[r * LINE + origin + x] = columns[r * LINE + origin + source]
    for x in range(last, left + count + RADIUS):
        source = mirror(x, width)
        for r in range(RADIUS + 1):
            columns[r * LINE + origin + x] = columns[r * LINE + origin + source]
    _disc_masses(&columns[RADIUS], masses, count)
    for x in range(count):
        out[x] = 0
    for r in range(RADIUS):
        if weights[r] != 0:
            _add_logs(&masses[r * TILE], floors[r], weights[r], out, count)


def slopes(
    const float[:, ::1] measure, Py_ssize_t top, Py_ssize_t left, const float[::1] floors,
    const float[::1] weights, float[:, ::1] out, int n_threads,
):
    """Write Σ weights[r − 1] · log2(floors[r − 1] + the sum of |measure| within r), with mirrored borders.

    Parameters
    ----------
    measure : (H, W), IN
    floors, weights : (RADIUS,), IN
    out : OUT
        The part of the plane from (top, left).
    """
    cdef Py_ssize_t height = measure.shape[0], width = measure.shape[1], y, x, tile
    for y in prange(out.shape[0], nogil=True, num_threads=n_threads, schedule="guided"):
        for tile in range((out.shape[1] + TILE - 1) // TILE):
            x = tile * TILE
            _tile(
                &measure[0, 0], height, width, top + y, left + x, min(TILE, out.shape[1] - x), &floors[0],
                &weights[0], &out[y, x],
            )
