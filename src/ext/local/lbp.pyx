"""Local binary patterns, counted or stored.

The image is cut into cache-sized tiles, each widened once to a type in which interpolation is exact for whole
numbers. A pass takes a tile as one long row and sets the bits of two opposite samples, which share their
weights. Eight samples that all fall on pixels need no tile, and make byte codes straight from the image.
Reference: `codes` and `mapped` in tests/reference/lbp.py.
"""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cython.parallel cimport prange
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from common cimport band_start, cache_line, pixel, popcount, uint8_out
from lbp_mapping cimport NONE, RI, Mapping, map_codes

cdef extern from *:
    ctypedef uint32_t* codes_out "uint32_t* __restrict"

ctypedef fused wide:
    int32_t
    float
    double

ctypedef fused label:
    uint8_t
    uint32_t

cdef enum:
    STRIP = 2048  # the most columns handled at a time
    MOST_POINTS = 32
    CORNERS = 4  # the pixels round a sample
    BYTE_POINTS = 8  # up to this many, raw codes are counted and the counts mapped
    BYTE_CODES = 1 << BYTE_POINTS
    MOST_COPIED_SLOTS = 2048  # a larger histogram has one copy, since more would leave the cache
    TILE_SPARE = 32  # values after a tile, for whole vectors and alignment
    TILE_WIDTH = 256
    TILE_BYTES = 8192
    WEIGHT_BITS = 23  # the weights of a sample sum to 2^23, so 255 times that fits int32
    COPIES = 4  # neighbouring pixels count into separate histograms, or equal codes would queue

cdef struct Sample:
    Py_ssize_t rows[CORNERS]
    Py_ssize_t columns[CORNERS]
    int32_t weights[CORNERS]

cdef struct Plan:
    Sample samples[MOST_POINTS]
    int points
    Py_ssize_t margin
    Mapping mapping
    bint on_pixels  # eight samples that need no interpolation
    Py_ssize_t n_slots  # what is counted: raw codes up to BYTE_POINTS, bins beyond
    Py_ssize_t copy_stride  # between the COPIES, which a cache line keeps out of step; 0 for one copy
    uint32_t byte_labels[BYTE_CODES]
    const uint64_t* ri_bits
    const uint32_t* ri_ranks

cdef struct Job:
    const void* plane
    const uint8_t* mask
    Py_ssize_t itemsize, height, width
    uint32_t* codes  # where codes are stored; NULL to count them


cdef inline Py_ssize_t _offset(
    const Plan* plan, Py_ssize_t point, Py_ssize_t corner, Py_ssize_t stride
) noexcept nogil:
    return plan.samples[point].rows[corner] * stride + plan.samples[point].columns[corner]


cdef inline void _compare_eight(
    const Plan* plan, const pixel* centre, Py_ssize_t width, uint8_out codes, Py_ssize_t count
) noexcept nogil:
    cdef const pixel* around[8]
    cdef Py_ssize_t x, point
    cdef uint8_t code
    for point in range(8):
        around[point] = centre + _offset(plan, point, 0, width)
    for x in range(count):
        code = 0
        for point in range(8):
            code |= <uint8_t>(1 << point) if around[point][x] >= centre[x] else <uint8_t>0
        codes[x] = code


cdef inline bint _reaches(const wide** at, Py_ssize_t x, const wide* w, wide centre, wide slack) noexcept nogil:
    """Whether the sample Σ w[k] at[k][x] / 2^WEIGHT_BITS is at least the centre."""
    if wide is int32_t:
        return w[0] * at[0][x] + w[1] * at[1][x] + w[2] * at[2][x] + w[3] * at[3][x] >= centre << WEIGHT_BITS
    else:
        # This grouping is the same after a quarter turn, which swaps the two side corners.
        return (w[0] * (at[0][x] - centre) + w[3] * (at[3][x] - centre)) + (
            w[1] * (at[1][x] - centre) + w[2] * (at[2][x] - centre)
        ) >= slack * <wide>fabs(centre)


cdef inline void _compare_pair(
    const Plan* plan, int first, int second, const wide* centre, Py_ssize_t stride, wide slack,
    codes_out codes, Py_ssize_t count,
) noexcept nogil:
    cdef const wide* one[CORNERS]
    cdef const wide* other[CORNERS]
    cdef wide weights[CORNERS]
    cdef uint32_t one_bit = 1U << first, other_bit = 1U << second
    cdef Py_ssize_t x, corner
    for corner in range(CORNERS):
        one[corner] = centre + _offset(plan, first, corner, stride)
        other[corner] = centre + _offset(plan, second, corner, stride)
        weights[corner] = <wide>plan.samples[first].weights[corner]
    if weights[0] == 1 << WEIGHT_BITS:
        for x in range(count):
            codes[x] |= (one_bit if one[0][x] >= centre[x] else 0U) | (
                other_bit if other[0][x] >= centre[x] else 0U
            )
    else:
        for x in range(count):
            codes[x] |= (one_bit if _reaches(one, x, weights, centre[x], slack) else 0U) | (
                other_bit if _reaches(other, x, weights, centre[x], slack) else 0U
            )


