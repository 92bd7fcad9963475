"""From rows of sums to their statistics, and from those through a small network to codes.

Statistics are taken for many rows at once, with one row in each vector lane. The network's products are summed in
the order of their inputs, which those of BLAS are not. So a row's bits do not depend on the rows beside it.
Reference: `moments`, `ring_statistics` and `encoded` in tests/reference/ladder.py.
"""

from cython.parallel cimport prange
from libc.math cimport INFINITY, log, sqrt, sqrtf
from libc.string cimport memset

from common cimport band_start, float_out, real
from inlining cimport not_inlined
from ladder_layout cimport (
    ENERGIES, ENVELOPE_PAIRS, ENVELOPES, FIRST_ENVELOPE, FIRST_LAG, FIRST_PAIR, FIRST_SHAPE, LAG_REACH, LAGS,
    POOLINGS, SHAPE_PAIRS, SHAPES, SUMS, UNIT, mean_energy,
)
from logarithm cimport quick_log2

cdef enum:
    LANES = 32  # rows of sums that are taken together
    RINGS = LAG_REACH
    LONGEST_RING = LAGS // 4  # no ring holds a quarter of the lags
    FOLDS = 3  # two-, four- and sixfold
    # A ring's statistics, each RINGS long.
    RING_MEAN = 0
    RING_MOST = 1
    RING_LEAST = 2
    RING_DEVIATION = 3
    RING_FOLDS = 4
    # The moments of n channels are n means, n deviations and the correlations: 1 less than the pairs of n + 1.
    STATISTICS = (
        (ENERGIES - 1) + (FIRST_LAG - FIRST_SHAPE) - (1 + POOLINGS) + (RING_FOLDS + FOLDS) * RINGS
    )
    TILE_ROWS = 4  # of a matrix product, held in registers
    TILE_COLUMNS = 16
    BATCH = 4 * TILE_ROWS  # rows that share one pass over the weights

N_STATISTICS, N_RINGS, BATCH_ROWS, TILE_WIDTH = STATISTICS, RINGS, BATCH, TILE_COLUMNS

cdef struct Rings:
    const Py_ssize_t* lags  # ring by ring
    const Py_ssize_t* ends  # RINGS + 1 bounds in `lags`
    const double* harmonics  # for each of `lags`, the cosine and sine of each fold of its angle


cdef inline real root(real x) noexcept nogil:
    return sqrtf(x) if real is float else sqrt(x)


cdef inline real logarithm(real x) noexcept nogil:
    return quick_log2(x) * <float>0.6931471805599453 if real is float else log(x)


cdef inline real floored(real variance) noexcept nogil:
    """A constant channel has no correlations: add the variance of a hundredth of its range."""
    return variance + <real>1e-4


cdef inline void write_lanes(const real* values, Py_ssize_t n, real* out) noexcept nogil:
    """One column of n rows of statistics."""
    cdef Py_ssize_t lane
    for lane in range(n):
        out[lane * STATISTICS] = values[lane]


cdef not_inlined write_moments(const real* products, int count, Py_ssize_t n, real* out) noexcept nogil:
    """The means, log deviations and correlations of `count` channels, from their products with the weight first.

    With w the weight, mean i = Σ w x_i / Σ w and covariance ij = Σ w x_i x_j / Σ w - mean i mean j.
    """
    cdef real means[SHAPES][LANES]
    cdef real deviations[SHAPES][LANES]
    cdef real weight[LANES]
    cdef real values[LANES]
    cdef const real* pairs = products + 1 + count  # channel i with itself, then with the later ones
    cdef Py_ssize_t i, j, lane
    for lane in range(n):
        weight[lane] = products[lane * SUMS] if products[lane * SUMS] > 0 else 1
    for i in range(count):
        for lane in range(n):
            means[i][lane] = products[lane * SUMS + 1 + i] / weight[lane]
            deviations[i][lane] = root(floored(pairs[lane * SUMS] / weight[lane] - means[i][lane] * means[i][lane]))
            values[lane] = logarithm(deviations[i][lane])
        write_lanes(means[i], n, out + i)
        write_lanes(values, n, out + count + i)
        pairs += count - i
    out, pairs = out + 2 * count, products + 1 + count
    for i in range(count):
        for j in range(i + 1, count):
            for lane in range(n):
                values[lane] = (pairs[lane * SUMS + j - i] / weight[lane] - means[i][lane] * means[j][lane]) / (
                    deviations[i][lane] * deviations[j][lane]
                )
            write_lanes(values, n, out)
            out += 1
        pairs += count - i


cdef inline real mean_product(const real* sums, Py_ssize_t lag) noexcept nogil:
    cdef real pairs = sums[FIRST_PAIR + lag]
    return sums[FIRST_LAG + lag] / (pairs if pairs > 0 else <real>1) / <real>(UNIT * UNIT)


