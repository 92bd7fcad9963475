from functools import partial

from texcore.catalogue._entry import Entry
from texcore.features import _textons
from texcore.features._dictionary import learn_dictionary, texton_names

ENTRIES = (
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
