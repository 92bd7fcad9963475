"""Pulse-coupled networks, with all their steps fused over tiles.

A step of one row needs only the previous step of three rows, so a front sweeps down a tile, with each step
one row behind the last. Only the rows under the front have any state, in a ring that stays in the cache.
A pulse travels one pixel a step, so a tile repeats a margin that shrinks by a pixel a step, and needs
nothing from its neighbours. A place without a neuron has an infinite threshold.

With S the stimulus, W the weighted sum of the neighbours' last pulses and Θ the threshold, a step is

    SCM   F = decay F + S (1 + W), and it fires if F > Θ
    ICM   F = decay F + S + feeding_gain W, and likewise
    PCNN  F as for ICM; L = linking_decay L + linking_gain W; it fires if F (1 + beta L) > Θ

and then Θ = threshold_decay Θ + threshold_jump · fired. Reference: `pulses` in tests/reference/pulse.py.
"""

from cython.parallel cimport prange
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t, uint16_t
from libc.string cimport memset

from common cimport band_start, float_out

cdef extern from *:
    ctypedef uint16_t* pulses_out "uint16_t* __restrict"

cdef enum:
    SCM = 0
    ICM = 1
    PCNN = 2
    LANES = 16  # rows are whole vectors, with one more of silence on the left
    STRIDE = 4  # rows that the front advances at once; they stay in the first cache from step to step
    # Whole-number weights let the neighbours be summed sixteen at a time. The other models' are 1 and 1/2.
    SCM_ONE = 10000
    SCM_EDGE = 1409
    SCM_CORNER = 1091

cdef enum:  # the lines of floats in a ring row
    STIMULUS
    FEEDING
    THRESHOLD
    LINKING
    PULSES  # of two steps, in 16 bits each
    FIELDS

cdef struct Tile:
    int64_t top, bottom, left, right

cdef struct Network:
    int model
    float decay, threshold_decay, threshold_jump, feeding_gain, linking_decay, linking_gain, beta

cdef struct Row:
    const float* stimulus
    float_out feeding, threshold, linking  # the threshold is the next step's, and linking includes beta
    const uint16_t* above  # the last step's pulses
    const uint16_t* beside
    const uint16_t* below
    pulses_out fired

cdef struct Sheet:
    const float* stimulus
    const uint8_t* mask
    uint8_t* pulses
    Py_ssize_t height, width, steps


