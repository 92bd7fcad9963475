"""`texcore predict`."""

from pathlib import Path
from typing import Annotated

import typer

from texcore.cli._interrupt import interruptible
from texcore.cli._options import Inputs, Masks, Regions, Scheduler, Threads


@interruptible()
def command(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="A model from texcore fit.")],
    inputs: Inputs,
    threshold: Annotated[
        float | None, typer.Option(help="Answer 'unknown' past this distance, whatever the model says.")
    ] = None,
    json_file: Annotated[Path | None, typer.Option("--json", help="Also write the matches as JSON.")] = None,
    csv_file: Annotated[Path | None, typer.Option("--csv", help="Also write the matches as CSV.")] = None,
    masks: Masks = None,
    regions: Regions = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Label images with a model.

    Each also gets its distance, its margin over the next class, its zoom and its nearest reference.
    A bad file is named and left out, and the exit status is then 3.
    """
    from texcore import set_num_threads
    from texcore.cli._inputs import gather
    from texcore.cli._monitor import SOME_FAILED, Monitor
    from texcore.cli._outputs import check_output
    from texcore.cli._workers import workers
    from texcore.collection._match import match_files
    from texcore.recognizer import Recognizer
    from texcore.report.matches import is_matches, match_lines, write_csv, write_json

    if threads:
        set_num_threads(threads)
    model = Recognizer.load(model_file)
    if threshold is not None:
        model.threshold = threshold
    for output in filter(None, (json_file, csv_file)):
        check_output(output, [model_file, *inputs], "list of matches", is_matches)
    if json_file and csv_file and json_file.resolve() == csv_file.resolve():
        raise ValueError(f"--json and --csv both name {csv_file}; give each its own file")
    items = list(gather(inputs, masks, regions))
    with Monitor() as monitor, workers(scheduler, len(items)) as executor:
        monitor.start(len(items))
        records = match_files(model, items, executor, monitor)
    if not records:
        raise ValueError("no image could be labelled")
    if json_file:
        write_json(json_file, records)
    if csv_file:
        write_csv(csv_file, records)
    print(*match_lines(records), sep="\n")
    if monitor.n_failures:
        raise typer.Exit(SOME_FAILED)
