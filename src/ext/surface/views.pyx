"""The views of `surface`: shrinking a picture, and the sums behind one view's colour texture.

Colour texture is measured on the logarithms of the planes, each over its own mean, so that no gain on a plane
changes it. Of luma, red less green and blue less green, each gives four channels: a fine band, a coarse band,
the gradient's length, and the agreement of its gradient's direction with the next plane's. Each is divided by
its mean size and rounded, so that products sum exactly. Reference: `tests/reference/surface.py`.
"""

from cython.parallel cimport prange, threadid
from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t

from common cimport float_out, mirror, pixel
from logarithm cimport quick_log2
from whole_sums cimport whole_dot

cdef enum:
    TAPS = 4  # source pixels behind a shrunken one, along each axis
    UNIT = 512  # a channel's 1 in fixed point
    CHUNK = 512  # pixels whose products fit 32 bits, since no channel exceeds 3
    PER_PLANE = 4  # channels
    SIZES = 4  # of the fine band, the coarse band, the gradient and the plane itself
    COARSE_GAP = 3  # between the taps of the second binomial filter
    PAD = 3 * COARSE_GAP
    LAYERS = 5  # that a plane keeps in `work`: fine band, coarse band, two slopes and the gradient's length
    LANES = 16

N_TAPS, N_LAYERS, N_SIZES, N_CHANNELS, LINE_PAD = TAPS, LAYERS, SIZES, PER_PLANE, PAD


cdef void shrink_row(
    const pixel* a, const pixel* b, const pixel* c, const pixel* d, const float* down, double pivot, double gain,
    Py_ssize_t n_source, const int* columns, const float* across, Py_ssize_t width, float_out line, float_out out,
) noexcept nogil:
    cdef Py_ssize_t x, stride = 1
    cdef const int* at
    cdef const float* weights
    cdef float p = <float>pivot
    cdef float w0 = <float>(down[0] * gain), w1 = <float>(down[1] * gain)
    cdef float w2 = <float>(down[2] * gain), w3 = <float>(down[3] * gain)
    if width == n_source:
        w1 = <float>gain
        for x in range(width):
            out[x] = w1 * (<float>(b[x] - pivot) if pixel is double else b[x] - p)
        return
    for x in range(n_source):
        if pixel is double:  # the pivot goes first, or a faint texture on a large offset would round away
            line[x] = (w0 * <float>(a[x] - pivot) + w1 * <float>(b[x] - pivot)) + (
                w2 * <float>(c[x] - pivot) + w3 * <float>(d[x] - pivot)
            )
        else:
            line[x] = (w0 * (a[x] - p) + w1 * (b[x] - p)) + (w2 * (c[x] - p) + w3 * (d[x] - p))
    if width == n_source // 2 and width > 2:  # halving has the same taps everywhere, and needs no gather
        w0, w1 = across[0], across[1]
        for x in range(1, width - 1):
            out[x] = (w0 * line[2 * x - 1] + w1 * line[2 * x]) + (w1 * line[2 * x + 1] + w0 * line[2 * x + 2])
        stride = width - 1
    x = 0
    while x < width:
        at, weights = columns + TAPS * x, across + TAPS * x
        out[x] = (weights[0] * line[at[0]] + weights[1] * line[at[1]]) + (
            weights[2] * line[at[2]] + weights[3] * line[at[3]]
        )
        x += stride


def shrink(
    const pixel[:, :, :] planes,  # IN, with contiguous rows
    const double[::1] pivots,  # IN, taken from each plane
    double gain,
    const int[:, ::1] rows,  # IN, the TAPS source rows of each row
    const float[:, ::1] down,  # IN, their weights
    const int[:, ::1] columns,  # IN, likewise
    const float[:, ::1] across,  # IN
    float[:, ::1] lines,  # scratch: a source row for each thread
    float[:, :, ::1] out,  # OUT
):
    """out = the separable weighted means of (planes - pivots) * gain.

    An `out` as wide as the planes takes each row's second source as it is, and one half as wide a step of 2.
    """
    cdef Py_ssize_t height = out.shape[1], job, c, y
    cdef int n_threads = lines.shape[0]
    for job in prange(out.shape[0] * height, nogil=True, num_threads=n_threads, schedule="static"):
        c, y = job // height, job % height
        shrink_row(
            &planes[c, rows[y, 0], 0], &planes[c, rows[y, 1], 0], &planes[c, rows[y, 2], 0],
            &planes[c, rows[y, 3], 0], &down[y, 0], pivots[c], gain, planes.shape[2], &columns[0, 0],
            &across[0, 0], out.shape[2], &lines[threadid(), 0], &out[c, y, 0],
        )


