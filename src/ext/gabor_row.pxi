# One row of the responses to the Gabor filters of one scale.
#
# Each filter is a short sum of separable terms. For one row of the grid, a pass down the columns gives a few
# real lines, each even or odd in y; a pass along each line then gives its even and odd parts in x. The four
# parity classes add up to orientation k, and with two signs changed to its mirror image K - k.
#
# The loops over taps stop at an address, not a count: gcc vectorises a counted one across the taps, with gathers,
# and runs five times slower.

from common cimport float_out
from inlining cimport not_inlined

cdef struct Terms:
    Py_ssize_t radius, n_even, n_lines, n_orientations
    const float* down  # [line][distance]; the even lines come first, and each kind comes in pairs
    const float* along  # [line][distance][even, odd]
    const int* ends  # [even, odd][orientation + 1]: where each orientation's lines end

# Blocks of a size that is known when compiling, so that their sums stay in registers.
cdef struct Block8:
    float values[8]
cdef struct Block16:
    float values[16]
cdef struct Block32:
    float values[32]
ctypedef fused block:
    Block8
    Block16
    Block32


cdef inline void down_block(
    bint four, const float* ring, const Py_ssize_t* rows, const float* taps, Py_ssize_t n_taps, float sign,
    float_out lines, Py_ssize_t span,
) noexcept nogil:
    """Sixteen columns of two or four lines. The sums are spelt out so that they stay in registers."""
    cdef float[16] first, second, third, fourth
    cdef float folded
    cdef const float* before
    cdef const float* after
    cdef const float* last = ring + rows[n_taps - 1]
    cdef Py_ssize_t k = 0, x
    for x in range(16):
        first[x] = second[x] = third[x] = fourth[x] = 0
    while True:
        before, after = ring + rows[-k], ring + rows[k]
        for x in range(16):
            folded = before[x] + sign * after[x]
            first[x] += taps[k] * folded
            second[x] += taps[n_taps + k] * folded
            if four:
                third[x] += taps[2 * n_taps + k] * folded
                fourth[x] += taps[3 * n_taps + k] * folded
        if after == last:
            break
        k += 1
    for x in range(16):
        lines[x] = first[x]
    for x in range(16):
        lines[span + x] = second[x]
    if four:
        for x in range(16):
            lines[2 * span + x] = third[x]
        for x in range(16):
            lines[3 * span + x] = fourth[x]


cdef not_inlined filter_down(
    const Terms* terms, const float* ring, const Py_ssize_t* rows, float* lines, Py_ssize_t span,
    Py_ssize_t used,
) noexcept nogil:
    cdef Py_ssize_t n_taps = terms.radius + 1, x, line, stop
    cdef const float* taps
    cdef float sign
    for x in range(0, used, 16):
        line = 0
        while line < terms.n_lines:
            sign = 1 if line < terms.n_even else -1
            stop = terms.n_even if line < terms.n_even else terms.n_lines
            taps = terms.down + line * n_taps
            if line + 4 <= stop:
                down_block(True, ring + x, rows, taps, n_taps, sign, lines + line * span + x, span)
                line += 4
            else:
                down_block(False, ring + x, rows, taps, n_taps, sign, lines + line * span + x, span)
                line += 2


cdef inline void along_block(
    const Terms* terms, const int* ends, const float* lines, Py_ssize_t span, const Py_ssize_t* columns,
    block* even_out, block* odd_out,
) noexcept nogil:
    """The parts even and odd in x, summed over lines `ends[0]` to `ends[1]`, at a block of grid columns."""
    cdef block even, odd
    cdef const float* before
    cdef const float* after
    cdef const float* taps = terms.along + 2 * ends[0] * (terms.radius + 1)
    cdef const float* line = lines + ends[0] * span
    cdef size_t x
    cdef Py_ssize_t k, last = columns[terms.radius]
    for x in range(sizeof(block) // sizeof(float)):
        even.values[x] = odd.values[x] = 0
    while True:
        k = 0
        while True:
            before, after = line + columns[-k], line + columns[k]
            for x in range(sizeof(block) // sizeof(float)):
                even.values[x] += taps[0] * (before[x] + after[x])
                odd.values[x] += taps[1] * (before[x] - after[x])
            taps += 2
            if columns[k] == last:
                break
            k += 1
        line += span
        if line == lines + ends[1] * span:
            break
    even_out[0], odd_out[0] = even, odd


cdef not_inlined filter_along(
    const Terms* terms, const int* ends, const float* lines, Py_ssize_t span, const Py_ssize_t* columns,
    Py_ssize_t size, float* even, float* odd,
) noexcept nogil:
    cdef Py_ssize_t x = 0
    if ends[0] == ends[1]:
        for x in range(size):
            even[x] = odd[x] = 0
        return
    while x + 32 <= size:
        along_block(terms, ends, lines + x, span, columns, <Block32*>(even + x), <Block32*>(odd + x))
        x += 32
    if x + 16 <= size:
        along_block(terms, ends, lines + x, span, columns, <Block16*>(even + x), <Block16*>(odd + x))
        x += 16
    if x < size:
        along_block(terms, ends, lines + x, span, columns, <Block8*>(even + x), <Block8*>(odd + x))


cdef inline void respond(
    const Terms* terms, const float* ring, const Py_ssize_t* rows, const Py_ssize_t* columns,
    float* lines, Py_ssize_t span, Py_ssize_t used, Py_ssize_t size, float* parts, float* out,
) noexcept nogil:
    """One grid row of every orientation, as `out[orientation][real, imaginary][size]`."""
    cdef Py_ssize_t count = terms.n_orientations, k, x
    cdef const int* odd_ends = terms.ends + count // 2 + 2
    cdef float* own
    cdef float* mirrored
    filter_down(terms, ring, rows, lines, span, used)
    for k in range(count // 2 + 1):
        own, mirrored = out + 2 * k * size, out + 2 * (count - k) * size
        filter_along(terms, terms.ends + k, lines, span, columns, size, own, own + size)
        filter_along(terms, odd_ends + k, lines, span, columns, size, parts + size, parts)
        if 0 < 2 * k < count:
            for x in range(size):
                mirrored[x] = own[x] - parts[x]
                mirrored[size + x] = parts[size + x] - own[size + x]
        for x in range(2 * size):
            own[x] += parts[x]
