"""CSV cells that stay one cell of text in any spreadsheet, and can be read back exactly."""

import re

from texcore._core.escape import csv_cell

# A spreadsheet set to another separator splits at semicolons and tabs too.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def quoted(value: object) -> str:
    cell = str(value)
    if _is_formula(cell.lstrip("'")):
        cell = f"'{cell}"
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def unescaped(cell: str) -> str:
    """The text that `quoted` was given, from the cell that a CSV reader found."""
    return cell[1:] if cell.startswith("'") and _is_formula(cell.lstrip("'")) else cell


def _is_formula(text: str) -> bool:
    return csv_cell(text) != text
