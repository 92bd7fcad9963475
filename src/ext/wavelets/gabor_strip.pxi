# The responses to the Gabor filters of one scale, on a strip of eight grid columns.
#
# Each filter is a short sum of separable terms. A pass along the rows gives a few real lines, each even or odd
# in x; a pass down each line then gives its even and odd parts in y. The four parity classes add up to
# orientation k, and with two signs changed to its mirror image K - k. With ee the part even in x and y, eo the
# part even in x and odd in y, and so on:
#
#     response k = (ee + oo) + i (eo + oe)        response K - k = (ee - oo) + i (eo - oe)
#
# A line holds eight floats for each row. Its rows are sorted modulo the stride, so the second pass reads
# neighbouring memory at any stride, and a row in the mirrored border is a copy of another.
#
# The loops over taps stop at an address, not a count: gcc vectorises a counted one across the taps, with gathers,
# and runs five times slower.
#
# Reference: `convolve` in tests/reference/gabor.py.

from common cimport float_out
from inlining cimport always_inlined, not_inlined

cdef enum:
    STRIP = 8  # grid columns

cdef struct Terms:
    Py_ssize_t radius, n_even, n_lines, n_orientations
    const float* along  # [line][distance]; the even lines come first
    const float* down  # [line][distance][even, odd]
    const int* ends  # [even, odd][orientation + 1]: where each orientation's lines end

cdef struct Move:  # offsets in floats
    Py_ssize_t source, target

cdef struct Route:
    # `filtered` goes from the sorted input to a line, and has an even length. `copied` stays within a line.
    Move* filtered
    Move* copied
    Py_ssize_t n_filtered, n_copied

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


cdef always_inlined along_block(
    int count, float sign, const float* pixels, const Move* pair, const Py_ssize_t* columns, const float* taps,
    Py_ssize_t n_taps, float* lines, Py_ssize_t length,
) noexcept nogil:
    """Two rows of `count` lines, up to five. The sums are spelt out so that they stay in registers."""
    cdef float[2 * STRIP] first, second, third, fourth, fifth, folded
    cdef const float* upper = pixels + pair[0].source
    cdef const float* lower = pixels + pair[1].source
    cdef Py_ssize_t k = n_taps - 1, x, centre = columns[0]
    for x in range(2 * STRIP):
        first[x] = second[x] = third[x] = fourth[x] = fifth[x] = 0
    while True:
        for x in range(STRIP):
            folded[x] = upper[columns[-k] + x] + sign * upper[columns[k] + x]
        for x in range(STRIP):
            folded[STRIP + x] = lower[columns[-k] + x] + sign * lower[columns[k] + x]
        add_tap(first, taps[k], folded)
        if count > 1:
            add_tap(second, taps[n_taps + k], folded)
        if count > 2:
            add_tap(third, taps[2 * n_taps + k], folded)
        if count > 3:
            add_tap(fourth, taps[3 * n_taps + k], folded)
        if count > 4:
            add_tap(fifth, taps[4 * n_taps + k], folded)
        k -= 1
        if columns[k] == centre:
            break
    upper, lower = upper + centre, lower + centre
    add_centre(first, taps[0], upper, lower, pair, lines)
    if count > 1:
        add_centre(second, taps[n_taps], upper, lower, pair, lines + length)
    if count > 2:
        add_centre(third, taps[2 * n_taps], upper, lower, pair, lines + 2 * length)
    if count > 3:
        add_centre(fourth, taps[3 * n_taps], upper, lower, pair, lines + 3 * length)
    if count > 4:
        add_centre(fifth, taps[4 * n_taps], upper, lower, pair, lines + 4 * length)


cdef inline void add_tap(float* sums, float tap, const float* folded) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(2 * STRIP):
        sums[x] += tap * folded[x]


