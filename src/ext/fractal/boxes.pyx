"""Box counts and box masses of a binary image, packed so that a word holds 64 rows of one column.

Pooling two columns is an OR, and pooling down a column is a shift and an OR, so a word handles 64 pixels at
every box size. The packed image has a strip of zeros above it and another below, for shifts to read.
"""

from cython.parallel cimport prange
from libc.math cimport log2
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from common cimport band_start, popcount, trailing_zeros, uint8_out

cdef extern from *:
    ctypedef uint64_t* words_out "uint64_t* __restrict"
    const uint64_t FULL "(~(uint64_t)0)"

cdef enum:
    LEVELS = 7  # boxes of 1 to 64 pixels
    CHUNK = 1024  # columns that are worked on at once
    PACKED_CHUNK = 4096  # and those packed at once: long runs of a row arrive sooner from memory
    LANES = 32  # bytes in a vector
    MOST_BANDS = 32
    FIXED_ONE = 65536  # sums in fixed point do not depend on their order

cdef struct Bitmap:
    const uint64_t* set  # both point at the word of pixel (0, 0)
    const uint64_t* mask
    Py_ssize_t stride, top, bottom, left, right

cdef struct Changes:  # of the pixels XOR the first
    uint8_t most, least_less_one
    uint8_t bits  # of the pixels themselves, as long as all are 0 or 1

cdef union Masses:
    uint64_t words[CHUNK >> 2]
    int16_t boxes[CHUNK]

cdef struct Tally:
    int64_t covered[4][LEVELS]  # by the grid's corner
    int64_t area, mass, squares


cdef inline uint64_t _first_bits(Py_ssize_t count) noexcept nogil:
    return 0 if count <= 0 else FULL if count >= 64 else ~(FULL << count)


cdef inline void _pack_bytes(
    const uint8_t** rows, Py_ssize_t start, Py_ssize_t stop, uint8_t first, uint8_out out, Changes* seen
) noexcept nogil:
    cdef uint8_t change, packed, most = seen.most, least = seen.least_less_one
    cdef Py_ssize_t x, y
    for x in range(start, stop):
        packed = 0
        for y in range(8):
            change = rows[7 - y][x] ^ first
            packed = packed + packed + min(change, <uint8_t>1)
            most = max(most, change)
            least = min(least, <uint8_t>(change - 1))  # no change wraps round to 255
        out[x] = packed
    seen.most, seen.least_less_one = most, least


cdef inline void _pack_flags(
    const uint8_t** rows, Py_ssize_t start, Py_ssize_t stop, uint8_t first, uint8_out out, Changes* seen
) noexcept nogil:
    """`_pack_bytes` for pixels of 0 and 1, in half the operations. Others leave `seen.bits` above 1."""
    cdef uint8_t packed, bits = seen.bits, changes = 0, flips = -first
    cdef Py_ssize_t x, y
    for x in range(start, stop):
        packed = 0
        for y in range(8):
            packed = packed + packed + rows[7 - y][x]
            bits |= rows[7 - y][x]
        out[x] = packed ^ flips
        changes |= packed ^ flips
    seen.bits = bits
    if changes and bits <= 1:
        seen.most, seen.least_less_one = 1, 0


cdef inline void _pack_run(
    const uint8_t** rows, Py_ssize_t start, Py_ssize_t stop, uint8_t first, uint8_out out, Changes* seen
) noexcept nogil:
    if seen.bits <= 1:
        _pack_flags(rows, start, stop, first, out, seen)
    if seen.bits > 1:
        _pack_bytes(rows, start, stop, first, out, seen)


