"""CAR models from their statistics by Cholesky factorisation, and the shape of their residuals.

With the pixel ordered last, V = R'R gives γ = Rz⁻¹ r, from the neighbours' block Rz and the last column r of R,
and λ as the last pivot. Reference: `fit` and `invariant` in tests/reference/car.py.
"""

from cython.parallel cimport prange, threadid
from libc.math cimport fabsf, log, sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from car_bands cimport (
    DIRECTIONS, LEVERAGE, LOG_DETERMINANT, MARGIN, NEIGHBOURS, NOISE, REACH, TERMS, find, load_band,
)
from common cimport float_out
from source_rows cimport Source, source_of

cdef enum:
    LANES = 8
    CHUNK = 256  # pixels of a run at a time
    SHRINK = 8  # residuals are divided by this, so that exp(-z² / 2) = exp(-(z / 8)²)^32
    CHUNKS_IN_FLOAT32 = 128  # then the sums move to float64


cdef struct Direction:
    # A model's filter, and sums of its residuals for each place in a chunk.
    float sizes[CHUNK]  # of |z| / SHRINK
    float bells[CHUNK]  # of exp(-z² / 2)
    float taps[TERMS]
    Py_ssize_t offsets[NEIGHBOURS]
    Py_ssize_t padding  # zeros that were added to fill vectors


cdef void _solve(const double* sums, double prior, const double* probe, double* out) noexcept nogil:
    cdef double factor[TERMS][TERMS]  # upper triangle; the diagonal holds reciprocals
    cdef double solved[NEIGHBOURS]
    cdef double value, pivot = 0, log_determinant = 0, leverage = 0
    cdef Py_ssize_t i, j, k
    for i in range(TERMS):
        for j in range(TERMS):
            factor[i][j] = sums[i * TERMS + j]
    for k in range(TERMS):
        pivot = max(factor[k][k] + prior, prior)  # exact arithmetic never goes below the prior
        if k == NEIGHBOURS:
            break
        log_determinant += log(pivot)
        factor[k][k] = value = 1 / sqrt(pivot)
        for j in range(k + 1, TERMS):
            factor[k][j] *= value
        for i in range(k + 1, TERMS):
            value = factor[k][i]
            for j in range(i, TERMS):
                factor[i][j] -= value * factor[k][j]
    for i in range(NEIGHBOURS - 1, -1, -1):  # Rz γ = r
        value = factor[i][NEIGHBOURS]
        for j in range(NEIGHBOURS - 1, i, -1):
            value -= factor[i][j] * out[j]
        out[i] = value * factor[i][i]
    for i in range(NEIGHBOURS):  # Rz' s = probe, so that the leverage is s's
        value = probe[i]
        for k in range(i):
            value -= factor[k][i] * solved[k]
        solved[i] = value * factor[i][i]
        leverage += solved[i] * solved[i]
    out[NOISE] = pivot
    out[LOG_DETERMINANT] = log_determinant
    out[LEVERAGE] = leverage


def solve(
    const double[:, :, :, ::1] sums, const double[::1] priors, const double[:, :, ::1] probes,
    double[:, :, ::1] out,
):
    """Fit a model for each plane and direction, to V = sums + prior I.

    Parameters
    ----------
    sums : (C, DIRECTIONS, TERMS, TERMS), IN
    priors : (C,), IN
    probes : (C, DIRECTIONS, NEIGHBOURS), IN
    out : (C, DIRECTIONS, LEVERAGE + 1), OUT
        The models, laid out as in car_bands.pxd.
    """
    cdef Py_ssize_t plane, direction
    for plane in range(sums.shape[0]):  # quicker than handing the GIL to another thread
        for direction in range(DIRECTIONS):
            _solve(
                &sums[plane, direction, 0, 0], priors[plane], &probes[plane, direction, 0],
                &out[plane, direction, 0],
            )


