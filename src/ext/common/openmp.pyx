"""What the OpenMP runtime has been told, by the environment or by threadpoolctl."""

cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #else
    #define omp_get_max_threads() 0
    #endif
    #if !defined(_OPENMP) || _OPENMP < 201511  /* places came with OpenMP 4.5, which MSVC lacks */
    #define omp_get_proc_bind() 0
    #define omp_get_place_num() 0
    #define omp_get_num_places() 0
    #define omp_get_place_num_procs(place) 0
    #define omp_get_place_proc_ids(place, ids) (void)0
    #endif
    """
    int omp_get_max_threads()
    int omp_get_proc_bind()
    int omp_get_place_num()
    int omp_get_num_places()
    int omp_get_place_num_procs(int place)
    void omp_get_place_proc_ids(int place, int* ids)

from libc.stdlib cimport free, malloc


def max_threads():
    """The calling thread's limit, or 0 in a build without OpenMP."""
    return omp_get_max_threads()


def bind():
    """Let the runtime pin the calling thread now, which it does only once."""
    return omp_get_place_num()


def bound_cores():
    """The cores that the runtime pins threads to. There are none unless the environment asks for that."""
    cdef int place, index, count
    cdef int* ids
    cores = set()
    for place in range(omp_get_num_places() if omp_get_proc_bind() else 0):
        count = omp_get_place_num_procs(place)
        ids = <int*>malloc((count + 1) * sizeof(int))
        if ids == NULL:
            raise MemoryError
        try:
            omp_get_place_proc_ids(place, ids)
            for index in range(count):
                cores.add(ids[index])
        finally:
            free(ids)
    return cores
