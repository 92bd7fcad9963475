"""The inspector's loops: filter energies on cells, their comparison with good cells, and the network's layers.

A cell is 4x4 pixels. Every array of planes is (planes, rows, columns). The NumPy definitions are in
tests/reference/inspection.py.
"""

from cython.parallel cimport prange, threadid
from libc.math cimport INFINITY, fabsf, floor, sqrtf
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from common cimport band_start, cache_line, float_out, mirror
from filter_rows cimport filter_across, filter_along

cdef enum:
    RUN = 32  # pixels that a filter sums in registers
    OUTPUTS = 8  # planes that a layer sums in registers
    MOST_TERMS = 144
    VIEWS = 5
    END = -0x7FFFFFFF  # the offset that ends a filter's taps

FILTER_RUN, FILTER_END, LAYER_RUN, LAYER_GROUP, N_VIEWS = RUN, END, 16, OUTPUTS, VIEWS


cdef inline void filter_run(
    const float* pixels, const int64_t* offsets, const float* weights, float_out out
) noexcept nogil:
    cdef float sums[RUN]
    cdef const float* at
    cdef float weight
    cdef Py_ssize_t lane, tap
    for lane in range(RUN):
        sums[lane] = 0
    tap = 0
    while offsets[tap] != END:  # with a count of taps, gcc would unroll this loop and keep the sums in memory
        at, weight = pixels + offsets[tap], weights[tap]
        for lane in range(RUN):
            sums[lane] += weight * at[lane]
        tap += 1
    for lane in range(RUN):
        out[lane] = sums[lane]


cdef inline void add_squares(
    const float* response, float sign, float weight, float_out upper, float_out lower, Py_ssize_t width
) noexcept nogil:
    """Share a row's squares between the two rows of cells that it lies between. Sign 0 takes both signs."""
    cdef Py_ssize_t x
    cdef float value
    for x in range(width):
        value = 0 if sign * response[x] < 0 else response[x] * response[x]
        upper[x] += (<float>8 - weight) * value
        lower[x] += weight * value


cdef inline void pool_row(const float* sums, float* out, Py_ssize_t n_cells) noexcept nogil:
    cdef Py_ssize_t x
    cdef const float* at
    for x in range(n_cells):
        at = sums + 4 * x
        out[x] = <float>(1.0 / 1024) * (
            ((at[0] + at[7]) + <float>3 * (at[1] + at[6])) + (<float>5 * (at[2] + at[5]) + <float>7 * (at[3] + at[4]))
        )


