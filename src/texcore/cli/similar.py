"""`texcore similar`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from texcore.cli._inputs import Channels, Page
from texcore.cli._interrupt import interruptible
from texcore.cli._options import Force, Masks, Report, Scheduler, Threads

_TOP = 10


@interruptible()
def command(
    collection: Annotated[
        Path, typer.Argument(metavar="COLLECTION", help="A folder of images, or a CSV manifest.")
    ],
    queries: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[QUERY]...", help="Image files, folders or CSV manifests.", readable=False),
    ] = None,
    spec: Annotated[
        str | None, typer.Option("--descriptor", "-d", metavar="SPEC", help="Default: that of texcore fit.")
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help=f"Images to list for each query. Default: {_TOP}.")
    ] = None,
    groups: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many groups to make. By default it is found.")
    ] = None,
    csv_file: Annotated[
        Path | None, typer.Option("--csv", "--output", "-o", metavar="FILE", help="Also write a CSV.")
    ] = None,
    report: Report = None,
    masks: Masks = None,
    page: Page = None,
    channels: Channels = None,
    force: Force = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Rank a collection for each query; with no query, group it and list near duplicates.

    A near duplicate is a re-saved, resized or slightly cropped copy, and not another view of the material.
    --masks are the collection's. A bad file is named and left out, and the exit status is then 3.
    """
    from texcore._batch.runner import Runner
    from texcore.cli._inputs import gather
    from texcore.cli._outputs import check_distinct, check_output
    from texcore.collection import describe_sets, group, rank
    from texcore.descriptor import Descriptor
    from texcore.recognizer import DEFAULT_DESCRIPTOR
    from texcore.report.gallery import is_gallery
    from texcore.report.records import has_columns, lines, refuse_part, write_csv
    from texcore.report.similar import COLUMNS, group_lines, write_sheet

    if groups if queries else top:
        raise ValueError("--top is for queries, and --groups is for a collection alone; leave one out")
    inputs = [collection, *(queries or ())]
    check_distinct(csv_file, report)
    guard = csv_file and check_output(
        csv_file, inputs, "list of similar images", partial(has_columns, COLUMNS), force
    )
    if report:
        check_output(report, inputs, "page of similar images", partial(is_gallery, command="similar"), force)
    descriptor = Descriptor(spec or DEFAULT_DESCRIPTOR)
    members = list(gather([collection], masks, None, page, channels))
    asked = list(gather(queries or [], None, None, page, channels))
    with Runner(threads, scheduler) as runner:
        known, wanted = describe_sets(descriptor, members, asked, runner)
        if csv_file and guard:
            refuse_part(csv_file, (job.name for job in wanted.jobs or known.jobs))
        if queries:
            records = rank(descriptor, known, wanted, top or _TOP, runner)
        else:
            records = group(descriptor, known, groups, runner)
    if csv_file:
        write_csv(csv_file, records)
    if report:
        write_sheet(report, records, {job.name: job for job in asked + members}, descriptor.spec)
    print(*(lines if queries else group_lines)(records), sep="\n")
    runner.finish()