cdef not_inlined write_ring(const real* sums, Rings rings, int ring, Py_ssize_t n, real* out) noexcept nogil:
    """The autocorrelation round one ring: its mean and extremes, and the roots of its deviation and folds."""
    cdef real values[LONGEST_RING][LANES]
    cdef real found[RING_FOLDS + FOLDS][LANES]
    cdef real parts[2 * FOLDS][LANES]
    cdef real variance[LANES]
    cdef Py_ssize_t first = rings.ends[ring], n_lags = rings.ends[ring + 1] - first, i, k, lane
    cdef real size = n_lags, tiny = 1e-6, swing  # `tiny` keeps the roots' slope finite
    cdef const double* harmonics
    memset(found, 0, sizeof(found))
    memset(parts, 0, sizeof(parts))
    for lane in range(n):
        variance[lane] = floored(mean_product(sums + lane * SUMS, 0))
        found[RING_MOST][lane], found[RING_LEAST][lane] = -INFINITY, INFINITY
    for i in range(n_lags):
        for lane in range(n):
            values[i][lane] = mean_product(sums + lane * SUMS, rings.lags[first + i]) / variance[lane]
            found[RING_MEAN][lane] += values[i][lane]
            found[RING_MOST][lane] = max(found[RING_MOST][lane], values[i][lane])
            found[RING_LEAST][lane] = min(found[RING_LEAST][lane], values[i][lane])
    for lane in range(n):
        found[RING_MEAN][lane] /= size
    for i in range(n_lags):
        harmonics = rings.harmonics + 2 * FOLDS * (first + i)
        for lane in range(n):
            swing = values[i][lane] - found[RING_MEAN][lane]
            found[RING_DEVIATION][lane] += swing * swing
            for k in range(2 * FOLDS):
                parts[k][lane] += swing * <real>harmonics[k] / size
    for lane in range(n):
        found[RING_DEVIATION][lane] = root(root(found[RING_DEVIATION][lane] / size + tiny))
        for k in range(FOLDS):
            found[RING_FOLDS + k][lane] = root(root(
                parts[2 * k][lane] * parts[2 * k][lane] + parts[2 * k + 1][lane] * parts[2 * k + 1][lane] + tiny
            ))
    for k in range(RING_FOLDS + FOLDS):
        write_lanes(found[k], n, out + k * RINGS + ring)


cdef void write_statistics(const real* sums, Rings rings, Py_ssize_t n, real* out, real* n_pixels) noexcept nogil:
    """The statistics of n <= LANES rows: log ratios of energies, moments of shapes and envelopes, and rings."""
    cdef const real* row
    cdef Py_ssize_t lane, k
    for lane in range(n):
        row = sums + lane * SUMS
        n_pixels[lane] = row[FIRST_SHAPE] / <real>(UNIT * UNIT)
        for k in range(1, ENERGIES):
            out[lane * STATISTICS + k - 1] = logarithm(
                <real>(mean_energy(row[k], n_pixels[lane]) / mean_energy(row[0], n_pixels[lane]))
            )
    out += ENERGIES - 1
    write_moments(sums + FIRST_SHAPE, SHAPES - 1, n, out)
    out += SHAPE_PAIRS - 1
    for k in range(POOLINGS):
        write_moments(sums + FIRST_ENVELOPE + k * ENVELOPE_PAIRS, ENVELOPES - 1, n, out)
        out += ENVELOPE_PAIRS - 1
    for k in range(RINGS):
        write_ring(sums, rings, k, n, out)


