"""A parallel loop for `nogil` functions, in which a `prange` would take the GIL before and after it runs."""

ctypedef void (*Part)(void* job, int part) noexcept nogil

cdef extern from * nogil:
    """
    static void texcore_run_parts(void (*run)(void*, int), void* job, int n_parts) {
        int part;
        #ifdef _OPENMP
        #pragma omp parallel for num_threads(n_parts) schedule(static)
        #endif
        for (part = 0; part < n_parts; part++) run(job, part);
    }
    """
    void run_parts "texcore_run_parts"(Part run, void* job, int n_parts)  # one thread for each part