cdef inline void _whole_neighbourhoods(
    const Plan* plan, const uint8_t* mask, Py_ssize_t width, uint8_out whole, Py_ssize_t count
) noexcept nogil:
    cdef const uint8_t* at
    cdef Py_ssize_t x, point, corner
    memcpy(whole, mask, count)
    for point in range(plan.points):
        for corner in range(CORNERS):
            if plan.samples[point].weights[corner]:
                at = mask + _offset(plan, point, corner, width)
                for x in range(count):
                    whole[x] &= at[x]


cdef inline void _emit(
    const Plan* plan, const Job* job, Py_ssize_t y, Py_ssize_t left, const label* labels, Py_ssize_t count,
    uint32_t* counts,
) noexcept nogil:
    """Count or store the labels of one row of a strip."""
    cdef uint8_t whole[STRIP]
    cdef uint32_t* stored
    cdef Py_ssize_t x, stride = plan.copy_stride
    if job.codes != NULL:
        stored = job.codes + (y - plan.margin) * (job.width - 2 * plan.margin) + left - plan.margin
        for x in range(count):
            stored[x] = plan.byte_labels[labels[x]] if plan.points <= BYTE_POINTS else labels[x]
    elif job.mask != NULL:
        _whole_neighbourhoods(plan, job.mask + y * job.width + left, job.width, whole, count)
        for x in range(count):
            counts[(x & (COPIES - 1)) * stride + labels[x]] += whole[x]
    else:
        _count(labels, count, counts, counts + stride, counts + 2 * stride, counts + 3 * stride)


cdef inline void _count(
    const label* labels, Py_ssize_t count, uint32_t* a, uint32_t* b, uint32_t* c, uint32_t* d
) noexcept nogil:
    cdef Py_ssize_t x = 0
    while x + 8 <= count:
        a[labels[x]] += 1
        b[labels[x + 1]] += 1
        c[labels[x + 2]] += 1
        d[labels[x + 3]] += 1
        a[labels[x + 4]] += 1
        b[labels[x + 5]] += 1
        c[labels[x + 6]] += 1
        d[labels[x + 7]] += 1
        x += 8
    while x < count:
        a[labels[x]] += 1
        x += 1


cdef void _square_band(
    const Plan* plan, const Job* job, const pixel* plane, Py_ssize_t top, Py_ssize_t bottom, uint32_t* counts
) noexcept nogil:
    cdef uint8_t codes[STRIP]
    cdef Py_ssize_t margin = plan.margin, width = job.width, y, left, count, start
    cdef Py_ssize_t end = (job.height - margin) * width - margin
    for y in range(top, bottom):
        left = margin
        while left < width - margin:
            count = min(<Py_ssize_t>STRIP, width - margin - left)
            start = y * width + left
            # Running on into the next row is cheaper than a scalar tail; those codes are not used.
            _compare_eight(plan, plane + start, width, codes, min((count + 31) & ~31, end - start))
            _emit(plan, job, y, left, <const uint8_t*>codes, count, counts)
            left += count


