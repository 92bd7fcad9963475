"""Return types that overrule the compiler's choice of what to inline."""

cdef extern from *:
    """
    #ifdef _MSC_VER
    #define texcore_not_inlined __declspec(noinline) void
    #define texcore_always_inlined __forceinline void
    #else
    #define texcore_not_inlined __attribute__((noinline)) void
    #define texcore_always_inlined inline __attribute__((always_inline)) void
    #endif
    """
    ctypedef void not_inlined "texcore_not_inlined"  # among other calls, a loop's sums leave their registers
    ctypedef void always_inlined "texcore_always_inlined"  # so that constant arguments shape its loops
