"""Square patches cut from a Gaussian scale space along an ellipse's axes, equally blurred in their own frame.

The source is the level whose blur is just below what the short axis needs. What each axis still lacks is
added by a separable filter, so two views of one region give the same patch, up to a rotation.
Reference: `normalised_patch` in tests/reference/textons.py.
"""

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from common cimport float_out

cdef enum:
    BLUR_REACH = 3  # of `smooth`
    MOST_SAMPLES = 848  # 29 x 29, in whole vectors
    MOST_REACH = 1024  # of a patch, in the pixels of its level

cdef struct Level:
    Py_ssize_t offset, height, width
    Py_ssize_t step  # the image pixels to one of its own

cdef struct ScaleSpace:
    const float* pixels  # every level, one after another
    const Level* levels
    const double* variances  # each level's blur after bilinear sampling, in image pixels squared
    Py_ssize_t n_levels

cdef struct Ellipse:
    double row, column
    double major, minor  # the integration scale along each axis
    double cosine, sine  # the major axis's direction: columns, rows


cdef inline double vertex(double before, double middle, double after) noexcept nogil:
    """Where the parabola through three values peaks, in steps from the middle; far uphill if nowhere."""
    cdef double bend = (middle - before) + (middle - after)
    if bend > 0:
        return (after - before) / (2 * bend)
    return 1e9 if after > before else -1e9


cdef inline void resample(
    const float* plane, Py_ssize_t height, Py_ssize_t width, double row, double column,
    const float* steps, const float* grid, Py_ssize_t count, float_out out,
) noexcept nogil:
    """Bilinear samples, clamped to the plane, about (row, column).

    `grid` holds `count` values of u, a multiple of 8, then those of v. `steps` are the columns and rows of a
    step in u, then in v.
    """
    cdef int32_t offsets[MOST_SAMPLES]
    cdef float rightwards[MOST_SAMPLES]
    cdef float downwards[MOST_SAMPLES]
    cdef float above[2 * MOST_SAMPLES]
    cdef float below[2 * MOST_SAMPLES]
    # Coordinates count from a nearby corner, so that float32 is precise in an image of any size.
    cdef Py_ssize_t top = max(0, min(<Py_ssize_t>row, height - 1) - MOST_REACH)
    cdef Py_ssize_t left = max(0, min(<Py_ssize_t>column, width - 1) - MOST_REACH), block, index
    cdef float x0 = column - left, y0 = row - top, x, y, upper, lower
    # Just short of the last pixel, so that a sample's neighbour exists.
    cdef float last_x = min(width - 1 - left, 2 * MOST_REACH) - 1e-3
    cdef float last_y = min(height - 1 - top, 2 * MOST_REACH) - 1e-3
    cdef float ux = steps[0], uy = steps[1], vx = steps[2], vy = steps[3]
    cdef int32_t stride = width
    cdef volatile int32_t* one_by_one = offsets  # or the compiler uses vector gathers, which are slower
    cdef const float* corner
    plane += top * width + left
    for index in range(count):
        x = min(max(x0 + (ux * grid[index] + vx * grid[count + index]), <float>0), last_x)
        y = min(max(y0 + (uy * grid[index] + vy * grid[count + index]), <float>0), last_y)
        offsets[index] = <int32_t>y * stride + <int32_t>x
        rightwards[index], downwards[index] = x - <int32_t>x, y - <int32_t>y
    for block in range(count // 8):
        for index in range(8):
            corner = plane + one_by_one[8 * block + index]
            memcpy(above + 16 * block + 2 * index, corner, 2 * sizeof(float))
            memcpy(below + 16 * block + 2 * index, corner + width, 2 * sizeof(float))
    for index in range(count):
        upper = above[2 * index] + rightwards[index] * (above[2 * index + 1] - above[2 * index])
        lower = below[2 * index] + rightwards[index] * (below[2 * index + 1] - below[2 * index])
        out[index] = upper + downwards[index] * (lower - upper)


cdef inline void smooth(
    const float* values, Py_ssize_t stride, double variance, Py_ssize_t count, float_out out
) noexcept nogil:
    """Three passes of [a, 1 − 2a, a] in one: a near-Gaussian of exactly this variance, however small."""
    cdef float side = max(variance, 0.0) / 6, middle = 1 - 2 * side
    cdef float t0 = middle * (middle * middle + 6 * side * side), t3 = side * side * side
    cdef float t1 = 3 * side * (middle * middle + side * side), t2 = 3 * side * side * middle
    cdef Py_ssize_t index
    for index in range(count):
        out[index] = (
            t0 * values[index + 3 * stride] + t1 * (values[index + 2 * stride] + values[index + 4 * stride])
        ) + (
            t2 * (values[index + stride] + values[index + 5 * stride])
            + t3 * (values[index] + values[index + 6 * stride])
        )


cdef inline void cut_patch(
    const ScaleSpace* space, const Ellipse* region, double spacing, double variance,
    const float* grid, Py_ssize_t side, float* patch,
) noexcept nogil:
    """A patch with `spacing` scales between pixels and a blur of `variance` pixels squared.

    `grid` is `side` x `side`, padded to whole vectors. The patch is 2 * BLUR_REACH smaller, with rows
    still `side` apart.
    """
    cdef float raw[MOST_SAMPLES]
    cdef float half_done[MOST_SAMPLES]
    cdef float steps[4]
    cdef double along = spacing * region.major, across = spacing * region.minor, scale, present
    cdef Py_ssize_t level = 0, count = side * (side - 2 * BLUR_REACH)
    cdef const Level* source
    while level + 1 < space.n_levels and space.variances[level + 1] <= variance * across * across:
        level += 1
    source, present = space.levels + level, space.variances[level]
    scale = 1.0 / source.step
    steps[0], steps[1] = scale * along * region.cosine, scale * along * region.sine
    steps[2], steps[3] = -scale * across * region.sine, scale * across * region.cosine
    resample(
        space.pixels + source.offset, source.height, source.width, scale * region.row, scale * region.column,
        steps, grid, (side * side + 7) & ~7, raw,
    )
    smooth(raw, side, variance - present / (across * across), count, half_done)
    smooth(half_done, 1, variance - present / (along * along), count - 2 * BLUR_REACH, patch)
