"""Finding defects in a surface."""

from texcore.inspector._inspector import Inspector
from texcore.inspector._measures import auroc as auroc
from texcore.inspector._measures import average_precision as average_precision
from texcore.inspector._measures import pixel_counts as pixel_counts
from texcore.inspector._model import n_steps as n_steps
from texcore.inspector._result import Inspection, Region
from texcore.inspector._threshold import guess_note as guess_note

__all__ = ["Inspection", "Inspector", "Region"]
