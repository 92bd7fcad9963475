from texcore.catalogue._entry import Entry
from texcore.features._ladder_distance import SHIFT_SEARCH
from texcore.features._scale_ladder import scale_ladder, scale_ladder_names

ENTRIES = (
    Entry(
        scale_ladder,
        "Learned codes at a ladder of scales, matched across zoom",
        scale_ladder_names,
        lambda options: SHIFT_SEARCH,
    ),
)
