"""What this CPU and this build can do. Compiled for the baseline level only."""

cdef extern from *:
    """
    #if defined(_MSC_VER) && defined(_M_X64)
    #include <intrin.h>
    static int texcore_has_avx2(void) {
        int basic[4], extended[4];
        __cpuid(basic, 1);
        __cpuidex(extended, 7, 0);
        return (basic[2] >> 27 & 1) && (_xgetbv(0) & 6) == 6 && (extended[1] & 0x128) == 0x128;
    }
    #elif defined(__x86_64__)
    #define texcore_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
    #else
    #define texcore_has_avx2() 0
    #endif
    #ifdef _OPENMP
    #define TEXCORE_HAS_OPENMP 1
    #else
    #define TEXCORE_HAS_OPENMP 0
    #endif
    """
    bint texcore_has_avx2()
    bint TEXCORE_BUILT_AVX2, TEXCORE_HAS_OPENMP


def has_avx2():
    return TEXCORE_BUILT_AVX2 and texcore_has_avx2()


def has_openmp():
    return TEXCORE_HAS_OPENMP
