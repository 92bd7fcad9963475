"""The rungs of `scale_ladder`, and the sums behind each one's statistics.

A rung is resampled from the image, or from the rung an octave finer, whose place it then takes. Each fixed
band of its pixels writes a row of sums, and the rows are added in order.

Every prange is in `ladder_sums` itself: in a nogil function, Cython would take the GIL before each one.
"""

from cpython.exc cimport PyErr_CheckSignals
from cython.parallel cimport prange
from libc.string cimport memcpy

from common cimport band_start
from ladder_layout cimport ENERGIES, ENVELOPE_PAIRS, FIRST_ENVELOPE, FIRST_LAG, POOLINGS, SHAPE_PAIRS

include "ladder_bands.pxi"

cdef enum:
    OCTAVE = 4
    TAPS = 8
    LAG_REACH = 8
    PIXELS_BETWEEN_SIGNALS = 1 << 22

BAND_PIXELS = BAND
SUMS_BEFORE_LAGS = FIRST_LAG

# The fields, pooled over cells, in a zero frame of 3 rows and 1 column.
cdef struct Cells:
    float* fields
    Py_ssize_t rows, columns, width, stride


cdef inline Cells pooled(Cells finer) noexcept nogil:
    cdef Cells cells
    cells.fields = finer.fields + FIELDS * finer.stride
    cells.rows, cells.columns = (finer.rows + 1) // 2, (finer.columns + 1) // 2
    cells.width = cells.columns + 2
    cells.stride = (cells.rows + 6) * cells.width
    return cells


cdef inline Cells unpooled(float* fields, Py_ssize_t height, Py_ssize_t width) noexcept nogil:
    return Cells(fields, height - 2 * BORDER, width - 2 * BORDER, 0, 0)


cdef void cell_row(Rung* rung, float mean_energy, Cells finer, Cells cells, Py_ssize_t y) noexcept nogil:
    """Row y of the cells, counted from the top of their frame."""
    cdef float* out = cells.fields + y * cells.width
    cdef Py_ssize_t k, at
    for k in range(FIELDS):
        memset(out + k * cells.stride, 0, cells.width * sizeof(float))
    y -= 3
    if not 0 <= y < cells.rows:
        return
    if not finer.stride:
        at = rung.first + 2 * y * rung.width
        field_row(rung.level[0] + at, rung.keep + at, rung.width, mean_energy, cells.columns, out + 1, cells.stride)
        return
    for k in range(FIELDS):
        at = k * finer.stride + (3 + 2 * y) * finer.width + 1
        pool_row(finer.fields + at, finer.fields + at + finer.width, cells.columns, out + k * cells.stride + 1)


cdef void mix_rows(
    const float* plane, Py_ssize_t width, const int* rows, const float* taps, float_out out
) noexcept nogil:
    cdef const float* line[TAPS]
    cdef Py_ssize_t k, x
    for k in range(TAPS):
        line[k] = plane + rows[k] * width
    for x in range(width):
        out[x] = (
            (taps[0] * line[0][x] + taps[1] * line[1][x]) + (taps[2] * line[2][x] + taps[3] * line[3][x])
        ) + ((taps[4] * line[4][x] + taps[5] * line[5][x]) + (taps[6] * line[6][x] + taps[7] * line[7][x]))


cdef void mix_strip(
    const float* plane, Py_ssize_t width, const int* rows, const float* taps, Py_ssize_t top, Py_ssize_t n_rows,
    float* strip, float_out out,
) noexcept nogil:
    """Up to 8 mixed rows from `top` on, written as columns of `out`, which is `n_rows` wide."""
    cdef Py_ssize_t count = min(<Py_ssize_t>8, n_rows - top), x, y
    for y in range(count):
        mix_rows(plane, width, rows + (top + y) * TAPS, taps + (top + y) * TAPS, strip + y * width)
    if count == 8:  # a constant length unrolls
        for x in range(width):
            for y in range(8):
                out[x * n_rows + top + y] = strip[y * width + x]
    else:
        for x in range(width):
            for y in range(count):
                out[x * n_rows + top + y] = strip[y * width + x]


