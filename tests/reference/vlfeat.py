"""VLFeat's C library through ctypes: an optional oracle for tests and a peer for benchmarks."""

import ctypes
import ctypes.util
from functools import cache

import numpy as np
import pytest

POINTER, SIZE, INT, DOUBLE = ctypes.c_void_p, ctypes.c_uint64, ctypes.c_int, ctypes.c_double
HARRIS_LAPLACE = 4


class Frame(ctypes.Structure):
    _fields_ = [(name, ctypes.c_float) for name in ("x", "y", "a11", "a12", "a21", "a22")]


class DenseFilter(ctypes.Structure):
    """The start of VlDsiftFilter, whose accessors are inline and so absent from the library."""

    _fields_ = [
        ("geometry", INT * 13),
        ("flat_window", INT),
        ("window_size", DOUBLE),
        ("count", INT),
        ("length", INT),
        ("frames", POINTER),
        ("descriptors", ctypes.POINTER(ctypes.c_float)),
    ]


SIGNATURES = {
    "vl_dsift_new_basic": (ctypes.POINTER(DenseFilter), INT, INT, INT, INT),
    "vl_dsift_process": (None, POINTER, POINTER),
    "vl_dsift_delete": (None, POINTER),
    "vl_covdet_new": (POINTER, INT),
    "vl_covdet_delete": (None, POINTER),
    "vl_covdet_put_image": (INT, POINTER, POINTER, SIZE, SIZE),
    "vl_covdet_set_first_octave": (None, POINTER, ctypes.c_int64),
    "vl_covdet_detect": (None, POINTER),
    "vl_covdet_drop_features_outside": (None, POINTER, DOUBLE),
    "vl_covdet_extract_affine_shape": (None, POINTER),
    "vl_covdet_extract_orientations": (None, POINTER),
    "vl_covdet_get_num_features": (SIZE, POINTER),
    "vl_covdet_get_features": (ctypes.POINTER(ctypes.c_float), POINTER),
    "vl_covdet_extract_patch_for_frame": (INT, POINTER, POINTER, SIZE, DOUBLE, DOUBLE, Frame),
    "vl_imgradient_polar_f": (None, POINTER, POINTER, SIZE, SIZE, POINTER, SIZE, SIZE, SIZE),
    "vl_sift_new": (POINTER, INT, INT, INT, INT, INT),
    "vl_sift_delete": (None, POINTER),
    "vl_sift_calc_raw_descriptor": (None, POINTER, POINTER, POINTER, INT, INT, *[DOUBLE] * 4),
}


@cache
def library():
    path = ctypes.util.find_library("vl")
    if path is None:
        pytest.skip("VLFeat is absent: install libvlfeat-dev")
    vl = ctypes.CDLL(path)
    for name, (result, *arguments) in SIGNATURES.items():
        getattr(vl, name).restype, getattr(vl, name).argtypes = result, arguments
    return vl


def dense_sift(image, step, cell, flat_window=False, keep=True):
    """The (rows, columns, 128) descriptors, whose first cell is centred on pixel (0, 0)."""
    vl, pixels = library(), np.ascontiguousarray(image, np.float32)
    height, width = pixels.shape
    handle = vl.vl_dsift_new_basic(width, height, step, cell)
    handle.contents.flat_window = flat_window
    vl.vl_dsift_process(handle, pixels.ctypes.data)
    shape = [(side - 1 - 3 * cell) // step + 1 for side in pixels.shape]
    assert handle.contents.count == shape[0] * shape[1]
    descriptors = np.ctypeslib.as_array(handle.contents.descriptors, (*shape, 128)).copy() if keep else None
    vl.vl_dsift_delete(handle)
    return descriptors


def harris_affine(image, describe=False, first_octave=-1):
    """Rows of (x, y, a11, a12, a21, a22) for a uint8 image; with `describe`, oriented and with SIFT."""
    vl, pixels = library(), np.ascontiguousarray(image / 255, np.float32)
    detector = vl.vl_covdet_new(HARRIS_LAPLACE)
    vl.vl_covdet_set_first_octave(detector, first_octave)
    vl.vl_covdet_put_image(detector, pixels.ctypes.data, pixels.shape[1], pixels.shape[0])
    vl.vl_covdet_detect(detector)
    vl.vl_covdet_drop_features_outside(detector, 2)
    vl.vl_covdet_extract_affine_shape(detector)
    if describe:
        vl.vl_covdet_extract_orientations(detector)
    count = vl.vl_covdet_get_num_features(detector)
    frames = np.empty((0, 6), np.float32)
    if count:
        frames = np.ctypeslib.as_array(vl.vl_covdet_get_features(detector), (count, 10))[:, :6].copy()
    result = (frames, _describe(vl, detector, frames)) if describe else frames
    vl.vl_covdet_delete(detector)
    return result


def _describe(vl, detector, frames):
    descriptors = np.empty((len(frames), 128), np.float32)
    buffers = np.empty((31, 31), np.float32), np.empty((31, 31, 2), np.float32), descriptors
    patch, polar, out = (buffer.ctypes.data for buffer in buffers)
    sift = vl.vl_sift_new(16, 16, 1, 3, 0)
    for index, frame in enumerate((Frame * len(frames)).from_buffer(frames)):
        vl.vl_covdet_extract_patch_for_frame(detector, patch, 15, 7.5, 1, frame)
        vl.vl_imgradient_polar_f(polar, polar + 4, 2, 62, patch, 31, 31, 31)
        vl.vl_sift_calc_raw_descriptor(sift, polar, out + 512 * index, 31, 31, 15, 15, 2, 0)
    vl.vl_sift_delete(sift)
    return descriptors
