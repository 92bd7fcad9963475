"""Box counts and box masses of a binary image, on rows packed 64 pixels to a word.

Pooling two rows is an OR, and pooling along a row is a shift and an OR, so a word handles 64 pixels at
every box size. Packed rows have a word of zeros before them and another after, for shifts to read.
"""

from cython.parallel cimport prange
from libc.stdint cimport int64_t, uint8_t, uint64_t

from common cimport band_start, popcount, trailing_zeros

cdef extern from *:
    ctypedef uint64_t* words_out "uint64_t* __restrict"
    const uint64_t FULL "(~(uint64_t)0)"

cdef enum:
    LEVELS = 7  # boxes of 1 to 64 pixels
    CHUNK = 32  # words of a row that are worked on at once
    FIXED_ONE = 65536  # sums in fixed point do not depend on their order

cdef struct Moments:
    int64_t area, mass, squares

cdef struct Bitmap:
    const uint64_t* set  # both point at the word of pixel (0, 0)
    const uint64_t* mask
    Py_ssize_t stride, top, bottom, left, right


cdef inline uint64_t _box_starts(int level) noexcept nogil:
    """A word with a one at each multiple of 2**level."""
    return FULL // (FULL >> (64 - (1 << level)))


cdef inline uint64_t _first_bits(Py_ssize_t count) noexcept nogil:
    return 0 if count <= 0 else FULL if count >= 64 else ~(FULL << count)


