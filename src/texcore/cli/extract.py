"""`texcore extract`."""

from pathlib import Path
from typing import Annotated

import typer

from texcore.cli._inputs import Channels, Page
from texcore.cli._interrupt import interruptible
from texcore.cli._options import Force, Inputs, Masks, Regions, Scheduler, Threads


@interruptible("the same command resumes")
def command(
    inputs: Inputs,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv, .npz or .parquet file.")],
    specs: Annotated[
        list[str] | None,
        typer.Option(
            "--descriptor",
            "-d",
            metavar="SPEC",
            help="Such as lbp:radius=2 or mypackage.my_function; repeatable. Default: lbp.",
        ),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="Use the fitted descriptor of a model, with its texton dictionary.")
    ] = None,
    masks: Masks = None,
    regions: Regions = None,
    page: Page = None,
    channels: Channels = None,
    force: Force = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Write a row of features for each image. After an interruption, the same command resumes.

    A bad file is named and left out, and the exit status is then 3.
    """
    from texcore._batch.runner import Runner
    from texcore._core.escape import printable
    from texcore.cli._inputs import gather
    from texcore.cli._outputs import check_output
    from texcore.collection._extract import extract_to_file
    from texcore.collection._tables import is_table
    from texcore.descriptor import Descriptor
    from texcore.recognizer import Recognizer

    guard = check_output(output, [*inputs, model], "feature table", is_table, force)
    descriptors = [Descriptor(spec) for spec in specs or ([] if model else ["lbp"])]
    if model:
        # One of your own that the model uses is named by -d, and must not be extracted twice.
        own = [each for each in descriptors if not each.builtin]
        fitted = Recognizer.load(model, function=own or None).descriptor
        descriptors = [each for each in descriptors if each.builtin or each.name != fitted.name]
    for descriptor in descriptors:
        if descriptor.learns:
            raise ValueError(
                f"{descriptor.name} must be fitted first; run texcore fit DATASET -d {descriptor.spec} "
                f"-o model.npz, and pass --model model.npz here {'in place of' if descriptor.builtin else 'too'}"
                f"{' -d' * descriptor.builtin}"
            )
    if model:
        descriptors.insert(0, fitted)
    with Runner(threads, scheduler) as runner:
        jobs = gather(inputs, masks, regions, page, channels)
        table = extract_to_file(jobs, descriptors, output, runner, guard=guard)
    left_out = f"; {runner.n_failures:,} left out" if runner.n_failures else ""
    rows = f"{table.n_rows:,} row{'s' * (table.n_rows > 1)}"
    print(f"wrote {rows} of {len(table.feature_names):,} features to {printable(output)}{left_out}")
    runner.finish()
