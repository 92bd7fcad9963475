"""A row of sums over some of a rung's pixels. Rows add, so a union's row is the sum of its parts' rows.

    0               the sum of each of the ENERGIES
    FIRST_SHAPE     the products of shape channels i <= j, row by row
    FIRST_ENVELOPE  the same for the envelope channels, at each of the POOLINGS
    FIRST_LAG       the products of the ripple with itself, at each of the LAGS
    FIRST_PAIR      the number of pairs of pixels at each lag

Products are in units of 1 / UNIT². Channel 0 is the root of the weight, so the first product is the weight.
"""

cdef enum:
    UNIT = 1024  # a channel's 1 in fixed point
    ENERGIES = 5
    SHAPES = 26
    ENVELOPES = 12
    POOLINGS = 3  # onto blocks of 2, 4 and 8 pixels
    LAG_REACH = 8
    LAGS = 144  # tiles that cover half a disc of that radius; the first lag is (0, 0)

    SHAPE_PAIRS = SHAPES * (SHAPES + 1) // 2
    ENVELOPE_PAIRS = ENVELOPES * (ENVELOPES + 1) // 2
    FIRST_SHAPE = ENERGIES
    FIRST_ENVELOPE = FIRST_SHAPE + SHAPE_PAIRS
    FIRST_LAG = FIRST_ENVELOPE + POOLINGS * ENVELOPE_PAIRS
    FIRST_PAIR = FIRST_LAG + LAGS
    SUMS = FIRST_PAIR + LAGS


cdef inline double mean_energy(double total, double n_pixels) noexcept nogil:
    """Below 1e-8 of the image's variance, rounding would pass for texture."""
    return total / max(n_pixels, 1e-6) + 1e-8
