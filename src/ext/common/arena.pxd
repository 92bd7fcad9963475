"""Many arrays in one allocation, laid out by one function: run it from address 0 for the size, then in earnest."""

from common cimport cache_line


cdef inline void* take(size_t* cursor, size_t n_bytes) noexcept nogil:
    """The array at `cursor`, which moves on to the first cache line after it."""
    cdef size_t start = cursor[0]
    cursor[0] = <size_t>cache_line(<void*>(start + n_bytes))
    return <void*>start
