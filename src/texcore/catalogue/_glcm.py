from texcore.catalogue._entry import Entry
from texcore.features._glcm import glcm, glcm_names

ENTRIES = (Entry(glcm, "Haralick's 13 co-occurrence features", glcm_names, "l1_std"),)