cdef inline int _pack_rows(
    const uint8_t* pixels, Py_ssize_t n_rows, Py_ssize_t width, uint8_t first, uint64_t* out, Py_ssize_t stride
) noexcept nogil:
    """Set a bit where a pixel is not `first`. Gives their one value XOR `first`, or 256 if they differ."""
    cdef uint64_t flags[8 * CHUNK]
    cdef uint8_t* flag = <uint8_t*>flags
    cdef uint8_t* packed
    cdef uint8_t change, most = 0, least = 255
    cdef Py_ssize_t _, x, chunk, start, count
    for _ in range(n_rows):
        out[0] = out[stride - 2] = out[stride - 1] = 0
        for chunk in range((width - 1) // (64 * CHUNK) + 1):
            start = 64 * CHUNK * chunk
            count = min(64 * CHUNK, width - start)
            flags[(count - 1) // 8] = 0
            for x in range(count):
                change = pixels[start + x] ^ first
                flag[x] = change != 0
                most = max(most, change)
                least = min(least, <uint8_t>(change - 1))  # no change wraps round to 255
            packed = <uint8_t*>(out + 1) + start // 8
            for x in range((count + 7) // 8):
                # The product gathers eight little-endian bytes of 0 or 1 in its top byte.
                packed[x] = <uint8_t>(flags[x] * 0x0102040810204080ULL >> 56)
        if <uint8_t>(most - 1) != least:
            return 256
        pixels += width
        out += stride
    return most


def pack(const uint8_t[:, ::1] plane, uint8_t first, uint64_t[:, ::1] bits, int n_threads):
    """Pack where `plane` is not `first`. Gives that other value, `first` if none, or -1 if there are several.

    `bits` is (H, ceil(W / 64) + 2).
    """
    cdef Py_ssize_t height = plane.shape[0], band, start
    cdef int change, any_bits = 0, all_bits = 511
    n_threads = min(n_threads, height)
    for band in prange(n_threads, nogil=True, num_threads=n_threads, schedule="static"):
        start = band_start(band, n_threads, height)
        change = _pack_rows(
            &plane[start, 0], band_start(band + 1, n_threads, height) - start, plane.shape[1], first,
            &bits[start, 0], bits.shape[1],
        )
        any_bits |= change
        all_bits &= change if change else 511
    return first if any_bits == 0 else first ^ any_bits if any_bits == all_bits < 256 else -1


cdef inline bint _is_empty(const uint64_t* words, Py_ssize_t count) noexcept nogil:
    cdef uint64_t seen = 0
    cdef Py_ssize_t x
    for x in range(count):
        seen |= words[x]
    return seen == 0


cdef inline uint64_t _column(const uint64_t* words, Py_ssize_t stride, Py_ssize_t count) noexcept nogil:
    cdef uint64_t seen = 0
    cdef Py_ssize_t y
    for y in range(count):
        seen |= words[y * stride]
    return seen


def select(uint64_t[:, ::1] bits, const uint64_t[:, ::1] mask, Py_ssize_t width, bint invert):
    """Invert the set if asked, and cut it to the mask. Gives its (top, bottom, left, right), or None."""
    cdef Py_ssize_t top = 0, bottom = bits.shape[0], stride = bits.shape[1], left = 1, right = stride - 2, y, x
    cdef bint masked = mask is not None
    cdef uint64_t leftmost, rightmost
    cdef uint64_t* row
    with nogil:
        for y in range(bottom if invert or masked else 0):
            row = &bits[y, 0]
            if invert:
                for x in range(1, stride - 1):
                    row[x] = ~row[x]
                row[stride - 2] &= _first_bits(width - 64 * (stride - 3))
            if masked:
                for x in range(stride):
                    row[x] &= mask[y, x]
        while top < bottom and _is_empty(&bits[top, 0], stride):
            top += 1
    if top == bottom:
        return None
    while _is_empty(&bits[bottom - 1, 0], stride):
        bottom -= 1
    while not (leftmost := _column(&bits[top, left], stride, bottom - top)):
        left += 1
    while not (rightmost := _column(&bits[top, right], stride, bottom - top)):
        right -= 1
    for x in range(6):
        rightmost |= rightmost >> (1 << x)
    return top, bottom, 64 * (left - 1) + trailing_zeros(leftmost), 64 * (right - 1) + popcount(rightmost)


cdef inline void _load_shifted(
    const uint64_t* plane, const Bitmap* bitmap, Py_ssize_t top, Py_ssize_t n_rows, Py_ssize_t left,
    Py_ssize_t n_words, words_out out,
) noexcept nogil:
    cdef int shift = left & 63
    cdef const uint64_t* row
    cdef Py_ssize_t y, x
    for y in range(n_rows):
        if bitmap.top <= top + y < bitmap.bottom:
            row = plane + (top + y) * bitmap.stride + (left - shift) // 64
            for x in range(n_words):
                out[y * n_words + x] = row[x] >> shift | row[x + 1] << 1 << (63 - shift)
        else:
            for x in range(n_words):
                out[y * n_words + x] = 0


cdef void _cover_chunk(
    const Bitmap* bitmap, Py_ssize_t top, Py_ssize_t left, int finest, int coarsest, int64_t* covered
) noexcept nogil:
    """For one row of the coarsest boxes, add at each level the region's pixels that lie in occupied boxes."""
    cdef uint64_t cells[64 * CHUNK]
    cdef uint64_t inside[64 * CHUNK]
    cdef uint64_t columns[CHUNK]
    cdef uint64_t starts, cell, solid
    cdef Py_ssize_t n_rows = 1 << coarsest, n_words = min(CHUNK, (bitmap.right - left + 63) // 64)
    cdef Py_ssize_t y, x, row, total, side, half, height
    cdef int level
    _load_shifted(bitmap.set, bitmap, top, n_rows, left, n_words, cells)
    if bitmap.mask != NULL:
        _load_shifted(bitmap.mask, bitmap, top, n_rows, left, n_words, inside)
    for x in range(n_words):
        columns[x] = _first_bits(bitmap.right - left - 64 * x) & ~_first_bits(bitmap.left - left - 64 * x)
    if finest == 0:
        for x in range(n_rows * n_words):
            covered[0] += popcount(cells[x])
    for level in range(1, coarsest + 1):
        side, half, starts = 1 << level, 1 << (level - 1), _box_starts(level)
        for y in range(n_rows >> level):
            total = 0
            for x in range(n_words):
                cell = cells[2 * y * n_words + x] | cells[(2 * y + 1) * n_words + x]
                cell = cells[y * n_words + x] = (cell | cell >> half) & starts
                solid = cell * _first_bits(side) & columns[x]
                if bitmap.mask == NULL:
                    total += popcount(solid)
                else:
                    for row in range(y * side, (y + 1) * side):
                        total += popcount(solid & inside[row * n_words + x])
            height = min(top + (y + 1) * side, bitmap.bottom) - max(top + y * side, bitmap.top)
            covered[level] += total * height if bitmap.mask == NULL else total


cdef void _cover_band(
    const Bitmap* bitmap, int corner, int finest, int coarsest, Py_ssize_t band, Py_ssize_t n_bands,
    int64_t* covered,
) noexcept nogil:
    cdef Py_ssize_t side = 1 << coarsest, n_strips = (bitmap.bottom - bitmap.top + side - 1) // side
    cdef Py_ssize_t top = bitmap.bottom - n_strips * side if corner & 1 else bitmap.top
    cdef Py_ssize_t left = bitmap.left - ((bitmap.left - bitmap.right) & (side - 1) if corner & 2 else 0)
    cdef Py_ssize_t strip, chunk
    cdef int level
    cdef int64_t own[LEVELS]
    for level in range(LEVELS):
        own[level] = 0
    for strip in range(band_start(band, n_bands, n_strips), band_start(band + 1, n_bands, n_strips)):
        for chunk in range((bitmap.right - left - 1) // (64 * CHUNK) + 1):
            _cover_chunk(bitmap, top + strip * side, left + 64 * CHUNK * chunk, finest, coarsest, own)
    for level in range(LEVELS):
        covered[level] = own[level]


def cover(
    const uint64_t[:, ::1] bits, const uint64_t[:, ::1] mask, tuple bounds, int finest, int coarsest,
    int64_t[:, :, ::1] scratch,
):
    """For boxes of 2**finest to 2**coarsest pixels, how much of bounds ∩ mask the occupied ones cover.

    Each area is the least over the grids that start at the four corners. `scratch` is (threads, 4, 7).
    """
    cdef Bitmap bitmap
    bitmap.set, bitmap.mask, bitmap.stride = &bits[0, 1], NULL, bits.shape[1]
    bitmap.top, bitmap.bottom, bitmap.left, bitmap.right = bounds
    if mask is not None:
        bitmap.mask = &mask[0, 1]
    cdef int n_bands = scratch.shape[0], band, corner, level
    cdef Py_ssize_t side = 1 << coarsest
    # Where the boxes fit a side exactly, its two ends give one grid.
    cdef int repeats = ((bitmap.bottom - bitmap.top) % side == 0) + 2 * ((bitmap.right - bitmap.left) % side == 0)
    cdef int64_t total, least
    for band in prange(n_bands, nogil=True, num_threads=n_bands, schedule="static"):
        for corner in range(4):
            if not corner & repeats:
                _cover_band(&bitmap, corner, finest, coarsest, band, n_bands, &scratch[band, corner, 0])
    areas = []
    for level in range(finest, coarsest + 1):
        least = 0
        for corner in range(4):
            total = 0
            for band in range(n_bands):
                total += scratch[band, corner & ~repeats, level]
            least = min(least, total) if corner else total
        areas.append(least)
    return areas


cdef inline int64_t _ones(
    const uint64_t* words, Py_ssize_t stride, Py_ssize_t n_rows, uint64_t field
) noexcept nogil:
    cdef int64_t total = 0
    cdef Py_ssize_t y
    for y in range(n_rows):
        total += popcount(words[y * stride] & field)
    return total


cdef inline Moments _strip_moments(
    const Bitmap* bitmap, Py_ssize_t top, Py_ssize_t n_rows, Py_ssize_t side
) noexcept nogil:
    cdef Moments sums = Moments(0, 0, 0)
    cdef Py_ssize_t x, start
    cdef int64_t mass, area
    cdef uint64_t field
    for x in range((bitmap.right + side - 1) // side):
        start = top * bitmap.stride + (x * side >> 6)
        field = _first_bits(side) << (x * side & 63)
        mass = _ones(bitmap.set + start, bitmap.stride, n_rows, field)
        if bitmap.mask != NULL:
            area = _ones(bitmap.mask + start, bitmap.stride, n_rows, field)
        else:
            area = n_rows * min(side, bitmap.right - x * side)
        sums.mass += mass
        sums.area += area
        if area == side * side:
            sums.squares += mass * mass * FIXED_ONE
        elif area:
            sums.squares += mass * mass * FIXED_ONE * side * side // area
    return sums


def mass_moments(
    const uint64_t[:, ::1] bits, const uint64_t[:, ::1] mask, Py_ssize_t width, Py_ssize_t side, int n_threads
):
    """Σ a, Σ m and Σ m² / a over a grid of boxes, each with a pixels in the region and m in the set."""
    cdef Bitmap bitmap = Bitmap(&bits[0, 1], NULL, bits.shape[1], 0, bits.shape[0], 0, width)
    cdef Py_ssize_t strip, n_strips = (bitmap.bottom + side - 1) // side, n_rows
    cdef int64_t area = 0, mass = 0, squares = 0
    cdef Moments sums
    if mask is not None:
        bitmap.mask = &mask[0, 1]
    for strip in prange(n_strips, nogil=True, num_threads=n_threads, schedule="static"):
        n_rows = min(side, bitmap.bottom - strip * side)
        if n_rows == side == 8:  # constants let the compiler unroll the usual case
            sums = _strip_moments(&bitmap, strip * 8, 8, 8)
        else:
            sums = _strip_moments(&bitmap, strip * side, n_rows, side)
        area += sums.area
        mass += sums.mass
        squares += sums.squares
    return area, mass, <double>squares / (FIXED_ONE * side * side)