cdef void filter_energy(
    const float* origin, Py_ssize_t stride, const int64_t* offsets, const float* weights,
    Py_ssize_t n_signs, float* scratch, Py_ssize_t width, float* out, Py_ssize_t out_size, Py_ssize_t n_rows,
    Py_ssize_t n_pixels,
) noexcept nogil:
    cdef float* upper = scratch + width
    cdef float* lower = upper + 2 * width
    cdef float* cells
    cdef Py_ssize_t row, step, run, side, n_columns = (n_pixels + 3) // 4
    memset(upper, 0, 4 * width * sizeof(float))
    for row in range(n_rows + 1):
        for step in range(4):
            for run in range(width // RUN):
                filter_run(origin + (4 * row + step) * stride + RUN * run, offsets, weights, scratch + RUN * run)
            for side in range(n_signs):
                add_squares(
                    scratch, 0 if n_signs == 1 else 1 - 2 * side, 2 * step + 1,
                    upper + side * width, lower + side * width, width,
                )
        if row:
            for side in range(n_signs):
                cells = out + side * out_size + (row - 1) * n_columns
                pool_row(upper + side * width, cells, n_columns - 1)
                pool_row(upper + side * width + max(n_pixels - 4, 0), cells + n_columns - 1, 1)
        upper, lower = lower, upper
        memset(lower, 0, 2 * width * sizeof(float))


def energies(
    const float[:, :, ::1] padded, Py_ssize_t margin, Py_ssize_t height, Py_ssize_t width, const int64_t[::1] offsets,
    const float[::1] weights, const int64_t[:, ::1] starts, float[:, ::1] scratch, float[:, :, ::1] out,
):
    """The mean square of each sparse filter's response, under a tent of 8x8 pixels on each cell.

    The last row and column of cells are moved in to end at the border, so that it looks the same at any size.
    Filter f has the taps from `starts[f, 0]` and fills the planes from `starts[f, 1]`: one, or one for each sign.
    The image begins `margin` pixels into `padded`. `scratch` has five rows of whole runs a thread.
    """
    cdef Py_ssize_t index, part, n_whole = height // 4
    cdef int n_threads = scratch.shape[0]
    for index in prange(starts.shape[0] - 1, nogil=True, num_threads=n_threads, schedule="dynamic"):
        for part in range(n_whole == 0, 1 + (height % 4 > 0)):
            filter_energy(
                &padded[0, margin - 2 + part * max(height - 4, 0), margin - 2], padded.shape[2],
                &offsets[starts[index, 0]], &weights[starts[index, 0]], starts[index + 1, 1] - starts[index, 1],
                &scratch[threadid(), 0], scratch.shape[1] // 5, &out[starts[index, 1], part * n_whole, 0],
                out.shape[1] * out.shape[2], 1 if part else n_whole, width,
            )


cdef inline void halve_row(
    const float* plane, Py_ssize_t height, Py_ssize_t width, Py_ssize_t y, float_out row, float* out
) noexcept nogil:
    cdef const float* lines[6]
    cdef const float* at
    cdef Py_ssize_t x
    for x in range(6):
        lines[x] = plane + mirror(2 * y + x - 2, height) * width
    for x in range(width):
        row[x + 2] = (
            (lines[0][x] + lines[5][x]) + <float>5 * (lines[1][x] + lines[4][x])
        ) + <float>10 * (lines[2][x] + lines[3][x])
    for x in range(2):
        row[x] = row[2 + mirror(x - 2, width)]
    for x in range(width, width + 3):
        row[2 + x] = row[2 + mirror(x, width)]
    for x in range((width + 1) // 2):
        at = row + 2 * x
        out[x] = <float>(1.0 / 1024) * (((at[0] + at[5]) + <float>5 * (at[1] + at[4])) + <float>10 * (at[2] + at[3]))


def halve(const float[:, :, ::1] planes, float[::1] scratch, float[:, :, ::1] out):
    """Filter with (1, 5, 10, 10, 5, 1) / 32, centred on each 2x2 block. `scratch` has a row and five cells."""
    cdef Py_ssize_t plane, y
    with nogil:
        for plane in range(out.shape[0]):
            for y in range(out.shape[1]):
                halve_row(&planes[plane, 0, 0], planes.shape[1], planes.shape[2], y, &scratch[0], &out[plane, y, 0])


cdef inline void enlarge_row(
    const float* plane, Py_ssize_t height, Py_ssize_t width, double y, Py_ssize_t factor, float_out row,
    float* out, Py_ssize_t out_width,
) noexcept nogil:
    cdef Py_ssize_t x, phase, top = <Py_ssize_t>floor(y)
    cdef const float* above = plane + mirror(top, height) * width
    cdef const float* below = plane + mirror(top + 1, height) * width
    cdef const float* left
    cdef float share = y - top
    for x in range(width):
        row[x + 1] = above[x] + share * (below[x] - above[x])
    row[0], row[width + 1] = row[1], row[width]
    for phase in range(min(factor, out_width)):
        left = row + (2 * phase >= factor)
        share = (phase + 0.5) / factor + (-0.5 if 2 * phase >= factor else 0.5)
        for x in range((out_width - phase + factor - 1) // factor):
            out[factor * x + phase] = left[x] + share * (left[x + 1] - left[x])


def enlarge(const float[:, :, ::1] planes, Py_ssize_t factor, float[::1] scratch, float[:, :, ::1] out):
    """Interpolate linearly between the centres of blocks of `factor`. `scratch` has a row and two cells."""
    cdef Py_ssize_t plane, y
    with nogil:
        for plane in range(out.shape[0]):
            for y in range(out.shape[1]):
                enlarge_row(
                    &planes[plane, 0, 0], planes.shape[1], planes.shape[2], (y + 0.5) / factor - 0.5, factor,
                    &scratch[0], &out[plane, y, 0], out.shape[2],
                )


cdef struct Comparison:
    const float* cells
    Py_ssize_t n_features
    Py_ssize_t height
    Py_ssize_t width
    const float* bounds  # (features, views, 3): the bound above, the bound below negated, and a gain
    const int32_t* labels
    const float* prototypes  # (2, features, prototypes): means, and 1 over the standard deviations
    Py_ssize_t n_prototypes
    const float* whitening
    const float* rules  # (features, groups, 2)
    const int32_t* averaged
    Py_ssize_t n_groups
    const float* taps
    Py_ssize_t radius
    float* out


cdef inline void fold(
    const float* values, float gain, float shift, bint averaged, float_out out, Py_ssize_t count
) noexcept nogil:
    """Add to a sum, or raise a maximum."""
    cdef Py_ssize_t x
    if averaged:
        for x in range(count):
            out[x] += gain * values[x] - shift
    else:
        for x in range(count):
            out[x] = max(out[x], gain * values[x] - shift)


cdef inline void fill(float* out, float value, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(count):
        out[x] = value


cdef inline void strip_excess(
    const float* row, const float* along, const float* across, float_out excess, float_out differences,
    float_out means, Py_ssize_t width,
) noexcept nogil:
    cdef Py_ssize_t x
    cdef float first, second
    for x in range(width):
        first, second = row[x] - along[x], row[x] - across[x]
        excess[x] = max(min(first, second), <float>0) + min(max(first, second), <float>0)
        differences[x] = max(differences[x], <float>0.5 * fabsf(along[x] - across[x]))
        means[x] = max(means[x], <float>0.25 * fabsf(along[x] + across[x]))


cdef inline void add_whitened_square(
    const float* rows, const float* weights, Py_ssize_t count, float_out sums, float_out out, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t x, index
    cdef float a, b, c, d
    fill(sums, 0, width)
    for _ in range(count // 4):
        a, b, c, d = weights[0], weights[1], weights[2], weights[3]
        for x in range(width):
            sums[x] += (a * rows[x] + b * rows[width + x]) + (c * rows[2 * width + x] + d * rows[3 * width + x])
        rows, weights = rows + 4 * width, weights + 4
    for index in range(count % 4):
        fold(rows + index * width, weights[index], 0, True, sums, width)
    for x in range(width):
        out[x] += sums[x] * sums[x]


cdef void compare_row(const Comparison* c, Py_ssize_t y, float* scratch) noexcept nogil:
    cdef Py_ssize_t x, feature, group, rule, view, other, width = c.width, size = c.height * c.width
    cdef float* along = scratch + 2 * width
    cdef float* across = along + width
    cdef float* residuals = across + width
    cdef float* padded = residuals + c.n_features * width
    cdef float* out = c.out + y * width
    cdef float* last = out + VIEWS * c.n_groups * size
    cdef const int32_t* labels = c.labels + y * width
    cdef const float *row
    cdef const float *means
    cdef const float *gains
    cdef const float *bounds
    cdef float value, weight
    for group in range(VIEWS * c.n_groups):
        fill(out + group * size, 0 if c.averaged[group % c.n_groups] else -INFINITY, width)
    for group in range(3):
        fill(last + group * size, 0, width)
    for feature in range(c.n_features):
        row = c.cells + feature * size + y * width
        means = c.prototypes + feature * c.n_prototypes
        gains = means + c.n_features * c.n_prototypes
        for x in range(width):
            value = row[x] - means[labels[x]]
            residuals[feature * width + x] = value
            scratch[x] = value * gains[labels[x]]
        other = 0
        for rule in range(2 * c.n_groups):
            weight, group = c.rules[2 * c.n_groups * feature + rule], rule // 2
            if weight == 0:
                continue
            if not other:
                other = 1
                memcpy(padded + c.radius, row, width * sizeof(float))
                filter_along(padded, c.taps, c.radius, along, width)
                filter_across(c.cells + feature * size, c.height, width, y, c.taps, c.radius, across, width)
                strip_excess(row, along, across, scratch + width, last, last + size, width)
            for view in range(VIEWS):
                bounds = c.bounds + 3 * (feature * VIEWS + view)
                value = weight * bounds[2]
                fold(
                    row if view < 3 else scratch + (view - 3) * width, -value if rule % 2 else value,
                    value * bounds[rule % 2], c.averaged[group], out + (view * c.n_groups + group) * size, width,
                )
    for feature in range(c.n_features):
        add_whitened_square(residuals, c.whitening + feature * c.n_features, feature + 1, along, last + 2 * size, width)
    for group in range(VIEWS * c.n_groups + 2):
        for x in range(width):
            value = out[group * size + x]
            out[group * size + x] = value / sqrtf(<float>1 + <float>0.25 * fabsf(value))


def compare(
    const float[:, :, ::1] cells, const float[:, :, ::1] bounds, const int32_t[::1] labels,
    const float[:, :, ::1] prototypes, const float[:, ::1] whitening, const float[:, :, ::1] rules,
    const int32_t[::1] averaged, const float[::1] taps, float[:, ::1] scratch, float[:, :, ::1] out,
):
    """How far five views of the features pass their `bounds`, as the compressed maximum or sum in each group.

    Three views are the feature itself, one is its residual from the cell's prototype, and one its excess over the
    means along both its row and its column. `rules` weighs each feature's upper and lower side in each group. Then
    come the largest difference and sum of those two means, and the residual's squared length after the lower triangle
    of `whitening`. `scratch` has features + 5 rows and 2 * len(taps) cells a thread.
    """
    cdef Comparison c
    cdef Py_ssize_t band, y
    cdef int n_bands = scratch.shape[0]
    c.cells, c.n_features, c.height, c.width = &cells[0, 0, 0], cells.shape[0], cells.shape[1], cells.shape[2]
    c.bounds, c.labels, c.whitening = &bounds[0, 0, 0], &labels[0], &whitening[0, 0]
    c.prototypes, c.n_prototypes = &prototypes[0, 0, 0], prototypes.shape[2]
    c.rules, c.averaged, c.n_groups = &rules[0, 0, 0], &averaged[0], rules.shape[1]
    c.taps, c.radius, c.out = &taps[0], taps.shape[0] - 1, &out[0, 0, 0]
    for band in prange(n_bands, nogil=True, num_threads=n_bands, schedule="static"):
        for y in range(band_start(band, n_bands, c.height), band_start(band + 1, n_bands, c.height)):
            compare_row(&c, y, &scratch[band, 0])


cdef inline void weigh_block(
    const float* block, const float* weights, Py_ssize_t n_terms, float_out out
) noexcept nogil:
    """Sums of `block[term, 16]` times `weights[term, OUTPUTS]`, which stay in registers."""
    cdef float sums[OUTPUTS]
    cdef Py_ssize_t lane, member, term
    for lane in range(16):  # the compiler vectorises this outer loop
        for member in range(OUTPUTS):
            sums[member] = 0
        term = 0
        while True:
            for member in range(OUTPUTS):
                sums[member] += weights[term * OUTPUTS + member] * block[16 * term + lane]
            term += 1
            if term == n_terms:
                break
        for member in range(OUTPUTS):
            out[16 * member + lane] = sums[member]


cdef void layer_run(
    const float* cells, const int64_t* offsets, const float* weights, Py_ssize_t n_terms, const float* biases,
    Py_ssize_t n_groups, float least, float* out, Py_ssize_t size,
) noexcept nogil:
    cdef float store[16 * (MOST_TERMS + 1)]
    cdef float sums[16 * OUTPUTS]
    cdef float* block = <float*>cache_line(store)
    cdef Py_ssize_t group, member, lane, term
    cdef float bias
    for term in range(n_terms):
        for lane in range(16):
            block[16 * term + lane] = cells[offsets[term] + lane]
    for group in range(n_groups):
        weigh_block(block, weights + group * n_terms * OUTPUTS, n_terms, sums)
        for member in range(OUTPUTS):
            bias = biases[group * OUTPUTS + member]
            for lane in range(16):
                sums[16 * member + lane] = max(sums[16 * member + lane] + bias, least)
            memcpy(out + (group * OUTPUTS + member) * size, sums + 16 * member, 16 * sizeof(float))


def layer(
    const float[::1] cells, const int64_t[::1] offsets, const float[:, :, ::1] weights, const float[::1] biases,
    float least, float[:, ::1] out, int n_threads,
):
    """A convolution of flattened planes, raised to `least`. A plane of `out` has whole runs of LAYER_RUN cells.

    `weights[group, term, member]` multiplies the cell at `offsets[term]` for output `LAYER_GROUP * group + member`.
    """
    cdef Py_ssize_t run, start, size = out.shape[1]
    if offsets.shape[0] > MOST_TERMS:
        raise ValueError("the layer has too many terms")
    for run in prange(size // 16, nogil=True, num_threads=n_threads, schedule="static"):
        start = 16 * run
        layer_run(
            &cells[start], &offsets[0], &weights[0, 0, 0], offsets.shape[0], &biases[0], weights.shape[0], least,
            &out[0, start], size,
        )
