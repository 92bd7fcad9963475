"""`texcore inspect`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from texcore.cli._inputs import Channels, Page
from texcore.cli._interrupt import interruptible
from texcore.cli._options import Force, Inputs, Masks, Scheduler, Threads

if TYPE_CHECKING:
    from texcore._batch import Job
    from texcore._batch.runner import Runner
    from texcore.inspector import Inspector

DEFECTS_FOUND = 4


@interruptible("run the same command again to resume")
def command(
    inputs: Inputs,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the lists, overlays and page go.")
    ],
    good: Annotated[
        list[Path] | None, typer.Option(metavar="FOLDER", help="Images without defects, to learn from.")
    ] = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="A model from --save.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the model.")] = None,
    false_alarm_rate: Annotated[
        float | None,
        typer.Option(help="The share of good images that may be flagged. [default: 0.05, or the model's]"),
    ] = None,
    threshold: Annotated[float | None, typer.Option(help="Flag scores above this instead.")] = None,
    maps: Annotated[bool, typer.Option("--maps", help="Also write each map as a float TIFF.")] = False,
    masks: Masks = None,
    page: Page = None,
    channels: Channels = None,
    force: Force = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Find and outline defects.

    With neither --good nor --model, each image is compared with the rest of itself. A folder in MVTec's
    layout brings its own good images, and the results are measured against its labels. The exit status is 4
    if defects were found, and otherwise 3 if a bad file was left out.
    """
    import numpy as np

    from texcore._batch.progress import say
    from texcore._batch.runner import Runner
    from texcore._core.escape import printable
    from texcore._storage.archive import is_model
    from texcore.cli._inputs import gather
    from texcore.cli._inspection import OutputFolder, measures, mvtec_folders
    from texcore.cli._outputs import check_distinct, check_output
    from texcore.inspector import Inspector, guess_note

    if good and model:
        raise ValueError("--good and --model were both given; keep one")
    if false_alarm_rate is not None and threshold is not None:
        raise ValueError("--false-alarm-rate and --threshold were both given; keep one")
    inputs, own_good = mvtec_folders(inputs)
    good = [] if model else good or own_good
    if save and not (good or model):
        raise ValueError("there is no model to --save; give --good")
    inspector = Inspector.load(model) if model else Inspector()
    if false_alarm_rate is not None:
        inspector.false_alarm_rate = false_alarm_rate
    if threshold is not None:
        inspector.threshold = threshold
    jobs = list(gather(inputs, masks, None, page, channels))
    good_jobs = list(gather(good, masks, None, page, channels))
    folder = OutputFolder(output, jobs, maps)
    folder.check([*inputs, *good, model, masks], force)
    if save:
        check_distinct(save, *folder.lists)
        check_output(save, [*inputs, masks], "inspector", partial(is_model, task="inspector"), force)

    with Runner(threads, scheduler) as runner:
        if good:
            _fit(inspector, good_jobs, runner)
            if threshold is not None:
                inspector.threshold = threshold
        if inspector.threshold_is_guess:
            say(guess_note(inspector.n_images, inspector.false_alarm_rate))
        if save:
            inspector.save(save)
        with folder.inspecting(inspector, runner) as (verdicts, counts):
            n_defective = np.count_nonzero([len(verdict.regions) for verdict in verdicts])
            summary = [
                f"{n_defective:,} of {len(verdicts):,} images are defective, "
                f"at a threshold of {inspector.threshold:.3g}{' (a guess)' * inspector.threshold_is_guess}",
                *measures(verdicts, counts),
            ]
            folder.write(verdicts, inspector.threshold, ". ".join(summary) + ".")
    print(*summary, printable(f"wrote {', '.join(map(str, folder.lists))} and the overlays"), sep="\n")
    if n_defective:
        raise typer.Exit(DEFECTS_FOUND)
    runner.finish()


def _fit(inspector: "Inspector", jobs: "list[Job]", runner: "Runner") -> None:
    import warnings

    from texcore._batch import Images
    from texcore.inspector import n_steps

    with runner.executor(n_steps(len(jobs))) as executor, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the threshold is a guess")
        inspector.fit(Images.of_jobs(jobs), executor=executor, progress=runner.advance)
