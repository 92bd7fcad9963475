"""The batch driver and its image source. Nothing here is public."""

from texcore._batch.driver import (
    Describe,
    Images,
    Job,
    Overlays,
    Row,
    Source,
    describe_job,
    extract_rows,
    length_mismatch,
    portable,
)

__all__ = [
    "Describe",
    "Images",
    "Job",
    "Overlays",
    "Row",
    "Source",
    "describe_job",
    "extract_rows",
    "length_mismatch",
    "portable",
]
