"""Labelled images and the conditions that they were taken under."""

from texcore.datasets._dataset import Dataset, ScalePlan
from texcore.datasets._demo import demo
from texcore.datasets._download import DATABASES, fetch
from texcore.datasets._load import load
from texcore.datasets._manifest import MANIFEST_SUFFIXES, Manifest, read_manifest
from texcore.datasets._synthetic import altered, rescaled

__all__ = [
    "DATABASES",
    "MANIFEST_SUFFIXES",
    "Dataset",
    "Manifest",
    "ScalePlan",
    "altered",
    "demo",
    "fetch",
    "load",
    "read_manifest",
    "rescaled",
]
