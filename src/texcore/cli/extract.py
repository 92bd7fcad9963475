"""`texcore extract`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from texcore.cli._inputs import Channels, Page
from texcore.cli._interrupt import interruptible
from texcore.cli._options import Force, Inputs, Masks, Regions, Scheduler, Threads

if TYPE_CHECKING:
    from texcore.descriptor import Descriptor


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
    from texcore.collection import extract_to_file, is_table

    guard = check_output(output, [*inputs, model], "feature table", is_table, force)
    descriptors = _descriptors(specs or ([] if model else ["lbp"]), model)
    with Runner(threads, scheduler) as runner:
        jobs = gather(inputs, masks, regions, page, channels)
        table = extract_to_file(jobs, descriptors, output, runner, guard=guard)
    left_out = f"; {runner.n_failures:,} left out" if runner.n_failures else ""
    rows = f"{table.n_rows:,} row{'s' * (table.n_rows > 1)}"
    print(f"wrote {rows} of {len(table.feature_names):,} features to {printable(output)}{left_out}")
    runner.finish()


def _descriptors(specs: list[str], model: Path | None) -> "list[Descriptor]":
    """The model's descriptors and then those named, except one that is named only for the model to load."""
    from texcore.descriptor import Descriptor
    from texcore.recognizer import Recognizer

    named = [Descriptor(spec) for spec in specs]
    fitted: list[Descriptor] = []
    if model:
        try:
            saved = Recognizer.load(model).descriptor
        except ValueError:
            if all(each.builtin for each in named):
                raise
            saved = Recognizer.load(model, function=named).descriptor
        fitted = getattr(saved, "parts", [saved])
        named = [each for each in named if each.builtin or each.name not in [part.name for part in fitted]]
    for each in named:
        if each.learns:
            raise ValueError(
                f"{each.name} learns from images; run texcore fit DATASET -d {each.spec} -o model.npz, "
                f"and pass --model model.npz here {'in place of' if each.builtin else 'as well as'} -d"
            )
    return fitted + named