def statistics(
    const real[:, ::1] sums,  # IN: (n_rows, N_SUMS)
    const Py_ssize_t[::1] lags, const Py_ssize_t[::1] ends, const double[:, ::1] harmonics,  # IN: see `Rings`
    real[:, ::1] out,  # OUT: (n_rows, N_STATISTICS)
    real[::1] n_pixels,  # OUT: (n_rows,)
    int n_threads,
):
    cdef Rings rings = Rings(&lags[0], &ends[0], &harmonics[0, 0])
    cdef Py_ssize_t n_rows = sums.shape[0], group, row
    for group in prange((n_rows + LANES - 1) // LANES, nogil=True, num_threads=n_threads, schedule="static"):
        row = group * LANES
        write_statistics(&sums[row, 0], rings, min(<Py_ssize_t>LANES, n_rows - row), &out[row, 0], &n_pixels[row])


cdef struct Layer:
    const float* weights  # (n_outputs / TILE_COLUMNS, n_inputs, TILE_COLUMNS)
    Py_ssize_t n_inputs, n_outputs

cdef struct Network:
    const float* mean
    const float* deviation
    float most_deviations
    Layer summary, hidden, output
    const float* hidden_bias
    const float* output_bias


cdef not_inlined multiply_tile(
    const float* rows, const float* weights, Py_ssize_t n_inputs, Py_ssize_t pitch, float_out out
) noexcept nogil:
    """out = rows @ weights, for one tile. Rows lie `pitch` apart in `rows` and in `out`."""
    cdef float sums[TILE_ROWS][TILE_COLUMNS]
    cdef Py_ssize_t k, x, y
    memset(sums, 0, sizeof(sums))
    for k in range(n_inputs):
        # Two loops: gcc would jam a single one with the next k's, and then keep the sums in memory.
        for x in range(TILE_COLUMNS):
            for y in range(TILE_ROWS // 2):
                sums[y][x] += rows[y * pitch + k] * weights[k * TILE_COLUMNS + x]
        for x in range(TILE_COLUMNS):
            for y in range(TILE_ROWS // 2, TILE_ROWS):
                sums[y][x] += rows[y * pitch + k] * weights[k * TILE_COLUMNS + x]
    for y in range(TILE_ROWS):
        for x in range(TILE_COLUMNS):
            out[y * pitch + x] = sums[y][x]


cdef void multiply(const float* rows, Layer layer, Py_ssize_t n_rows, Py_ssize_t pitch, float* out) noexcept nogil:
    cdef Py_ssize_t column, row, x, y
    for column in range(layer.n_outputs // TILE_COLUMNS):
        for row in range((n_rows + TILE_ROWS - 1) // TILE_ROWS):
            x, y = column * TILE_COLUMNS, row * TILE_ROWS
            multiply_tile(
                rows + y * pitch, layer.weights + x * layer.n_inputs, layer.n_inputs, pitch, out + y * pitch + x
            )


cdef void encode_rows(
    const real* statistics, Py_ssize_t n_rows, const Network* network, float* scratch, Py_ssize_t pitch,
    float* out, Py_ssize_t n_outputs,
) noexcept nogil:
    """A row of `scratch` holds the scores, the summary, the hidden layer and the output, end to end."""
    cdef float* summary = scratch + STATISTICS
    cdef float* hidden = summary + network.summary.n_outputs
    cdef float* output = hidden + network.hidden.n_outputs
    cdef real most = network.most_deviations, score
    cdef Py_ssize_t k, y
    for y in range(n_rows):
        for k in range(STATISTICS):
            score = (statistics[y * STATISTICS + k] - network.mean[k]) / network.deviation[k]
            scratch[y * pitch + k] = <float>min(max(score, -most), most)
    multiply(scratch, network.summary, n_rows, pitch, summary)
    multiply(summary, network.hidden, n_rows, pitch, hidden)
    for y in range(n_rows):
        for k in range(network.hidden.n_outputs):
            hidden[y * pitch + k] = max(hidden[y * pitch + k] + network.hidden_bias[k], <float>0)
    multiply(summary, network.output, n_rows, pitch, output)
    for y in range(n_rows):
        for k in range(n_outputs):
            out[y * n_outputs + k] = output[y * pitch + k] + network.output_bias[k]


cdef inline Layer layer_of(const float[:, :, ::1] tiles) noexcept:
    return Layer(&tiles[0, 0, 0], tiles.shape[1], tiles.shape[0] * TILE_COLUMNS)


def encode(
    const real[:, ::1] statistics,  # IN: (n_rows, N_STATISTICS)
    float most_deviations,
    float[:, :, ::1] scratch,  # zeros: (n_threads, BATCH_ROWS, N_STATISTICS + all layers' outputs)
    float[:, ::1] codes,  # OUT: (n_rows, len(out_bias))
    *,  # IN: the network, with its matrices laid out as in `Layer`
    const float[::1] mean, const float[::1] deviation, const float[:, :, ::1] summary,
    const float[:, :, ::1] hidden, const float[::1] hidden_bias, const float[:, :, ::1] out,
    const float[::1] out_bias,
):
    """s = clip((statistics - mean) / deviation) @ summary; codes = [s, relu(s @ hidden + bias)] @ out + bias."""
    cdef Network network = Network(
        &mean[0], &deviation[0], most_deviations, layer_of(summary), layer_of(hidden), layer_of(out),
        &hidden_bias[0], &out_bias[0],
    )
    cdef Py_ssize_t n_rows = statistics.shape[0], batch = BATCH, part, row, end
    cdef int n_threads = scratch.shape[0]
    for part in prange(n_threads, nogil=True, num_threads=n_threads, schedule="static"):
        row, end = band_start(part, n_threads, n_rows), band_start(part + 1, n_threads, n_rows)
        while row < end:
            encode_rows(
                &statistics[row, 0], min(batch, end - row), &network, &scratch[part, 0, 0], scratch.shape[2],
                &codes[row, 0], codes.shape[1],
            )
            row = row + batch
