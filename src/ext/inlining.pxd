"""A return type that keeps a function apart: inlined among other calls, a loop's sums leave their registers."""

cdef extern from *:
    """
    #ifdef _MSC_VER
    #define texcore_not_inlined __declspec(noinline) void
    #else
    #define texcore_not_inlined __attribute__((noinline)) void
    #endif
    """
    ctypedef void not_inlined "texcore_not_inlined"
