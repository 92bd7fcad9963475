from texcore.catalogue._entry import Entry
from texcore.features._colour import color_histogram, color_histogram_names

ENTRIES = (Entry(color_histogram, "Cumulative histogram of each colour plane", color_histogram_names, "l1"),)
