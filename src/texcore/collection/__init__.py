"""Tables of features: of a collection of image files, and of labelled regions."""

from texcore.collection._extract import extract_to_file as extract_to_file
from texcore.collection._match import match_files as match_files
from texcore.collection._regions import region_table
from texcore.collection._similar import describe_sets as describe_sets
from texcore.collection._similar import group as group
from texcore.collection._similar import rank as rank
from texcore.collection._tables import FeatureTable, read_features
from texcore.collection._tables import is_table as is_table

# The other names are for the commands.
__all__ = ["FeatureTable", "read_features", "region_table"]
