"""Per-pixel results: one image in, an image of codes, labels or values out."""

from texcore.maps._car_surprise import car_surprise
from texcore.maps._catalogue import CATALOGUE as CATALOGUE
from texcore.maps._gabor_energy import gabor_energy
from texcore.maps._glcm import glcm
from texcore.maps._label_blobs import label_blobs
from texcore.maps._lbp_codes import lbp_codes
from texcore.maps._lbp_histograms import lbp_histograms
from texcore.maps._local_density import local_density
from texcore.maps._pulses import pulses
from texcore.maps._tiled import tiled

__all__ = [
    "car_surprise",
    "gabor_energy",
    "glcm",
    "label_blobs",
    "lbp_codes",
    "lbp_histograms",
    "local_density",
    "pulses",
    "tiled",
]
