"""The four mappings of LBP codes, as arithmetic on a row: no table of 2^points entries is needed.

A code is uniform if it has at most one run of ones round the circle. Reference: `mapped` in tests/reference/lbp.py.
"""

from libc.stdint cimport uint32_t

cdef enum Mapping:
    NONE
    U2
    RI
    RIU2


cdef inline uint32_t count_ones(uint32_t code) noexcept nogil:
    # Shifts and adds vectorise; the popcount instruction does not.
    code -= (code >> 1) & 0x55555555U
    code = (code & 0x33333333U) + ((code >> 2) & 0x33333333U)
    code = (code + (code >> 4)) & 0x0f0f0f0fU
    code += code >> 8
    return (code + (code >> 16)) & 63U


cdef inline uint32_t select(bint condition, uint32_t chosen, uint32_t otherwise) noexcept nogil:
    cdef uint32_t everywhere = -<uint32_t>condition
    return (chosen & everywhere) | (otherwise & ~everywhere)


cdef inline uint32_t rotate(uint32_t code, uint32_t points, uint32_t full) noexcept nogil:
    return ((code << 1) | (code >> (points - 1))) & full


cdef inline void map_codes(
    uint32_t* codes, Py_ssize_t count, Mapping mapping, uint32_t points
) noexcept nogil:
    """Replace codes by their u2 or riu2 bin, or by their smallest rotation. `count` is a multiple of 8."""
    cdef uint32_t full = 0xffffffffU >> (32 - points), last = points * (points - 1) + 1
    cdef uint32_t code, starts, turn, label
    cdef uint32_t turned[8]
    cdef Py_ssize_t x, block
    if mapping == RIU2:
        for x in range(count):
            code = codes[x]
            starts = code & ~rotate(code, points, full)  # the first bit of each run of ones
            codes[x] = select(starts & (starts - 1U) == 0, count_ones(code), points + 1U)
    elif mapping == U2:
        # Bin 0 is no ones. Then come `points` bins for each number of ones, by where their run starts; then all
        # ones, which is `last`; then every other code.
        for x in range(count):
            code = codes[x]
            starts = code & ~rotate(code, points, full)
            turn = count_ones(starts - 1U)
            label = 1U + count_ones(code) * points - select(turn == 0, points, turn)
            label = select(starts == 0, select(code == 0, 0U, last), label)
            codes[x] = select(starts & (starts - 1U) == 0, label, last + 1U)
    elif mapping == RI:
        for block in range(count // 8):
            for x in range(8):
                turned[x] = codes[8 * block + x]
            for _ in range(points - 1):
                for x in range(8):
                    turned[x] = rotate(turned[x], points, full)
                    codes[8 * block + x] = min(codes[8 * block + x], turned[x])
