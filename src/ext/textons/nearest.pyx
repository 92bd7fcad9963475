"""The nearest centre of each point, and the running sums of k-means.

The nearest centre c has the largest score p·c − |c|²/2. Sixteen points at a time are laid side by side and
scored against five centres, so that ten vectors of sums stay in registers.
Reference: SciPy's distances, in tests/transforms/test_kmeans.py.
"""

from cython.parallel cimport prange, threadid
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from common cimport cache_line, float_out

cdef enum:
    VECTOR = 8
    LANES = 2 * VECTOR  # points
    GROUP = 5  # centres

BLOCK, GROUP_SIZE = LANES, GROUP


cdef inline void gather(
    const char* first, Py_ssize_t count, Py_ssize_t point_stride, Py_ssize_t axis_stride,
    Py_ssize_t n_axes, float_out block,
) noexcept nogil:
    cdef Py_ssize_t axis, lane
    cdef const char* point
    if count == LANES and point_stride == sizeof(float):
        for axis in range(n_axes):
            memcpy(block + axis * LANES, first + axis * axis_stride, LANES * sizeof(float))
        return
    for lane in range(LANES):
        point = first + min(lane, count - 1) * point_stride
        for axis in range(n_axes):
            block[axis * LANES + lane] = (<const float*>(point + axis * axis_stride))[0]


cdef inline void score_group(
    const float* block, const float* group, Py_ssize_t n_axes, float_out scores
) noexcept nogil:
    """`group[axis, member]` holds five centres side by side, and then a row of their −|c|²/2."""
    cdef float sums[2 * GROUP]
    cdef Py_ssize_t lane, axis, member
    for lane in range(VECTOR):  # the compiler vectorises this outer loop
        for member in range(GROUP):
            sums[2 * member] = sums[2 * member + 1] = 0
        axis = 0
        while True:
            for member in range(GROUP):
                sums[2 * member] += group[axis * GROUP + member] * block[axis * LANES + lane]
                sums[2 * member + 1] += group[axis * GROUP + member] * block[axis * LANES + VECTOR + lane]
            axis += 1
            if axis == n_axes:
                break
        for member in range(2 * GROUP):
            scores[VECTOR * member + lane] = sums[member]


cdef inline void search(
    const float* block, const float* groups, int n_groups, Py_ssize_t n_axes,
    int32_t* labels, float* scores, Py_ssize_t count,
) noexcept nogil:
    cdef float sums[GROUP * LANES]
    cdef float best[LANES]
    cdef int32_t chosen[LANES]
    cdef const float* group
    cdef Py_ssize_t lane
    cdef int index, member, winner
    cdef float score, top
    for lane in range(LANES):
        best[lane], chosen[lane] = -INFINITY, 0
    for index in range(n_groups):
        group = groups + index * (n_axes + 1) * GROUP
        score_group(block, group, n_axes, sums)
        for lane in range(LANES):
            top, winner = best[lane], chosen[lane]
            for member in range(GROUP):
                score = sums[member * LANES + lane] + group[n_axes * GROUP + member]
                # Labels ascend, so `max` selects without a branch. The first of equal scores wins.
                winner = max(winner, (index * GROUP + member) & -<int>(score > top))
                top = max(top, score)
            best[lane], chosen[lane] = top, winner
    for lane in range(count):
        labels[lane], scores[lane] = chosen[lane], best[lane]


def label(
    const float[:, :] points,  # IN: (n_points, n_axes)
    const float[:, :, :, ::1] groups,  # IN: (n_sets, n_groups, n_axes + 1, GROUP_SIZE); see `score_group`
    float[:, ::1] scratch,  # (n_threads, BLOCK * (n_axes + 1))
    int32_t[:, ::1] labels,  # OUT: (n_sets, n_points)
    float[:, ::1] scores,  # OUT: the same shape
):
    """Label the points by each set of centres."""
    cdef Py_ssize_t n_points = points.shape[0], n_axes = points.shape[1], block, first, count, which
    cdef int n_threads = scratch.shape[0]
    cdef float* own
    for block in prange((n_points + LANES - 1) // LANES, nogil=True, num_threads=n_threads, schedule="guided"):
        first = block * LANES
        count = min(<Py_ssize_t>LANES, n_points - first)
        own = <float*>cache_line(&scratch[threadid(), 0])
        gather(<const char*>&points[first, 0], count, points.strides[0], points.strides[1], n_axes, own)
        for which in range(groups.shape[0]):
            search(
                own, &groups[which, 0, 0, 0], groups.shape[1], n_axes, &labels[which, first],
                &scores[which, first], count,
            )


def tally(
    const int32_t[:, ::1] labels,  # IN: (n_sets, n_points)
    int64_t[:, ::1] counts,  # INOUT: (n_sets, n_centres)
):
    """Count each row's labels in its row of `counts`."""
    cdef Py_ssize_t row, index
    with nogil:
        for row in range(labels.shape[0]):
            for index in range(labels.shape[1]):
                counts[row, labels[row, index]] += 1


def move(
    const float[:, ::1] points,  # IN: (n_points, n_axes)
    const int32_t[::1] before, const int32_t[::1] after,  # IN: labels; −1 before is none
    double[:, ::1] sums,  # INOUT: (n_centres, n_axes)
):
    """Carry each point whose label changed between the rows of `sums`, and count them."""
    cdef Py_ssize_t index, axis, moved = 0
    with nogil:
        for index in range(points.shape[0]):
            if before[index] != after[index]:
                moved += 1
                for axis in range(points.shape[1]):
                    sums[after[index], axis] += points[index, axis]
                if before[index] >= 0:
                    for axis in range(points.shape[1]):
                        sums[before[index], axis] -= points[index, axis]
    return moved
