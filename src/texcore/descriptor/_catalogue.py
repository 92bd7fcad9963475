"""Every descriptor, named once. The CLI, adapters, common tests, benchmarks and docs all read this."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeAlias

from texcore._algorithms.dictionary import learn_dictionary, texton_names
from texcore._algorithms.ladder_distance import SHIFT_SEARCH
from texcore._core import options
from texcore._core.arrays import Array, Doubles
from texcore.distances import Distance
from texcore.features import _textons
from texcore.features._blobs import blobs, blobs_names
from texcore.features._car import car, car_names
from texcore.features._colour import color_histogram, color_histogram_names
from texcore.features._fractal_dimension import fractal_dimension, fractal_dimension_names
from texcore.features._gabor import gabor, gabor_names, opponent_gabor, opponent_gabor_names
from texcore.features._glcm import glcm, glcm_names
from texcore.features._lbp import lbp, lbp_names
from texcore.features._log_polar import log_polar, log_polar_names
from texcore.features._multifractal import multifractal, multifractal_names
from texcore.features._orientation_fractal import orientation_fractal, orientation_fractal_names
from texcore.features._pulse import icm, pcnn, scm, signature_names
from texcore.features._scale_ladder import scale_ladder, scale_ladder_names
from texcore.features._slide_gabor import slide_gabor, slide_gabor_names, sliding_distance
from texcore.features._wavelets import dominant_scale, dominant_scale_names, dtcwt, dtcwt_names

Options: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class Entry:
    """A descriptor: its function, feature names, distance and fit step.

    Every callable here receives all the function's options, with defaults filled in.
    `names(options, channels)` labels the features. `distance` is a name, or builds one from the options.
    `learn(images, labels, options)` returns the options that training supplies, such as a dictionary;
    `images` reads each file when it is indexed.
    """

    function: Callable[..., Doubles]
    summary: str
    names: Callable[[Options, int], list[str]]
    distance: str | Callable[[Options], Distance]
    learn: Callable[[Sequence[Array], Array, Options], dict[str, Array]] | None = None

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def takes_mask(self) -> bool:
        return "mask" in inspect.signature(self.function).parameters

    @cached_property
    def defaults(self) -> Options:
        _image, *parameters = inspect.signature(self.function).parameters.values()
        return {parameter.name: parameter.default for parameter in parameters if parameter.name != "mask"}


_ENTRIES = (
    Entry(
        scale_ladder,
        "Learned codes at a ladder of scales, matched across zoom",
        scale_ladder_names,
        lambda _: SHIFT_SEARCH,
    ),
    Entry(lbp, "Histograms of local binary patterns", lbp_names, "chi2"),
    Entry(blobs, "Shape and number of blobs under flexible thresholds", blobs_names, "l1"),
    Entry(car, "Causal autoregressive (2D CAR) illumination invariants", car_names, "fc3"),
    Entry(glcm, "Haralick's 13 co-occurrence features", glcm_names, "l1_std"),
    Entry(color_histogram, "Cumulative histogram of each colour plane", color_histogram_names, "l1"),
    Entry(gabor, "Mean and deviation of Gabor magnitudes", gabor_names, "l1_std"),
    Entry(opponent_gabor, "Gabor energies within and between colour planes", opponent_gabor_names, "l2_std"),
    Entry(slide_gabor, "Gabor profile over scale, matched by sliding", slide_gabor_names, sliding_distance),
    Entry(
        dominant_scale, "Steerable pyramid statistics, strongest scale first", dominant_scale_names, "l1_std"
    ),
    Entry(log_polar, "Wavelet packet energies of the log-polar image", log_polar_names, "l2"),
    Entry(dtcwt, "Dual-tree complex wavelet statistics", dtcwt_names, "l1_std"),
    Entry(fractal_dimension, "Box-counting dimension and lacunarity", fractal_dimension_names, "l1_std"),
    Entry(
        multifractal, "Multifractal spectra of intensity, gradient and Laplacian", multifractal_names, "l1"
    ),
    Entry(orientation_fractal, "Box dimensions of orientation templates", orientation_fractal_names, "l2"),
    Entry(
        pcnn, "Entropy signature of a pulse-coupled neural network", partial(signature_names, "pcnn"), "l2"
    ),
    Entry(icm, "Entropy signature of the intersecting cortical model", partial(signature_names, "icm"), "l2"),
    Entry(scm, "Entropy signature of the spiking cortical model", partial(signature_names, "scm"), "l2"),
    Entry(
        _textons.mr8_fractal,
        "Textons of the local densities of MR8 responses",
        partial(texton_names, "mr8_fractal"),
        "chi2",
        partial(learn_dictionary, _textons.mr8_densities),
    ),
    Entry(
        _textons.dense_sift,
        "Textons of SIFT descriptors on a grid",
        partial(texton_names, "dense_sift"),
        "chi2",
        partial(learn_dictionary, _textons.grid_descriptors),
    ),
    Entry(
        _textons.affine_regions,
        "Textons of SIFT descriptors on Harris-affine regions",
        partial(texton_names, "affine_regions"),
        "chi2",
        partial(learn_dictionary, _textons.region_descriptors),
    ),
)
CATALOGUE: dict[str, Entry] = {entry.name: entry for entry in _ENTRIES}


def lookup(name: str) -> Entry:
    return CATALOGUE[options.choice("descriptor", name, CATALOGUE)]
