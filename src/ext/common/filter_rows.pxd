"""One row of a symmetric filter, for kernels that filter as they go.

`taps[0]` is the centre weight and `taps[k]` the weight at distance k on either side. Reference:
`scipy.ndimage.correlate1d` with `mode="reflect"`.
"""

from common cimport float_out, mirror


cdef inline void add_four_pairs(
    float_out out, const float** before, const float** after, const float* taps, Py_ssize_t width
) noexcept nogil:
    """out += Σ taps[k] (before[k] + after[k]) for k < 4, so `out` is loaded and stored a quarter as often."""
    cdef const float *a0 = before[0]
    cdef const float *a1 = before[1]
    cdef const float *a2 = before[2]
    cdef const float *a3 = before[3]
    cdef const float *b0 = after[0]
    cdef const float *b1 = after[1]
    cdef const float *b2 = after[2]
    cdef const float *b3 = after[3]
    cdef float t0 = taps[0], t1 = taps[1], t2 = taps[2], t3 = taps[3]
    cdef Py_ssize_t x
    for x in range(width):
        out[x] += (t0 * (a0[x] + b0[x]) + t1 * (a1[x] + b1[x])) + (
            t2 * (a2[x] + b2[x]) + t3 * (a3[x] + b3[x])
        )


cdef inline void filter_across(
    const float* lines, Py_ssize_t n_lines, Py_ssize_t stride, Py_ssize_t line,
    const float* taps, Py_ssize_t radius, float_out out, Py_ssize_t width,
) noexcept nogil:
    """Filter across `n_lines` lines that lie `stride` apart, mirrored at both ends, at index `line`."""
    cdef const float* before[4]
    cdef const float* after[4]
    cdef const float* centre = lines + line * stride
    cdef float tap = taps[0]
    cdef Py_ssize_t x, pair, k = 1
    for x in range(width):
        out[x] = tap * centre[x]
    while k + 3 <= radius:
        for pair in range(4):
            before[pair] = lines + mirror(line - k - pair, n_lines) * stride
            after[pair] = lines + mirror(line + k + pair, n_lines) * stride
        add_four_pairs(out, before, after, taps + k, width)
        k += 4
    while k <= radius:
        before[0] = lines + mirror(line - k, n_lines) * stride
        after[0] = lines + mirror(line + k, n_lines) * stride
        tap = taps[k]
        for x in range(width):
            out[x] += tap * (before[0][x] + after[0][x])
        k += 1


cdef inline void filter_along(
    float* padded, const float* taps, Py_ssize_t radius, float_out out, Py_ssize_t width
) noexcept nogil:
    """Filter the row at `padded + radius`, after mirroring it into the `radius` cells on each side."""
    cdef float* row = padded + radius
    cdef Py_ssize_t k
    for k in range(radius):
        row[-1 - k] = row[mirror(-1 - k, width)]
        row[width + k] = row[mirror(width + k, width)]
    filter_across(padded, 2 * radius + 1, 1, radius, taps, radius, out, width)


cdef inline void blur_row(
    const float* plane, Py_ssize_t height, Py_ssize_t width, Py_ssize_t y,
    const float* taps, Py_ssize_t radius, float* padded, float_out out,
) noexcept nogil:
    """Row `y` of the plane filtered along both axes. `padded` is scratch of width + 2 * radius."""
    filter_across(plane, height, width, y, taps, radius, padded + radius, width)
    filter_along(padded, taps, radius, out, width)