cdef void _pack_words(
    const uint8_t* pixels, Py_ssize_t stride, Py_ssize_t n_rows, Py_ssize_t count, uint8_t first,
    uint64_t* out, Changes* seen,
) noexcept nogil:
    cdef uint8_t packed[8][PACKED_CHUNK + 2 * LANES]
    cdef const uint8_t* rows[8]
    cdef uint8_t* out_bytes = <uint8_t*>out  # words are little-endian
    cdef Py_ssize_t byte, y, x, whole = count & -LANES if count >= LANES else count
    for byte in range((n_rows + 7) // 8):
        for y in range(8):
            rows[y] = pixels + min(8 * byte + y, n_rows - 1) * stride
        _pack_run(rows, 0, whole, first, packed[byte], seen)
        if whole < count:  # one more vector, overlapping the last
            _pack_run(rows, count - LANES, count, first, packed[byte], seen)
    for byte in range((n_rows + 7) // 8, 8):
        memset(packed[byte], 0, count)
    for x in range(count):
        for byte in range(8):
            out_bytes[8 * x + byte] = packed[byte][x]
    for x in range(count if n_rows < 64 else 0):
        out[x] &= _first_bits(n_rows)


cdef int _pack_band(
    const uint8_t* pixels, Py_ssize_t height, Py_ssize_t width, uint8_t first, uint64_t* out, int band,
    int n_bands,
) noexcept nogil:
    """Set a bit where a pixel is not `first`. Gives their one value XOR `first`, or 256 if they differ."""
    cdef Changes seen = Changes(0, 255, first)
    cdef Py_ssize_t n_strips = (height + 63) // 64, strip, chunk, x
    for strip in range(band_start(band, n_bands, n_strips), band_start(band + 1, n_bands, n_strips)):
        for chunk in range((width + PACKED_CHUNK - 1) // PACKED_CHUNK):
            x = chunk * PACKED_CHUNK
            _pack_words(
                pixels + 64 * strip * width + x, width, min(64, height - 64 * strip),
                min(PACKED_CHUNK, width - x), first, out + strip * width + x, &seen,
            )
            if <uint8_t>(seen.most - 1) != seen.least_less_one:
                return 256
    return seen.most


def pack(const uint8_t[:, ::1] plane, uint8_t first, uint64_t[:, ::1] bits, int n_threads):
    """Pack where `plane` is not `first`. Gives that other value, `first` if none, or -1 if several.

    `bits` is (ceil(H / 64) + 2, W).
    """
    cdef Py_ssize_t height = plane.shape[0], width = plane.shape[1]
    cdef int band, change, any_bits = 0, all_bits = 511
    with nogil:
        memset(&bits[0, 0], 0, width * sizeof(uint64_t))
        memset(&bits[bits.shape[0] - 1, 0], 0, width * sizeof(uint64_t))
        if n_threads == 1:  # a small image takes less time than entering a parallel region
            any_bits = all_bits = _pack_band(&plane[0, 0], height, width, first, &bits[1, 0], 0, 1)
        else:
            for band in prange(n_threads, num_threads=n_threads, schedule="static"):
                change = _pack_band(&plane[0, 0], height, width, first, &bits[1, 0], band, n_threads)
                any_bits |= change
                all_bits &= change if change else 511
    return first if any_bits == 0 else first ^ any_bits if any_bits == all_bits < 256 else -1


cdef void _select(uint64_t* bits, const Bitmap* image, bint invert) noexcept nogil:
    """Invert the set if asked, and cut it to the mask."""
    cdef Py_ssize_t width = image.stride, strip, x
    cdef uint64_t flips
    for strip in range((image.bottom + 63) // 64):
        flips = _first_bits(image.bottom - 64 * strip) if invert else 0
        for x in range(strip * width, (strip + 1) * width):
            bits[x] = (bits[x] ^ flips) & (FULL if image.mask == NULL else image.mask[x])


cdef inline uint64_t _union(const uint64_t* words, Py_ssize_t stride, Py_ssize_t count) noexcept nogil:
    cdef uint64_t seen = 0
    cdef Py_ssize_t index
    for index in range(count):
        seen |= words[index * stride]
    return seen


cdef bint _shrink_to_set(Bitmap* box) noexcept nogil:
    """Move the edges in to the set's bounding box. False if the set is empty."""
    cdef Py_ssize_t first = 0, last = (box.bottom - 1) // 64, width = box.stride, doubling
    cdef uint64_t highest, lowest
    while not (highest := _union(box.set + first * width, 1, width)):
        first += 1
        if first > last:
            return False
    while not (lowest := _union(box.set + last * width, 1, width)):
        last -= 1
    for doubling in range(6):
        lowest |= lowest >> (1 << doubling)
    box.top, box.bottom = 64 * first + trailing_zeros(highest), 64 * last + popcount(lowest)
    while not _union(box.set + first * width + box.left, width, last + 1 - first):
        box.left += 1
    while not _union(box.set + first * width + box.right - 1, width, last + 1 - first):
        box.right -= 1
    return True


cdef inline void _load(
    const uint64_t* plane, const Bitmap* box, Py_ssize_t top, Py_ssize_t left, Py_ssize_t count, words_out out
) noexcept nogil:
    """The 64 rows from `top`, in `count` columns from `left`; columns outside the box are empty."""
    cdef int shift = top & 63
    cdef const uint64_t* upper = plane + (top - shift) // 64 * box.stride
    cdef const uint64_t* lower = upper + box.stride
    cdef Py_ssize_t start = max(box.left - left, 0), stop = min(box.right - left, count), x
    for x in range(start):
        out[x] = 0
    if shift:
        for x in range(start, stop):
            out[x] = upper[left + x] >> shift | lower[left + x] << (64 - shift)
    else:
        for x in range(start, stop):
            out[x] = upper[left + x]
    for x in range(stop, count):
        out[x] = 0


cdef inline void _pool(const uint64_t* cells, int level, words_out out, Py_ssize_t count) noexcept nogil:
    """Merge 2x2 boxes into one. A box is a run of bits, all set if it is occupied."""
    cdef int half = 1 << (level - 1)
    cdef uint64_t upper_halves = FULL // _first_bits(2 * half) * _first_bits(half), cell
    cdef Py_ssize_t x
    for x in range(count):
        cell = cells[2 * x] | cells[2 * x + 1]
        cell = (cell | cell >> half) & upper_halves
        out[x] = cell | cell << half


cdef inline void _pool_pixels(const uint64_t* pixels, int level, words_out out, Py_ssize_t count) noexcept nogil:
    """What `level` rounds of `_pool` give, in one step. `level` is at least 3."""
    cdef uint64_t run = _first_bits(1 << level), tops = FULL // run, cell
    cdef uint64_t lanes[4]
    cdef Py_ssize_t x, lane
    for x in range(count):
        for lane in range(4):
            lanes[lane] = 0
        for _ in range(1 << (level - 3)):
            for lane in range(4):
                lanes[lane] |= pixels[lane] | pixels[4 + lane]
            pixels += 8
        cell = lanes[0] | lanes[1] | lanes[2] | lanes[3]
        # Adding ones to a run's lower bits carries into its highest if any is set.
        cell |= (cell & ~(tops << ((1 << level) - 1))) + tops * (run >> 1)
        out[x] = (cell >> ((1 << level) - 1) & tops) * run


cdef inline Py_ssize_t _count_bits(const uint64_t* words, uint64_t rows, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t total = 0, x, block
    for block in range(count // 8):  # spelt out by eights, or the loop's own steps take most of the time
        for x in range(8):
            total += popcount(words[8 * block + x] & rows)
    for x in range(count & -8, count):
        total += popcount(words[x] & rows)
    return total


cdef void _cover_chunk(
    const Bitmap* box, Py_ssize_t top, Py_ssize_t left, int finest, int coarsest, int64_t* covered
) noexcept nogil:
    """Add at each level how many of the region's pixels lie in occupied boxes."""
    cdef uint64_t pyramid[2 * CHUNK]
    cdef uint64_t inside[CHUNK]
    cdef uint64_t* cells = pyramid
    cdef uint64_t rows = _first_bits(box.bottom - top) & ~_first_bits(box.top - top)
    cdef Py_ssize_t count = min(CHUNK, (box.right - left + 63) & -64), x, total, side
    cdef Py_ssize_t start = max(box.left - left, 0), stop = min(box.right - left, count)
    cdef int level, pooled = 0
    cdef const uint64_t* finer = cells
    if top & 63 or start or stop < count:
        _load(box.set, box, top, left, count, cells)
    else:  # the packed image serves as it is
        finer = box.set + top // 64 * box.stride + left
    if box.mask != NULL:
        _load(box.mask, box, top, left, count, inside)
    if finest >= 3:
        cells, count = cells + count, count >> finest
        _pool_pixels(finer, finest, cells, count)
        finer, pooled = cells, finest
    for level in range(pooled, coarsest + 1):
        if level > pooled:
            cells, count = cells + count, count // 2
            _pool(finer, level, cells, count)
            finer = cells
        if level < finest:
            continue
        total, side = 0, 1 << level
        if box.mask != NULL:
            for x in range(start, stop):
                total += popcount(finer[x >> level] & rows & inside[x])
        else:
            total = _count_bits(finer, rows, count)
            total *= side
            total -= (start & (side - 1)) * popcount(finer[start >> level] & rows)
            total -= (-stop & (side - 1)) * popcount(finer[(stop - 1) >> level] & rows)
        covered[level] += total


cdef inline int _first_own_level(const Bitmap* box, int corner) noexcept nogil:
    """Below this level, boxes fit a side exactly, so this corner's grid is that of another."""
    cdef int down = trailing_zeros(box.bottom - box.top) + 1 if corner & 1 else 0
    cdef int across = trailing_zeros(box.right - box.left) + 1 if corner & 2 else 0
    return max(down, across)


cdef void _cover_band(
    const Bitmap* box, int corner, int finest, int coarsest, int band, int n_bands, int64_t* covered
) noexcept nogil:
    cdef Py_ssize_t n_strips = (box.bottom - box.top + 63) // 64, strip, chunk
    cdef Py_ssize_t top = box.bottom - 64 * n_strips if corner & 1 else box.top
    cdef Py_ssize_t left = box.left - ((box.left - box.right) & 63 if corner & 2 else 0)
    finest = max(finest, _first_own_level(box, corner))
    if finest > coarsest:
        return
    for strip in range(band_start(band, n_bands, n_strips), band_start(band + 1, n_bands, n_strips)):
        for chunk in range((box.right - left + CHUNK - 1) // CHUNK):
            _cover_chunk(box, top + 64 * strip, left + CHUNK * chunk, finest, coarsest, covered)


cdef inline uint64_t _nibble_counts(uint64_t word) noexcept nogil:
    word -= word >> 1 & 0x5555555555555555ULL
    return (word & 0x3333333333333333ULL) + (word >> 2 & 0x3333333333333333ULL)


cdef inline void _weigh_bytes(const uint64_t* words, Py_ssize_t count, int n_bytes, Tally* tally) noexcept nogil:
    """Whole 8x8 boxes in up to CHUNK columns. A box is one byte of eight words, so a sum weighs eight."""
    cdef uint64_t pairs[CHUNK >> 1]  # of columns four apart
    cdef Masses masses
    cdef uint64_t word, rows = _first_bits(8 * n_bytes), totals = 0
    cdef int32_t squares = 0
    cdef Py_ssize_t n_words = count // 8, x, column
    for x in range(n_words):
        for column in range(4):
            word = _nibble_counts(words[8 * x + column]) + _nibble_counts(words[8 * x + 4 + column])
            pairs[4 * x + column] = (word & 0x0F0F0F0F0F0F0F0FULL) + (word >> 4 & 0x0F0F0F0F0F0F0F0FULL)
    for x in range(n_words):
        word = (pairs[4 * x] + pairs[4 * x + 1] + pairs[4 * x + 2] + pairs[4 * x + 3]) & rows
        masses.words[x] = word & 0x00FF00FF00FF00FFULL
        masses.words[n_words + x] = word >> 8 & 0x00FF00FF00FF00FFULL
    for x in range(2 * n_words):
        totals += masses.words[x]
    for x in range(8 * n_words):
        squares += masses.boxes[x] * masses.boxes[x]
    for column in range(4):
        tally.mass += totals >> 16 * column & 0xFFFF
    tally.area += 8 * n_bytes * count
    tally.squares += <int64_t>squares * FIXED_ONE


cdef inline void _weigh_box(
    const Bitmap* image, Py_ssize_t top, Py_ssize_t left, Py_ssize_t side, Tally* tally
) noexcept nogil:
    """Add a, m and m² side² / a, for a box with a pixels in the region and m in the set."""
    cdef uint64_t rows = _first_bits(min(side, image.bottom - top)) << (top & 63)
    cdef Py_ssize_t start = top // 64 * image.stride + left, x
    cdef int64_t mass = 0, area = 0
    for x in range(start, start + min(side, image.right - left)):
        mass += popcount(image.set[x] & rows)
        area += popcount(rows if image.mask == NULL else image.mask[x] & rows)
    tally.area += area
    tally.mass += mass
    if mass:
        tally.squares += mass * mass * FIXED_ONE * side * side // area


cdef void _weigh_strip(const Bitmap* image, Py_ssize_t strip, Py_ssize_t side, Tally* tally) noexcept nogil:
    cdef Py_ssize_t n_rows = min(64, image.bottom - 64 * strip), y, x
    cdef Py_ssize_t quick = image.right & -8 if side == 8 and image.mask == NULL else 0
    for x in range((quick + CHUNK - 1) // CHUNK):
        _weigh_bytes(
            image.set + strip * image.stride + x * CHUNK, min(CHUNK, quick - x * CHUNK), n_rows // 8, tally
        )
    for y in range((n_rows + side - 1) // side):
        for x in range(quick // 8 if y < n_rows // 8 else 0, (image.right + side - 1) // side):
            _weigh_box(image, 64 * strip + y * side, x * side, side, tally)


cdef Tally _tally_band(
    const Bitmap* image, const Bitmap* box, int finest, int coarsest, Py_ssize_t side, int band, int n_bands
) noexcept nogil:
    cdef Tally tally
    cdef Py_ssize_t n_strips = (image.bottom + 63) // 64, strip
    cdef int corner
    memset(&tally, 0, sizeof(Tally))
    for corner in range(4):
        _cover_band(box, corner, finest, coarsest, band, n_bands, tally.covered[corner])
    for strip in range(band_start(band, n_bands, n_strips), band_start(band + 1, n_bands, n_strips)):
        _weigh_strip(image, strip, side, &tally)
    return tally


cdef double _fewest_boxes(const Bitmap* box, const Tally* tallies, int n_bands, int level) noexcept nogil:
    cdef int64_t side = 1 << level, least = 0, covered
    cdef int corner, band
    for corner in range(4):
        if level >= _first_own_level(box, corner):
            covered = 0
            for band in range(n_bands):
                covered += tallies[band].covered[corner][level]
            least = min(least, covered) if corner else covered
    return <double>least / (min(side, box.bottom - box.top) * min(side, box.right - box.left))


def dimension_and_lacunarity(
    uint64_t[:, ::1] bits, const uint64_t[:, ::1] mask, Py_ssize_t height, bint invert, int finest,
    int coarsest, int lacunarity_level, int n_threads,
):
    """As `features.fractal_dimension` defines them; a level is the log2 of a box's side. Uses up `bits`."""
    cdef Bitmap box, image = Bitmap(&bits[1, 0], NULL, bits.shape[1], 0, height, 0, bits.shape[1])
    cdef Tally tallies[MOST_BANDS]
    cdef int n_bands = min(n_threads, MOST_BANDS), side = 1 << lacunarity_level, band, level, count
    cdef double moment = 0, area = 0, mass = 0
    cdef int64_t squares = 0
    if mask is not None:
        image.mask = &mask[1, 0]
    box = image
    with nogil:
        if invert or image.mask != NULL:
            _select(&bits[1, 0], &image, invert)
        if not _shrink_to_set(&box):
            with gil:
                return 0.0, 1.0
        while coarsest > 1 and 4 << coarsest > max(box.bottom - box.top, box.right - box.left):
            coarsest -= 1
        finest = min(finest, coarsest - 1)
        if n_bands == 1:
            tallies[0] = _tally_band(&image, &box, finest, coarsest, side, 0, 1)
        else:
            for band in prange(n_bands, num_threads=n_bands, schedule="static"):
                tallies[band] = _tally_band(&image, &box, finest, coarsest, side, band, n_bands)
    for level in range(finest, coarsest + 1):
        moment += (finest + coarsest - 2 * level) * log2(_fewest_boxes(&box, tallies, n_bands, level))
    for band in range(n_bands):
        area += tallies[band].area
        mass += tallies[band].mass
        squares += tallies[band].squares
    count = coarsest - finest + 1
    return 6 * moment / (count * (count * count - 1)), squares * area / (mass * mass * side * side * FIXED_ONE)
