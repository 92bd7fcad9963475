"""The cosine transform and its inverse along one axis, for lengths whose prime factors are 2, 3 and 5.

Sixteen lines go at a time, as the real and imaginary parts of eight Fourier transforms (after Makhoul, 1980).
They lie side by side in a strip, so that every step is a whole-vector operation.
"""

from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from common cimport cache_line, float_out

cdef enum:
    LANES = 8
    ROW = 16

LINES = ROW

cdef struct Axis:
    Py_ssize_t size
    const int32_t* radices  # their product is the size
    const int32_t* places  # each index with its digits reversed
    const float* roots  # the cosine and sine of 2πk / size
    const float* shifts  # and of πk / (2 size)


cdef inline void butterfly(
    int radix, float_out a, float_out b, float_out c, float_out d, float_out e, const float* roots, Py_ssize_t k
) noexcept nogil:
    """Turn the first `radix` rows by multiples of root k, and replace them by their Fourier transform."""
    cdef float[5] x, y, cosine, sine
    cdef float px, py, qx, qy, mx, my, nx, ny, ux, uy, vx, vy
    cdef float c1 = 0.309016994, s1 = 0.951056516, c2 = -0.809016994, s2 = 0.587785252
    cdef float half = 0.5, s3 = 0.866025404
    cdef Py_ssize_t re, im, j
    for j in range(1, radix):
        cosine[j], sine[j] = roots[2 * j * k], roots[2 * j * k + 1]
    for re in range(LANES):
        im = re + LANES
        x[0], y[0] = a[re], a[im]
        x[1], y[1] = b[re] * cosine[1] - b[im] * sine[1], b[re] * sine[1] + b[im] * cosine[1]
        if radix > 2:
            x[2], y[2] = c[re] * cosine[2] - c[im] * sine[2], c[re] * sine[2] + c[im] * cosine[2]
        if radix > 3:
            x[3], y[3] = d[re] * cosine[3] - d[im] * sine[3], d[re] * sine[3] + d[im] * cosine[3]
        if radix == 2:
            a[re], a[im], b[re], b[im] = x[0] + x[1], y[0] + y[1], x[0] - x[1], y[0] - y[1]
        elif radix == 3:
            px, py, vx, vy = x[1] + x[2], y[1] + y[2], s3 * (x[1] - x[2]), s3 * (y[1] - y[2])
            ux, uy = x[0] - half * px, y[0] - half * py
            a[re], a[im] = x[0] + px, y[0] + py
            b[re], b[im], c[re], c[im] = ux - vy, uy + vx, ux + vy, uy - vx
        elif radix == 4:
            px, py, ux, uy = x[0] + x[2], y[0] + y[2], x[0] - x[2], y[0] - y[2]
            qx, qy, vx, vy = x[1] + x[3], y[1] + y[3], x[1] - x[3], y[1] - y[3]
            a[re], a[im], c[re], c[im] = px + qx, py + qy, px - qx, py - qy
            b[re], b[im], d[re], d[im] = ux - vy, uy + vx, ux + vy, uy - vx
        else:
            x[4], y[4] = e[re] * cosine[4] - e[im] * sine[4], e[re] * sine[4] + e[im] * cosine[4]
            px, py, mx, my = x[1] + x[4], y[1] + y[4], x[1] - x[4], y[1] - y[4]
            qx, qy, nx, ny = x[2] + x[3], y[2] + y[3], x[2] - x[3], y[2] - y[3]
            a[re], a[im] = x[0] + (px + qx), y[0] + (py + qy)
            ux, uy = x[0] + (c1 * px + c2 * qx), y[0] + (c1 * py + c2 * qy)
            vx, vy = s1 * mx + s2 * nx, s1 * my + s2 * ny
            b[re], b[im], e[re], e[im] = ux - vy, uy + vx, ux + vy, uy - vx
            ux, uy = x[0] + (c2 * px + c1 * qx), y[0] + (c2 * py + c1 * qy)
            vx, vy = s2 * mx - s1 * nx, s2 * my - s1 * ny
            c[re], c[im], d[re], d[im] = ux - vy, uy + vx, ux + vy, uy - vx


cdef inline void merge(int radix, float* strip, Py_ssize_t span, const Axis* axis) noexcept nogil:
    """Merge each `radix` transforms of length `span` into one."""
    cdef Py_ssize_t gap = span * ROW, skip = axis.size // (radix * span), group, k
    cdef float* row
    for group in range(skip):
        for k in range(span):
            row = strip + radix * gap * group + k * ROW
            butterfly(
                radix, row, row + gap, row + 2 * gap if radix > 2 else NULL,
                row + 3 * gap if radix > 3 else NULL, row + 4 * gap if radix > 4 else NULL, axis.roots, k * skip,
            )


cdef void fourier(float* strip, const Axis* axis) noexcept nogil:
    """Σ x[n]·exp(2πi·nk / size) in place, from rows at their `places`."""
    cdef const int32_t* radix = axis.radices
    cdef Py_ssize_t span = 1
    while span < axis.size:  # a constant in each call lets the compiler drop the choice from the loop
        if radix[0] == 2:
            merge(2, strip, span, axis)
        elif radix[0] == 3:
            merge(3, strip, span, axis)
        elif radix[0] == 4:
            merge(4, strip, span, axis)
        else:
            merge(5, strip, span, axis)
        span, radix = span * radix[0], radix + 1


