"""The rungs of `scale_ladder`, and the sums behind their statistics: of a whole rung, or on a grid of cells.

For each rung in turn:

1. Resample it, find the pixels that count, and smooth it into coarser levels (rung_planes.pxi).
2. Find its mean energies, and with them turn its pixels into bounded channels (rung_channels.pxi).
3. Sum the channels' products (rung_products.pxi), over the rung (rung_bands.pxi) or its cells (rung_cells.pxi).

ladder_layout.pxd describes a row of sums. Reference: `statistics` in tests/reference/ladder.py.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int16_t, int32_t
from libc.string cimport memcpy, memset

from arena cimport take
from common cimport band_start, cache_line, double_out, float_out, mirror, real
from inlining cimport always_inlined, not_inlined
from ladder_layout cimport (
    ENERGIES, ENVELOPE_PAIRS, ENVELOPES, FIRST_ENVELOPE, FIRST_LAG, FIRST_PAIR, FIRST_SHAPE, LAG_REACH, LAGS,
    POOLINGS, SHAPE_PAIRS, SHAPES, SUMS, UNIT, mean_energy,
)
from parts cimport run_parts

cdef enum:
    LEVELS = 4
    BORDER = 4  # pixels that only serve as neighbours: the reach of the widest difference
    CHUNK = 256  # pixels whose channels stay in the first-level cache
    FEWEST = 20 * 20  # pixels that must count, for a rung to have statistics
    PIXELS_BETWEEN_SIGNALS = 1 << 22

cdef struct Lag:
    int down, across

cdef struct Box:  # in pixels from the inner corner of the border; `bottom` and `right` lie outside it
    Py_ssize_t top, bottom, left, right

cdef struct Blocks:  # the fields of one pooling, `stride` apart, each in a frame of zeros `width` wide
    float* fields
    Py_ssize_t rows, columns, width, stride

cdef struct Cell:
    float n_pixels
    float signature[ENERGIES]  # log2 of its mean energies on the first chosen rung
    float energy[ENERGIES]  # the means that its contrast is measured against

cdef struct Grid:  # as the rung lies, which may be transposed
    Py_ssize_t rows, columns
    const Py_ssize_t* row_edges
    const Py_ssize_t* column_edges
    Py_ssize_t row_stride, column_stride  # in cells
    float* sums
    Cell* cells
    Py_ssize_t context  # in cells; negative to measure contrast against the whole rung

cdef struct Rung:
    Py_ssize_t height, width
    Py_ssize_t first, end  # the flat range that holds every pixel inside the border
    Py_ssize_t n_pixels  # that count
    bint masked
    int n_threads

    const float* source[2]  # the plane, and the share of each pixel that comes from inside the mask
    Py_ssize_t source_width
    const int* rows  # TAPS rows of the source for each column, then TAPS of its columns for each row
    const float* taps
    float* plane[2]  # the same two, resampled

    float* keep  # 1 where a pixel counts, else 0
    int* row_counts
    float* level[LEVELS]
    float energy[ENERGIES]  # means
    bint local  # whether each cell has its own scales
    float* scales  # SCALES rows; if `local`, so many for each row of cells, which wrap round for a chunk's length
    Py_ssize_t scale_pitch
    int* cell_rows  # if `local`, the row of cells for each row inside the border
    float one  # with a constant instead, gcc compiles `min` and `max` to three instructions each
    int16_t* ripple  # level 0 - level 1, squashed and in fixed point; then LAG_REACH rows of zeros
    Blocks blocks[POOLINGS]
    const Lag* corners  # of the tiles of lags

    float* work  # in turn the half-resampled plane, levels 1 to 3, and the blocks
    float* scratch  # `scratch_floats` for each thread
    Py_ssize_t scratch_floats
    double* bands  # a row of sums for each band
    Grid grid

# One item of a step. `which` is the level, plane or pooling; `scratch` is the thread's own.
ctypedef void (*Task)(Rung* rung, int which, Py_ssize_t item, float* scratch) noexcept nogil

cdef struct Step:
    Task task
    Rung* rung
    int which
    Py_ssize_t n_items

include "rung_products.pxi"
include "rung_planes.pxi"
include "rung_channels.pxi"
include "rung_bands.pxi"
include "rung_cells.pxi"

RUNGS_PER_OCTAVE, N_TAPS, BORDER_PIXELS, FEWEST_PIXELS = OCTAVE, TAPS, BORDER, FEWEST
N_SUMS = SUMS


cdef void run_part(void* job, int part) noexcept nogil:
    cdef const Step* step = <const Step*>job
    cdef Rung* rung = step.rung
    cdef Py_ssize_t n_parts = rung.n_threads, item
    for item in range(band_start(part, n_parts, step.n_items), band_start(part + 1, n_parts, step.n_items)):
        step.task(rung, step.which, item, rung.scratch + part * rung.scratch_floats)


cdef void for_each(Task task, Rung* rung, int which, Py_ssize_t n_items) noexcept nogil:
    """Share the items among the rung's threads."""
    cdef Step step = Step(task, rung, which, n_items)
    if rung.n_threads == 1:
        run_part(&step, 0)
    else:
        run_parts(run_part, &step, rung.n_threads)