cdef inline void _widen(const pixel* source, wide* target, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(count):
        target[x] = <wide>source[x]


cdef inline void _load_row(const Job* job, Py_ssize_t start, wide* row, Py_ssize_t count) noexcept nogil:
    if wide is int32_t:
        _widen(<const uint8_t*>job.plane + start, row, count)
    elif wide is double and job.itemsize == 2:
        _widen(<const uint16_t*>job.plane + start, row, count)
    else:
        memcpy(row, <const wide*>job.plane + start, count * sizeof(wide))


cdef inline uint32_t _rank(const Plan* plan, uint32_t rotation) noexcept nogil:
    """The bin of a smallest rotation: how many smaller ones there are."""
    cdef uint64_t below = (1ULL << (rotation & 63)) - 1
    return plan.ri_ranks[rotation >> 6] + popcount(plan.ri_bits[rotation >> 6] & below)


cdef int _circle_band(
    const Plan* plan, const Job* job, wide slack, Py_ssize_t top, Py_ssize_t bottom, uint32_t* counts
) noexcept nogil:
    cdef Py_ssize_t margin = plan.margin, left, count, rows, run, x, y
    # Tiles grow with the radius, so that their margins stay a small part of the work.
    cdef Py_ssize_t columns = min(max(<Py_ssize_t>TILE_WIDTH, 8 * margin), <Py_ssize_t>STRIP)
    cdef Py_ssize_t stride = min(columns + 2 * margin, job.width)
    cdef Py_ssize_t depth = min(max(TILE_BYTES // <Py_ssize_t>sizeof(wide) // stride, 2 * margin), bottom - top)
    cdef Py_ssize_t tile_size = (depth + 2 * margin) * stride + TILE_SPARE
    cdef int point, half = 0 if plan.points & 1 else plan.points // 2
    cdef wide* tile = <wide*>calloc(tile_size * sizeof(wide) + (depth * stride + TILE_SPARE) * sizeof(uint32_t), 1)
    if tile == NULL:
        return 1
    cdef uint32_t* codes = <uint32_t*>cache_line(tile + tile_size)
    while top < bottom:
        rows, left = min(depth, bottom - top), margin
        while left < job.width - margin:
            count = min(columns, job.width - margin - left)
            stride = count + 2 * margin
            for y in range(rows + 2 * margin):
                _load_row(job, (top + y - margin) * job.width + left - margin, tile + y * stride, stride)
            run = ((rows - 1) * stride + count + 7) & ~7
            memset(codes, 0, run * sizeof(uint32_t))
            for point in range(plan.points - half):
                _compare_pair(plan, point, point + half, tile + margin * (stride + 1), stride, slack, codes, run)
            if plan.points > BYTE_POINTS:
                map_codes(codes, run, plan.mapping, plan.points)
                if plan.mapping == RI and job.codes == NULL:
                    for x in range(run):
                        codes[x] = _rank(plan, codes[x])
            for y in range(rows):
                _emit(plan, job, top + y, left, <const uint32_t*>codes + y * stride, count, counts)
            left += count
        top += rows
    free(tile)
    return 0


cdef int _band(const Plan* plan, const Job* job, int band, int n_bands, uint32_t* counts) noexcept nogil:
    """Returns 1 if memory ran out."""
    cdef Py_ssize_t rows = job.height - 2 * plan.margin
    cdef Py_ssize_t top = plan.margin + band_start(band, n_bands, rows)
    cdef Py_ssize_t bottom = plan.margin + band_start(band + 1, n_bands, rows)
    if plan.on_pixels:  # the item size tells the gate's dtypes apart
        if job.itemsize == 1:
            _square_band(plan, job, <const uint8_t*>job.plane, top, bottom, counts)
        elif job.itemsize == 2:
            _square_band(plan, job, <const uint16_t*>job.plane, top, bottom, counts)
        elif job.itemsize == 4:
            _square_band(plan, job, <const float*>job.plane, top, bottom, counts)
        else:
            _square_band(plan, job, <const double*>job.plane, top, bottom, counts)
        return 0
    # The slack is a float's rounding error, in units of the weights: 2^-23 and 2^-50 of the centre.
    if job.itemsize == 1:
        return _circle_band[int32_t](plan, job, 0, top, bottom, counts)
    if job.itemsize == 4:
        return _circle_band[float](plan, job, -1, top, bottom, counts)
    return _circle_band[double](plan, job, 0 if job.itemsize == 2 else -1.0 / (1 << 27), top, bottom, counts)


cdef int _run(const Plan* plan, const Job* job, int n_bands, uint32_t* counts, Py_ssize_t size) noexcept nogil:
    cdef int band, failed = 0
    if n_bands == 1:
        return _band(plan, job, 0, 1, counts)
    for band in prange(n_bands, num_threads=n_bands, schedule="static"):
        failed += _band(plan, job, band, n_bands, counts + band * size)
    return failed


cdef int64_t _histogram(
    const Plan* plan, const Job* job, int n_bands, double* out, Py_ssize_t n_bins
) noexcept nogil:
    """Fill `out` with a unit-sum histogram. Returns how many pixels counted, or -1 if memory ran out."""
    cdef Py_ssize_t copies = COPIES if plan.copy_stride else 1, size = plan.copy_stride or plan.n_slots, k, slot
    cdef uint32_t* counts = <uint32_t*>calloc(n_bands * copies * size, sizeof(uint32_t))
    cdef int64_t total = 0
    if counts == NULL or _run(plan, job, n_bands, counts, copies * size):
        free(counts)
        return -1
    for k in range(1, n_bands * copies):
        for slot in range(plan.n_slots):
            counts[slot] += counts[k * size + slot]
    if plan.points <= BYTE_POINTS and plan.mapping != NONE:
        memset(counts + size, 0, n_bins * sizeof(uint32_t))
        for slot in range(plan.n_slots):
            k = _rank(plan, plan.byte_labels[slot]) if plan.mapping == RI else plan.byte_labels[slot]
            counts[size + k] += counts[slot]
        memcpy(counts, counts + size, n_bins * sizeof(uint32_t))
    for k in range(n_bins):
        total += counts[k]
    for k in range(n_bins):
        out[k] = <int32_t>counts[k] / <double>max(total, 1)
    free(counts)
    return total


@cython.final
@cython.auto_pickle(False)
cdef class Pattern:
    """One neighbourhood and mapping, which never changes once built.

    `samples` is (points, 3, 4): the rows, columns and weights of each sample's corners, nearest first and
    farthest last. `ri_bits` marks the smallest rotations, and `ri_ranks` counts those before each word.
    """

    cdef Plan plan
    cdef const uint64_t[::1] ri_bits
    cdef const uint32_t[::1] ri_ranks
    cdef readonly Py_ssize_t margin, n_bins

    def __init__(self, const int32_t[:, :, ::1] samples, margin, int mapping, n_bins, ri_bits, ri_ranks):
        cdef Plan* plan = &self.plan
        cdef Py_ssize_t point, corner
        plan.points, plan.mapping = samples.shape[0], <Mapping>mapping
        plan.margin = self.margin = margin
        self.n_bins = n_bins
        plan.on_pixels = plan.points == BYTE_POINTS
        for point in range(plan.points):
            plan.on_pixels &= samples[point, 2, 0] == 1 << WEIGHT_BITS
            for corner in range(CORNERS):
                plan.samples[point].rows[corner] = samples[point, 0, corner]
                plan.samples[point].columns[corner] = samples[point, 1, corner]
                plan.samples[point].weights[corner] = samples[point, 2, corner]
        plan.n_slots = 1 << plan.points if plan.points <= BYTE_POINTS else self.n_bins
        plan.copy_stride = max(plan.n_slots, self.n_bins) + 16 if plan.n_slots <= MOST_COPIED_SLOTS else 0
        if plan.points <= BYTE_POINTS:
            for point in range(plan.n_slots):
                plan.byte_labels[point] = point
            map_codes(plan.byte_labels, BYTE_CODES, plan.mapping, plan.points)
        if ri_bits is not None:
            self.ri_bits, self.ri_ranks = ri_bits, ri_ranks
            plan.ri_bits, plan.ri_ranks = &self.ri_bits[0], &self.ri_ranks[0]

    def histograms(
        self,
        planes,  # IN: (C, H, W), contiguous, in one of the `pixel` types
        const uint8_t[:, ::1] mask,  # IN: or None; a pixel counts if all that it compares lies inside
        out,  # OUT: contiguous float64, in C equal shares
        Py_ssize_t offset, int n_threads,
    ):
        """Write each plane's histogram at `offset` in its share of `out`. Returns the pixels counted."""
        cdef Py_buffer source, target
        cdef Job job
        cdef Py_ssize_t index, share
        cdef int64_t total = 0
        # Plain buffers, because a fused signature would cost as much as a 64x64 image.
        PyObject_GetBuffer(planes, &source, PyBUF_C_CONTIGUOUS)
        PyObject_GetBuffer(out, &target, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE)
        job = Job(NULL, NULL, source.itemsize, source.shape[1], source.shape[2], NULL)
        if mask is not None:
            job.mask = &mask[0, 0]
        share = target.len // sizeof(double) // source.shape[0]
        with nogil:
            for index in range(source.shape[0]):
                job.plane = <char*>source.buf + index * job.height * job.width * job.itemsize
                total = _histogram(
                    &self.plan, &job, n_threads, <double*>target.buf + index * share + offset, self.n_bins
                )
                if total < 0:
                    break
        PyBuffer_Release(&source)
        PyBuffer_Release(&target)
        if total < 0:
            raise MemoryError
        return total

    def codes(
        self,
        const pixel[:, ::1] plane,  # IN: (H, W)
        uint32_t[:, ::1] out,  # OUT: (H - 2 margin, W - 2 margin)
        int n_threads,
    ):
        """Write the mapped codes of the pixels that lie at least `margin` inside the plane."""
        cdef Job job = Job(&plane[0, 0], NULL, sizeof(pixel), plane.shape[0], plane.shape[1], &out[0, 0])
        cdef int failed
        with nogil:
            failed = _run(&self.plan, &job, n_threads, NULL, 0)
        if failed:
            raise MemoryError
