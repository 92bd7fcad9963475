"""Descriptors: one image in, one 1-D float64 vector out."""

from texcore.features._blobs import blobs
from texcore.features._car import car
from texcore.features._colour import color_histogram
from texcore.features._dinov2 import dinov2
from texcore.features._fractal_dimension import fractal_dimension
from texcore.features._gabor import gabor, opponent_gabor
from texcore.features._glcm import glcm
from texcore.features._lbp import lbp
from texcore.features._log_polar import log_polar
from texcore.features._multifractal import multifractal
from texcore.features._orientation_fractal import orientation_fractal
from texcore.features._pulse import icm, pcnn, scm
from texcore.features._scale_ladder import scale_ladder
from texcore.features._slide_gabor import slide_gabor
from texcore.features._surface import surface
from texcore.features._textons import affine_regions, dense_sift, mr8_fractal
from texcore.features._wavelets import dominant_scale, dtcwt

__all__ = [
    "affine_regions",
    "blobs",
    "car",
    "color_histogram",
    "dense_sift",
    "dinov2",
    "dominant_scale",
    "dtcwt",
    "fractal_dimension",
    "gabor",
    "glcm",
    "icm",
    "lbp",
    "log_polar",
    "mr8_fractal",
    "multifractal",
    "opponent_gabor",
    "orientation_fractal",
    "pcnn",
    "scale_ladder",
    "scm",
    "slide_gabor",
    "surface",
]