cdef Py_ssize_t keep_row(
    const float* coverage, float least, Py_ssize_t height, Py_ssize_t width, Py_ssize_t y, float_out keep
) noexcept nogil:
    """Write 1 where pixels count and 0 elsewhere, and return their number."""
    cdef Py_ssize_t x, count = 0
    memset(keep, 0, width * sizeof(float))
    if BORDER <= y < height - BORDER:
        for x in range(BORDER, width - BORDER):
            keep[x] = 1 if coverage == NULL or coverage[y * width + x] > least else 0
            count += keep[x] != 0
    return count


cdef void add_bands(const double* bands, Py_ssize_t n_bands, Py_ssize_t n, double* out) noexcept nogil:
    cdef Py_ssize_t band, k
    memcpy(out, bands, n * sizeof(double))
    for band in range(1, n_bands):
        for k in range(n):
            out[k] += bands[band * n + k]


cdef inline Py_ssize_t count_bands(Py_ssize_t n_pixels) noexcept nogil:
    return (n_pixels + BAND - 1) // BAND


cdef int hear_signals(Py_ssize_t n_pixels) except -1 nogil:
    if n_pixels > PIXELS_BETWEEN_SIGNALS:
        with gil:
            PyErr_CheckSignals()
    return 0


def work_floats(Py_ssize_t height, Py_ssize_t width):
    """The size of `work`, for a rung's three coarser levels and later for its cells."""
    cdef Cells cells = unpooled(NULL, height, width)
    cdef Py_ssize_t total = 0
    for _ in range(POOLINGS):
        cells.fields, cells.stride = NULL, 0
        cells = pooled(cells)
        total += FIELDS * cells.stride
    return max(total, 3 * height * width)


