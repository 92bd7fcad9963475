"""A logarithm that vectorises, and gives the same bits at every CPU level."""

from libc.stdint cimport int32_t

cdef union FloatBits:
    float value
    int32_t word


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
