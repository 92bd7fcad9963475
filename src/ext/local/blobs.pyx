"""4-connected blobs of both polarities, from runs, with no label image.

A thresholded row is packed into bits. Its runs start where the bits change, and a run joins the one above
wherever a stretch of equal bits begins. Runs are the nodes of a union-find forest whose parents always come
earlier, so one ordered pass numbers the blobs and sums their moments; a second finds each farthest pixel.
Reference: `shape_and_number` in tests/reference/blobs.py.
"""

from cython.parallel cimport prange
from libc.math cimport M_PI, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy, memset

from common cimport popcount, trailing_zeros, uint8_out

cdef enum:
    OUTSIDE = 255  # the level of a pixel outside the mask
    CHUNK = 1024  # pixels packed at a time

cdef enum:  # the bit rows of each image row
    SET_BITS
    RUN_STARTS
    INSIDE_MASK
    BIT_ROWS

cdef enum:  # kinds of blob
    ABOVE
    BELOW
    MASKED
    KINDS

cdef struct Totals:
    double count, area
    double irregularity  # Σ area · ((1 + √π · farthest) / √area − 1)

cdef struct Run:
    uint32_t start
    uint32_t parent  # after numbering, the run's blob

cdef struct Moments:
    int64_t twice_x
    int64_t y

cdef struct Point:
    double x
    double y

cdef union Centre:
    Moments sums
    Point mean

cdef struct Blob:
    Centre centre
    double farthest_squared
    uint32_t area
    uint32_t pixel  # the index of one of its pixels

cdef struct Forest:
    const uint8_t* levels
    Py_ssize_t height, width, n_words, n_blobs
    bint masked
    uint64_t* words  # [row][BIT_ROWS][n_words]
    Py_ssize_t* row_first  # each row's runs end with a marker that starts at `width`
    Run* runs
    Blob* blobs


cdef inline void _level_row(
    const float* plane, const float* blurred, const float* biases, Py_ssize_t n_biases, uint8_out out,
    Py_ssize_t width,
) noexcept nogil:
    cdef Py_ssize_t x, k
    memset(out, 0, width)
    for k in range(n_biases):
        for x in range(width):
            out[x] += plane[x] - blurred[x] > biases[k]