cdef inline void _update(int model, Network n, Row row, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t x
    cdef uint16_t edges, corners
    cdef float coupling, activity, linking
    cdef bint fires
    for x in range(count):
        edges = row.above[x] + row.below[x] + row.beside[x - 1] + row.beside[x + 1]
        corners = row.above[x - 1] + row.above[x + 1] + row.below[x - 1] + row.below[x + 1]
        if model == SCM:
            coupling = <float><uint16_t>(SCM_ONE + SCM_EDGE * edges + SCM_CORNER * corners) * <float>(1.0 / SCM_ONE)
            activity = row.feeding[x] = n.decay * row.feeding[x] + row.stimulus[x] * coupling
        else:
            coupling = <float><uint16_t>(2 * edges + corners)
            activity = n.decay * row.feeding[x] + (row.stimulus[x] + <float>0.5 * n.feeding_gain * coupling)
            row.feeding[x] = activity
            if model == PCNN:
                linking = n.linking_decay * row.linking[x] + <float>0.5 * n.linking_gain * n.beta * coupling
                row.linking[x] = linking
                activity = activity * (<float>1 + linking)
        fires = activity > row.threshold[x]
        row.threshold[x] = n.threshold_decay * row.threshold[x] + (n.threshold_jump if fires else <float>0)
        row.fired[x] = fires


cdef inline uint16_t* _pulses_of(float* row, Py_ssize_t line, Py_ssize_t step) noexcept nogil:
    return <uint16_t*>(row + PULSES * line) + (step & 1) * line + LANES


cdef inline Py_ssize_t _whole_vectors(Py_ssize_t count) noexcept nogil:
    return (count + LANES - 1) & -LANES


cdef void _load_row(
    const Sheet* sheet, float first_threshold, Py_ssize_t y, Py_ssize_t left, Py_ssize_t right,
    float* row, Py_ssize_t line,
) noexcept nogil:
    cdef Py_ssize_t x, start = y * sheet.width + left
    cdef float* threshold = row + THRESHOLD * line
    memset(row, 0, FIELDS * line * sizeof(float))
    if not 0 <= y < sheet.height:
        return
    for x in range(right - left):
        row[STIMULUS * line + x] = sheet.stimulus[start + x]
        threshold[x] = first_threshold
    for x in range(right - left, line):
        threshold[x] = INFINITY
    if sheet.mask != NULL:
        for x in range(right - left):
            threshold[x] = first_threshold if sheet.mask[start + x] else <float>INFINITY


cdef inline Py_ssize_t _count(const uint16_t* fired, Py_ssize_t count) noexcept nogil:
    cdef uint16_t total = 0
    cdef Py_ssize_t x
    for x in range(count):
        total += fired[x]
    return total


cdef inline void _step_row(
    const Network* network, float* above, float* row, float* below, Py_ssize_t line, Py_ssize_t step,
    Py_ssize_t start, Py_ssize_t count,
) noexcept nogil:
    cdef Row cells = Row(
        row + STIMULUS * line + start, row + FEEDING * line + start, row + THRESHOLD * line + start,
        row + LINKING * line + start,
        _pulses_of(above, line, step + 1) + start, _pulses_of(row, line, step + 1) + start,
        _pulses_of(below, line, step + 1) + start, _pulses_of(row, line, step) + start,
    )
    # A constant model lets the compiler build one loop for each.
    if network.model == SCM:
        _update(SCM, network[0], cells, count)
    elif network.model == ICM:
        _update(ICM, network[0], cells, count)
    else:
        _update(PCNN, network[0], cells, count)


cdef void _run_tile(
    const Sheet* sheet, const Network* network, const Tile* tile, float* ring, Py_ssize_t n_rows,
    Py_ssize_t line, int64_t* counts,
) noexcept nogil:
    cdef Py_ssize_t top = tile.top, bottom = tile.bottom, steps = sheet.steps
    cdef Py_ssize_t left = max(tile.left - _whole_vectors(steps - 1), 0)
    cdef Py_ssize_t right = min(tile.right + steps - 1, sheet.width)
    cdef Py_ssize_t own = tile.left - left, n_own = tile.right - tile.left, size = FIELDS * line
    cdef Py_ssize_t front = max(top - steps + 1, 0), loaded = front - 1
    cdef Py_ssize_t step, reach, y, x, start, count, first, last
    cdef float* end = ring + n_rows * size
    cdef float *above
    cdef float *row
    cdef float *below
    cdef uint16_t* fired
    cdef uint8_t* out
    while front < bottom + steps - 1:
        while loaded <= min(front + STRIDE, sheet.height):
            row = ring + (loaded + 1) % n_rows * size
            _load_row(sheet, network.threshold_decay, loaded, left, right, row, line)
            loaded += 1
        for step in range(steps):
            reach = steps - 1 - step
            first = max(front - step, top - reach, 0)
            last = min(front - step + STRIDE, bottom + reach, sheet.height)
            if first >= last:
                continue
            start = max(own - _whole_vectors(reach), 0)
            count = _whole_vectors(min(own + n_own + reach, right - left) - start)
            row = ring + <unsigned int>first % <unsigned int>n_rows * size
            below = row + size if row + size < end else ring
            for y in range(first, last):
                above, row = row, below
                below = row + size if row + size < end else ring
                fired = _pulses_of(row, line, step)
                _step_row(network, above, row, below, line, step, start, count)
                if top <= y < bottom:
                    counts[step] += _count(fired + own, _whole_vectors(n_own))
                    if sheet.pulses != NULL:
                        out = sheet.pulses + (step * sheet.height + y) * sheet.width + tile.left
                        for x in range(n_own):
                            out[x] = <uint8_t>fired[own + x]
        front += STRIDE


def ring_shape(Py_ssize_t height, Py_ssize_t width, Py_ssize_t tile_width, Py_ssize_t steps):
    """The shape of one thread's scratch."""
    cdef Py_ssize_t columns = min(tile_width + 2 * _whole_vectors(steps - 1), _whole_vectors(width))
    return min(steps + STRIDE + 1, height + 2), FIELDS, columns + 2 * LANES


def run(
    const float[:, ::1] stimulus,  # IN: (H, W)
    const uint8_t[:, ::1] mask,  # IN: where there are neurons, or None
    Network network,
    const int64_t[:, ::1] tiles,  # IN: rows of `Tile`, under 65536 wide, whose left is a multiple of 16
    float[:, :, :, ::1] rings,  # scratch: (n_threads, *ring_shape)
    int64_t[:, ::1] counts,  # INOUT: (n_tiles, steps)
    uint8_t[:, :, ::1] pulses,  # OUT: (steps, H, W), or None
):
    """Add the number of each step's pulses in each tile to `counts`."""
    cdef Sheet sheet
    sheet.height, sheet.width, sheet.steps = stimulus.shape[0], stimulus.shape[1], counts.shape[1]
    sheet.stimulus, sheet.mask, sheet.pulses = &stimulus[0, 0], NULL, NULL
    if mask is not None:
        sheet.mask = &mask[0, 0]
    if pulses is not None:
        sheet.pulses = &pulses[0, 0, 0]
    cdef int thread, n_threads = rings.shape[0]
    cdef Py_ssize_t tile, n_tiles = tiles.shape[0]
    for thread in prange(n_threads, nogil=True, num_threads=n_threads, schedule="static"):
        for tile in range(band_start(thread, n_threads, n_tiles), band_start(thread + 1, n_threads, n_tiles)):
            _run_tile(
                &sheet, &network, <const Tile*>&tiles[tile, 0], &rings[thread, 0, 0, 0], rings.shape[1],
                rings.shape[3], &counts[tile, 0],
            )
