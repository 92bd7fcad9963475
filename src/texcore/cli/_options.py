"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT...", help="Image files, folders or CSV manifests.", readable=False),
]
Masks = Annotated[
    Path | None, typer.Option(help="One mask for all images, or a folder with a mask named like each image.")
]
Regions = Annotated[
    Path | None, typer.Option(help="Label images, given as for --masks. Each label above 0 gives a row.")
]
Threads = Annotated[int | None, typer.Option(min=1, max=1024, help="Cores to use; by default all.")]
Force = Annotated[bool, typer.Option("--force", help="Replace outputs even if something in them is lost.")]
OwnDescriptors = Annotated[
    list[str] | None,
    typer.Option(
        "--descriptor",
        "-d",
        metavar="NAME",
        help="Your own descriptor, such as mypackage.my_function, if the model uses one.",
    ),
]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a self-contained HTML page.")]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on a Dask cluster whose workers see the same files."),
]
