"""`texcore fit`."""

from pathlib import Path
from typing import Annotated

import typer

from texcore.cli._options import Scheduler, Threads
from texcore.cli.evaluate import _conditions


def command(
    dataset: Annotated[
        str, typer.Argument(help="A folder of class folders, a CSV manifest, a known database, or demo.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file, such as model.npz.")],
    spec: Annotated[
        str | None, typer.Option("--descriptor", "-d", metavar="SPEC", help="Default: scale_ladder.")
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUES", help="Use only these images, as in scale=6,5."),
    ] = None,
    threshold: Annotated[
        str | None,
        typer.Option(metavar="DISTANCE|auto", help="Answer 'unknown' past this distance; auto suggests one."),
    ] = None,
    add: Annotated[bool, typer.Option("--add", help="Add the images to the model at --output.")] = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Make a model from labelled reference images. One image a class is enough."""
    from texcore import datasets, set_num_threads
    from texcore.cli._inputs import manifest_files, refuse_overwriting
    from texcore.cli._monitor import Monitor
    from texcore.cli._workers import workers
    from texcore.recognizer import DEFAULT_DESCRIPTOR, Recognizer
    from texcore.report.escape import printable

    if threads:
        set_num_threads(threads)
    if add and spec:
        raise ValueError("--add keeps the model's own descriptor; leave out --descriptor")
    model = Recognizer.load(output) if add else Recognizer(spec or DEFAULT_DESCRIPTOR)
    if threshold not in (None, "auto"):
        model.threshold = _distance(threshold)
    data = datasets.load(dataset)
    refuse_overwriting(output, [dataset, *(data.paths or ())])
    if where:
        data = data.subset(**_conditions("--where", where))
    masks = manifest_files(Path(dataset), map(str, data.conditions.get("mask", ())))
    refuse_overwriting(output, masks)
    with Monitor() as monitor, workers(scheduler, len(data)) as executor:
        monitor.start(len(data))
        images = data.paths or data.images
        model.add(images, data.labels, masks=masks or None, executor=executor, progress=monitor.advance)
    if threshold == "auto":
        model.threshold = model.suggest_threshold()
    model.save(output)
    limit = "" if model.threshold is None else f", unknown past {model.threshold:.4g}"
    print(
        f"wrote {len(model.labels):,} references of {len(model.classes):,} classes to {printable(output)} "
        f"({model.descriptor.spec}{limit})"
    )


def _distance(text: str | None) -> float:
    try:
        return float(text or "")
    except ValueError:
        raise ValueError(f"--threshold {text} must be a number, or auto") from None