cdef int hear_signals(const Rung* rung) except -1 nogil:
    if rung.height * rung.width > PIXELS_BETWEEN_SIGNALS:
        with gil:
            PyErr_CheckSignals()
    return 0


cdef void ripple_from_keep(Rung* rung) noexcept nogil:
    """With ones for its values, the ripple's products count pairs."""
    cdef Py_ssize_t k
    for k in range(rung.height * rung.width):
        rung.ripple[k] = <int16_t>rung.keep[k]


@cython.final
@cython.internal
@cython.auto_pickle(False)
cdef class Climb:
    """A walk up the rungs of one image, with all the memory that it needs."""

    cdef const float[:, :, ::1] image
    cdef const Py_ssize_t[:, ::1] shapes
    cdef const int[:, ::1] rows
    cdef const float[:, ::1] taps
    cdef const int[::1] threads
    cdef Py_ssize_t next_tap
    cdef float* octave[OCTAVE][2]
    cdef Lag corners[LAG_TILES]
    cdef char* memory
    cdef Rung rung

    def __cinit__(self, image, plan, threads, Py_ssize_t rows, Py_ssize_t columns):
        """`rows` and `columns` of cells are 0 for whole rungs."""
        self.image, self.threads = image, threads
        self.shapes, self.rows, self.taps = plan
        self.rung.masked, self.rung.corners = self.image.shape[0] == 2, self.corners
        self.rung.one = 1
        list_lag_tiles(self.corners)
        self.memory = <char*>PyMem_Malloc(self.lay_out(0, rows, columns) + 64)  # room to align it
        if not self.memory:
            raise MemoryError
        self.lay_out(<size_t>cache_line(self.memory), rows, columns)

    def __dealloc__(self):
        PyMem_Free(self.memory)

    cdef size_t lay_out(self, size_t cursor, Py_ssize_t rows, Py_ssize_t columns) noexcept:
        """Place every array from the address `cursor` on, and return their end."""
        cdef Rung* rung = &self.rung
        cdef Py_ssize_t height = self.shapes[0, 0], width = self.shapes[0, 1]
        cdef Py_ssize_t size = height * width, longest = max(height, width)
        cdef Py_ssize_t n_blocks = size_blocks(height, width, rung.blocks), index, plane
        cdef Py_ssize_t floats = max(TURNED_ROWS * longest, <Py_ssize_t>CHUNK_FLOATS)
        for index in range(self.shapes.shape[0] if rows else 0):
            floats = max(floats, strip_floats(self.shapes[index, 0], self.shapes[index, 1]))
        rung.scratch_floats = whole_lanes(floats)
        for index in range(min(self.shapes.shape[0], <Py_ssize_t>OCTAVE)):
            for plane in range(1 + rung.masked):
                floats = self.shapes[index, 0] * self.shapes[index, 1]
                self.octave[index][plane] = <float*>take(&cursor, floats * sizeof(float))
        rung.keep = <float*>take(&cursor, size * sizeof(float))
        rung.row_counts = <int*>take(&cursor, longest * sizeof(int))
        rung.cell_rows = <int*>take(&cursor, longest * sizeof(int))
        # The first rung is transposed; later ones lie either way.
        floats = max(columns * (width + CHUNK), rows * (height + CHUNK), CHUNK + LANES)
        rung.scales = <float*>take(&cursor, SCALES * floats * sizeof(float))
        rung.grid.cells = <Cell*>take(&cursor, rows * columns * sizeof(Cell))
        rung.ripple = <int16_t*>take(&cursor, (size + LAG_REACH * longest) * sizeof(int16_t))
        rung.work = <float*>take(&cursor, max((LEVELS - 1) * size, n_blocks) * sizeof(float))
        rung.scratch = <float*>take(&cursor, self.threads[0] * rung.scratch_floats * sizeof(float))
        rung.bands = <double*>take(&cursor, 0 if rows else count_bands(size) * SUMS * sizeof(double))
        return cursor

    cdef void advance(self, Py_ssize_t index, bint needed) noexcept nogil:
        """Move to the next rung, and resample it if it or a later one needs that."""
        cdef Rung* rung = &self.rung
        cdef Py_ssize_t plane
        rung.height, rung.width = self.shapes[index, 0], self.shapes[index, 1]
        rung.n_threads = min(self.threads[index], self.threads[0])  # there is scratch for no more
        rung.first = BORDER * (rung.width + 1)
        rung.end = rung.height * rung.width - rung.first
        rung.rows, rung.taps = &self.rows[self.next_tap, 0], &self.taps[self.next_tap, 0]
        self.next_tap += rung.height + rung.width
        rung.source_width = self.image.shape[2] if index < OCTAVE else self.shapes[index - OCTAVE, 1]
        for plane in range(1 + rung.masked):
            rung.plane[plane] = self.octave[index % OCTAVE][plane]
            rung.source[plane] = &self.image[plane, 0, 0] if index < OCTAVE else rung.plane[plane]
        if needed:
            resample(rung)


