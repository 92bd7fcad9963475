"""The layers of a small U-Net, forwards and backwards. The reference is tests/reference/segmenter.py.

A stack is `(channels, images, height + 2, width + 2)`, with a frame of zeros round each image. A 3x3 neighbour is
then a fixed step in a channel's flat array, and one long loop covers all images. Output channels come in fours,
and there are at most 64 inputs.
"""

from cython.parallel cimport prange
from libc.string cimport memcpy

from common cimport float_out
from inlining cimport not_inlined

cdef enum:
    GROUP = 4  # output channels at a time
    RUN = 16  # pixels at a time
    LANES = 8
    LINE = 24  # holds a run and its two neighbours
    MOST_INPUTS = 64
    CHUNK = 1024  # pixels whose inputs stay in the cache


cdef not_inlined _convolve_run(
    const float* lines, Py_ssize_t n_lines, const float* weights, float_out out
) noexcept nogil:
    """A run of pixels for a group of output channels, from three `lines` of each input."""
    cdef float sums[2 * GROUP]
    cdef float weight
    cdef Py_ssize_t lane, line, tap, k
    for lane in range(LANES):  # the compiler vectorises this outer loop
        for k in range(2 * GROUP):
            sums[k] = 0
        line = 0
        while True:
            for tap in range(3):
                for k in range(GROUP):
                    weight = weights[(3 * line + tap) * GROUP + k]
                    sums[2 * k] += weight * lines[line * LINE + tap + lane]
                    sums[2 * k + 1] += weight * lines[line * LINE + tap + LANES + lane]
            line += 1
            if line == n_lines:
                break
        for k in range(2 * GROUP):
            out[k * LANES + lane] = sums[k]


