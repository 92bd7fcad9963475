"""Local spectra, Student models of small patches, and probabilities of classes, for finding regions.

The references are in tests/reference/segmenter.py.
"""

from cython.parallel cimport prange
from libc.stdint cimport int32_t, uint8_t

from common cimport float_out
from inlining cimport not_inlined
from logarithm cimport FloatBits, quick_log2

cdef enum:
    SIDE = 16  # of a spectrum's window
    HALF = 8
    WAVES = 9  # frequencies along an axis, from 0 to a half
    RUN = 32  # windows or patches side by side
    PARTS = 4  # vectors of eight in a run
    MOST_POINTS = 64

cdef extern from *:
    const float LN2 "0.69314718f"


cdef not_inlined _transform(
    const float* values, const float* waves, float_out cosines, float_out sines, Py_ssize_t step
) noexcept nogil:
    """The Fourier transform of 16 runs, from their even and odd parts. `waves` hold the taper."""
    cdef float even[HALF * RUN]
    cdef float odd[HALF * RUN]
    cdef float real, imaginary
    cdef Py_ssize_t k, wave, x
    for k in range(HALF):
        for x in range(RUN):
            even[k * RUN + x] = values[(HALF + k) * RUN + x] + values[(HALF - 1 - k) * RUN + x]
            odd[k * RUN + x] = values[(HALF + k) * RUN + x] - values[(HALF - 1 - k) * RUN + x]
    for wave in range(WAVES):
        for x in range(RUN):
            real = imaginary = 0
            for k in range(HALF):
                real += waves[wave * HALF + k] * even[k * RUN + x]
                imaginary += waves[(WAVES + wave) * HALF + k] * odd[k * RUN + x]
            cosines[wave * step + x], sines[wave * step + x] = real, imaginary


cdef void _run_spectra(
    const float* corner, Py_ssize_t stride, Py_ssize_t step, Py_ssize_t count, const float* waves,
    const float* flat, const int32_t* ends, const int32_t* places, const float* shares, Py_ssize_t n_bands,
    float floor, float* out, Py_ssize_t out_stride,
) noexcept nogil:
    cdef float line[SIDE * RUN]
    cdef float across[2 * WAVES * SIDE * RUN]
    cdef float parts[4 * WAVES * RUN]
    cdef float power[2 * WAVES * WAVES * RUN]
    cdef float level[RUN]
    cdef float total[RUN]
    cdef float cc, cs, sc, ss, share
    cdef const float* source
    cdef Py_ssize_t y, x, k, wave, band, at
    for y in range(SIDE):
        for x in range(RUN):
            source = corner + y * stride + min(x, count - 1) * step
            for k in range(SIDE):
                line[k * RUN + x] = source[k]
        _transform(line, waves, across + y * RUN, across + (WAVES * SIDE + y) * RUN, SIDE * RUN)
    for wave in range(WAVES):
        _transform(across + wave * SIDE * RUN, waves, parts, parts + WAVES * RUN, RUN)
        _transform(across + (WAVES + wave) * SIDE * RUN, waves, parts + 2 * WAVES * RUN, parts + 3 * WAVES * RUN, RUN)
        if wave == 0:
            for x in range(RUN):
                level[x] = parts[x]
        for k in range(WAVES):
            share, at = flat[wave] * flat[k], 2 * (wave * WAVES + k) * RUN
            for x in range(RUN):
                cc = parts[k * RUN + x] - share * level[x]  # takes the window's mean away
                cs, sc = parts[(WAVES + k) * RUN + x], parts[(2 * WAVES + k) * RUN + x]
                ss = parts[(3 * WAVES + k) * RUN + x]
                power[at + x] = (cc - ss) * (cc - ss) + (cs + sc) * (cs + sc)
                power[at + RUN + x] = (cc + ss) * (cc + ss) + (cs - sc) * (cs - sc)
    for band in range(n_bands):
        for x in range(RUN):
            total[x] = floor
        for k in range(ends[band], ends[band + 1]):
            share, source = shares[k], power + places[k] * RUN
            for x in range(RUN):
                total[x] += share * source[x]
        for x in range(RUN):
            total[x] = LN2 * quick_log2(total[x])
        for x in range(count):
            out[band * out_stride + x] = total[x]


