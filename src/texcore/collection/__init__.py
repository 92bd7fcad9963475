"""Tables of features: of a collection of image files, and of labelled regions."""

from texcore.collection._regions import region_table
from texcore.collection._tables import FeatureTable, read_features

__all__ = ["FeatureTable", "read_features", "region_table"]
