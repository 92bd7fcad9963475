"""The CAR statistics of three directions, from 40 shared lag sums.

Every entry is a sum M(u, v) of Y(p + u) Y(p + v) over the support. Pairs with the same lag v - u differ only
at the support's edges: moving both by one pixel adds the products just past the end of each run, and takes
away those at its start. So each lag is summed once over the whole area, and the other entries follow in unit
steps that cost only the perimeter. This is exact for a support of any shape.
Reference: `rows.T @ rows`, for the rows of `scan` in tests/reference/car.py.
"""

from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from car_bands cimport MARGIN, REACH, find, load_band
from inlining cimport not_inlined
from lanes cimport SUM_LANES, dot, total
from source_rows cimport Source, source_of

cdef enum:
    LAGS = 40
    GROUP = 10  # lags whose sums stay in registers together
    LANES = 4
    CHUNK = 256  # pixels of a run at a time, so that the rows in reach stay in the first cache
    BATCH = 64  # edge pixels at a time
    MOST_POINTS = 64  # distinct pixels that the moves along one axis read
    SUM_SLOT = 40  # the LAGS slots come first, then the plain sum, the moves across and the moves down

cdef enum:
    LEFT, RIGHT, TOP, BOTTOM, EDGES


cdef struct Steps:
    # The moves along one axis. Rows of `points` are (dy, dx); `pairs` index them.
    const int32_t* points
    const int32_t* pairs
    Py_ssize_t n_points
    Py_ssize_t n_pairs
    Py_ssize_t first_slot


cdef struct Edge:
    # Pixels on one side of the support, waiting to be summed.
    const Steps* steps
    double sign
    Py_ssize_t count
    const double* pixels[BATCH]


cdef void _flush(Edge* edge, Py_ssize_t stride, double* out) noexcept nogil:
    """Add to each move's slot, with the edge's sign, the products at the waiting pixels."""
    cdef double values[MOST_POINTS][BATCH]
    cdef const Steps* steps = edge.steps
    cdef Py_ssize_t i, k, offset, count = edge.count, padded = (count + SUM_LANES - 1) & -SUM_LANES
    if not count:
        return
    for k in range(steps.n_points):
        offset = steps.points[2 * k] * stride + steps.points[2 * k + 1]
        for i in range(count):
            values[k][i] = edge.pixels[i][offset]
        for i in range(count, padded):
            values[k][i] = 0
    for k in range(steps.n_pairs):
        out[steps.first_slot + k] += edge.sign * dot(
            values[steps.pairs[2 * k]], values[steps.pairs[2 * k + 1]], padded
        )
    edge.count = 0


cdef inline void _note(Edge* edge, const double* pixel, Py_ssize_t stride, double* out) noexcept nogil:
    edge.pixels[edge.count] = pixel
    edge.count += 1
    if edge.count == BATCH:
        _flush(edge, stride, out)


cdef inline void _note_gaps(
    Edge* edge, const uint8_t* beside, const double* row, Py_ssize_t start, Py_ssize_t stop,
    Py_ssize_t stride, double* out,
) noexcept nogil:
    """Note the pixels of `row` in start..stop-1 where the support row `beside` is 0."""
    cdef Py_ssize_t x = find(beside, 0, start, stop)
    while x < stop:
        _note(edge, row + x, stride, out)
        x += 1
        if beside[x]:
            x = find(beside, 0, x, stop)


cdef not_inlined _add_group(
    const double* anchors, const double* row, const Py_ssize_t* offsets, Py_ssize_t count, double* sums
) noexcept nogil:
    cdef double lanes[GROUP * LANES]
    cdef Py_ssize_t k, lane, x = 0
    for k in range(GROUP * LANES):
        lanes[k] = sums[k]
    while x < count:
        for lane in range(LANES):  # outside the loop over lags, or gcc vectorises that one, with shuffles
            for k in range(GROUP):
                lanes[k * LANES + lane] += anchors[x + lane] * row[offsets[k] + x + lane]
        x += LANES
    for k in range(GROUP * LANES):
        sums[k] = lanes[k]


