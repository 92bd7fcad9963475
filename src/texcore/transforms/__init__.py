"""The building blocks of the descriptors: blurs, pyramids, filter banks, wavelets and local features."""

from texcore.transforms._affine_regions import AffineRegions, Ellipses, affine_regions, harris_affine
from texcore.transforms._dense_sift import DenseSift, dense_sift, dense_sift_blocks
from texcore.transforms._dual_tree import DualTree, dtcwt
from texcore.transforms._gabor import gabor_bank, gabor_responses
from texcore.transforms._gaussian import gaussian_blur, gaussian_pyramid
from texcore.transforms._mr8 import mr8, mr8_filters
from texcore.transforms._steerable import SteerablePyramid, steerable_pyramid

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
