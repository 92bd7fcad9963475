from texcore.catalogue._entry import Entry
from texcore.features._blobs import blobs, blobs_names
from texcore.features._lbp import lbp, lbp_names

ENTRIES = (
    Entry(lbp, "Histograms of local binary patterns", lbp_names, "chi2"),
    Entry(blobs, "Shape and number of blobs under flexible thresholds", blobs_names, "l1"),
)