def levels(
    const float[:, ::1] plane, const float[:, ::1] blurred,  # IN
    const float[::1] biases,  # IN: fewer than OUTSIDE
    uint8_t[:, ::1] out,  # OUT: as large as the plane
    int n_threads,
):
    """Count, for each pixel, the biases by which it exceeds the blurred plane."""
    cdef Py_ssize_t y
    for y in prange(plane.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        _level_row(&plane[y, 0], &blurred[y, 0], &biases[0], biases.shape[0], &out[y, 0], plane.shape[1])


cdef inline void _pack_above(const uint8_t* row, uint8_t level, uint64_t* words, Py_ssize_t width) noexcept nogil:
    cdef uint8_t flags[CHUNK + 64]
    cdef uint64_t eight, word
    cdef Py_ssize_t left = 0, count, x, k
    while left < width:
        count = min(<Py_ssize_t>CHUNK, width - left)
        for x in range(count):
            flags[x] = row[left + x] > level
        memset(flags + count, 0, 64)
        for x in range((count + 63) // 64):
            word = 0
            for k in range(8):
                memcpy(&eight, flags + 64 * x + 8 * k, 8)
                word |= (eight * 0x0102040810204080ULL >> 56) << (8 * k)  # one bit from each byte
            words[left // 64 + x] = word
        left += CHUNK


cdef Py_ssize_t _pack(Forest* forest, uint8_t level) noexcept nogil:
    """Fill `words` and `row_first`. Returns the number of runs and markers."""
    cdef Py_ssize_t n_words = forest.n_words, total = 0, y, k
    cdef uint64_t last = ~0ULL >> (-forest.width & 63), carry, inside_carry
    cdef uint64_t* bits
    cdef uint64_t* starts
    cdef uint64_t* inside
    for y in range(forest.height):
        bits = forest.words + BIT_ROWS * y * n_words
        starts, inside = bits + RUN_STARTS * n_words, bits + INSIDE_MASK * n_words
        _pack_above(forest.levels + y * forest.width, level, bits, forest.width)
        if forest.masked:
            _pack_above(forest.levels + y * forest.width, OUTSIDE - 1, inside, forest.width)
        forest.row_first[y] = total
        carry, inside_carry = ~bits[0] & 1, 0
        for k in range(n_words):
            inside[k] = ~inside[k] if forest.masked else ~0ULL
            starts[k] = (bits[k] ^ (bits[k] << 1 | carry)) | (inside[k] ^ (inside[k] << 1 | inside_carry))
            carry, inside_carry = bits[k] >> 63, inside[k] >> 63
            if k == n_words - 1:
                starts[k] &= last
            total += popcount(starts[k])
        total += 1
    forest.row_first[forest.height] = total
    return total


cdef inline uint32_t _root(Run* runs, uint32_t run) noexcept nogil:
    cdef uint32_t parent
    run = runs[runs[run].parent].parent  # two steps settle most runs with no branch to mispredict
    while runs[run].parent != run:
        parent = runs[runs[run].parent].parent
        runs[run].parent = parent
        run = parent
    return run


cdef inline void _list_runs(Forest* forest, Py_ssize_t y) noexcept nogil:
    cdef const uint64_t* starts = forest.words + (BIT_ROWS * y + RUN_STARTS) * forest.n_words
    cdef Run* runs = forest.runs
    cdef Py_ssize_t run = forest.row_first[y], k
    cdef uint64_t word
    for k in range(forest.n_words):
        word = starts[k]
        while word:
            runs[run].start = 64 * k + trailing_zeros(word)
            runs[run].parent = run
            run += 1
            word &= word - 1
    runs[run].start = forest.width
    runs[run].parent = run


cdef inline Py_ssize_t _join_to_row_above(Forest* forest, Py_ssize_t y, uint32_t* clashes) noexcept nogil:
    """Returns how many fewer trees there are afterwards."""
    cdef Py_ssize_t n_words = forest.n_words, n_clashes = 0, joined = 0, k
    cdef const uint64_t* here = forest.words + BIT_ROWS * y * n_words
    cdef const uint64_t* above = here - BIT_ROWS * n_words
    cdef Run* runs = forest.runs
    cdef Py_ssize_t before_here = forest.row_first[y] - 1, before_above = forest.row_first[y - 1] - 1, run
    cdef uint64_t contacts, so_far, here_starts, above_starts
    cdef uint32_t old, new
    for k in range(n_words):
        here_starts, above_starts = here[RUN_STARTS * n_words + k], above[RUN_STARTS * n_words + k]
        # Where either row starts a run and both have one polarity, two runs touch for the first time.
        contacts = (here_starts | above_starts) & ~(here[k] ^ above[k])
        contacts &= here[INSIDE_MASK * n_words + k] & above[INSIDE_MASK * n_words + k]
        while contacts:
            so_far = contacts ^ (contacts - 1)  # the bits up to the next contact
            contacts &= contacts - 1
            run = before_here + popcount(here_starts & so_far)
            old, new = runs[run].parent, runs[before_above + popcount(above_starts & so_far)].parent
            runs[run].parent = new
            # A run's second contact may join two trees. Noting it for later keeps this loop free of branches.
            clashes[2 * n_clashes], clashes[2 * n_clashes + 1] = old, new
            n_clashes += (old != run) & (old != new)
            joined += old == run
        before_here += popcount(here_starts)
        before_above += popcount(above_starts)
    for k in range(n_clashes):
        old, new = _root(runs, clashes[2 * k]), _root(runs, clashes[2 * k + 1])
        runs[max(old, new)].parent = min(old, new)
        joined += old != new
    return joined


cdef void _number_blobs(Forest* forest) noexcept nogil:
    cdef Run* runs = forest.runs
    cdef Blob* blob
    cdef Py_ssize_t width = forest.width, y, run
    cdef uint32_t count = 0, parent, number
    cdef int64_t start, length
    for y in range(forest.height):
        for run in range(forest.row_first[y], forest.row_first[y + 1] - 1):
            parent = runs[run].parent
            runs[run].parent = count  # so that a root reads the next free number
            number = runs[parent].parent
            runs[run].parent = number
            count += parent == run
            start = runs[run].start
            length = runs[run + 1].start - start
            blob = forest.blobs + number
            blob.centre.sums.twice_x += length * (2 * start + length - 1)
            blob.centre.sums.y += length * y
            blob.area += length
            blob.pixel = y * width + start


cdef int _grow(Forest* forest, const uint8_t[:, ::1] levels, bint masked, uint8_t level) noexcept nogil:
    """Find the blobs of `levels > level` and of its complement. Returns 1 if memory ran out."""
    cdef Py_ssize_t height = levels.shape[0], width = levels.shape[1], n_words = (width + 63) // 64, n_runs, y
    cdef uint32_t* clashes
    forest[0] = Forest(&levels[0, 0], height, width, n_words, 0, masked, NULL, NULL, NULL, NULL)
    forest.words = <uint64_t*>malloc(BIT_ROWS * height * n_words * sizeof(uint64_t))
    forest.row_first = <Py_ssize_t*>malloc((height + 1) * sizeof(Py_ssize_t))
    if forest.words == NULL or forest.row_first == NULL:
        return 1
    n_runs = _pack(forest, level)
    forest.runs = <Run*>malloc(n_runs * sizeof(Run) + 2 * (width + 1) * sizeof(uint32_t))
    if forest.runs == NULL:
        return 1
    clashes = <uint32_t*>(forest.runs + n_runs)
    forest.n_blobs = n_runs - height
    for y in range(height):
        _list_runs(forest, y)
        if y:
            forest.n_blobs -= _join_to_row_above(forest, y, clashes)
    forest.blobs = <Blob*>calloc(forest.n_blobs, sizeof(Blob))
    if forest.blobs == NULL:
        return 1
    _number_blobs(forest)
    return 0


cdef void _release(Forest* forest) noexcept nogil:
    free(forest.words)
    free(forest.row_first)
    free(forest.runs)
    free(forest.blobs)


cdef void _find_farthest(Forest* forest) noexcept nogil:
    cdef const Run* runs = forest.runs
    cdef Blob* blob
    cdef Py_ssize_t y, run
    cdef double mean_x, mean_y, left, right, across, down, squared
    for run in range(forest.n_blobs):
        blob = forest.blobs + run
        mean_x, mean_y = blob.centre.sums.twice_x / (2.0 * blob.area), blob.centre.sums.y / <double>blob.area
        blob.centre.mean.x, blob.centre.mean.y = mean_x, mean_y
    for y in range(forest.height):
        right = 0
        for run in range(forest.row_first[y], forest.row_first[y + 1] - 1):
            blob = forest.blobs + runs[run].parent
            left, right = right, <int32_t>runs[run + 1].start
            across = max(blob.centre.mean.x - left, (right - 1) - blob.centre.mean.x)
            down = y - blob.centre.mean.y
            squared = across * across + down * down
            blob.farthest_squared = max(blob.farthest_squared, squared)


cdef int _measure(const uint8_t[:, ::1] levels, bint masked, uint8_t level, double* out) noexcept nogil:
    cdef Forest forest
    cdef const Blob* blob
    cdef Totals totals[KINDS]
    cdef Py_ssize_t k, kind
    cdef int failed = _grow(&forest, levels, masked, level)
    if not failed:
        _find_farthest(&forest)
        memset(totals, 0, sizeof(totals))
        for k in range(forest.n_blobs):
            blob = forest.blobs + k
            kind = BELOW * (forest.levels[blob.pixel] <= level) + MASKED * (forest.levels[blob.pixel] == OUTSIDE)
            totals[kind].count += 1
            totals[kind].area += blob.area
            totals[kind].irregularity += sqrt(blob.area) * (1 + sqrt(M_PI * blob.farthest_squared)) - blob.area
        for kind in range(<Py_ssize_t>MASKED):
            out[2 * kind] = totals[kind].irregularity / max(totals[kind].area, 1.0)
            out[2 * kind + 1] = totals[kind].count
    _release(&forest)
    return failed


def measure(
    const uint8_t[:, ::1] levels,  # IN
    bint masked,  # whether any level is OUTSIDE
    double[:, :, ::1] out,  # OUT: (n_levels, 2, 2)
    int n_threads,
):
    """Fill out[level, above or not] with the area-weighted irregularity and the number of blobs."""
    cdef Py_ssize_t turn, level, count = out.shape[0]
    cdef int failed = 0
    for turn in prange(count, nogil=True, num_threads=n_threads, schedule="dynamic"):
        # The middle levels have the most runs; starting with them lets the threads finish together.
        level = count // 2 + (-((turn + 1) // 2) if turn & 1 else turn // 2)
        failed += _measure(levels, masked, <uint8_t>level, &out[level, 0, 0])
    if failed:
        raise MemoryError


def label(
    const uint8_t[:, ::1] flags,  # IN: zeros and ones
    int32_t[:, ::1] out,  # OUT: the same shape
):
    """Number the blobs of ones from 1, in the order of their first pixels."""
    cdef Forest forest
    cdef Py_ssize_t y, x, run
    cdef uint32_t count = 0, number
    cdef int failed
    with nogil:
        failed = _grow(&forest, flags, False, 0)
        if not failed:
            for run in range(forest.n_blobs):
                number = forest.levels[forest.blobs[run].pixel]
                count += number
                forest.blobs[run].area = count * number  # now its label, or 0
            for y in range(forest.height):
                for run in range(forest.row_first[y], forest.row_first[y + 1] - 1):
                    number = forest.blobs[forest.runs[run].parent].area
                    for x in range(forest.runs[run].start, forest.runs[run + 1].start):
                        out[y, x] = number
        _release(&forest)
    if failed:
        raise MemoryError
