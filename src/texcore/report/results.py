"""An experiment's result in the terminal, as JSON and as CSV."""

import json
import sys
from collections.abc import Sequence
from io import TextIOWrapper

from rich import box
from rich.table import Table as RichTable

from texcore._core.escape import printable
from texcore.evaluation import Result, Table
from texcore.report._csv import quoted
from texcore.report.console import console


def print_result(result: Result, *, details: bool = False) -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe on Windows has no arrows, and few scripts
    screen = console()
    screen.print(printable(result.heading), style="bold")
    for table in result.tables():
        if details or not table.detail:
            screen.print(f"\n{printable(table.title)}", style="bold")
            # Cutting a table to the window would hide figures; a terminal can wrap or scroll the lines.
            screen.print(_rich(table, screen.width), crop=False)
            if table.caption:
                screen.print(printable(table.caption), style="dim")
    if result.notes:
        screen.print()
    for note in result.notes:
        screen.print(printable(note))


def _rich(table: Table, width: int) -> RichTable:
    """A table whose labels fold to fit the width, and whose figures never do."""
    lines = [[printable(cell) for cell in row] for row in (table.columns, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    gaps = 2 * len(widths) - 2
    room = max((width - sum(widths[table.n_labels :]) - gaps) // table.n_labels, 10)
    widths[: table.n_labels] = [min(label, room) for label in widths[: table.n_labels]]
    rich = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    rich.width = sum(widths) + gaps if sum(widths) + gaps > width else None
    for index, heading in enumerate(lines[0]):
        is_label = index < table.n_labels
        rich.add_column(
            heading, justify="left" if is_label else "right", overflow="fold", no_wrap=not is_label
        )
    for line in lines[1:]:
        rich.add_row(*line)
    return rich


def as_json(result: Result) -> str:
    return json.dumps(result.to_dict(), indent=1, allow_nan=False) + "\n"


def as_csv(result: Result) -> str:
    records = result.csv_records()
    columns = list(dict.fromkeys(key for record in records for key in record))
    rows: list[Sequence[object]] = [
        columns,
        *([record.get(column) for column in columns] for record in records),
    ]
    return "".join(",".join("" if cell is None else quoted(cell) for cell in row) + "\n" for row in rows)
