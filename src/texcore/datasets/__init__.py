"""Labelled images and the conditions that they were taken under."""

from texcore.datasets._dataset import Dataset, ScalePlan
from texcore.datasets._demo import demo
from texcore.datasets._download import DATABASES, fetch
from texcore.datasets._find import find_images
from texcore.datasets._load import load
from texcore.datasets._manifest import MANIFEST_SUFFIXES, Manifest, read_manifest
from texcore.datasets._synthetic import altered, rescaled

# Shared with the protocols, and not public.
# isort: split
from texcore.datasets._changes import centre as centre
from texcore.datasets._changes import greyed as greyed
from texcore.datasets._memory import Memory as Memory
from texcore.datasets._memory import Survey as Survey
from texcore.datasets._synthetic import SWEEP as SWEEP
from texcore.datasets._synthetic import UNCHANGED as UNCHANGED
from texcore.datasets._values import Value as Value
from texcore.datasets._values import distinct as distinct
from texcore.datasets._values import listing as listing

__all__ = [
    "DATABASES",
    "MANIFEST_SUFFIXES",
    "Dataset",
    "Manifest",
    "ScalePlan",
    "altered",
    "demo",
    "fetch",
    "find_images",
    "load",
    "read_manifest",
    "rescaled",
]