cdef inline void _filter(
    const float* row, const Py_ssize_t* offsets, const float* taps, Py_ssize_t count, float_out out
) noexcept nogil:
    cdef Py_ssize_t x, k
    cdef float pairs[NEIGHBOURS >> 1]
    for x in range(count):
        for k in range(NEIGHBOURS // 2):
            pairs[k] = taps[2 * k] * row[offsets[2 * k] + x] + taps[2 * k + 1] * row[offsets[2 * k + 1] + x]
        out[x] = ((pairs[0] + pairs[1]) + (pairs[2] + pairs[3])) + (
            (pairs[4] + pairs[5]) + (pairs[6] + taps[NEIGHBOURS] * row[x])
        )


cdef inline void _add_shapes(
    const float* eighths, Py_ssize_t count, float_out sizes, float_out bells
) noexcept nogil:
    """Add |z| / 8, and exp(-z² / 2) within 1e-5: a cubic for its 32nd root, squared five times."""
    cdef Py_ssize_t x
    cdef float t, one = 1, half = 0.5, sixth = 1.0 / 6
    for x in range(count):
        sizes[x] += fabsf(eighths[x])
        t = eighths[x] * eighths[x]
        t = t if t < half else half
        t = (one - t) + (t * t) * (half - sixth * t)
        t *= t
        t *= t
        t *= t
        t *= t
        bells[x] += t * t


cdef void _add_chunk(const float* row, Py_ssize_t count, Direction* direction) noexcept nogil:
    cdef float residuals[CHUNK]
    cdef Py_ssize_t x, padded = (count + LANES - 1) & -LANES
    _filter(row, direction.offsets, direction.taps, padded, residuals)
    for x in range(count, padded):  # whole vectors are quicker than a tail; a zero adds 1 to the bells
        residuals[x] = 0
    direction.padding += padded - count
    _add_shapes(residuals, padded, direction.sizes, direction.bells)


cdef void _flush(Direction* directions, Py_ssize_t width, double* out) noexcept nogil:
    cdef Py_ssize_t d, x
    cdef double sizes, bells
    for d in range(DIRECTIONS):
        sizes = bells = 0
        for x in range(min(<Py_ssize_t>CHUNK, width + LANES)):
            sizes += directions[d].sizes[x]
            bells += directions[d].bells[x]
            directions[d].sizes[x] = directions[d].bells[x] = 0
        out[2 * d] += SHRINK * sizes
        out[2 * d + 1] += bells - directions[d].padding
        directions[d].padding = 0


cdef void _sum_band(
    const float* band, Py_ssize_t stride, const uint8_t* support, Py_ssize_t n_rows, Py_ssize_t width,
    const int32_t* neighbours, const double* models, Py_ssize_t model_size, double count, double* out,
) noexcept nogil:
    cdef Direction directions[DIRECTIONS]
    cdef const int32_t* offset
    cdef const float* row
    cdef double gain
    cdef Py_ssize_t d, k, y, start, stop, n_chunks = 0
    memset(directions, 0, sizeof(directions))
    for d in range(DIRECTIONS):
        gain = (1.0 / SHRINK) * sqrt(count / models[d * model_size + NOISE])
        directions[d].taps[NEIGHBOURS] = <float>gain
        for k in range(NEIGHBOURS):
            offset = neighbours + 2 * (d * TERMS + k)
            directions[d].offsets[k] = offset[0] * stride + offset[1]
            directions[d].taps[k] = <float>(-gain * models[d * model_size + k])
    for y in range(n_rows):
        row = band + y * stride
        start = find(support, 1, 0, width)
        while start < width:
            stop = find(support, 0, start, width)
            while start < stop:
                for d in range(DIRECTIONS):
                    _add_chunk(row + start, min(<Py_ssize_t>CHUNK, stop - start), &directions[d])
                start += CHUNK
                n_chunks += 1
                if n_chunks % CHUNKS_IN_FLOAT32 == 0:
                    _flush(directions, width, out)
            start = find(support, 1, stop, width)
        support += width
    _flush(directions, width, out)


def residual_sums(
    const uint8_t[:, :, ::1] planes, Py_ssize_t itemsize, const uint8_t[:, ::1] support,
    const double[::1] origins, const double[::1] gains,
    const int32_t[:, :, ::1] neighbours, const double[:, :, ::1] models, double count,
    float[:, :, ::1] scratch, double[:, :, ::1] out, Py_ssize_t first_task, Py_ssize_t stop_task,
):
    """Sum |z| and exp(-z² / 2) over the support, for each model's residuals z = e / sqrt(λ / count).

    Parameters
    ----------
    planes, itemsize : (C, H, W) pixels viewed as bytes, and the size of one, IN
    support : (H, W), IN
    origins, gains : (C,), that standardise the planes, IN
    neighbours : (DIRECTIONS, TERMS, 2) offsets (dy, dx), IN
    models : from `solve`, IN
    scratch : as for `car_lags.band_sums`, SCRATCH
    out : (bands, C, 2 * DIRECTIONS), OUT
    first_task, stop_task : a range of tasks; task band * C + plane fills `out[band, plane]`
    """
    cdef Source source = source_of(planes, itemsize)
    cdef Py_ssize_t n_planes = planes.shape[0], n_rows = scratch.shape[1] - 2 * REACH
    cdef Py_ssize_t stride = scratch.shape[2], task, plane, first, stop, k
    cdef int n_threads = scratch.shape[0]
    cdef float* band
    for task in prange(first_task, stop_task, nogil=True, num_threads=n_threads, schedule="dynamic"):
        plane = task % n_planes
        first = REACH + task // n_planes * n_rows
        stop = min(first + n_rows, source.height - REACH)
        band = &scratch[threadid(), REACH, MARGIN]
        for k in range(out.shape[2]):
            out[task // n_planes, plane, k] = 0
        load_band(&source, plane, first, stop, origins[plane], gains[plane], band, stride)
        _sum_band(
            band, stride, &support[first, 0], stop - first, source.width, &neighbours[0, 0, 0],
            &models[plane, 0, 0], models.shape[2], count, &out[task // n_planes, plane, 0],
        )
