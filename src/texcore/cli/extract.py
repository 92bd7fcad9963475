"""`texcore extract`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from texcore.cli._interrupt import interruptible
from texcore.cli._options import Inputs, Masks, Regions, Scheduler, Threads


@interruptible("the same command resumes")
def command(
    inputs: Inputs,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv, .npz or .parquet file.")],
    specs: Annotated[
        list[str] | None,
        typer.Option(
            "--descriptor", "-d", metavar="SPEC", help="Such as lbp:radius=2; repeatable. Default: lbp."
        ),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="Use the fitted descriptor of a model, with its texton dictionary.")
    ] = None,
    masks: Masks = None,
    regions: Regions = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Write a row of features for each image. After an interruption, the same command resumes.

    A bad file is named and left out, and the exit status is then 3.
    """
    from texcore import set_num_threads
    from texcore._core.escape import printable
    from texcore.cli._inputs import gather
    from texcore.cli._monitor import SOME_FAILED, Monitor
    from texcore.cli._outputs import check_output
    from texcore.cli._workers import workers
    from texcore.collection._extract import extract_to_file
    from texcore.collection._tables import is_table
    from texcore.descriptor import Descriptor
    from texcore.recognizer import Recognizer

    if threads:
        set_num_threads(threads)
    check_output(output, [*inputs, model], "feature table", is_table)
    descriptors = [Descriptor(spec) for spec in specs or ([] if model else ["lbp"])]
    for descriptor in descriptors:
        if descriptor.entry and descriptor.entry.learn:
            raise ValueError(
                f"{descriptor.name} learns a dictionary; run texcore fit DATASET -d {descriptor.spec} "
                "-o model.npz, and pass --model model.npz here in place of -d"
            )
    if model:
        descriptors.insert(0, Recognizer.load(model).descriptor)
    with Monitor() as monitor:
        items = gather(inputs, masks, regions)
        summary = extract_to_file(items, descriptors, output, partial(workers, scheduler), monitor)
    left_out = f"; {monitor.n_failures:,} left out" if monitor.n_failures else ""
    rows = f"{summary.n_rows:,} row{'s' * (summary.n_rows > 1)}"
    print(f"wrote {rows} of {summary.n_features:,} features to {printable(output)}{left_out}")
    if monitor.n_failures:
        raise typer.Exit(SOME_FAILED)
