"""The first three power sums of a plane, column by column, so that they vectorise in a fixed order.

Reference: `test_colour_follows_its_definition_inside_the_mask` in tests/features/test_scale_ladder.py.
"""

from libc.stdint cimport uint8_t

from common cimport double_out, pixel


cdef inline void add_row(
    const pixel* row, const uint8_t* inside, double pivot, Py_ssize_t width, double_out sums
) noexcept nogil:
    cdef double value
    cdef Py_ssize_t x
    for x in range(width):
        value = (row[x] - pivot) * inside[x] if inside else row[x] - pivot
        sums[x] += value
        sums[width + x] += value * value
        sums[2 * width + x] += value * value * value


def add_columns(
    const pixel[:, ::1] plane,  # IN
    const uint8_t[:, ::1] mask,  # IN: or None
    double pivot,  # a value near the mean, so that the powers do not cancel
    double[:, ::1] sums,  # INOUT: (3, width)
):
    """Add (plane - pivot) ** (k + 1), inside the mask if there is one, to sums[k]."""
    cdef Py_ssize_t y
    with nogil:
        for y in range(plane.shape[0]):
            if mask is None:
                add_row(&plane[y, 0], NULL, pivot, plane.shape[1], &sums[0, 0])
            else:
                add_row(&plane[y, 0], &mask[y, 0], pivot, plane.shape[1], &sums[0, 0])
