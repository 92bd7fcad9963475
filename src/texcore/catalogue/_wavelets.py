"""Descriptors built on Gabor filters and wavelets."""

from texcore.catalogue._entry import Entry
from texcore.features._gabor import gabor, gabor_names, opponent_gabor, opponent_gabor_names
from texcore.features._log_polar import log_polar, log_polar_names
from texcore.features._slide_gabor import slide_gabor, slide_gabor_names, sliding_distance
from texcore.features._wavelets import dominant_scale, dominant_scale_names, dtcwt, dtcwt_names

ENTRIES = (
    Entry(gabor, "Mean and deviation of Gabor magnitudes", gabor_names, "l1_std"),
    Entry(opponent_gabor, "Gabor energies within and between colour planes", opponent_gabor_names, "l2_std"),
    Entry(slide_gabor, "Gabor profile over scale, matched by sliding", slide_gabor_names, sliding_distance),
    Entry(
        dominant_scale, "Steerable pyramid statistics, strongest scale first", dominant_scale_names, "l1_std"
    ),
    Entry(log_polar, "Wavelet packet energies of the log-polar image", log_polar_names, "l2"),
    Entry(dtcwt, "Dual-tree complex wavelet statistics", dtcwt_names, "l1_std"),
)
