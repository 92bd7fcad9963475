"""Box counts and box masses of a binary image, packed so that a word holds 64 rows of one column.

Pooling two columns is an OR, and pooling down a column is a shift and an OR, so a word handles 64 pixels at
every box size. The packed image has a strip of zeros above it and another below, for shifts to read.

A level is the log2 of a box's side. Each level is counted on four grids, one from each corner of the set's
bounding box, and the fewest boxes win. A grid's last row of boxes is cut to a share f of their height. The count
is then f times that with the row kept, plus 1 - f times that with it merged into the row before; columns
likewise. So a filled rectangle gives its area and a line its length, wherever it lies. It is found in two
steps: each box counts as its share inside the bounding box and the mask, and `_cut_boxes` adds the rest.

Reference: `box_count` and `lacunarity` in tests/reference/fractal.py.
"""

from cython.parallel cimport prange
from libc.math cimport INFINITY
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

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
    SEVERAL = 256  # in place of a byte, where pixels have over two values
    ANY_CHANGE = 2 * SEVERAL - 1  # all the bits of a byte or of SEVERAL, so that an AND with it does nothing

cdef enum:  # a corner is a sum of these
    FROM_BOTTOM = 1
    FROM_RIGHT = 2
    CORNERS = 4

cdef struct Bitmap:
    const uint64_t* set  # both point at the word of pixel (0, 0)
    const uint64_t* mask  # or NULL
    Py_ssize_t stride  # words from one strip of 64 rows to the next
    Py_ssize_t top, bottom, left, right  # the part that counts, in pixels; bottom and right are past its end

cdef struct Grid:
    const Bitmap* box
    int corner
    Py_ssize_t side

cdef struct Changes:  # of the pixels XOR the first
    uint8_t most, least_less_one  # over those that are not 0; two values have most - 1 == least_less_one
    uint8_t bits  # of the pixels themselves, as long as all are 0 or 1

cdef union Masses:
    uint64_t words[CHUNK >> 2]
    int16_t boxes[CHUNK]

cdef struct Tally:
    int64_t covered[CORNERS][LEVELS]  # pixels of the region that lie in occupied boxes
    int64_t area, mass, squares  # the sums of `_weigh_box`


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
    """Set a bit where a pixel is not `first`. Gives their one value XOR `first`, or SEVERAL."""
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
                return SEVERAL
    return seen.most


def pack(const uint8_t[:, ::1] plane, uint8_t first, uint64_t[:, ::1] bits, int n_threads):
    """Set a bit wherever `plane` is not `first`.

    Parameters
    ----------
    plane : (H, W), IN
    bits : (ceil(H / 64) + 2, W), OUT

    Returns
    -------
    The plane's other value, `first` if it has none, or None if it has several. `bits` is then unfinished.
    """
    cdef Py_ssize_t height = plane.shape[0], width = plane.shape[1]
    cdef int band, change, any_bits = 0, all_bits = ANY_CHANGE
    with nogil:
        memset(&bits[0, 0], 0, width * sizeof(uint64_t))
        memset(&bits[bits.shape[0] - 1, 0], 0, width * sizeof(uint64_t))
        if n_threads == 1:  # a small image takes less time than entering a parallel region
            any_bits = all_bits = _pack_band(&plane[0, 0], height, width, first, &bits[1, 0], 0, 1)
        else:
            for band in prange(n_threads, num_threads=n_threads, schedule="static"):
                change = _pack_band(&plane[0, 0], height, width, first, &bits[1, 0], band, n_threads)
                any_bits |= change
                all_bits &= change if change else ANY_CHANGE
    if any_bits == 0:
        return first
    return first ^ any_bits if any_bits == all_bits < SEVERAL else None  # the bands agree if OR equals AND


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
    for doubling in range(6):  # set all bits under the highest, so that their count is its place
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


