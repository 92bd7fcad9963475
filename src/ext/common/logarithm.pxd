"""Logarithms that vectorise, and give the same bits at every CPU level.

Write x = 2^e m with m in √½..√2, so that log x = e log 2 + log m. Subtracting the bits of √½ from those of x
leaves e in the exponent field; adding them back to the fraction field alone gives m. Reference: `np.log`.
"""

from libc.stdint cimport int32_t, uint64_t

cdef union FloatBits:
    float value
    int32_t word

cdef union DoubleBits:
    double value
    uint64_t word


cdef inline float quick_log2(float positive) noexcept nogil:
    """log2 within 3e-6, by a minimax polynomial in t = m - 1. Zero gives -127."""
    cdef int32_t root_half = 0x3F3504F3, fraction_field = 0x7FFFFF, fraction_bits = 23
    cdef FloatBits bits
    bits.value = positive
    cdef int32_t shifted = bits.word - root_half
    bits.word = (shifted & fraction_field) + root_half
    cdef float t = bits.value - <float>1, square = t * t
    cdef float low = <float>1.44271348 - <float>0.72113186 * t
    cdef float middle = <float>0.47934801 - <float>0.36749001 * t
    cdef float high = <float>0.32215493 - <float>0.20659174 * t
    return <float>(shifted >> fraction_bits) + t * (low + square * (middle + square * high))


cdef inline double precise_log(double positive) noexcept nogil:
    """The natural logarithm within 1e-13: log m = 2 (t + t³/3 + t⁵/5 + ...), with t = (m - 1) / (m + 1)."""
    cdef uint64_t root_half = 0x3FE6A09E667F3BCDULL, one = 0x3FF0000000000000ULL
    cdef uint64_t fraction_field = 0xFFFFFFFFFFFFFULL, fraction_bits = 52, two_to_52 = 0x4330000000000000ULL
    cdef double log_two = 0.6931471805599453, two_to_52_plus_bias = 4503599627371519.0
    cdef DoubleBits bits, exponent
    bits.value = positive
    cdef uint64_t shifted = bits.word + (one - root_half)
    bits.word = (shifted & fraction_field) + root_half
    # AVX2 cannot convert int64 to double, so the biased exponent goes into the last bits of 2^52.
    exponent.word = shifted >> fraction_bits | two_to_52
    cdef double t = (bits.value - 1) / (bits.value + 1), s = t * t, square = s * s
    cdef double low = (2 + s * (2 / 3.0)) + square * (2 / 5.0 + s * (2 / 7.0))
    cdef double high = (2 / 9.0 + s * (2 / 11.0)) + square * (2 / 13.0 + s * (2 / 15.0))
    return log_two * (exponent.value - two_to_52_plus_bias) + t * (low + square * square * high)
