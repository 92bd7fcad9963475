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
    #define texcore_popcount(x) ((int)__popcnt64(x))
    #define texcore_trailing_zeros(x) ((int)_tzcnt_u64(x))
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
