"""`texcore list`."""

import json
from typing import Annotated, Any

import typer


def command(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """List the descriptors, with their distances and default options."""
    from rich.table import Table

    from texcore._core.escape import printable
    from texcore.descriptor import BUILT_IN, format_options, plugins
    from texcore.distances import as_distance
    from texcore.maps import CATALOGUE as MAPS
    from texcore.report.console import console

    rows: list[dict[str, Any]] = [
        {
            "name": name,
            "summary": entry.summary + (f" (needs texcore[{entry.extra}])" if entry.extra else ""),
            "distance": as_distance(entry.distance).name,
            "masks": entry.takes_mask,
            "learns": entry.learn is not None,
            "options": dict(entry.defaults),
        }
        for name, entry in BUILT_IN.items()
    ]
    # Listing imports none of these, so it knows only where they come from.
    unknown: dict[str, Any] = {"distance": None, "masks": None, "learns": None, "options": {}}
    rows += [{"name": name, "summary": f"From {origin}", **unknown} for name, origin in plugins().items()]
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    table = Table("Descriptor", "Distance", "What it measures; default options", box=None, pad_edge=False)
    table.columns[0].no_wrap = table.columns[1].no_wrap = True
    for row in rows:
        about = f"{printable(row['summary'])}\n  {format_options(row['options'], ' ')}"
        table.add_row(printable(row["name"]), row["distance"], about.rstrip())
    console().print(table)
    print(f"\nFor texcore map, also: {', '.join(MAPS)}")
