"""The batch driver and its image source. Nothing here is public."""

from texcore._batch.driver import run
from texcore._batch.images import Images, Job, Overlays, Source
from texcore._batch.parallel import in_order
from texcore._batch.rows import Describe, Region, Row, describe_job, extract_rows

__all__ = [
    "Describe",
    "Images",
    "Job",
    "Overlays",
    "Region",
    "Row",
    "Source",
    "describe_job",
    "extract_rows",
    "in_order",
    "run",
]
