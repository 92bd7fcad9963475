"""`texcore fit`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from texcore._core.escape import printable
from texcore.cli._inputs import Channels, Page
from texcore.cli._interrupt import interruptible
from texcore.cli._options import Force, Masks, Scheduler, Threads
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
    specs: Annotated[
        list[str] | None,
        typer.Option(
            "--descriptor",
            "-d",
            metavar="SPEC",
            help="Repeat it to weigh several by what the references show. Default: surface.",
        ),
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUES", help="Use only these images, as in scale=6,5."),
    ] = None,
    threshold: Annotated[
        str | None,
        typer.Option(
            metavar="DISTANCE|auto", help="Answer 'unknown' past this distance; auto keeps judging one."
        ),
    ] = None,
    add: Annotated[bool, typer.Option("--add", help="Add the images to the model at --output.")] = False,
    masks: Masks = None,
    page: Page = None,
    channels: Channels = None,
    force: Force = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Make a model from labelled reference images. One image a class is enough."""
    from texcore._batch.progress import say
    from texcore._batch.runner import Runner
    from texcore._storage.archive import is_model
    from texcore._storage.files import locked
    from texcore.cli._inputs import open_dataset
    from texcore.cli._outputs import check_output
    from texcore.descriptor import BUILT_IN, parse_spec
    from texcore.recognizer import DEFAULT_DESCRIPTOR, Recognizer

    # With --add, -d only names your own code again, which a model file never imports by itself.
    if add and specs and all(parse_spec(spec)[0] in BUILT_IN for spec in specs):
        raise ValueError("--add keeps the model's own descriptor; leave out --descriptor")
    limit = None if threshold is None else _threshold(threshold)
    is_recognizer = partial(is_model, task="recognizer")
    check = partial(check_output, output, [dataset], "recognizer model", is_recognizer, force)
    check()
    data = _references(open_dataset(dataset, masks, page, channels), where or [])
    with locked(output, partial(say, f"waiting for another run that is changing {output}")):
        if check() and not add:
            _refuse_loss(output, data)
        if add:
            model = Recognizer.load(output, function=specs or None)
        else:
            first, *more = specs or [DEFAULT_DESCRIPTOR]
            model = Recognizer([first, *more] if more else first)
        with Runner(threads, scheduler) as runner, runner.executor(len(data)) as executor:
            groups = data.conditions.get("group")
            model.add(data.images, data.labels, groups=groups, executor=executor, progress=runner.advance)
        if limit is not None:
            model.threshold = limit
        model.save(output)
    rule = "" if model.threshold is None else f", unknown past {model.threshold:.4g}"
    print(
        f"wrote {len(model.labels):,} references of {len(model.classes):,} classes to {printable(output)} "
        f"({printable(model.descriptor.spec)}{rule})"
    )
    if len(model.weights) > 1:
        print(f"weights: {', '.join(format(weight, '.2f') for weight in model.weights)}")
    shown = ", ".join(map(printable, model.classes[:_MOST_CLASSES_SHOWN]))
    print(f"classes: {shown}{', ...' * (len(model.classes) > _MOST_CLASSES_SHOWN)}")


def _references(data: "Dataset", where: list[str]) -> "Dataset":
    """The images to fit on, saying on standard error which others there are."""
    from texcore._batch.progress import say

    conditions = _conditions("--where", where)
    notes = list(data.notes)
    splits = data.values("split") if "split" in data.conditions else []
    if "train" in splits and len(splits) > 1 and "split" not in map(str.lower, conditions):
        conditions["split"] = ["train"]
        notes.append(
            f"Only the training split is used; --where split={','.join(map(str, splits))} takes all."
        )
    for note in notes:
        say(note)
    return data.subset(**conditions) if conditions else data


def _refuse_loss(output: Path, data: "Dataset") -> None:
    """Refuse to replace a model that has a class or a reference which the data lacks."""
    from texcore._storage.archive import MODEL, read_model, reading
    from texcore._storage.files import file_key, would_lose

    try:
        with reading(output, MODEL):
            arrays = read_model(output, "recognizer")[1]
            labels, sources = arrays["labels"].astype(str).tolist(), arrays["sources"].tolist()
    except ValueError:
        raise would_lose(output, "is damaged, or comes from a newer texcore") from None
    hint = "(--add keeps them)"
    if classes := set(labels) - set(data.classes):
        raise would_lose(output, f"has {len(classes):,} other class(es), such as {min(classes)!r} {hint}")
    if files := set(map(file_key, sources)) - set(map(file_key, data.images.names)):
        example = f", such as {min(files)}" if all(sources) else ""
        raise would_lose(output, f"has references that are not among these{example} {hint}")


def _threshold(text: str) -> float | Literal["auto"]:
    if text == "auto":
        return "auto"
    with suppress(ValueError):
        if (distance := float(text)) >= 0:
            return distance
    raise ValueError(f"--threshold {text} must be a distance of 0 or more, or auto")