def ladder_sums(
    const float[:, :, ::1] image, const Py_ssize_t[:, ::1] shapes, const int[:, ::1] rows,
    const float[:, ::1] taps, const Py_ssize_t[:, ::1] offsets, const int[::1] threads, float least_coverage,
    Py_ssize_t fewest_pixels, double least_energy, float[:, ::1] octave, float[::1] keep, float[::1] work,
    int16_t[::1] ripple, float[:, ::1] lines, double[:, ::1] bands, double[:, ::1] pairs, double[:, ::1] out,
):
    """Write a row for each rung: five mean energies, then the products of shapes, envelopes and lags.

    `image` is the plane and, if there is one, its mask. A rung of `shapes` takes its width and then its
    height from `rows` and `taps`, and is the transpose of its source, which no statistic sees. With a mask,
    `pairs` receives how many pairs of pixels each lag has. Returns how many rungs had `fewest_pixels`.

    Scratch: `octave` holds the first four rungs of each plane; `keep` one rung; `ripple` 8 more rows; `lines`
    8 rows for each thread; `bands` a row as long as `out`'s for each band.
    """
    cdef Py_ssize_t n_planes = image.shape[0], n_lags = pairs.shape[1], n_offsets = offsets.shape[1]
    cdef Py_ssize_t index, height, width, size, source_width, plane, part, k, y, band, n_bands, kept, start
    cdef Py_ssize_t first_tap = 0, n_rungs = shapes.shape[0]
    cdef Py_ssize_t places[OCTAVE + 1]
    cdef double totals[1 + ENERGIES]
    cdef float energy[ENERGIES]
    cdef double* partial = &bands[0, 0]
    cdef const float* source
    cdef float* place = NULL
    cdef int n_threads
    cdef Cells finer, cells
    cdef Rung rung
    places[0] = 0
    with nogil:
        for index in range(n_rungs):
            height, width, n_threads = shapes[index, 0], shapes[index, 1], threads[index]
            size = height * width
            if index < OCTAVE:
                places[index + 1] = places[index] + size

            source_width = image.shape[2] if index < OCTAVE else shapes[index - OCTAVE, 1]
            for plane in range(n_planes):
                place = &octave[plane, places[index % OCTAVE]]
                source = &image[plane, 0, 0] if index < OCTAVE else place
                for part in prange(n_threads, num_threads=n_threads, schedule="static"):
                    n_bands = (width + 7) // 8
                    for y in range(band_start(part, n_threads, n_bands), band_start(part + 1, n_threads, n_bands)):
                        mix_strip(
                            source, source_width, &rows[first_tap, 0], &taps[first_tap, 0], 8 * y, width,
                            &lines[part, 0], &work[0],
                        )
                for y in prange(height, num_threads=n_threads, schedule="static"):
                    k = first_tap + width + y
                    mix_rows(&work[0], width, &rows[k, 0], &taps[k, 0], place + y * width)
            first_tap += width + height
            hear_signals(size)

            source, kept = place if n_planes == 2 else NULL, 0
            for y in prange(height, num_threads=n_threads, schedule="static"):
                kept += keep_row(source, least_coverage, height, width, y, &keep[y * width])
            if kept < fewest_pixels:
                n_rungs = index
                break
            rung.level[0], rung.keep, rung.width = &octave[0, places[index % OCTAVE]], &keep[0], width
            rung.first = BORDER * (width + 1)
            rung.end = size - rung.first

            # Each level is the last under a 7-tap binomial whose taps lie 1, 2 and 4 apart.
            for k in range(3):
                place = &work[k * size]
                for part in prange(n_threads, num_threads=n_threads, schedule="static"):
                    for y in range(band_start(part, n_threads, height), band_start(part + 1, n_threads, height)):
                        smooth_row(rung.level[k], height, width, y, 1 << k, &lines[part, 0], place + y * width)
                rung.level[k + 1] = place
            hear_signals(size)

            n_bands = count_bands(rung.end - rung.first)
            for band in prange(n_bands, num_threads=n_threads, schedule="static"):
                energy_band(&rung, rung.first + band * BAND, partial + band * (1 + ENERGIES))
            add_bands(partial, n_bands, 1 + ENERGIES, totals)
            for k in range(ENERGIES):
                out[index, k] = totals[1 + k] / totals[0] + least_energy
                energy[k] = <float>out[index, k]

            memset(&ripple[0], 0, rung.first * sizeof(int16_t))
            memset(&ripple[rung.end], 0, (rung.first + LAG_REACH * width) * sizeof(int16_t))
            for band in prange(n_bands, num_threads=n_threads, schedule="static"):
                shape_band(&rung, rung.first + band * BAND, energy, &ripple[0], partial + band * SHAPE_PAIRS)
            add_bands(partial, n_bands, SHAPE_PAIRS, &out[index, ENERGIES])
            hear_signals(size)

            for plane in range(n_planes):
                if plane:
                    for k in range(size):
                        ripple[k] = <int16_t>keep[k]
                for band in prange(n_bands, num_threads=n_threads, schedule="static"):
                    start = rung.first + band * BAND
                    lag_band(
                        &ripple[0], start, min(start + BAND, rung.end), &offsets[index, 0], n_offsets,
                        partial + band * n_lags,
                    )
                add_bands(partial, n_bands, n_lags, &pairs[index, 0] if plane else &out[index, FIRST_LAG])

            cells = unpooled(&work[0], height, width)
            for k in range(POOLINGS):
                finer, cells = cells, pooled(cells)
                for y in prange(cells.rows + 6, num_threads=n_threads, schedule="static"):
                    cell_row(&rung, energy[0], finer, cells, y)
                n_bands = count_bands(cells.rows * cells.width)
                for band in prange(n_bands, num_threads=n_threads, schedule="static"):
                    start = 3 * cells.width + band * BAND
                    envelope_band(cells.fields, cells.stride, cells.width, start, partial + band * ENVELOPE_PAIRS)
                add_bands(partial, n_bands, ENVELOPE_PAIRS, &out[index, FIRST_ENVELOPE + k * ENVELOPE_PAIRS])
            hear_signals(size)
    return n_rungs
