"""Whole-image passes of the input gate: planes, luma, moments and linear rescaling.

Float sums are kept per row in eight fixed lanes, so they do not depend on threads or vector width.
Reference: `transpose`, `image @ [0.299, 0.587, 0.114]`, `mean` and `std`.
"""

from cython.parallel cimport prange
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from common cimport float_out, pixel, real

cdef enum:
    LANES = 8
    RUN = 256  # pixels converted to doubles at a time
    SMALL_BYTES = 65536  # a plane up to this size is summed sooner than the GIL could be handed over
    RED = 299  # thousandths of the BT.601 luma
    GREEN = 587
    BLUE = 114
    EXACT_RUN = 65536  # this many squares of bytes fit 32 bits


cdef inline void _split_three(
    const pixel* row, pixel* first, pixel* second, pixel* third, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        first[x] = row[3 * x]
        second[x] = row[3 * x + 1]
        third[x] = row[3 * x + 2]


def split_three(const pixel[:, :, ::1] image, pixel[:, :, ::1] planes, int n_threads):
    """Copy `image`, (H, W, 3), IN, to `planes`, (3, H, W), OUT."""
    cdef Py_ssize_t y
    for y in prange(image.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        _split_three(&image[y, 0, 0], &planes[0, y, 0], &planes[1, y, 0], &planes[2, y, 0], image.shape[1])


cdef inline void _luma_row(
    const pixel* red, const pixel* green, const pixel* blue, real* out, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        # Whole-number weights keep equal lumas equal, and a grey picture stored as RGB unchanged.
        if pixel is uint8_t:
            out[x] = <real><int32_t>(RED * red[x] + GREEN * green[x] + BLUE * blue[x]) / <real>1000
        else:
            out[x] = <real>(
                green[x] + (RED * (<double>red[x] - green[x]) + BLUE * (<double>blue[x] - green[x])) / 1000
            )


def luma(const pixel[:, :, ::1] planes, real[:, ::1] out, int n_threads):
    """Write the luma of `planes`, (3, H, W), IN, to `out`, (H, W), OUT."""
    cdef Py_ssize_t y
    for y in prange(out.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        _luma_row(&planes[0, y, 0], &planes[1, y, 0], &planes[2, y, 0], &out[y, 0], out.shape[1])


cdef inline void _byte_sums(const uint8_t* row, Py_ssize_t width, int64_t pivot, double* out) noexcept nogil:
    cdef Py_ssize_t start = 0, x
    cdef int64_t total = 0, squares = 0
    cdef uint32_t run_total, run_squares
    while start < width:
        run_total = run_squares = 0
        for x in range(start, min(start + EXACT_RUN, width)):
            run_total += row[x]
            run_squares += row[x] * row[x]
        total += run_total
        squares += run_squares
        start += EXACT_RUN
    # Σ (v - p) = Σ v - n p, and Σ (v - p)² = Σ v² - 2 p Σ v + n p², exactly.
    out[0] = total - width * pivot
    out[1] = squares - 2 * pivot * total + width * pivot * pivot


cdef inline void _row_sums(
    const pixel* row, const uint8_t* inside, Py_ssize_t width, double pivot, double* out
) noexcept nogil:
    cdef double values[RUN]
    cdef double total[LANES]
    cdef double squares[LANES]
    cdef Py_ssize_t start = 0, count, x, lane
    for lane in range(LANES):
        total[lane] = squares[lane] = 0
    while start < width:
        count = min(<Py_ssize_t>RUN, width - start)
        for x in range(count):
            values[x] = row[start + x] - pivot
        if inside != NULL:
            for x in range(count):
                values[x] *= inside[start + x]
        while count % LANES:
            values[count] = 0
            count += 1
        for x in range(count // LANES):
            for lane in range(LANES):
                total[lane] += values[LANES * x + lane]
                squares[lane] += values[LANES * x + lane] * values[LANES * x + lane]
        start += RUN
    out[0] = out[1] = 0
    for lane in range(LANES):
        out[0] += total[lane]
        out[1] += squares[lane]


cdef inline void _any_row_sums(
    const pixel* row, const uint8_t* inside, Py_ssize_t width, double pivot, double* out
) noexcept nogil:
    if inside != NULL:
        _row_sums(row, inside, width, pivot, out)
    elif pixel is uint8_t:
        _byte_sums(row, width, <int64_t>pivot, out)
    else:
        _row_sums(row, NULL, width, pivot, out)


def sums(
    const pixel[:, ::1] plane, const uint8_t[:, ::1] mask, double pivot, double[:, ::1] rows, int n_threads
):
    """Return the sums of (value - pivot) and of its square, inside the mask.

    Parameters
    ----------
    plane : (H, W), IN
    mask : (H, W) of 0 and 1, or None, IN
    pivot : a pixel's value, so that the squares do not cancel
    rows : (H, 2), SCRATCH
    """
    cdef Py_ssize_t y, height = plane.shape[0], width = plane.shape[1]
    cdef bint masked = mask is not None
    cdef double total = 0, squares = 0
    if not masked and height * width * sizeof(pixel) <= SMALL_BYTES:
        for y in range(height):
            _any_row_sums(&plane[y, 0], NULL, width, pivot, &rows[y, 0])
    else:
        for y in prange(height, nogil=True, num_threads=n_threads, schedule="static"):
            _any_row_sums(&plane[y, 0], &mask[y, 0] if masked else NULL, width, pivot, &rows[y, 0])
    for y in range(plane.shape[0]):
        total += rows[y, 0]
        squares += rows[y, 1]
    return total, squares


cdef inline void _rescale_row(
    const pixel* row, const uint8_t* inside, float_out out, Py_ssize_t width,
    double origin, double gain, float low, float high,
) noexcept nogil:
    cdef Py_ssize_t x
    cdef float value
    for x in range(width):
        value = <float>((row[x] - origin) * gain)
        value = value if value > low else low
        out[x] = value if value < high else high
    if inside != NULL:
        for x in range(width):
            out[x] = out[x] if inside[x] else 0


def rescale(
    const pixel[:, ::1] plane, const uint8_t[:, ::1] mask, double origin, double gain, float low, float high,
    float[:, ::1] out, int n_threads,
):
    """Write (value - origin) * gain, clipped to low..high, and 0 outside the mask.

    Parameters
    ----------
    plane : (H, W), IN
    mask : (H, W) of 0 and 1, or None, IN
    out : (H, W), OUT
    """
    cdef Py_ssize_t y
    cdef bint masked = mask is not None
    for y in prange(plane.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        _rescale_row(
            &plane[y, 0], &mask[y, 0] if masked else NULL, &out[y, 0], plane.shape[1], origin, gain, low, high
        )
