"""`texcore segment`."""

import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from texcore.cli._inputs import Channels, Page
from texcore.cli._interrupt import interruptible
from texcore.cli._options import Force, Inputs, Masks, Scheduler, Threads

if TYPE_CHECKING:
    from texcore._batch import Job


@interruptible("run the same command again to resume")
def command(
    inputs: Inputs,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FOLDER", help="Where labels, overlays and areas.csv go."),
    ],
    count: Annotated[
        int | None, typer.Option("--textures", "-n", metavar="N", help="How many textures each image holds.")
    ] = None,
    scribbles: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Strokes on the input that it is named after, or on the first one."
        ),
    ] = None,
    train: Annotated[Path | None, typer.Option(metavar="IMAGES", help="Images to learn from.")] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="LABELS", help="Their labels: a file, or a folder of namesakes.")
    ] = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="A model from --save.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the model.")] = None,
    pixel_size: Annotated[
        float | None, typer.Option(metavar="LENGTH", help="A pixel's side; areas are in its unit, squared.")
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Also write a float TIFF with a band for each class.")
    ] = False,
    detail: Annotated[
        str, typer.Option(help="What to learn: broad regions, fine structure, or auto.")
    ] = "auto",
    shrink: Annotated[
        int | None,
        typer.Option(metavar="N", help="Look for texture in an image 1, 2, 4, 8 or 16 times smaller."),
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same labels.")] = 0,
    masks: Masks = None,
    page: Page = None,
    channels: Channels = None,
    force: Force = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Split images into their textures, and measure the areas.

    With no examples, each image is numbered by itself, from its largest texture. The labels folder suits
    extract --regions. A bad file is named and left out, and the exit status is then 3.
    """
    from texcore._batch import Images
    from texcore._batch.runner import Runner
    from texcore._core.escape import printable
    from texcore._storage.archive import is_model
    from texcore.cli._inputs import gather
    from texcore.cli._outputs import check_distinct, check_output
    from texcore.cli._segmentation import OutputFolder
    from texcore.report.segmentation import summary
    from texcore.segmenter import Segmenter

    ways = {"-n": count, "--scribbles": scribbles, "--train": train, "--model": model}
    if len(given := [name for name, value in ways.items() if value is not None]) > 1:
        raise ValueError(f"{given[0]} and {given[1]} were both given; keep one")
    if labels and not train:
        raise ValueError("--labels needs --train, which names their images")
    if (save or detail != "auto") and not (scribbles or train):
        raise ValueError("--save and --detail are for a model that is learned; give --scribbles or --train")
    if model and (shrink or seed):
        raise ValueError("a saved model has its own --shrink and --seed; leave them out")
    if pixel_size is not None and not 0 < pixel_size < math.inf:
        raise ValueError(f"--pixel-size {pixel_size} must be a length above 0")
    segmenter = Segmenter.load(model) if model else Segmenter(count, detail=detail, shrink=shrink, seed=seed)
    jobs = list(gather(inputs, masks, None, page, channels))
    examples = list(gather([train], None, labels, page, channels)) if train else []
    if scribbles:
        jobs, examples = _scribbled(jobs, scribbles, inputs[0])
    if train and not (examples and all(job.regions is not None for job in examples)):
        raise ValueError("--train needs --labels, or a manifest with a column of regions")
    sources = [*inputs, scribbles, train, labels, model, masks]
    folder = OutputFolder(output, jobs, probabilities, sources, force)
    if save:
        check_distinct(save, folder.table)
        check_output(save, sources, "segmenter", partial(is_model, task="segmenter"), force)

    with Runner(threads, scheduler) as runner:
        if examples:
            strokes = [job.regions for job in examples if job.regions is not None]
            segmenter.fit(Images.of_jobs(examples), strokes, progress=partial(runner.show, "learning"))
        if save:
            segmenter.save(save)
        records = folder.fill(segmenter, pixel_size, runner)
    print(*summary(records, bool(segmenter.classes)), sep="\n")
    print(printable(f"wrote {folder.table}, and the labels and overlays beside it"))
    runner.finish()


def _scribbled(jobs: "list[Job]", scribbles: Path, first: Path) -> "tuple[list[Job], list[Job]]":
    """The jobs without the file of strokes itself, and the one that the strokes are on."""
    if not scribbles.is_file():
        raise ValueError(f"--scribbles {scribbles} is not a file; for a folder, use --train and --labels")
    jobs = [job for job in jobs if Path(job.name).resolve() != scribbles.resolve()]
    named = [
        job
        for job in jobs
        if scribbles.stem.startswith(stem := Path(job.name).stem)
        and not scribbles.stem[len(stem) :][:1].isalnum()
    ]
    if named:
        chosen = max(named, key=lambda job: len(Path(job.name).stem))
    elif len(jobs) == 1 or (jobs and Path(jobs[0].name) == first):
        chosen = jobs[0]
    else:
        raise ValueError(
            f"it is not clear which image {scribbles} was drawn on; give that image first, "
            "or name the file after it, as in IMAGE_scribbles.png"
        )
    return jobs, [chosen._replace(regions=scribbles)]
