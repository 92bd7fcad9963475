"""The SIFT descriptors of elliptical regions.

One patch is cut for each region, with the ellipse as a circle. Its dominant gradient directions are found,
and for each the patch is turned and then described just as a window of dense SIFT is.
Reference: `normalised_patch` and `sift` in tests/reference/textons.py.
"""

from cython.parallel cimport prange
from libc.math cimport M_PI
from libc.stdint cimport int32_t
from libc.string cimport memset

from common cimport float_out
from patches cimport BLUR_REACH, MOST_SAMPLES, Ellipse, Level, ScaleSpace, cut_patch, resample, vertex
from sift_cells cimport BINS, CELLS, LENGTH, bin_gradients, pool_across, pool_down, split_gradients

cdef enum:
    CELL = 3  # samples
    TURNED = (CELLS + 1) * CELL + 1  # the side of a descriptor's window, with a margin for differences
    WIDE = 29  # samples of a patch; blurring leaves 23, which holds TURNED at any angle
    CENTRE = WIDE // 2 - BLUR_REACH
    VOTING = 11  # the side of the window that votes for directions
    VOTING_PITCH = 16  # its rows, in whole vectors
    DIRECTIONS = 36
    WRAP = 6  # bins repeated at either end: the smoothing's reach, and a neighbour for each peak
    MOST_PEAKS = 4

PATCH_SIDE, TURNED_SIDE, CELL_SIDE, MOST_DIRECTIONS = WIDE, TURNED, CELL, MOST_PEAKS


cdef inline void count_directions(const float* corner, const float* window, float_out counts) noexcept nogil:
    """The smoothed histogram of gradient directions in the window from `corner`; bin b is at b + 1."""
    cdef int32_t lows[VOTING * VOTING_PITCH]
    cdef float lower[VOTING * VOTING_PITCH]
    cdef float upper[VOTING * VOTING_PITCH]
    cdef float votes[2][DIRECTIONS + 2]
    cdef float ring[DIRECTIONS + 2 * WRAP]
    cdef Py_ssize_t y, x, index
    memset(votes, 0, sizeof(votes))
    for y in range(VOTING):
        index = VOTING_PITCH * y
        split_gradients(corner + y * WIDE, WIDE, VOTING_PITCH, DIRECTIONS, lows + index, lower + index, upper + index)
    for y in range(VOTING):
        for x in range(VOTING):
            index = VOTING_PITCH * y + x
            votes[0][lows[index]] += window[y * VOTING + x] * lower[index]
            votes[1][lows[index] + 1] += window[y * VOTING + x] * upper[index]
    for index in range(DIRECTIONS):
        ring[WRAP + index] = votes[0][index] + votes[1][index]
    ring[WRAP] += votes[0][DIRECTIONS] + votes[1][DIRECTIONS]
    for index in range(WRAP):
        ring[index], ring[DIRECTIONS + WRAP + index] = ring[DIRECTIONS + index], ring[WRAP + index]
    for index in range(DIRECTIONS + 2):  # five passes of [1, 1, 1]
        counts[index] = (
            51 * ring[index + 5] + 45 * (ring[index + 4] + ring[index + 6])
            + 30 * (ring[index + 3] + ring[index + 7]) + 15 * (ring[index + 2] + ring[index + 8])
            + 5 * (ring[index + 1] + ring[index + 9]) + (ring[index] + ring[index + 10])
        )


cdef inline int find_peaks(const float* counts, float* peaks) noexcept nogil:
    """Up to four peaks above 0.8 of the highest, in bins, from the highest down."""
    cdef float heights[MOST_PEAKS + 1]
    cdef float places[MOST_PEAKS + 1]
    cdef float top = 0, height
    cdef int index, slot, found = 0
    for index in range(DIRECTIONS):
        top = max(top, counts[index])
    for index in range(DIRECTIONS):
        height = counts[index + 1]
        if height > <float>0.8 * top and counts[index] < height >= counts[index + 2]:
            slot = found
            while slot > 0 and heights[slot - 1] < height:
                heights[slot], places[slot] = heights[slot - 1], places[slot - 1]
                slot -= 1
            heights[slot], places[slot] = height, index + vertex(counts[index], height, counts[index + 2])
            found = min(found + 1, <int>MOST_PEAKS)
    for index in range(found):
        peaks[index] = places[index]
    return found