cdef inline void add_centre(
    const float* sums, float tap, const float* upper, const float* lower, const Move* pair, float_out line
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(STRIP):
        line[pair[0].target + x] = sums[x] + tap * upper[x]
    for x in range(STRIP):
        line[pair[1].target + x] = sums[STRIP + x] + tap * lower[x]


cdef always_inlined along_lines(
    Py_ssize_t count, float sign, const float* pixels, const Move* pair, const Py_ssize_t* columns,
    const float* taps, Py_ssize_t n_taps, float* lines, Py_ssize_t length,
) noexcept nogil:
    """Two rows of `count` lines, in blocks of similar sizes."""
    cdef Py_ssize_t done
    while count:
        if count == 5 or count > 8:
            done = 5
            along_block(5, sign, pixels, pair, columns, taps, n_taps, lines, length)
        elif count == 4 or count > 6:
            done = 4
            along_block(4, sign, pixels, pair, columns, taps, n_taps, lines, length)
        elif count >= 3:
            done = 3
            along_block(3, sign, pixels, pair, columns, taps, n_taps, lines, length)
        else:
            done = 1
            along_block(1, sign, pixels, pair, columns, taps, n_taps, lines, length)
        count, taps, lines = count - done, taps + done * n_taps, lines + done * length


cdef inline void copy_row(const float* source, float_out target) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(STRIP):
        target[x] = source[x] + <float>0  # gcc would make a plain copy in half vectors


cdef not_inlined filter_along(
    const Terms* terms, const Route* route, const float* pixels, const Py_ssize_t* columns, float* lines,
    Py_ssize_t length,
) noexcept nogil:
    cdef Py_ssize_t n_taps = terms.radius + 1, n_even = terms.n_even, row, line
    cdef const Move* pair
    for row in range(0, route.n_filtered, 2):
        pair = route.filtered + row
        along_lines(n_even, 1, pixels, pair, columns, terms.along, n_taps, lines, length)
        along_lines(
            terms.n_lines - n_even, -1, pixels, pair, columns, terms.along + n_even * n_taps, n_taps,
            lines + n_even * length, length,
        )
    for line in range(terms.n_lines):
        for row in range(route.n_copied):
            copy_row(lines + route.copied[row].source, lines + route.copied[row].target)
        lines += length


cdef always_inlined down_block(
    bint both, const Terms* terms, const int* ends, const float* lines, Py_ssize_t length, const Py_ssize_t* rows,
    block* even_out, block* odd_out,
) noexcept nogil:
    """The parts even and odd in y, summed over lines `ends[0]` to `ends[1]`, at a block of grid rows."""
    cdef block even, odd
    cdef const float* before
    cdef const float* after
    cdef const float* taps = terms.down + 2 * ends[0] * (terms.radius + 1)
    cdef const float* line = lines + ends[0] * length
    cdef size_t x
    cdef Py_ssize_t k, last = rows[terms.radius]
    for x in range(sizeof(block) // sizeof(float)):
        even.values[x] = odd.values[x] = 0
    while True:
        before, k = line + rows[0], 1
        for x in range(sizeof(block) // sizeof(float)):
            even.values[x] += taps[0] * before[x]
        while True:
            before, after, taps = line + rows[-k], line + rows[k], taps + 2
            for x in range(sizeof(block) // sizeof(float)):
                even.values[x] += taps[0] * (before[x] + after[x])
                if both:
                    odd.values[x] += taps[1] * (before[x] - after[x])
            if rows[k] == last:
                break
            k += 1
        line, taps = line + length, taps + 2
        if line == lines + ends[1] * length:
            break
    even_out[0], odd_out[0] = even, odd


cdef not_inlined filter_down(
    const Terms* terms, const int* ends, const float* lines, Py_ssize_t length, const Py_ssize_t* rows,
    Py_ssize_t size, bint level, float* even, float* odd,
) noexcept nogil:
    """`level` says that the wave runs along the rows, and so has no part that is odd in y."""
    cdef Py_ssize_t x = 0
    if ends[0] == ends[1]:
        for x in range(size):
            even[x] = odd[x] = 0
        return
    while x + 32 <= size:
        if level:
            down_block(False, terms, ends, lines + x, length, rows, <Block32*>(even + x), <Block32*>(odd + x))
        else:
            down_block(True, terms, ends, lines + x, length, rows, <Block32*>(even + x), <Block32*>(odd + x))
        x += 32
    if x + 16 <= size:
        down_block(True, terms, ends, lines + x, length, rows, <Block16*>(even + x), <Block16*>(odd + x))
        x += 16
    if x < size:
        down_block(True, terms, ends, lines + x, length, rows, <Block8*>(even + x), <Block8*>(odd + x))


cdef inline void respond(
    const Terms* terms, const float* lines, Py_ssize_t length, const Py_ssize_t* rows, Py_ssize_t size,
    float* parts, float* out,
) noexcept nogil:
    """Every orientation from the lines, as `out[orientation][real, imaginary][size]`."""
    cdef Py_ssize_t count = terms.n_orientations, k, x
    cdef const int* odd_ends = terms.ends + count // 2 + 2
    cdef float* own
    cdef float* mirrored
    for k in range(count // 2 + 1):
        own, mirrored = out + 2 * k * size, out + 2 * (count - k) * size
        filter_down(terms, terms.ends + k, lines, length, rows, size, k == 0, own, own + size)
        if 2 * k == count:  # a wave that runs down the image is even in x
            break
        filter_down(terms, odd_ends + k, lines, length, rows, size, k == 0, parts + size, parts)
        if k:
            for x in range(2 * size):
                mirrored[x], own[x] = own[x] - parts[x], own[x] + parts[x]
        else:
            for x in range(2 * size):
                own[x] += parts[x]