cdef inline Py_ssize_t folded(Py_ssize_t index, Py_ssize_t size) noexcept nogil:
    """Even samples go forwards from the start, and odd ones backwards from the end."""
    return size - 1 - index // 2 if index & 1 else index // 2


cdef inline void shift_out(
    const float* own, const float* other, float cosine, float sine, float_out out
) noexcept nogil:
    cdef Py_ssize_t re, im
    for re in range(LANES):
        im = re + LANES
        out[re] = cosine * (own[re] + other[re]) - sine * (own[im] - other[im])
        out[im] = cosine * (own[im] + other[im]) + sine * (own[re] - other[re])


cdef inline void shift_in(
    const float* own, const float* other, float cosine, float sine, float_out out
) noexcept nogil:
    cdef Py_ssize_t re, im
    for re in range(LANES):
        im = re + LANES
        out[re] = cosine * (own[re] + other[im]) - sine * (own[im] - other[re])
        out[im] = cosine * (own[im] - other[re]) + sine * (own[re] + other[im])


cdef void transform_strip(
    float* lines, Py_ssize_t stride, float* strip, const Axis* axis, bint inverse
) noexcept nogil:
    """Transform 16 neighbouring columns, whose rows lie `stride` apart, in place."""
    cdef Py_ssize_t size = axis.size, k
    cdef const float* shifts = axis.shifts
    cdef float gain = 0.5 / size
    if inverse:
        memcpy(strip, lines, ROW * sizeof(float))
        for k in range(1, size):
            shift_in(
                lines + k * stride, lines + (size - k) * stride, shifts[2 * k], shifts[2 * k + 1],
                strip + axis.places[k] * ROW,
            )
        fourier(strip, axis)
        for k in range(size):
            memcpy(lines + k * stride, strip + folded(k, size) * ROW, ROW * sizeof(float))
    else:
        for k in range(size):
            memcpy(strip + axis.places[folded(k, size)] * ROW, lines + k * stride, ROW * sizeof(float))
        fourier(strip, axis)
        for k in range(size):
            shift_out(
                strip + k * ROW, strip + (size - k if k else 0) * ROW, gain * shifts[2 * k],
                gain * shifts[2 * k + 1], lines + k * stride,
            )


cdef inline void turn_block(const float* block, Py_ssize_t n_rows, float_out out) noexcept nogil:
    """Transpose 128 floats that lie in `n_rows` rows."""
    cdef Py_ssize_t n_columns = LANES * ROW // n_rows, y, x
    for y in range(n_rows):
        for x in range(n_columns):
            out[x * n_rows + y] = block[y * n_columns + x]


cdef void transform_rows(
    float* rows, Py_ssize_t stride, Py_ssize_t count, float* lines, float* strip, const Axis* axis, bint inverse
) noexcept nogil:
    """Transform up to 16 rows, by way of their transpose. Rows are padded to a multiple of 16."""
    cdef float block[LANES * ROW]
    cdef Py_ssize_t x, y
    memset(block, 0, sizeof(block))
    for x in range(0, axis.size, 8):
        for y in range(count):
            memcpy(block + y * LANES, rows + y * stride + x, LANES * sizeof(float))
        turn_block(block, ROW, lines + x * ROW)
    transform_strip(lines, ROW, strip, axis, inverse)
    for x in range(0, axis.size, 8):
        turn_block(lines + x * ROW, LANES, block)
        for y in range(count):
            memcpy(rows + y * stride + x, block + y * LANES, LANES * sizeof(float))


def transform(
    float[:, :, ::1] planes, Py_ssize_t width, bint down, bint inverse, const int32_t[::1] radices,
    const int32_t[::1] places, const float[::1] roots, const float[::1] shifts, float[:, ::1] scratch,
):
    """Transform `planes[:, :, :width]` in place, as SciPy's `dct` or `idct` does with `norm="forward"`.

    The rows are padded to a multiple of 16. `scratch` has 32 (length + 8) floats for each thread.
    """
    cdef Axis axis = Axis(places.shape[0], &radices[0], &places[0], &roots[0], &shifts[0])
    cdef Py_ssize_t height = planes.shape[1], stride = planes.shape[2], task, first, y
    cdef Py_ssize_t n_strips = ((width if down else height) + ROW - 1) // ROW
    cdef int n_threads = scratch.shape[0]
    cdef float* strip
    for task in prange(planes.shape[0] * n_strips, nogil=True, num_threads=n_threads, schedule="guided"):
        strip, first = <float*>cache_line(&scratch[threadid(), 0]), task % n_strips * ROW
        if down:
            for y in range(height if first + ROW > width else 0):  # the padding is paired with real columns
                memset(&planes[task // n_strips, y, width], 0, (first + ROW - width) * sizeof(float))
            transform_strip(&planes[task // n_strips, 0, first], stride, strip, &axis, inverse)
        else:
            transform_rows(
                &planes[task // n_strips, first, 0], stride, min(<Py_ssize_t>ROW, height - first),
                strip + axis.size * ROW, strip, &axis, inverse,
            )
