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
    static int texcore_has_avx512(void) {  /* F, DQ, BW and VL, then VNNI */
        int extended[4];
        __cpuidex(extended, 7, 0);
        return (_xgetbv(0) & 0xe6) == 0xe6 && (extended[1] & 0xc0030000) == 0xc0030000 && (extended[2] >> 11 & 1);
    }
    #elif defined(__x86_64__)
    #define texcore_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
    #define texcore_has_avx512() (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") \\
        && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni"))
    #else
    #define texcore_has_avx2() 0
    #define texcore_has_avx512() 0
    #endif
    #ifdef _OPENMP
    #define TEXCORE_HAS_OPENMP 1
    #else
    #define TEXCORE_HAS_OPENMP 0
    #endif
    """
    bint texcore_has_avx2()
    bint texcore_has_avx512()
    bint TEXCORE_HAS_OPENMP


def has_avx2():
    return texcore_has_avx2()


def has_avx512():
    """With VNNI, which also leaves out the first such processors, whose clocks fall under wide vectors."""
    return texcore_has_avx2() and texcore_has_avx512()


def has_openmp():
    return TEXCORE_HAS_OPENMP