cdef inline double kept_sum(
    const float* values, float centre, bint absolute, const uint8_t* keep, Py_ssize_t size
) noexcept nogil:
    """Σ keep (values - centre), or of its absolute value, in fixed lanes."""
    cdef float lanes[LANES]
    cdef double total = 0
    cdef Py_ssize_t lane, x = 0, end
    while x + LANES <= size:
        end = min(x + CHUNK, size)
        for lane in range(LANES):
            lanes[lane] = 0
        while x + LANES <= end:
            for lane in range(LANES):
                lanes[lane] += keep[x + lane] * (
                    fabsf(values[x + lane] - centre) if absolute else values[x + lane] - centre
                )
            x += LANES
        for lane in range(LANES):
            total += lanes[lane]
    while x < size:
        total += keep[x] * (fabsf(values[x] - centre) if absolute else values[x] - centre)
        x += 1
    return total


cdef inline void mirror_ends(float* row, Py_ssize_t width, Py_ssize_t reach) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(reach):
        row[-1 - k], row[width + k] = row[mirror(-1 - k, width)], row[mirror(width + k, width)]


cdef inline void weigh(const float** at, bint wide, Py_ssize_t width, float_out out) noexcept nogil:
    """The binomial mean of seven lines; or, unless `wide`, a Gaussian mean of sigma 0.55 of the middle three."""
    cdef const float *a = at[0]
    cdef const float *b = at[1]
    cdef const float *c = at[2]
    cdef const float *d = at[3]
    cdef const float *e = at[4]
    cdef const float *f = at[5]
    cdef const float *g = at[6]
    cdef Py_ssize_t x
    if wide:
        for x in range(width):
            out[x] = ((a[x] + g[x] + 6 * (b[x] + f[x])) + (15 * (c[x] + e[x]) + 20 * d[x])) * <float>0.015625
    else:
        for x in range(width):
            out[x] = <float>0.15 * (c[x] + e[x]) + <float>0.7 * d[x]


cdef void smooth(
    const float* plane, Py_ssize_t height, Py_ssize_t width, bint wide, int gap, float* line, float* out
) noexcept nogil:
    """`weigh` along both axes, with taps `gap` apart and mirrored borders."""
    cdef const float* at[7]
    cdef Py_ssize_t y, k
    for y in range(height):
        for k in range(7):
            at[k] = plane + mirror(y + (k - 3) * gap, height) * width
        weigh(at, wide, width, line)
        mirror_ends(line, width, 3 * gap if wide else 1)
        for k in range(7):
            at[k] = line + (k - 3) * gap
        weigh(at, wide, width, out + y * width)


cdef void slopes(
    const float* plane, Py_ssize_t height, Py_ssize_t width, float* line, float_out across, float_out down,
    float_out length,
) noexcept nogil:
    """Sobel's gradient and its length."""
    cdef const float *above
    cdef const float *row
    cdef const float *below
    cdef Py_ssize_t x, y
    for y in range(height):
        above, row = plane + max(y - 1, 0) * width, plane + y * width
        below = plane + min(y + 1, height - 1) * width
        for x in range(width):
            line[x] = (above[x] + below[x] + 2 * row[x]) * <float>0.125
        mirror_ends(line, width, 1)
        for x in range(width):
            across[y * width + x] = line[x + 1] - line[x - 1]
        for x in range(width):
            line[x] = (below[x] - above[x]) * <float>0.125
        mirror_ends(line, width, 1)
        for x in range(width):
            down[y * width + x] = line[x - 1] + line[x + 1] + 2 * line[x]
    for x in range(height * width):
        length[x] = sqrtf(across[x] * across[x] + down[x] * down[x])


cdef void log_planes(
    const float* planes, int n_planes, Py_ssize_t size, const float* means, const float* gains, float* out,
    Py_ssize_t stride,
) noexcept nogil:
    """Log luma and, of three planes, log red and log blue less log green, `stride` apart."""
    # A tenth of the mean is added, so that the noise of deep shadows stays small.
    cdef float lifted = 1.1, darkest = 0.05, red, green, blue
    cdef float_out luma = out
    cdef float_out first = out + stride
    cdef float_out second = out + 2 * stride
    cdef Py_ssize_t c, x
    cdef float mean, gain
    for c in range(n_planes):
        mean, gain = means[c], gains[c]
        for x in range(size):
            out[c * stride + x] = quick_log2(max((planes[c * size + x] - mean) * gain + lifted, darkest))
    if n_planes == 3:
        for x in range(size):
            red, green, blue = luma[x], first[x], second[x]
            luma[x] = <float>0.3 * red + <float>0.59 * green + <float>0.11 * blue
            first[x], second[x] = red - green, blue - green


cdef inline int16_t fixed(float value, uint8_t keep) noexcept nogil:
    return <int16_t>((<int32_t>(value * UNIT + <float>4096.5) - 4096) * keep)


