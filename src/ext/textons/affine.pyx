"""Scale selection and affine adaptation of Harris corners (Mikolajczyk and Schmid, 2004).

Each round cuts a patch in which the current ellipse is a circle. It moves the scale towards the peak of the
normalised Laplacian, and the shape by μ^(−1/2), until the Laplacian peaks and the second-moment matrix μ is
isotropic. In the patch, the integration scale is 2 pixels and the derivative scale √2.
Reference: `second_moments` and `normalised_patch` in tests/reference/textons.py.
"""

from cython.parallel cimport prange
from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, uint8_t

from patches cimport BLUR_REACH, Ellipse, Level, ScaleSpace, cut_patch, vertex
from sift_cells cimport add_lanes

cdef enum:
    SIDE = 19  # samples of a patch; blurring leaves 13, and differences 11
    SPAN = 248  # its 13 rows, in whole vectors
    WINDOW = 208  # 11 of its rows, in whole vectors
    MOST_ROUNDS = 11
    MOST_AXIS_RATIO = 6
    NEAR = 4  # pixels within which a region can repeat another

cdef enum:  # the entries of μ
    UU
    UV
    VV

PATCH_SIDE, PATCH_LENGTH = SIDE, SPAN


cdef inline void three_dots(
    const float* shared, const float* others, Py_ssize_t count, double* totals
) noexcept nogil:
    """The dot products of `shared` with the three consecutive rows of `others`."""
    cdef float sums[3][8]
    cdef float first, second, third
    cdef Py_ssize_t block, lane, row
    for lane in range(8):  # the compiler vectorises this outer loop
        first = second = third = 0
        for block in range(count // 8):
            first += shared[8 * block + lane] * others[8 * block + lane]
            second += shared[8 * block + lane] * others[count + 8 * block + lane]
            third += shared[8 * block + lane] * others[2 * count + 8 * block + lane]
        sums[0][lane], sums[1][lane], sums[2][lane] = first, second, third
    for row in range(3):
        totals[row] = add_lanes(sums[row])


cdef inline void second_moments(const float* patch, const float* window, double* moment) noexcept nogil:
    """uu, uv and vv of μ."""
    cdef float products[3 * WINDOW]
    cdef Py_ssize_t index
    cdef float u, v, falling, rising
    for index in range(WINDOW):
        # Weights of 1, 4, 1 across each difference make its error the same in every direction.
        falling = patch[index + 2 * SIDE + 2] - patch[index]
        rising = patch[index + 2] - patch[index + 2 * SIDE]
        u = 4 * (patch[index + SIDE + 2] - patch[index + SIDE]) + (falling + rising)
        v = 4 * (patch[index + 2 * SIDE + 1] - patch[index + 1]) + (falling - rising)
        products[index], products[WINDOW + index], products[2 * WINDOW + index] = u * u, u * v, v * v
    three_dots(window, products, WINDOW, moment)


cdef inline void reshape(Ellipse* region, const double* moment, double gain) noexcept nogil:
    """Replace the frame A by A μ^(−1/2), times the root of `gain`, and find its new axes."""
    cdef double uu = gain * region.major * region.major * moment[VV]
    cdef double vv = gain * region.minor * region.minor * moment[UU]
    cdef double uv = -gain * region.major * region.minor * moment[UV]
    cdef double half = (uu - vv) / 2, radius = sqrt(half * half + uv * uv)
    cdef double cosine = half + radius if half >= 0 else uv, sine = uv if half >= 0 else radius - half
    cdef double length = sqrt(cosine * cosine + sine * sine)
    region.major, region.minor = sqrt((uu + vv) / 2 + radius), sqrt(max((uu + vv) / 2 - radius, 0.0))
    if length > 0:
        region.cosine, region.sine = (
            (region.cosine * cosine - region.sine * sine) / length,
            (region.sine * cosine + region.cosine * sine) / length,
        )


cdef bint adapt_one(
    const ScaleSpace* space, const float* grid, const float* weights, Ellipse* region
) noexcept nogil:
    cdef float patch[SPAN]
    cdef double moment[3]
    cdef double laplacians[3]
    cdef double sign, climb, growth, determinant, trace, drift = 1
    cdef Py_ssize_t index
    for index in range(SIDE * (SIDE - 2 * BLUR_REACH) - 2 * BLUR_REACH, SPAN):
        patch[index] = 0
    for _ in range(MOST_ROUNDS):
        cut_patch(space, region, 0.5, 5.0 / 3, grid, SIDE, patch)  # differences add a variance of 1/3
        three_dots(patch, weights, SPAN, laplacians)
        second_moments(patch, weights + 3 * SPAN, moment)
        sign = 1 if laplacians[1] > 0 else -1
        climb = vertex(sign * laplacians[0], sign * laplacians[1], sign * laplacians[2])
        growth = 0.15 * min(max(climb, -2.0), 2.0)  # the Laplacians are a factor exp(0.15) apart
        growth = 1 + growth * (1 + growth / 2)  # exp(growth)
        drift *= growth
        determinant, trace = moment[UU] * moment[VV] - moment[UV] * moment[UV], moment[UU] + moment[VV]
        if not (determinant > 0 and 0.5 < drift < 2):  # or another level finds the corner
            return False
        reshape(region, moment, growth * growth / sqrt(determinant))
        if not region.major < MOST_AXIS_RATIO * region.minor:
            return False
        # trace² / determinant is (r + 1/r)², where r is the root of the eigenvalues' ratio: 0.95 or more.
        if fabs(climb) <= 1 and trace * trace <= (0.95 + 1 / 0.95) * (0.95 + 1 / 0.95) * determinant:
            return True
    return False


def adapt(
    const float[::1] pixels, const Py_ssize_t[:, ::1] layout, const double[::1] variances,  # IN: see `ScaleSpace`
    const float[:, ::1] grid,  # IN: the samples of a patch of PATCH_SIDE, as for `resample`
    const float[:, ::1] weights,  # IN: (4, PATCH_LENGTH), three Laplacians and the window of μ
    double[:, ::1] regions,  # INOUT: rows of `Ellipse`
    uint8_t[::1] converged,  # OUT
    int n_threads,
):
    cdef ScaleSpace space = ScaleSpace(&pixels[0], <const Level*>&layout[0, 0], &variances[0], layout.shape[0])
    cdef Py_ssize_t index, count = regions.shape[0]
    for index in prange(count, nogil=True, num_threads=n_threads, schedule="dynamic", chunksize=32):
        converged[index] = adapt_one(&space, &grid[0, 0], &weights[0, 0], <Ellipse*>&regions[index, 0])


cdef inline bint alike(const Ellipse* first, const Ellipse* second) noexcept nogil:
    """Centres within NEAR pixels and half a scale, areas within a factor of 2, and shapes within 1.4."""
    cdef double rows = first.row - second.row, columns = first.column - second.column
    cdef double area = first.major * first.minor, other = second.major * second.minor
    cdef double cosine = first.cosine * second.cosine + first.sine * second.sine, aligned = cosine * cosine
    if rows * rows + columns * columns > min(<double>(NEAR * NEAR), area / 4):
        return False
    if max(area, other) > 2 * min(area, other):
        return False
    # r + 1/r, where r is the axis ratio of one ellipse in the frame that makes the other a circle.
    return (
        aligned * ((first.major * second.minor) ** 2 + (first.minor * second.major) ** 2)
        + (1 - aligned) * ((first.major * second.major) ** 2 + (first.minor * second.minor) ** 2)
    ) <= (1.4 + 1 / 1.4) * area * other


def drop_repeats(
    const double[:, ::1] regions,  # IN: rows of `Ellipse`
    const Py_ssize_t[::1] order,  # IN
    int32_t[:, ::1] latest,  # scratch, all −1: the last kept region of each NEAR x NEAR cell, with a cell of margin
    int32_t[::1] earlier,  # scratch: for each kept region, the one before it in its cell
    uint8_t[::1] keep,  # INOUT
):
    """Clear `keep` where a region repeats a kept one that comes before it in `order`."""
    cdef const Ellipse* ellipses = <const Ellipse*>&regions[0, 0]
    cdef Py_ssize_t rank, index, row, column, near
    cdef int32_t other
    with nogil:
        for rank in range(order.shape[0]):
            index = order[rank]
            if not keep[index]:
                continue
            row, column = <Py_ssize_t>ellipses[index].row // NEAR, <Py_ssize_t>ellipses[index].column // NEAR
            for near in range(3 * 3):
                other = latest[row + near // 3, column + near % 3]
                while other >= 0 and keep[index]:
                    keep[index] = not alike(ellipses + index, ellipses + other)
                    other = earlier[other]
            if keep[index]:
                earlier[index], latest[row + 1, column + 1] = latest[row + 1, column + 1], index