cdef inline Py_ssize_t _drop_empty_blocks(uint64_t* words, Py_ssize_t count) noexcept nogil:
    """Close up the empty runs of 64 columns, but for the first and last. Gives the columns removed."""
    cdef Py_ssize_t removed = 0, block
    for block in range(1, count // 64):
        if not (words[64 * block] or 64 * block + 64 == count or _union(words + 64 * block, 1, 64)):
            removed += 64
        elif removed:
            memcpy(words + 64 * block - removed, words + 64 * block, 64 * sizeof(uint64_t))
    return removed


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
        if box.mask == NULL:  # a thin set leaves most of them empty
            x = _drop_empty_blocks(cells, count)
            count, stop = count - x, stop - x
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
            total *= side  # less the columns of the first and last box that lie outside
            total -= (start & (side - 1)) * popcount(finer[start >> level] & rows)
            total -= (-stop & (side - 1)) * popcount(finer[(stop - 1) >> level] & rows)
        covered[level] += total


cdef inline int _first_own_level(const Bitmap* box, int corner) noexcept nogil:
    """Below this level, boxes fit a side exactly, so this corner's grid is that of another."""
    cdef int down = trailing_zeros(box.bottom - box.top) + 1 if corner & FROM_BOTTOM else 0
    cdef int across = trailing_zeros(box.right - box.left) + 1 if corner & FROM_RIGHT else 0
    return max(down, across)


cdef void _cover_band(
    const Bitmap* box, int corner, int finest, int coarsest, int band, int n_bands, int64_t* covered
) noexcept nogil:
    cdef Py_ssize_t n_strips = (box.bottom - box.top + 63) // 64, strip, chunk
    cdef Py_ssize_t top = box.bottom - 64 * n_strips if corner & FROM_BOTTOM else box.top
    cdef Py_ssize_t left = box.left - ((box.left - box.right) & 63 if corner & FROM_RIGHT else 0)
    finest = max(finest, _first_own_level(box, corner))
    if finest > coarsest:
        return
    for strip in range(band_start(band, n_bands, n_strips), band_start(band + 1, n_bands, n_strips)):
        for chunk in range((box.right - left + CHUNK - 1) // CHUNK):
            _cover_chunk(box, top + 64 * strip, left + CHUNK * chunk, finest, coarsest, covered)


cdef inline uint64_t _nibble_counts(uint64_t word) noexcept nogil:
    """Each group of four bits replaced by how many of them are set."""
    word -= word >> 1 & 0x5555555555555555ULL
    return (word & 0x3333333333333333ULL) + (word >> 2 & 0x3333333333333333ULL)


cdef inline void _weigh_bytes(const uint64_t* words, Py_ssize_t count, int n_bytes, Tally* tally) noexcept nogil:
    """Whole 8x8 boxes in up to CHUNK columns. A box is one byte of eight words, so a sum weighs eight."""
    cdef uint64_t pairs[CHUNK >> 1]  # of columns four apart
    cdef Masses masses
    cdef uint64_t low_nibbles = 0x0F0F0F0F0F0F0F0FULL, low_bytes = 0x00FF00FF00FF00FFULL
    cdef uint64_t word, rows = _first_bits(8 * n_bytes), totals = 0  # four sums of 16 bits
    cdef int32_t squares = 0
    cdef Py_ssize_t n_words = count // 8, x, column
    for x in range(n_words):
        for column in range(4):
            word = _nibble_counts(words[8 * x + column]) + _nibble_counts(words[8 * x + 4 + column])
            pairs[4 * x + column] = (word & low_nibbles) + (word >> 4 & low_nibbles)
    for x in range(n_words):
        word = (pairs[4 * x] + pairs[4 * x + 1] + pairs[4 * x + 2] + pairs[4 * x + 3]) & rows
        masses.words[x] = word & low_bytes
        masses.words[n_words + x] = word >> 8 & low_bytes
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
    for corner in range(CORNERS):
        _cover_band(box, corner, finest, coarsest, band, n_bands, tally.covered[corner])
    for strip in range(band_start(band, n_bands, n_strips), band_start(band + 1, n_bands, n_strips)):
        _weigh_strip(image, strip, side, &tally)
    return tally


cdef inline bint _holds(const uint64_t* words, const Grid* grid, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    """Whether any bit is set in a box. Rows and columns of boxes are numbered from the grid's corner."""
    cdef const Bitmap* box = grid.box
    cdef Py_ssize_t side = grid.side, x
    cdef Py_ssize_t top = box.bottom - (row + 1) * side if grid.corner & FROM_BOTTOM else box.top + row * side
    cdef Py_ssize_t left = box.right - (column + 1) * side if grid.corner & FROM_RIGHT else box.left + column * side
    cdef Py_ssize_t bottom = min(top + side, box.bottom), right = min(left + side, box.right)
    top, left = max(top, box.top), max(left, box.left)
    cdef uint64_t upper = _first_bits(bottom - top) << (top & 63), lower = _first_bits(bottom - (top | 63) - 1)
    words += top // 64 * box.stride
    for x in range(left, right):
        if words[x] & upper | words[x + box.stride] & lower:
            return True
    return False


cdef inline bint _is_seen(const Grid* grid, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return grid.box.mask == NULL or _holds(grid.box.mask, grid, row, column)


cdef inline bint _is_empty(const Grid* grid, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return not _holds(grid.box.set, grid, row, column) and _is_seen(grid, row, column)


cdef double _cut_boxes(const Grid* grid) noexcept nogil:
    """What cut boxes count beyond their share: one that follows an empty box counts whole."""
    cdef const uint64_t* words = grid.box.set
    cdef Py_ssize_t height = grid.box.bottom - grid.box.top, width = grid.box.right - grid.box.left, i
    cdef Py_ssize_t row = (height - 1) // grid.side, column = (width - 1) // grid.side  # the last of each
    cdef double lost_y = (row + 1) - <double>height / grid.side if row else 0  # 1 - f
    cdef double lost_x = (column + 1) - <double>width / grid.side if column else 0
    cdef double extra = 0
    cdef bint both = lost_y and lost_x  # then the last 2x2 boxes, a b over c d, are worked out together
    cdef int a, b, c, d
    for i in range(column + 1 - 2 * both if lost_y else 0):
        if _is_empty(grid, row - 1, i) and _holds(words, grid, row, i):
            extra += lost_y
    for i in range(row + 1 - 2 * both if lost_x else 0):
        if _is_empty(grid, i, column - 1) and _holds(words, grid, i, column):
            extra += lost_x
    if not both:
        return extra
    for i in range(4):
        if not _is_seen(grid, row - i // 2, column - i % 2):
            return extra
    a, b = _holds(words, grid, row - 1, column - 1), _holds(words, grid, row - 1, column)
    c, d = _holds(words, grid, row, column - 1), _holds(words, grid, row, column)
    return extra + (
        (1 - lost_y) * (1 - lost_x) * (a + b + c)
        + lost_y * (1 - lost_x) * ((a | c) + (b | d))
        + (1 - lost_y) * lost_x * ((a | b) + (c | d))
        + lost_y * lost_x * (a | b | c | d)
        - (a + (1 - lost_x) * b + (1 - lost_y) * c)
    )


cdef bint _drop_lone_pixels(uint64_t* bits, const Bitmap* image) noexcept nogil:
    """Clear each pixel that has none of its eight neighbours set. False if there is none."""
    cdef Py_ssize_t width = image.stride, x, column
    cdef uint64_t near, lone = 0
    for _ in range((image.bottom + 63) // 64):
        for x in range(width):
            if not bits[x]:
                continue
            near = 0
            for column in range(max(x - 1, 0), min(x + 2, width)):
                near |= bits[column] << 1 | bits[column - width] >> 63
                near |= bits[column] >> 1 | bits[column + width] << 63
                near |= bits[column] if column != x else 0
            lone |= bits[x] & ~near
            bits[x] &= near
        bits += width
    return lone != 0


cdef void _count_corner_steps(const Bitmap* box, int64_t[CORNERS][LEVELS] steps) noexcept nogil:
    """Add the places where two pixels touch only diagonally, and exactly at a corner of the grid's boxes."""
    cdef const uint64_t* words
    cdef uint64_t a, b, c, d, found
    cdef Py_ssize_t strip, x, y, down, across
    cdef int corner, level
    for strip in range(box.top // 64, (box.bottom + 63) // 64):
        words = box.set + strip * box.stride
        for x in range(box.left + 1, box.right):
            c, d = words[x - 1], words[x]  # bit y of a, b, c, d is the 2x2 block around the point (y, x)
            if not (c | d):
                continue
            a, b = c << 1 | words[x - 1 - box.stride] >> 63, d << 1 | words[x - box.stride] >> 63
            found = (a ^ b) & (c ^ d) & (a ^ c)
            while found:
                y, found = 64 * strip + trailing_zeros(found), found & (found - 1)
                for corner in range(CORNERS):
                    down = box.bottom - y if corner & FROM_BOTTOM else y - box.top
                    across = box.right - x if corner & FROM_RIGHT else x - box.left
                    for level in range(min(trailing_zeros(down | across) + 1, <int>LEVELS)):
                        steps[corner][level] += 1


cdef double _fewest_boxes(
    const Bitmap* box, const Tally* total, int64_t[CORNERS][LEVELS] steps, int level, double* by_shares
) noexcept nogil:
    """The fewest boxes on any grid. `by_shares` receives the same without what `_cut_boxes` adds."""
    cdef Grid grid = Grid(box, 0, 1 << level)
    cdef double box_area = min(grid.side, box.bottom - box.top) * min(grid.side, box.right - box.left)
    cdef double shares[CORNERS]
    cdef double least = INFINITY
    cdef int corner
    for corner in range(CORNERS):
        shares[corner] = total.covered[corner][level] / box_area + steps[corner][level]
        if level < _first_own_level(box, corner):
            shares[corner] = INFINITY
    by_shares[0] = min(shares[0], shares[1], shares[2], shares[3])
    while True:  # cut boxes only add to a count, so try the grids from the lowest up, while one can win
        for corner in range(CORNERS):
            if shares[corner] < shares[grid.corner]:
                grid.corner = corner
        if shares[grid.corner] >= least:
            return least
        least = min(least, shares[grid.corner] + _cut_boxes(&grid))
        shares[grid.corner] = INFINITY


cdef void _add_tally(Tally* total, const Tally* part) noexcept nogil:
    cdef int corner, level
    total.area += part.area
    total.mass += part.mass
    total.squares += part.squares
    for corner in range(CORNERS):
        for level in range(LEVELS):
            total.covered[corner][level] += part.covered[corner][level]


def count(
    uint64_t[:, ::1] bits, const uint64_t[:, ::1] mask, Py_ssize_t height, bint invert, int finest,
    int coarsest, int lacunarity_level, bint as_curves, bytes earlier, int n_threads,
):
    """Count the boxes that cover a set, and weigh those of one size.

    Parameters
    ----------
    bits : from `pack`, INOUT
        It is left inverted, if `invert`, and cut to the mask.
    mask : from `pack`, or None, IN
    finest, coarsest, lacunarity_level : levels, under LEVELS
    as_curves : bool
        Clear lone pixels from `bits` too, and let a diagonal step through a corner of boxes enter a third box,
        as the curve between its pixels would.
    earlier : the tally of a count of these bits at these levels without a mask, or None, IN
        It is used again unless lone pixels are cleared.

    Returns
    -------
    None for an empty set. Otherwise the longer side of its bounding box, the counts from `finest` to
    `coarsest`, those with each cut box as its share alone, E[m²] / E[m]² for the set's share m of a box, and
    the tally.
    """
    cdef Bitmap box, image = Bitmap(&bits[1, 0], NULL, bits.shape[1], 0, height, 0, bits.shape[1])
    cdef Tally tallies[MOST_BANDS]
    cdef Tally* total = &tallies[0]
    cdef int64_t[CORNERS][LEVELS] steps
    cdef double[LEVELS] counts, by_shares
    cdef int n_bands = min(n_threads, MOST_BANDS), side = 1 << lacunarity_level, band, level
    cdef bint known = earlier is not None
    if known:
        memcpy(total, <const char*>earlier, sizeof(Tally))
    if mask is not None:
        image.mask = &mask[1, 0]
    box = image
    with nogil:
        if invert or image.mask != NULL:
            _select(&bits[1, 0], &image, invert)
        if as_curves and _drop_lone_pixels(&bits[1, 0], &image):
            known = False
        if not _shrink_to_set(&box):
            with gil:
                return None
        if not known and n_bands == 1:
            tallies[0] = _tally_band(&image, &box, finest, coarsest, side, 0, 1)
        elif not known:
            for band in prange(n_bands, num_threads=n_bands, schedule="static"):
                tallies[band] = _tally_band(&image, &box, finest, coarsest, side, band, n_bands)
            for band in range(1, n_bands):
                _add_tally(total, &tallies[band])
        memset(steps, 0, sizeof(steps))
        if as_curves:
            _count_corner_steps(&box, steps)
        for level in range(finest, coarsest + 1):
            counts[level] = _fewest_boxes(&box, total, steps, level, &by_shares[level])
    cdef double mass = total.mass
    return (
        max(box.bottom - box.top, box.right - box.left),
        [counts[level] for level in range(finest, coarsest + 1)],
        [by_shares[level] for level in range(finest, coarsest + 1)],
        total.squares * <double>total.area / (mass * mass * side * side * FIXED_ONE),
        (<const char*>total)[:sizeof(Tally)],
    )
