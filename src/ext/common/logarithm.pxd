"""Logarithms that vectorise, and give the same bits at every CPU level."""

from libc.stdint cimport int32_t, uint64_t

cdef union FloatBits:
    float value
    int32_t word

cdef union DoubleBits:
    double value
    uint64_t word


cdef inline float quick_log2(float positive) noexcept nogil:
    """log2 within 3e-6: the exponent, plus a minimax polynomial on √½..√2. Zero gives -127."""
    cdef int32_t root_half = 0x3F3504F3
    cdef FloatBits bits
    bits.value = positive
    cdef int32_t shifted = bits.word - root_half
    bits.word = (shifted & 0x7FFFFF) + root_half
    cdef float t = bits.value - <float>1, square = t * t
    cdef float low = <float>1.44271348 - <float>0.72113186 * t
    cdef float middle = <float>0.47934801 - <float>0.36749001 * t
    cdef float high = <float>0.32215493 - <float>0.20659174 * t
    return <float>(shifted >> 23) + t * (low + square * (middle + square * high))


cdef inline double precise_log(double positive) noexcept nogil:
    """The natural logarithm within 1e-13: the exponent, plus the series of 2 atanh on √½..√2."""
    cdef uint64_t root_half = 0x3FE6A09E667F3BCDULL, one = 0x3FF0000000000000ULL
    cdef DoubleBits bits, exponent
    bits.value = positive
    cdef uint64_t shifted = bits.word + (one - root_half)
    bits.word = (shifted & 0xFFFFFFFFFFFFFULL) + root_half
    exponent.word = shifted >> 52 | 0x4330000000000000ULL  # 2^52 plus the biased exponent
    cdef double t = (bits.value - 1) / (bits.value + 1), s = t * t, square = s * s
    cdef double low = (2 + s * (2 / 3.0)) + square * (2 / 5.0 + s * (2 / 7.0))
    cdef double high = (2 / 9.0 + s * (2 / 11.0)) + square * (2 / 13.0 + s * (2 / 15.0))
    return 0.6931471805599453 * (exponent.value - 4503599627371519.0) + t * (low + square * square * high)
