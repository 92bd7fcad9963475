"""Log-polar sampling, and the row-shift-invariant wavelet packet basis of the samples.

Each node is split into four children by one periodised wavelet step, both as it is and shifted by one row.
From the leaves up, a node keeps the cheapest of itself and its two families, at the cost −Σ c² log c².
Reference: `log_polar_samples` and `best_basis` in tests/reference/wavelets.py.
"""

from libc.math cimport fabsf
from libc.string cimport memcpy, memset

from band_sums cimport add_lanes
from common cimport pixel
from logarithm cimport quick_log2
from wavelet_rows cimport weigh_rows

cdef enum:
    TAPS = 8
    WRAP = TAPS // 4  # values of one parity that a filter reaches past either end
    MOST_SIDE = 128  # of a node
    MOST_PHASE = MOST_SIDE // 2 + 2 * WRAP
    COLUMNS = 128  # float32 sums that a node's terms are spread over


def sample(
    const pixel[:, ::1] plane,  # IN
    const double[::1] sines, const double[::1] cosines,  # IN: of each angle
    const double[::1] radii,  # IN: under half the shorter side
    double[:, ::1] out,  # OUT: (n_angles, n_radii)
):
    """Interpolate bilinearly around the centre."""
    cdef double middle_y = (plane.shape[0] - 1) / 2.0, middle_x = (plane.shape[1] - 1) / 2.0, y, x, above, below
    cdef Py_ssize_t angle, ring, row, column
    with nogil:
        for angle in range(sines.shape[0]):
            for ring in range(radii.shape[0]):
                y, x = middle_y + radii[ring] * sines[angle], middle_x + radii[ring] * cosines[angle]
                row, column = <Py_ssize_t>y, <Py_ssize_t>x
                above = between(plane[row, column], plane[row, column + 1], x - column)
                below = between(plane[row + 1, column], plane[row + 1, column + 1], x - column)
                out[angle, ring] = between(above, below, y - row)


cdef inline double between(double first, double second, double share) noexcept nogil:
    return first + share * (second - first)


cdef inline double cost_of(const float* node, Py_ssize_t size, double* energy) noexcept nogil:
    """The node's cost; `energy` receives its mean magnitude. `size` is a multiple of 16."""
    cdef float terms[COLUMNS]
    cdef float magnitudes[COLUMNS]
    cdef double totals[8]
    cdef float square
    cdef Py_ssize_t width = min(size, <Py_ssize_t>COLUMNS), block, x
    for x in range(width):
        terms[x] = magnitudes[x] = 0
    for block in range(size // width):
        for x in range(width):
            square = node[block * width + x] * node[block * width + x]
            terms[x] -= square * quick_log2(square)
            magnitudes[x] += fabsf(node[block * width + x])
    energy[0] = add_all(magnitudes, width, totals) / size
    return add_all(terms, width, totals)


cdef inline double add_all(const float* values, Py_ssize_t size, double* lanes) noexcept nogil:
    cdef Py_ssize_t block, lane
    for lane in range(8):
        lanes[lane] = 0
    for block in range(size // 8):
        for lane in range(8):
            lanes[lane] += values[8 * block + lane]
    return add_lanes(lanes)


cdef void split_rows(const float* node, Py_ssize_t side, const float* taps, float* halves) noexcept nogil:
    """The step along each row, as `halves[low, high][row parity][side / 2 + 2 WRAP][side / 2]`.

    Even and odd rows are kept apart, with WRAP wrapped rows at each end, so that the step down the columns
    runs over a whole child at once.
    """
    cdef float phases[2][MOST_PHASE]
    cdef const float* columns[TAPS]
    cdef Py_ssize_t half = side // 2, block = (half + 2 * WRAP) * half, y, x, k
    cdef float* out
    for k in range(TAPS):
        columns[k] = &phases[k % 2][(TAPS - k) // 2]
    for y in range(side):
        for x in range(half):
            phases[0][x + WRAP], phases[1][x + WRAP] = node[y * side + 2 * x], node[y * side + 2 * x + 1]
        for k in range(2):
            for x in range(WRAP):
                phases[k][x], phases[k][half + WRAP + x] = phases[k][half + x], phases[k][WRAP + x]
        out = halves + y % 2 * block + (y // 2 + WRAP) * half
        weigh_rows(columns, taps, TAPS, out, half)
        weigh_rows(columns, taps + TAPS, TAPS, out + 2 * block, half)
    for k in range(4):
        out = halves + k * block
        memcpy(out, out + half * half, WRAP * half * sizeof(float))
        memcpy(out + (half + WRAP) * half, out + WRAP * half, WRAP * half * sizeof(float))


cdef double best(
    const float* node, Py_ssize_t side, int depth, const float* taps, float* scratch, double* leaves, double* spare
) noexcept nogil:
    """The least cost below a node. Its leaves' energies go into 4^depth slots, the unused ones being 0."""
    cdef Py_ssize_t half = side // 2, block = (half + 2 * WRAP) * half, slots = 1 << 2 * depth, shift, child, k, row
    cdef float* values = scratch + 4 * block
    cdef const float* rows[TAPS]
    cdef double least, cost
    memset(leaves, 0, slots * sizeof(double))
    least = cost_of(node, side * side, leaves)
    if depth == 0:
        return least
    split_rows(node, side, taps, scratch)
    for shift in range(2):
        cost = 0
        for child in range(4):
            for k in range(TAPS):
                row = TAPS - k + shift
                rows[k] = scratch + (child // 2 * 2 + row % 2) * block + row // 2 * half
            weigh_rows(rows, taps + child % 2 * TAPS, TAPS, values, half * half)
            cost += best(values, half, depth - 1, taps, values + half * half, spare + child * slots // 4, spare + slots)
        if cost < least:
            least = cost
            memcpy(leaves, spare, slots * sizeof(double))
    return least


def best_basis(
    const float[:, ::1] samples,  # IN: (MOST_SIDE, MOST_SIDE)
    int depth,
    const float[:, ::1] taps,  # IN: (2, TAPS), the low-pass and high-pass filters
    float[::1] scratch,  # twice the samples' size
    double[::1] out,  # OUT: 4^depth energies, then twice as much scratch
):
    """The mean magnitudes of the best basis's nodes."""
    with nogil:
        best(&samples[0, 0], samples.shape[0], depth, &taps[0, 0], &scratch[0], &out[0], &out[1 << 2 * depth])
