"""Box counts of up to 32 classes at once, for boxes of 1, 2, 4 and 8 pixels.

A pixel is a word with its class's bit set, so an OR gives all the classes in a box. Each bit position is
then counted with adds on nibbles and bytes, which keep many counters in one vector.
Reference: `class_counts` in tests/reference/fractal.py.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t

cdef extern from *:
    ctypedef uint32_t* classes_out "uint32_t* __restrict"

cdef enum:
    BLOCK = 8  # the largest box
    STRIP_WIDTH = 224  # narrow enough for byte counters
    BOX_SIZES = 4
    CLASSES = 32
    GROUP = 64  # words that are counted together: eight vectors of eight


cdef inline void _count_bits(uint32_t* words, Py_ssize_t count, int64_t* totals) noexcept nogil:
    """Add to `totals[k]` how many words have bit k set. `words` is padded with zeros to a whole GROUP.

    Byte j of `counters[bit][lane]` counts bit 8 j + bit, so no byte may pass 255.
    """
    cdef uint32_t nibble_ones = 0x11111111U, low_nibbles = 0x0F0F0F0FU, low_bytes = 0x00FF00FFU
    cdef uint32_t counters[8][8]
    cdef uint32_t nibbles, even, odd
    cdef const uint32_t* group
    cdef Py_ssize_t x, vector, lane
    cdef int bit
    for x in range(count, (count + GROUP - 1) & -GROUP):
        words[x] = 0
    for bit in range(8):
        for lane in range(8):
            counters[bit][lane] = 0
    for x in range((count + GROUP - 1) // GROUP):
        group = words + x * GROUP
        for bit in range(4):
            for lane in range(8):
                nibbles = 0
                for vector in range(8):
                    nibbles += group[8 * vector + lane] >> bit & nibble_ones
                counters[bit][lane] += nibbles & low_nibbles
                counters[bit + 4][lane] += nibbles >> 4 & low_nibbles
    for bit in range(8):
        even = odd = 0
        for lane in range(8):
            even += counters[bit][lane] & low_bytes
            odd += counters[bit][lane] >> 8 & low_bytes
        totals[bit] += even & 0xFFFFU
        totals[bit + 8] += odd & 0xFFFFU
        totals[bit + 16] += even >> 16
        totals[bit + 24] += odd >> 16


cdef inline void _merge_boxes(
    const uint32_t* cells, Py_ssize_t n_rows, Py_ssize_t width, classes_out out
) noexcept nogil:
    cdef const uint32_t* top
    cdef Py_ssize_t y, x
    for y in range(n_rows // 2):
        top = cells + 2 * y * width
        for x in range(width // 2):
            out[y * (width // 2) + x] = top[2 * x] | top[2 * x + 1] | top[width + 2 * x] | top[width + 2 * x + 1]


cdef inline void count_strip(
    uint32_t* cells, Py_ssize_t width, const uint8_t* blocks, int64_t* counts
) noexcept nogil:
    """Add to the (BOX_SIZES, CLASSES) `counts` the boxes of BLOCK rows of `width` cells, which are used up.

    `width` is a multiple of BLOCK, up to STRIP_WIDTH. `blocks` is NULL, or 0 for each block to leave out.
    """
    cdef uint32_t merged[2 * STRIP_WIDTH]
    cdef uint32_t* spare = merged
    cdef Py_ssize_t block, y, x
    cdef int size
    if blocks != NULL:
        for block in range(width // BLOCK):
            if not blocks[block]:
                for y in range(BLOCK):
                    for x in range(BLOCK):
                        cells[y * width + block * BLOCK + x] = 0
    for size in range(BOX_SIZES):
        _count_bits(cells, (BLOCK >> size) * (width >> size), counts + size * CLASSES)
        _merge_boxes(cells, BLOCK >> size, width >> size, spare)
        cells, spare = spare, cells
