"""A quick look at a plane, so that the gate searches for outliers only where there may be some.

One pass finds the extremes. A sample of 64 pixels, spread by the R2 low-discrepancy sequence so that no row or
column is favoured, gives the range of the bulk. A line is tested for being stuck by walking along it until a
pixel differs, which is nearly always the first. Reference: `min`, `max`, `np.quantile` and `all`.
"""

from libc.math cimport NAN
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from common cimport pixel
from source_rows cimport start_of

cdef enum:
    SMALL_BYTES = 262144  # a plane up to this size is surveyed sooner than the GIL could be handed over
    LANES = 128  # running extremes; gcc does not vectorise a single minimum of floats
    SAMPLE = 64
    TAIL = 7  # sampled pixels that lie beyond each end of the bulk
    MOST_TRIES = 4096  # at sampling inside a mask
    FEWEST_STUCK = 16  # pixels in a stuck line
    PROBES = 16  # spread along a line, before all its pixels are read

cdef struct Survey:
    double low, high, bulk_low, bulk_high
    Py_ssize_t stuck_lines


cdef inline void _extremes(const pixel* values, Py_ssize_t count, Survey* out) noexcept nogil:
    cdef pixel lows[LANES]
    cdef pixel highs[LANES]
    cdef pixel low = values[0], high = values[0]
    cdef Py_ssize_t block, x
    for x in range(LANES):
        lows[x] = highs[x] = low
    for block in range(count // LANES):
        for x in range(LANES):
            lows[x] = min(lows[x], values[LANES * block + x])
            highs[x] = max(highs[x], values[LANES * block + x])
    for x in range(count - count % LANES, count):
        low, high = min(low, values[x]), max(high, values[x])
    for x in range(LANES):
        low, high = min(low, lows[x]), max(high, highs[x])
    out.low, out.high = low, high


cdef inline void _bulk(
    const pixel* values, const uint8_t* inside, Py_ssize_t height, Py_ssize_t width, Survey* out
) noexcept nogil:
    """The sample's values that have TAIL others beyond them, or NaN if the mask leaves too few."""
    cdef uint32_t down = 0x80000000U, across = 0x80000000U  # positions, as fractions of 2^32
    cdef uint32_t step_down = 0x91E10DA5U, step_across = 0xC13FA9A9U  # 1 / p² and 1 / p, where p³ = p + 1
    cdef pixel sample[SAMPLE]
    cdef pixel low = <pixel>out.low, high = <pixel>out.high, value
    cdef uint8_t below, above
    cdef Py_ssize_t count = 0, at, i, j
    for _ in range(MOST_TRIES):
        at = (<uint64_t>down * height >> 32) * width + (<uint64_t>across * width >> 32)
        down, across = down + step_down, across + step_across
        if inside == NULL or inside[at]:
            sample[count] = values[at]
            count += 1
            if count == SAMPLE:
                break
    else:
        out.bulk_low = out.bulk_high = NAN
        return
    for i in range(SAMPLE):  # counting ranks vectorises, where sorting would branch
        value, below, above = sample[i], 0, 0
        for j in range(SAMPLE):
            below += sample[j] < value
            above += sample[j] > value
        low = max(low, value) if below <= TAIL else low
        high = min(high, value) if above <= TAIL else high
    out.bulk_low, out.bulk_high = low, high


cdef inline Py_ssize_t _count_equal(
    const pixel* values, const uint8_t* inside, Py_ssize_t first, Py_ssize_t step, Py_ssize_t count, pixel value
) noexcept nogil:
    """How many of `count` pixels, `step` apart, lie inside the mask; -1 if any of those is not `value`."""
    cdef Py_ssize_t found = 0, x
    for x in range(count):
        if inside == NULL or inside[first + x * step]:
            if values[first + x * step] != value:
                return -1
            found += 1
    return found


cdef inline Py_ssize_t _count_stuck(
    const pixel* values, const uint8_t* inside, Py_ssize_t n_lines, Py_ssize_t between, Py_ssize_t length,
    Py_ssize_t along, pixel value, Py_ssize_t most,
) noexcept nogil:
    """How many inner lines hold `value` alone, up to `most`. `between` and `along` are strides."""
    cdef Py_ssize_t found = 0, line
    for line in range(1, n_lines - 1):
        if _count_equal(values, inside, line * between, length // PROBES * along, <Py_ssize_t>PROBES, value) >= 0:
            found += _count_equal(values, inside, line * between, along, length, value) >= FEWEST_STUCK
            if found == most:
                break
    return found


cdef Survey _survey(
    const pixel* values, const uint8_t* inside, Py_ssize_t height, Py_ssize_t width, Py_ssize_t most_lines
) noexcept nogil:
    cdef Survey out
    cdef pixel end
    cdef int side
    _extremes(values, height * width, &out)
    _bulk(values, inside, height, width, &out)
    out.stuck_lines = 0
    for side in range(0 if out.bulk_low == out.bulk_high else 2):  # on a flat ground, most lines look stuck
        end = <pixel>(out.high if side else out.low)
        out.stuck_lines += _count_stuck(values, inside, height, width, width, 1, end, most_lines)
        out.stuck_lines += _count_stuck(values, inside, width, 1, height, width, end, most_lines)
    return out


def survey(const pixel[:, ::1] plane, const uint8_t[:, ::1] mask, Py_ssize_t most_lines):
    """Survey a plane whose pixels outside the mask repeat a value from inside.

    Parameters
    ----------
    plane : (H, W), IN
    mask : (H, W) of 0 and 1, or None, IN
    most_lines : where a count of stuck lines may stop

    Returns
    -------
    low, high : the extremes
    bulk_low, bulk_high : about the first and last octile
    stuck_lines : how many inner rows and columns lie wholly at an extreme, or 0 if the bulk is flat
    """
    cdef const uint8_t* inside = start_of(mask)
    cdef Py_ssize_t height = plane.shape[0], width = plane.shape[1]
    cdef Survey out
    if height * width * sizeof(pixel) <= SMALL_BYTES:
        out = _survey(&plane[0, 0], inside, height, width, most_lines)
    else:
        with nogil:
            out = _survey(&plane[0, 0], inside, height, width, most_lines)
    return out.low, out.high, out.bulk_low, out.bulk_high, out.stuck_lines
