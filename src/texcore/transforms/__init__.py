"""The building blocks of the descriptors: blurs, pyramids, filter banks, wavelets and local features."""

from texcore._algorithms.affine_regions import AffineRegions, Ellipses, affine_regions, harris_affine
from texcore._algorithms.blur import gaussian_blur
from texcore._algorithms.dense_sift import DenseSift, dense_sift, dense_sift_blocks
from texcore._algorithms.dual_tree import DualTree, dtcwt
from texcore._algorithms.gabor import gabor_responses
from texcore._algorithms.gabor_bank import gabor_bank
from texcore._algorithms.mr8 import mr8, mr8_filters
from texcore._algorithms.pyramid import gaussian_pyramid
from texcore._algorithms.steerable import SteerablePyramid, steerable_pyramid

__all__ = [
    "AffineRegions",
    "DenseSift",
    "DualTree",
    "Ellipses",
    "SteerablePyramid",
    "affine_regions",
    "dense_sift",
    "dense_sift_blocks",
    "dtcwt",
    "gabor_bank",
    "gabor_responses",
    "gaussian_blur",
    "gaussian_pyramid",
    "harris_affine",
    "mr8",
    "mr8_filters",
    "steerable_pyramid",
]
