"""`texcore predict`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from texcore.cli._inputs import Channels, Page
from texcore.cli._interrupt import interruptible
from texcore.cli._options import Force, Inputs, Masks, OwnDescriptors, Regions, Report, Scheduler, Threads


@interruptible()
def command(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="A model from texcore fit.")],
    inputs: Inputs,
    threshold: Annotated[
        float | None, typer.Option(help="Answer 'unknown' past this distance, whatever the model says.")
    ] = None,
    json_file: Annotated[Path | None, typer.Option("--json", help="Also write the matches as JSON.")] = None,
    csv_file: Annotated[Path | None, typer.Option("--csv", help="Also write the matches as CSV.")] = None,
    report: Report = None,
    top: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many of the likeliest classes to give.")
    ] = 3,
    own: OwnDescriptors = None,
    masks: Masks = None,
    regions: Regions = None,
    page: Page = None,
    channels: Channels = None,
    force: Force = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Label images with a model.

    Each also gets its probability, its nearest reference with the distance and zoom, and the next classes.
    A bad file is named and left out, and the exit status is then 3.
    """
    from texcore._batch.runner import Runner
    from texcore.cli._inputs import gather
    from texcore.cli._outputs import check_distinct, check_output
    from texcore.collection import match_files
    from texcore.recognizer import Recognizer
    from texcore.report.gallery import is_gallery
    from texcore.report.matches import COLUMNS, match_lines, write_page
    from texcore.report.records import has_columns, refuse_part, write_csv, write_json

    model = Recognizer.load(model_file, function=own or None)
    if threshold is not None:
        model.threshold = threshold
    given, is_matches = [model_file, *inputs], partial(has_columns, COLUMNS)
    check_distinct(json_file, csv_file, report)
    lists = filter(None, (json_file, csv_file))
    guarded = [path for path in lists if check_output(path, given, "list of matches", is_matches, force)]
    if report:
        check_output(report, given, "page of matches", partial(is_gallery, command="predict"), force)
    jobs = list(gather(inputs, masks, regions, page, channels))
    for path in guarded:
        refuse_part(path, (job.name for job in jobs))
    with Runner(threads, scheduler) as runner:
        results = match_files(model, jobs, top, runner)
    if not results:
        raise ValueError("no image could be labelled")
    records = [record for _, record in results]
    for path in guarded:  # again, as files may have failed
        refuse_part(path, (record["path"] for record in records))
    if json_file:
        write_json(json_file, records)
    if csv_file:
        write_csv(csv_file, records)
    if report:
        summary = f"{len(records):,} answers of {model_file.name}, a model of {len(model.classes):,} classes."
        write_page(report, results, model_file, summary)
    print(*match_lines(records), sep="\n")
    runner.finish()
