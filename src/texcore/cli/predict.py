"""`texcore predict`."""

from pathlib import Path
from typing import Annotated

import typer

from texcore.cli._interrupt import interruptible
from texcore.cli._options import Force, Inputs, Masks, Regions, Scheduler, Threads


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
    force: Force = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Label images with a model.

    Each also gets its distance, its margin over the next class, its zoom and its nearest reference.
    A bad file is named and left out, and the exit status is then 3.
    """
    from texcore._batch import Job
    from texcore._batch.runner import Runner
    from texcore.cli._inputs import gather
    from texcore.cli._outputs import check_distinct, check_output
    from texcore.collection._match import match_files
    from texcore.recognizer import Recognizer
    from texcore.report.matches import is_matches, match_lines, write_csv, write_json

    model = Recognizer.load(model_file)
    if threshold is not None:
        model.threshold = threshold
    check_distinct(json_file, csv_file)
    for output in filter(None, (json_file, csv_file)):
        check_output(output, [model_file, *inputs], "list of matches", is_matches, force)
    jobs = [Job(*item) for item in gather(inputs, masks, regions)]
    with Runner(threads, scheduler) as runner:
        records = match_files(model, jobs, runner)
    if not records:
        raise ValueError("no image could be labelled")
    if json_file:
        write_json(json_file, records)
    if csv_file:
        write_csv(csv_file, records)
    print(*match_lines(records), sep="\n")
    runner.finish()