def spectra(
    const float[:, ::1] plane, Py_ssize_t step, const float[:, :, ::1] waves, const float[::1] flat,
    const int32_t[::1] ends, const int32_t[::1] places, const float[::1] shares, float floor,
    float[:, :, ::1] out, int n_threads,
):
    """The log power in bands of frequencies, for 16x16 windows `step` apart, as `(bands, rows, columns)`.

    `waves` is `(2, 9, 8)`: the tapered cosines and sines from a window's middle outwards, and `flat` the
    spectrum of a constant. A band sums `shares` of the power at `places`, which count (across, down, sign).
    """
    cdef Py_ssize_t y, run, width = out.shape[2]
    for y in prange(out.shape[1], nogil=True, num_threads=n_threads, schedule="static"):
        for run in range((width + RUN - 1) // RUN):
            _run_spectra(
                &plane[y * step, run * RUN * step], plane.shape[1], step, min(<Py_ssize_t>RUN, width - run * RUN),
                &waves[0, 0, 0], &flat[0], &ends[0], &places[0], &shares[0], out.shape[0], floor,
                &out[0, y, run * RUN], out.shape[1] * width,
            )


cdef not_inlined _squared_lengths(
    const float* points, Py_ssize_t n_points, const float* whitener, const float* shifts, float_out out
) noexcept nogil:
    cdef float sums[PARTS]
    cdef Py_ssize_t row, lane, k, part
    for lane in range(RUN):
        out[lane] = 0
    for row in range(n_points):
        for lane in range(8):  # the compiler vectorises this outer loop
            for part in range(PARTS):
                sums[part] = shifts[row]
            k = 0
            while True:
                for part in range(PARTS):
                    sums[part] += whitener[row * n_points + k] * points[k * RUN + 8 * part + lane]
                k += 1
                if k > row:
                    break
            for part in range(PARTS):
                out[8 * part + lane] += sums[part] * sums[part]


cdef void _run_scores(
    const float* corner, const Py_ssize_t* offsets, Py_ssize_t n_points, Py_ssize_t count, const float* whiteners,
    const float* shifts, const float* constants, Py_ssize_t n_classes, float freedom, float lowest,
    float* out, Py_ssize_t out_stride,
) noexcept nogil:
    cdef float points[MOST_POINTS * RUN]
    cdef float lengths[RUN]
    cdef float best[RUN]
    cdef float power = LN2 * (freedom + n_points) / 2, constant
    cdef Py_ssize_t k, x
    for k in range(n_points):
        for x in range(count):
            points[k * RUN + x] = corner[offsets[k] + 2 * x]
        for x in range(count, RUN):
            points[k * RUN + x] = 0
    for k in range(n_classes):
        _squared_lengths(points, n_points, whiteners + k * n_points * n_points, shifts + k * n_points, lengths)
        constant = constants[k]
        for x in range(count):
            out[k * out_stride + x] = constant - power * quick_log2(freedom + lengths[x])
    for x in range(count):
        best[x] = out[x]
    for k in range(1, n_classes):
        for x in range(count):
            best[x] = max(best[x], out[k * out_stride + x])
    for k in range(n_classes):
        for x in range(count):
            out[k * out_stride + x] = max(out[k * out_stride + x] - best[x], lowest)


def patch_scores(
    const float[:, :, ::1] planes, const Py_ssize_t[::1] offsets, const float[:, :, ::1] whiteners,
    const float[:, ::1] shifts, const float[::1] constants, float freedom, float lowest,
    float[:, :, ::1] out, int n_threads,
):
    """Each class's Student log density less the best, cut at `lowest`, for patches two pixels apart.

    A patch is the values at up to 64 flat `offsets` from its corner. `whiteners` are lower triangular.
    """
    cdef Py_ssize_t y, run, width = out.shape[2]
    for y in prange(out.shape[1], nogil=True, num_threads=n_threads, schedule="static"):
        for run in range((width + RUN - 1) // RUN):
            _run_scores(
                &planes[0, 2 * y, 2 * run * RUN], &offsets[0], offsets.shape[0],
                min(<Py_ssize_t>RUN, width - run * RUN), &whiteners[0, 0, 0], &shifts[0, 0], &constants[0],
                out.shape[0], freedom, lowest, &out[0, y, run * RUN], out.shape[1] * width,
            )


cdef inline float _quick_exp(float value) noexcept nogil:
    """exp within 1e-5 of its value, from -80 to 0."""
    cdef float rounder = 12582912  # adding 1.5 * 2**23 leaves a whole number in the lowest bits
    cdef FloatBits bits
    bits.value = value * (<float>1 / LN2) + rounder
    cdef float t = value - (bits.value - rounder) * LN2
    cdef float high = <float>0.1666667 + t * (<float>0.0419 + t * <float>0.00836)
    bits.word = ((bits.word + 127) & 255) << 23
    return bits.value * (<float>1 + t * (<float>1 + t * (<float>0.5 + t * high)))


cdef void _run_softmax(
    const float* scores, Py_ssize_t n_classes, Py_ssize_t stride, Py_ssize_t count, float_out out
) noexcept nogil:
    cdef float best[8 * RUN]
    cdef float total[8 * RUN]
    cdef Py_ssize_t k, x
    for x in range(count):
        best[x], total[x] = scores[x], 0
    for k in range(1, n_classes):
        for x in range(count):
            best[x] = max(best[x], scores[k * stride + x])
    for k in range(n_classes):
        for x in range(count):  # the floor keeps products of results from being subnormal, and slow
            out[k * stride + x] = max(scores[k * stride + x] - best[x], <float>-27)
        for x in range(count):
            out[k * stride + x] = _quick_exp(out[k * stride + x])
            total[x] += out[k * stride + x]
    for x in range(count):
        total[x] = <float>1 / total[x]
    for k in range(n_classes):
        for x in range(count):
            out[k * stride + x] *= total[x]


def softmax(const float[:, ::1] scores, float[:, ::1] out):
    """The probabilities of finite `(classes, n)` scores."""
    cdef Py_ssize_t run, size = scores.shape[1]
    with nogil:
        for run in range((size + 8 * RUN - 1) // (8 * RUN)):
            _run_softmax(
                &scores[0, run * 8 * RUN], scores.shape[0], size, min(<Py_ssize_t>(8 * RUN), size - run * 8 * RUN),
                &out[0, run * 8 * RUN],
            )


cdef void _run_best(
    const float* scores, Py_ssize_t n_classes, Py_ssize_t stride, Py_ssize_t count, uint8_t* out
) noexcept nogil:
    cdef float best[8 * RUN]
    cdef int32_t chosen[8 * RUN]
    cdef Py_ssize_t x
    cdef int32_t k
    for x in range(count):
        best[x], chosen[x] = scores[x], 0
    for k in range(1, <int32_t>n_classes):
        for x in range(count):
            chosen[x] = k if scores[k * stride + x] > best[x] else chosen[x]
            best[x] = max(best[x], scores[k * stride + x])
    for x in range(count):
        out[x] = <uint8_t>chosen[x]


def best(const float[:, ::1] scores, uint8_t[::1] out):
    """The first class with the highest of `(classes, n)` scores, for at most 256 classes."""
    cdef Py_ssize_t run, size = scores.shape[1]
    with nogil:
        for run in range((size + 8 * RUN - 1) // (8 * RUN)):
            _run_best(
                &scores[0, run * 8 * RUN], scores.shape[0], size, min(<Py_ssize_t>(8 * RUN), size - run * 8 * RUN),
                &out[run * 8 * RUN],
            )


cdef inline void _double_row(const float* near, const float* far, Py_ssize_t width, float_out out) noexcept nogil:
    cdef float middle
    cdef Py_ssize_t x
    out[0] = <float>0.75 * near[0] + <float>0.25 * far[0]
    out[2 * width - 1] = <float>0.75 * near[width - 1] + <float>0.25 * far[width - 1]
    for x in range(width - 1):
        middle = <float>0.1875 * (near[x] + near[x + 1]) + <float>0.0625 * (far[x] + far[x + 1])
        out[2 * x + 1] = middle + (<float>0.375 * near[x] + <float>0.125 * far[x])
        out[2 * x + 2] = middle + (<float>0.375 * near[x + 1] + <float>0.125 * far[x + 1])


def double_size(const float[:, :, ::1] planes, float[:, :, ::1] out):
    """Enlarge planes to twice their sides, by linear interpolation between the centres of pixels."""
    cdef Py_ssize_t k, y, height = planes.shape[1]
    with nogil:
        for k in range(planes.shape[0]):
            for y in range(2 * height):
                _double_row(
                    &planes[k, y // 2, 0], &planes[k, min(max(y // 2 + 2 * (y % 2) - 1, 0), height - 1), 0],
                    planes.shape[2], &out[k, y, 0],
                )


cdef inline void _add_products(
    const float* values, const float* slopes, Py_ssize_t n_cells, float_out out
) noexcept nogil:
    cdef Py_ssize_t cell, x
    for cell in range(n_cells):
        for x in range(4):
            out[4 * cell + x] += slopes[cell] * values[4 * cell + x]


def cell_products(
    const float[:, :, ::1] features, const float[:, :, :, ::1] slopes, const float[:, :, ::1] biases,
    float[:, :, ::1] out,
):
    """Each class's linear function of the features, with `slopes` and `biases` for each cell of 4x4 pixels."""
    cdef Py_ssize_t k, y, x, feature
    with nogil:
        for y in range(out.shape[1]):
            for k in range(out.shape[0]):
                for x in range(out.shape[2]):
                    out[k, y, x] = biases[k, y >> 2, x >> 2]
                for feature in range(features.shape[0]):
                    _add_products(
                        &features[feature, y, 0], &slopes[k, feature, y >> 2, 0], slopes.shape[3], &out[k, y, 0]
                    )
