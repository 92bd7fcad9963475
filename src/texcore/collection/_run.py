"""An image file, and what goes with it."""

from typing import NamedTuple


class Item(NamedTuple):
    path: str
    label: str = ""
    mask: str | None = None
    regions: str | None = None
