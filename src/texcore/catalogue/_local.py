from texcore.catalogue._entry import Entry
from texcore.features._lbp import lbp, lbp_names

ENTRIES = (Entry(lbp, "Histograms of local binary patterns", lbp_names, "chi2"),)