cdef void plane_channels(
    const float* own, const float* other, Py_ssize_t size, const float* sizes, float other_slope,
    const uint8_t* keep, Py_ssize_t count, int16_t* out,
) noexcept nogil:
    """`count` pixels of a plane's channels, CHUNK apart. `own` and `other` point into two planes' layers."""
    cdef float knee, slope = sizes[2], soft = <float>0.3 * slope, other_soft = <float>0.3 * other_slope
    cdef float gain = 1 / slope
    cdef const float* band
    cdef Py_ssize_t k, x
    for k in range(2):  # b / (size + |b| / 3) stays within 3
        band, knee = own + k * size, 3 * sizes[k]
        for x in range(count):
            out[k * CHUNK + x] = fixed(3 * band[x] / (knee + fabsf(band[x])), keep[x])
    for x in range(count):
        out[2 * CHUNK + x] = fixed(min(sqrtf(own[4 * size + x] * gain), <float>3), keep[x])
    for x in range(count):
        out[3 * CHUNK + x] = fixed(
            (own[2 * size + x] * other[2 * size + x] + own[3 * size + x] * other[3 * size + x])
            / ((own[4 * size + x] + soft) * (other[4 * size + x] + other_soft)),
            keep[x],
        )


def colour_sums(
    const float[:, :, ::1] planes,  # IN, one or three
    const uint8_t[:, ::1] keep,  # IN, 1 where a pixel counts; it is not all 0
    const double[::1] blacks,  # IN, each plane's value for no light
    double least_contrast,  # a plane's unit counts as at least this share of its mean
    double least_size,  # added to each size, so that rounding error never passes for texture
    float[:, ::1] work,  # scratch: (LAYERS * n_planes + 2, pixels)
    float[::1] padded,  # scratch: width + 2 * PAD
    float[:, ::1] sizes,  # OUT, (n_planes, SIZES): mean absolute values
    int64_t[:, ::1] products,  # OUT, zeroed: the upper triangle for the weight and then each plane's channels
):
    """The sizes of the bands of each log plane, and the sums of products of their channels."""
    cdef int n_planes = planes.shape[0], n_rows = 1 + PER_PLANE * n_planes, c, i, j
    cdef Py_ssize_t height = planes.shape[1], width = planes.shape[2], size = height * width, x, start, count
    cdef const uint8_t* kept = &keep[0, 0]
    cdef float* line = &padded[PAD]
    cdef float* level = &work[LAYERS * n_planes, 0]
    cdef float* blurred = level + size
    cdef float* layers
    cdef float means[3]
    cdef float gains[3]
    cdef float centre
    cdef double n_kept = 0, brightest = 0
    cdef int16_t channels[(1 + 3 * PER_PLANE) * CHUNK]
    with nogil:
        count = 0
        for x in range(size):
            count += kept[x]
        n_kept = count
        for c in range(n_planes):
            means[c] = <float>(kept_sum(&planes[c, 0, 0], 0, False, kept, size) / n_kept)
            brightest = max(brightest, means[c] - blacks[c])
        for c in range(n_planes):  # a plane with next to no light has only noise
            gains[c] = <float>max(1 / (max(means[c] - blacks[c], 0) + 0.01 * brightest + 1e-6), least_contrast)
        log_planes(&planes[0, 0, 0], n_planes, size, means, gains, &work[0, 0], LAYERS * size)

        for c in range(n_planes):
            layers = &work[LAYERS * c, 0]
            smooth(layers, height, width, False, 1, line, level)
            smooth(level, height, width, True, 1, line, blurred)
            smooth(blurred, height, width, True, COARSE_GAP, line, layers + size)
            for x in range(size):
                layers[x] = level[x] - blurred[x]
            for x in range(size):
                layers[size + x] = blurred[x] - layers[size + x]
            slopes(level, height, width, line, layers + 2 * size, layers + 3 * size, layers + 4 * size)
            centre = <float>(kept_sum(blurred, 0, False, kept, size) / n_kept)
            sizes[c, 0] = <float>(kept_sum(layers, 0, True, kept, size) / n_kept + least_size)
            sizes[c, 1] = <float>(kept_sum(layers + size, 0, True, kept, size) / n_kept + least_size)
            sizes[c, 2] = <float>(kept_sum(layers + 4 * size, 0, False, kept, size) / n_kept + least_size)
            sizes[c, 3] = <float>(kept_sum(blurred, centre, True, kept, size) / n_kept + least_size)

        start = 0
        while start < size:
            count = min(<Py_ssize_t>CHUNK, size - start)
            for x in range(count):
                channels[x] = UNIT * kept[start + x]
            for c in range(n_planes):
                j = (c + 1) % n_planes
                plane_channels(
                    &work[LAYERS * c, start], &work[LAYERS * j, start], size, &sizes[c, 0], sizes[j, 2],
                    kept + start, count, channels + (1 + PER_PLANE * c) * CHUNK,
                )
            for i in range(n_rows):
                for j in range(i, n_rows):
                    products[i, j] += whole_dot(channels + i * CHUNK, channels + j * CHUNK, count)
            start += CHUNK
