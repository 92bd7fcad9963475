"""Collections of image files: resumable runs that go on past bad files, and the tables that they write."""

from texcore.collection._tables import FeatureTable, read_features

__all__ = ["FeatureTable", "read_features"]
