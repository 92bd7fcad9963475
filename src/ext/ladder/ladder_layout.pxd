"""A row of one rung's sums: energies, the products of shapes, of envelopes at each pooling, and of lags."""

cdef enum:
    UNIT = 1024  # a channel's 1 in fixed point
    ENERGIES = 5
    SHAPES = 26  # channels, of which the first is the weight
    ENVELOPES = 12
    POOLINGS = 3
    SHAPE_PAIRS = SHAPES * (SHAPES + 1) // 2
    ENVELOPE_PAIRS = ENVELOPES * (ENVELOPES + 1) // 2
    FIRST_ENVELOPE = ENERGIES + SHAPE_PAIRS
    FIRST_LAG = FIRST_ENVELOPE + POOLINGS * ENVELOPE_PAIRS
