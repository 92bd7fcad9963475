"""Grey levels, and Haralick's 13 features from eleven sums over the pixel pairs (a, b) of one offset.

The matrix is symmetric, so both marginals are equal, and HXY1 and HXY2 are both twice their entropy.
Reference: `quantised` and `haralick` in tests/reference/glcm.py.
"""

from libc.math cimport exp, sqrt
from libc.stdint cimport int32_t, uint8_t, uint16_t

from common cimport pixel, real

cdef enum:  # the sums
    PAIRS
    PLUS  # a + b
    PLUS_SQUARED
    MINUS  # |a - b|
    MINUS_SQUARED
    CLOSENESS  # 1 / (1 + (a - b)^2)
    JOINT_BITS  # these four are an entropy times the number of pairs
    PLUS_BITS
    MINUS_BITS
    MARGINAL_BITS
    SQUARES  # of the symmetric matrix's counts
    N_SUMS

cdef enum:  # the features
    ASM
    CONTRAST
    CORRELATION
    VARIANCE
    HOMOGENEITY
    SUM_AVERAGE
    SUM_VARIANCE
    SUM_ENTROPY
    ENTROPY
    DIFFERENCE_VARIANCE
    DIFFERENCE_ENTROPY
    IMC1
    IMC2
    N_FEATURES


cdef inline void quantise_row(
    const pixel* row, const uint8_t* inside, uint16_t* out, Py_ssize_t width,
    double low, double gain, int levels,
) noexcept nogil:
    """Pixels outside the mask get the extra level `levels`, whose pairs are counted apart and dropped."""
    cdef Py_ssize_t x
    cdef double level, top = levels - 1
    for x in range(width):
        level = (row[x] - low) * gain + 1e-9  # rounding must not drop a value that lies on an edge
        level = level if level > 0 else 0
        out[x] = <uint16_t><int32_t>(level if level < top else top)
    if inside != NULL:
        for x in range(width):
            out[x] = out[x] if inside[x] else <uint16_t>levels


cdef inline void add_feature(
    int feature, const double* sums, Py_ssize_t count, double weight, real* out
) noexcept nogil:
    """Add a feature, times `weight`, of `count` matrices. `sums` is (N_SUMS, count); no PAIRS may be 0."""
    cdef const double* pairs = sums + PAIRS * count
    cdef const double* plus = sums + PLUS * count
    cdef const double* plus2 = sums + PLUS_SQUARED * count
    cdef const double* minus = sums + MINUS * count
    cdef const double* minus2 = sums + MINUS_SQUARED * count
    cdef const double* joint = sums + JOINT_BITS * count
    cdef const double* marginal = sums + MARGINAL_BITS * count
    cdef const double* total
    cdef double along, across, shared
    cdef Py_ssize_t x
    if feature == ASM:
        for x in range(count):
            out[x] += <real>(weight * sums[SQUARES * count + x] / (4 * pairs[x] * pairs[x]))
    elif feature == CORRELATION:
        for x in range(count):
            # The matrix's variance along its diagonal, and across it, times 2 pairs².
            along, across = pairs[x] * plus2[x] - plus[x] * plus[x], pairs[x] * minus2[x]
            out[x] += <real>(weight * ((along - across) / (along + across) if across > 0 else 1))
    elif feature == VARIANCE:
        for x in range(count):
            along, across = pairs[x] * plus2[x] - plus[x] * plus[x], pairs[x] * minus2[x]
            out[x] += <real>(weight * (along + across) / (4 * pairs[x] * pairs[x]))
    elif feature == SUM_VARIANCE:
        for x in range(count):
            out[x] += <real>(weight * (pairs[x] * plus2[x] - plus[x] * plus[x]) / (pairs[x] * pairs[x]))
    elif feature == DIFFERENCE_VARIANCE:
        for x in range(count):
            out[x] += <real>(weight * (pairs[x] * minus2[x] - minus[x] * minus[x]) / (pairs[x] * pairs[x]))
    elif feature == IMC1:
        for x in range(count):
            out[x] += <real>(weight * (joint[x] / marginal[x] - 2 if marginal[x] > 0 else 0))
    elif feature == IMC2:
        for x in range(count):
            shared = (2 * marginal[x] - joint[x]) / pairs[x]
            out[x] += <real>(weight * sqrt(1 - exp(-2 * shared)) if shared > 0 else 0)
    else:
        total = sums + count * <Py_ssize_t>(
            MINUS_SQUARED if feature == CONTRAST
            else CLOSENESS if feature == HOMOGENEITY
            else PLUS if feature == SUM_AVERAGE
            else PLUS_BITS if feature == SUM_ENTROPY
            else JOINT_BITS if feature == ENTROPY
            else MINUS_BITS
        )
        for x in range(count):
            out[x] += <real>(weight * total[x] / pairs[x])