cdef int prepare(Rung* rung) except -1 nogil:
    """Make a resampled rung ready for its sums. Returns whether enough of its pixels count."""
    hear_signals(rung)
    rung.n_pixels = select_pixels(rung)
    if rung.n_pixels < FEWEST:
        return False
    smooth(rung)
    memset(rung.ripple, 0, (rung.height + LAG_REACH) * rung.width * sizeof(int16_t))
    hear_signals(rung)
    return True


def lags():
    """The rows down and columns across of each lag in a row of sums."""
    cdef Lag corners[LAG_TILES]
    list_lag_tiles(corners)
    return [(lag_at(corners, k).down, lag_at(corners, k).across) for k in range(LAGS)]


def rung_sums(
    image,  # IN: float32 (1 or 2, height, width), the plane and any mask
    plan,  # IN: each rung's shape, then the `Rung.rows` and the `Rung.taps` of all rungs, end to end
    threads,  # IN: the number for each rung
    double[:, ::1] out,  # OUT: (n_rungs, N_SUMS)
):
    """Write each rung's sums. Returns the number of rungs before the first with too few pixels."""
    cdef Climb climb = Climb(image, plan, threads, 0, 0)
    cdef Py_ssize_t index = 0
    with nogil:
        while index < out.shape[0]:
            climb.advance(index, True)
            if not prepare(&climb.rung):
                break
            sum_rung(&climb.rung, &out[index, 0])
            index += 1
    return index


def grid_sums(
    image, plan, threads,  # IN: as for `rung_sums`
    const Py_ssize_t[::1] chosen,  # IN: rungs, ascending
    const Py_ssize_t[:, ::1] row_edges,  # IN: (n_chosen, rows + 1), in each rung's pixels inside its border
    const Py_ssize_t[:, ::1] column_edges,  # IN: (n_chosen, columns + 1); both as the image lies
    Py_ssize_t context,  # see `Grid`
    float[:, :, :, ::1] out,  # OUT: (n_chosen, rows, columns, N_SUMS)
):
    """Write the chosen rungs' sums on cells. Returns their number before the first with too few pixels."""
    cdef Climb climb = Climb(image, plan, threads, out.shape[1], out.shape[2])
    cdef Py_ssize_t rows = out.shape[1], columns = out.shape[2], done = 0, index, later
    cdef Cell* cells = climb.rung.grid.cells
    cdef float* sums
    cdef const Py_ssize_t* down
    cdef const Py_ssize_t* across
    cdef bint needed
    with nogil:
        for index in range(chosen[chosen.shape[0] - 1] + 1):
            needed = False
            for later in range(done, chosen.shape[0]):
                needed |= (chosen[later] - index) % OCTAVE == 0
            climb.advance(index, needed)
            if index != chosen[done]:
                continue
            if not prepare(&climb.rung):
                break
            down, across, sums = &row_edges[done, 0], &column_edges[done, 0], &out[done, 0, 0, 0]
            if index // OCTAVE % 2:
                climb.rung.grid = Grid(rows, columns, down, across, columns, 1, sums, cells, context)
            else:  # transposed
                climb.rung.grid = Grid(columns, rows, across, down, 1, columns, sums, cells, context)
            sum_cells(&climb.rung, done == 0)
            done += 1
    return done