cdef void _convolve_chunk(
    const float* source, Py_ssize_t n_inputs, Py_ssize_t size, Py_ssize_t stride, const float* weights,
    Py_ssize_t n_outputs, const float* biases, const float* gate, Py_ssize_t first, float* out,
) noexcept nogil:
    cdef float sums[GROUP * RUN]
    cdef float lines[3 * MOST_INPUTS * LINE]
    cdef float bias
    cdef float* target
    cdef const float* open_
    cdef Py_ssize_t group, k, x, at, end = size - stride - 1, stop = min(first + CHUNK, end)
    while first < stop:
        at = min(first, end - RUN)
        for k in range(n_inputs):
            for x in range(3):
                memcpy(
                    lines + (3 * k + x) * LINE, source + k * size + at + (x - 1) * stride - 1,
                    (RUN + 2) * sizeof(float),
                )
        for group in range(n_outputs // GROUP):
            _convolve_run(lines, 3 * n_inputs, weights + group * n_inputs * 9 * GROUP, sums)
            for k in range(GROUP):
                target = out + (GROUP * group + k) * size + at
                if biases != NULL:
                    bias, open_ = biases[GROUP * group + k], gate + at
                    for x in range(first - at, RUN):
                        target[x] = max(sums[k * RUN + x] + bias, <float>0) * open_[x]
                else:
                    open_ = gate + (GROUP * group + k) * size + at
                    for x in range(first - at, RUN):
                        target[x] = sums[k * RUN + x] if open_[x] != 0 else <float>0
        first += RUN


def convolve(
    const float[:, :, :, ::1] stack, const float[::1] weights, const float[::1] biases,
    const float[:, :, :, ::1] gate, float[:, :, :, ::1] out, int n_threads,
):
    """Convolve by weights in the order (group of outputs, input, row, column, output in the group).

    A channel must hold at least 16 pixels between its outer rows.
    With `biases`, rectify the result and multiply it by the one channel of `gate`. Without, keep the result
    where the same channel of `gate` is not 0, as the backward pass does.
    """
    cdef Py_ssize_t stride = stack.shape[3], size = stack.shape[1] * stack.shape[2] * stride, chunk, k, x
    cdef const float* offsets = NULL
    cdef float* target = &out[0, 0, 0, 0]
    if biases is not None:
        offsets = &biases[0]
    for k in range(out.shape[0]):
        for x in range(stride + 1):
            target[k * size + x] = target[(k + 1) * size - 1 - x] = 0
    for chunk in prange((size + CHUNK - 1) // CHUNK, nogil=True, num_threads=n_threads, schedule="static"):
        _convolve_chunk(
            &stack[0, 0, 0, 0], stack.shape[0], size, stride, &weights[0], out.shape[0], offsets,
            &gate[0, 0, 0, 0], stride + 1 + chunk * CHUNK, target,
        )


cdef not_inlined _lane_products(
    const float* line, const float* errors, Py_ssize_t size, Py_ssize_t n_runs, float_out out
) noexcept nogil:
    cdef float sums[3 * GROUP]
    cdef Py_ssize_t lane, run, tap, k
    for lane in range(LANES):  # the compiler vectorises this outer loop
        for k in range(3 * GROUP):
            sums[k] = 0
        run = 0
        while True:
            for k in range(GROUP):
                for tap in range(3):
                    sums[tap * GROUP + k] += line[run * LANES + tap + lane] * errors[k * size + run * LANES + lane]
            run += 1
            if run == n_runs:
                break
        for k in range(3 * GROUP):
            out[k * LANES + lane] = sums[k]


cdef void _correlate_row(
    const float* line, const float* errors, Py_ssize_t size, Py_ssize_t count, Py_ssize_t n_outputs, float* out
) noexcept nogil:
    """Add the products of a group of channels of errors with three neighbours along a row."""
    cdef float sums[3 * GROUP * LANES]
    cdef float total
    cdef Py_ssize_t k, lane, x
    if count >= LANES:
        _lane_products(line, errors, size, count // LANES, sums)
    for k in range(3 * GROUP):
        total = 0
        if count >= LANES:
            for lane in range(LANES):
                total += sums[k * LANES + lane]
        for x in range(count - count % LANES, count):
            total += line[x + k // GROUP] * errors[k % GROUP * size + x]
        out[k // GROUP * n_outputs + k % GROUP] += total


def correlate(
    const float[:, :, :, ::1] stack, const float[:, :, :, ::1] errors, float[:, :, ::1] out, int n_threads
):
    """Add the gradient of `convolve`'s weights to `out`, given the `errors` of its result."""
    cdef Py_ssize_t stride = stack.shape[3], size = stack.shape[1] * stack.shape[2] * stride
    cdef Py_ssize_t group, chunk, first, channel, row
    for group in prange(errors.shape[0] // GROUP, nogil=True, num_threads=n_threads, schedule="static"):
        for chunk in range((size - 2 * stride - 2 + CHUNK - 1) // CHUNK):
            first = stride + 1 + chunk * CHUNK
            for channel in range(stack.shape[0]):
                for row in range(3):
                    _correlate_row(
                        &stack[channel, 0, 0, 0] + first + (row - 1) * stride - 1,
                        &errors[GROUP * group, 0, 0, 0] + first, size,
                        min(<Py_ssize_t>CHUNK, size - stride - 1 - first), errors.shape[0],
                        &out[channel, 3 * row, GROUP * group],
                    )


def pool(const float[:, :, :, ::1] fine, float gain, float[:, :, :, ::1] coarse):
    """Write `gain` times the sums of 2x2 pixels inside the frames of `coarse`."""
    cdef Py_ssize_t channel, image, y, x
    cdef const float *upper
    cdef const float *lower
    cdef float* target
    with nogil:
        for channel in range(fine.shape[0]):
            for image in range(fine.shape[1]):
                for y in range(1, coarse.shape[2] - 1):
                    upper, lower = &fine[channel, image, 2 * y - 1, 1], &fine[channel, image, 2 * y, 1]
                    target = &coarse[channel, image, y, 1]
                    for x in range(coarse.shape[3] - 2):
                        target[x] = gain * ((upper[2 * x] + lower[2 * x]) + (upper[2 * x + 1] + lower[2 * x + 1]))


def add_enlarged(const float[:, :, :, ::1] coarse, float gain, float[:, :, :, ::1] fine):
    """Add `gain` times each pixel of `coarse` to its 2x2 pixels of `fine`: the transpose of `pool`."""
    cdef Py_ssize_t channel, image, y, x
    cdef const float* line
    cdef float* target
    with nogil:
        for channel in range(fine.shape[0]):
            for image in range(fine.shape[1]):
                for y in range(1, fine.shape[2] - 1):
                    line, target = &coarse[channel, image, (y + 1) // 2, 1], &fine[channel, image, y, 1]
                    for x in range(coarse.shape[3] - 2):
                        target[2 * x] += gain * line[x]
                        target[2 * x + 1] += gain * line[x]
