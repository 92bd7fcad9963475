"""Types and small helpers that all kernels share."""

from libc.stdint cimport uint8_t, uint16_t, uint64_t

# The dtypes that leave the input gate.
ctypedef fused pixel:
    uint8_t
    uint16_t
    float
    double

ctypedef fused real:
    float
    double

cdef extern from * nogil:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static __inline int texcore_popcount(unsigned __int64 x) {
    #ifdef __AVX2__
        return (int)__popcnt64(x);
    #else  /* __popcnt64 needs a CPU feature, and Arm lacks it: add the bits in pairs, nibbles and bytes */
        x -= (x >> 1) & 0x5555555555555555ULL;
        x = (x & 0x3333333333333333ULL) + ((x >> 2) & 0x3333333333333333ULL);
        return (int)((((x + (x >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL) >> 56);
    #endif
    }
    static __inline int texcore_trailing_zeros(unsigned __int64 x) {
        unsigned long index;
        _BitScanForward64(&index, x);
        return (int)index;
    }
    #else
    #define texcore_popcount(x) __builtin_popcountll(x)
    #define texcore_trailing_zeros(x) __builtin_ctzll(x)
    #endif
    """
    int popcount "texcore_popcount"(uint64_t word)
    int trailing_zeros "texcore_trailing_zeros"(uint64_t word)  # word must not be 0

    # Output pointers that overlap nothing else, so that a loop needs no alias checks to vectorise.
    ctypedef float* float_out "float* __restrict"
    ctypedef double* double_out "double* __restrict"
    ctypedef uint8_t* uint8_out "uint8_t* __restrict"


cdef inline Py_ssize_t mirror(Py_ssize_t index, Py_ssize_t size) noexcept nogil:
    """Fold any index into 0..size-1, repeating the edge pixel: b a | a b c | c b."""
    if 0 <= index < size:
        return index
    if index < 0:
        index = -1 - index
    index %= 2 * size
    return index if index < size else 2 * size - 1 - index


cdef inline void* cache_line(void* pointer) noexcept nogil:
    """The first 64-byte boundary at or after `pointer`."""
    return <void*>((<size_t>pointer + 63) & ~<size_t>63)


cdef inline Py_ssize_t band_start(Py_ssize_t band, Py_ssize_t n_bands, Py_ssize_t size) noexcept nogil:
    """The first of `size` rows that belongs to `band`; band `n_bands` gives the end."""
    return band * size // n_bands
