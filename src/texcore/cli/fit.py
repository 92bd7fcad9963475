"""`texcore fit`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from texcore._core.escape import printable
from texcore.cli._interrupt import interruptible
from texcore.cli._options import Scheduler, Threads
from texcore.cli.evaluate import _conditions

if TYPE_CHECKING:
    from texcore.datasets import Dataset

_MOST_CLASSES_SHOWN = 12


@interruptible()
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
    from texcore import set_num_threads
    from texcore.cli._inputs import manifest_files
    from texcore.cli._monitor import Monitor
    from texcore.cli._outputs import check_output
    from texcore.cli._workers import workers
    from texcore.recognizer import DEFAULT_DESCRIPTOR, Recognizer
    from texcore.recognizer._model_file import is_model

    if threads:
        set_num_threads(threads)
    if add and spec:
        raise ValueError("--add keeps the model's own descriptor; leave out --descriptor")
    check_output(output, [Path(dataset)], "model", is_model)
    model = Recognizer.load(output) if add else Recognizer(spec or DEFAULT_DESCRIPTOR)
    if threshold not in (None, "auto"):
        model.threshold = _distance(threshold)
    data = _references(dataset, where or [])
    masks = manifest_files(Path(dataset), map(str, data.conditions.get("mask", ())))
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
    shown = ", ".join(map(printable, model.classes[:_MOST_CLASSES_SHOWN]))
    print(f"classes: {shown}{', ...' * (len(model.classes) > _MOST_CLASSES_SHOWN)}")


def _references(dataset: str, where: list[str]) -> "Dataset":
    """The images to fit on, saying on standard error which others there are."""
    from texcore import datasets
    from texcore.cli._inputs import mention_unread

    if Path(dataset).is_dir():
        mention_unread(Path(dataset))
    data, conditions = datasets.load(dataset), _conditions("--where", where) if where else {}
    notes = list(data.notes)
    splits = [str(split) for split in data.values("split")] if "split" in data.conditions else []
    training = [split for split in splits if split.lower() in ("train", "training")]
    if training and training != splits and "split" not in map(str.lower, conditions):
        conditions["split"] = training
        notes.append(f"Only the training split is used; --where split={','.join(splits)} takes all.")
    for note in notes:
        print(f"texcore: {printable(note)}", file=sys.stderr)
    return data.subset(**conditions) if conditions else data


def _distance(text: str | None) -> float:
    try:
        return float(text or "")
    except ValueError:
        raise ValueError(f"--threshold {text} must be a number, or auto") from None