cdef inline void turn(double bins, float* cosine, float* sine) noexcept nogil:
    """A direction's cosine and sine: a short series for 1/32 of its angle, doubled five times."""
    cdef double angle = bins * (2 * M_PI) / (32 * DIRECTIONS), square = angle * angle
    cdef double across = 1 - square / 2 * (1 - square / 12 * (1 - square / 30))
    cdef double down = angle * (1 - square / 6 * (1 - square / 20))
    for _ in range(5):
        across, down = across * across - down * down, 2 * across * down
    cosine[0], sine[0] = across, down


cdef int describe_one(
    const ScaleSpace* space, const Ellipse* region, bint upright, const float* wide_grid,
    const float* turned_grid, const float* window, const float* cell_weights, float* bearings, float_out out,
) noexcept nogil:
    cdef float patch[MOST_SAMPLES]
    cdef float turned[TURNED * TURNED + 1]
    cdef float bins[TURNED * TURNED * BINS]
    cdef float pooled[CELLS * TURNED * BINS]
    cdef float counts[DIRECTIONS + 2]
    cdef float directions[MOST_PEAKS]
    cdef float steps[4]
    cdef Py_ssize_t index
    cdef int found = 1
    cut_patch(space, region, 1, 1, wide_grid, WIDE, patch)  # so a cell is three scales wide
    if not upright:
        count_directions(patch + (CENTRE - VOTING // 2) * (WIDE + 1), window, counts)
        found = find_peaks(counts, directions)
    turned[TURNED * TURNED] = 0
    for index in range(found):
        if upright:
            steps[0], steps[1] = region.cosine, -region.sine
        else:
            turn(directions[index], &steps[0], &steps[1])
        steps[2], steps[3] = -steps[1], steps[0]
        bearings[2 * index], bearings[2 * index + 1] = steps[0], steps[1]
        resample(patch, 2 * CENTRE + 1, WIDE, CENTRE, CENTRE, steps, turned_grid, TURNED * TURNED, turned)
        # The rows are binned as one line; what straddles two of them is never pooled.
        bin_gradients(turned + TURNED + 1, TURNED, (TURNED - 2) * TURNED, bins)
        pool_down(bins, 0, TURNED, TURNED * BINS, cell_weights, CELL, pooled)
        pool_across(pooled, TURNED * BINS, cell_weights, CELL, out + index * LENGTH)
    return found


def describe(
    const float[::1] pixels, const Py_ssize_t[:, ::1] layout, const double[::1] variances,  # IN: see `ScaleSpace`
    const double[:, ::1] regions,  # IN: rows of `Ellipse`
    bint upright,  # one descriptor a region, along the image's axes
    const float[:, ::1] wide_grid, const float[:, ::1] turned_grid,  # IN: as for `resample`; PATCH_SIDE and TURNED_SIDE
    const float[:, ::1] window,  # IN: (VOTING, VOTING), the weights of the votes
    const float[:, ::1] cell_weights,  # IN: see sift_cells.pxd
    int32_t[::1] counts,  # OUT: the number of each region's descriptors
    float[:, :, ::1] bearings,  # OUT: (n_regions, MOST_DIRECTIONS, 2), each one's cosine and sine from the major axis
    float[:, :, ::1] out,  # OUT: (n_regions, MOST_DIRECTIONS, 128)
    int n_threads,
):
    cdef ScaleSpace space = ScaleSpace(&pixels[0], <const Level*>&layout[0, 0], &variances[0], layout.shape[0])
    cdef Py_ssize_t index, count = regions.shape[0]
    for index in prange(count, nogil=True, num_threads=n_threads, schedule="dynamic", chunksize=32):
        counts[index] = describe_one(
            &space, <const Ellipse*>&regions[index, 0], upright, &wide_grid[0, 0], &turned_grid[0, 0],
            &window[0, 0], &cell_weights[0, 0], &bearings[index, 0, 0], &out[index, 0, 0],
        )
