"""The rows of the papers' tables, under the papers' labels and with their settings."""

from dataclasses import replace
from functools import partial

from texcore._core import options
from texcore.evaluation._methods import Method

# Both papers describe 8-bit images as they are, without standardising brightness or contrast.
_RANGE = "value_range=0+255"
_absolute = partial(Method, eight_bit=True)
_texton = partial(Method, seeds=10)
_UNIFORM_LBP = "lbp:points=16,radius=2,distance=loglik"
_TWO_RING_LBP = "lbp:radius=1+3,mapping=none,distance=loglik"
_CAR = "car:variant=paper"

SUITES = {
    "uhl-wimmer": (
        _absolute("Dominant Scale Approach", f"dominant_scale:{_RANGE}"),
        _absolute("Slide Matching", f"slide_gabor:gain=energy,{_RANGE}"),
        Method("Log-Polar Approach", "log_polar"),
        Method("Multi-Fractal Spectrum", "multifractal"),
        _texton("Fractal Analysis using Filter Banks", "mr8_fractal:textons=10"),
        Method("Fractal Dim. for O. Histograms", "orientation_fractal"),
        _texton("Dense SIFT Features", "dense_sift:step=1,textons=10"),
        _absolute("ICM", f"icm:{_RANGE}"),
        _absolute("SCM", f"scm:{_RANGE}"),
        Method("Multiscale Blob Feat. (shape & n.)", "blobs"),
        Method("Multiscale Blob Feat. (shape)", "blobs:counts=false"),
        _texton("Local Affine Regions", "affine_regions:textons=10"),
        Method("Local Binary Pattern", "lbp:sampling=square,mapping=none,grey=true,distance=l1"),
        _absolute("Gabor Wavelet", f"gabor:scales=3,grey=true,{_RANGE}"),
        _absolute("DT-CWT", f"dtcwt:{_RANGE},distance=l1"),
    ),
    "vacha-haindl": (
        _absolute("Colour histogram", "color_histogram", needs_colour=True),
        _absolute("Gabor, gray", f"gabor:grey=true,{_RANGE}"),
        _absolute("Gabor, colour", f"gabor:{_RANGE}", needs_colour=True),
        _absolute("Opponent Gabor", f"opponent_gabor:{_RANGE}", needs_colour=True),
        Method("LBP^u 16,2, gray", f"{_UNIFORM_LBP},grey=true"),
        Method("LBP^u 16,2, colour", _UNIFORM_LBP, needs_colour=True),
        Method("LBP 8,1+8,3, gray", f"{_TWO_RING_LBP},grey=true"),
        Method("LBP 8,1+8,3, colour", _TWO_RING_LBP, needs_colour=True),
        Method("2D CAR-KL (K = 4)", f"{_CAR},decorrelate=true,pyramid_levels=4", needs_colour=True),
        Method("2D CAR-KL", f"{_CAR},decorrelate=true,pyramid_levels=5", needs_colour=True),
        Method("2D CAR", f"{_CAR},pyramid_levels=5"),
    ),
}


def suite(name: str) -> list[Method]:
    """The rows of a paper's Table 2, to pass as a protocol's descriptors.

    Parameters
    ----------
    name : {"uhl-wimmer", "vacha-haindl"}
        The paper. Uhl and Wimmer's rows keep that paper's `fit_once`, which flatters those that learn.

    Returns
    -------
    list of Method
        The rows, with the paper's labels and settings.

    Examples
    --------
    >>> suite("uhl-wimmer")[10].descriptor
    'blobs:counts=false'
    """
    rows = SUITES[options.choice("suite", name, SUITES)]
    return [replace(row, optional=True, fit_once=name == "uhl-wimmer") for row in rows]