cdef void _add_chunk(
    const double* row, Py_ssize_t count, Py_ssize_t stride, const Py_ssize_t* offsets, double* sums
) noexcept nogil:
    cdef double anchors[CHUNK + LANES]
    cdef const double* top = row - REACH * stride  # each lag sum is anchored at (-REACH, 0)
    cdef Py_ssize_t x, lane, group
    for x in range(count):
        anchors[x] = top[x]
    for lane in range(LANES):
        anchors[count + lane] = 0
    for group in range(LAGS // GROUP):
        _add_group(anchors, top, offsets + group * GROUP, count, sums + group * GROUP * LANES)


cdef void _sum_band(
    const double* band, Py_ssize_t stride, const uint8_t* support, Py_ssize_t n_rows, Py_ssize_t width,
    const int32_t* lags, const Steps* across, const Steps* down, double* out,
) noexcept nogil:
    cdef double sums[LAGS * LANES]
    cdef Py_ssize_t offsets[LAGS]
    cdef Edge edges[EDGES]
    cdef const double* row
    cdef Py_ssize_t k, y, start, stop
    memset(sums, 0, sizeof(sums))
    for k in range(LAGS):
        offsets[k] = lags[2 * k] * stride + lags[2 * k + 1]
    for k in range(EDGES):
        edges[k].steps = across if k == LEFT or k == RIGHT else down
        edges[k].sign = 1 if k == RIGHT or k == BOTTOM else -1
        edges[k].count = 0
    for y in range(n_rows):
        row = band + y * stride
        start = find(support, 1, 0, width)
        while start < width:
            stop = find(support, 0, start, width)
            _note(&edges[LEFT], row + start, stride, out)
            _note(&edges[RIGHT], row + stop, stride, out)
            _note_gaps(&edges[TOP], support - width, row, start, stop, stride, out)
            _note_gaps(&edges[BOTTOM], support + width, row + stride, start, stop, stride, out)
            out[SUM_SLOT] += total(row + start, stop - start)
            while start < stop:
                _add_chunk(row + start, min(<Py_ssize_t>CHUNK, stop - start), stride, offsets, sums)
                start += CHUNK
            start = find(support, 1, stop, width)
        support += width
    for k in range(EDGES):
        _flush(&edges[k], stride, out)
    for k in range(LAGS):
        out[k] = (sums[LANES * k] + sums[LANES * k + 1]) + (sums[LANES * k + 2] + sums[LANES * k + 3])


cdef Steps _steps(
    const int32_t[:, ::1] points, const int32_t[:, ::1] pairs, Py_ssize_t first_slot
) noexcept nogil:
    cdef Steps steps
    steps.points, steps.n_points = &points[0, 0], points.shape[0]
    steps.pairs, steps.n_pairs = &pairs[0, 0], pairs.shape[0]
    steps.first_slot = first_slot
    return steps


cdef class Route:
    """The tables of a `lag_plan`, held ready so that each call need not ask for their buffers."""

    cdef const int32_t[:, ::1] lags, across_points, across_pairs, down_points, down_pairs, chain

    def __init__(self, lags, across_points, across_pairs, down_points, down_pairs, chain):
        if len(lags) != LAGS or max(len(across_points), len(down_points)) > MOST_POINTS:
            raise ValueError("the plan does not fit the kernel")
        self.lags, self.chain = lags, chain
        self.across_points, self.across_pairs = across_points, across_pairs
        self.down_points, self.down_pairs = down_points, down_pairs


def band_sums(
    const uint8_t[:, :, ::1] planes, Py_ssize_t itemsize, const uint8_t[:, ::1] support,
    const double[::1] origins, const double[::1] gains, Route plan not None,
    double[:, :, ::1] scratch, double[:, :, ::1] out, Py_ssize_t first_task, Py_ssize_t stop_task,
):
    """Fill the slots of a plan for some bands of rows.

    Parameters
    ----------
    planes, itemsize : (C, H, W) pixels viewed as bytes, and the size of one, IN
    support : (H, W), IN
    origins, gains : (C,), that standardise the planes, IN
    scratch : (threads, rows of a band + 2 * REACH, at least W + 2 * MARGIN), SCRATCH
    out : (bands, C, slots), OUT
    first_task, stop_task : a range of tasks; task band * C + plane fills `out[band, plane]`
    """
    cdef const int32_t[:, ::1] lags = plan.lags, chain = plan.chain
    cdef Steps across = _steps(plan.across_points, plan.across_pairs, SUM_SLOT + 1)
    cdef Steps down = _steps(plan.down_points, plan.down_pairs, SUM_SLOT + 1 + across.n_pairs)
    cdef Source source = source_of(planes, itemsize)
    cdef Py_ssize_t n_planes = planes.shape[0], n_rows = scratch.shape[1] - 2 * REACH
    cdef Py_ssize_t stride = scratch.shape[2], task, plane, first, stop, k
    cdef int n_threads = scratch.shape[0]
    cdef double* band
    cdef double* slots
    for task in prange(first_task, stop_task, nogil=True, num_threads=n_threads, schedule="dynamic"):
        plane = task % n_planes
        first = REACH + task // n_planes * n_rows
        stop = min(first + n_rows, source.height - REACH)
        band = &scratch[threadid(), REACH, MARGIN]
        slots = &out[task // n_planes, plane, 0]
        for k in range(out.shape[2]):
            slots[k] = 0
        load_band(&source, plane, first, stop, origins[plane], gains[plane], band, stride)
        _sum_band(
            band, stride, &support[first, 0], stop - first, source.width, &lags[0, 0], &across, &down, slots
        )
        for k in range(chain.shape[0]):  # a row is (slot, earlier slot, sign): a move's change becomes its sum
            slots[chain[k, 0]] = slots[chain[k, 1]] + chain[k, 2] * slots[chain[k, 0]]
