"""The options that say what to read, and the images that a command line names."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from texcore._batch import Job
    from texcore.datasets import Dataset

Page = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="The page of a stack or frame of an animation, from 0.")
]
Channels = Annotated[
    str | None, typer.Option(metavar="LIST", help="The channels to use, from 0, such as 1 or 0,1,2 or 4-7.")
]


def gather(
    inputs: list[Path],
    masks: Path | None = None,
    regions: Path | None = None,
    page: int | None = None,
    channels: str | None = None,
) -> "Iterator[Job]":
    """The images of files, folders and manifests. What is passed over is named on standard error."""
    from texcore._batch.progress import say
    from texcore.datasets import find_images

    return find_images(inputs, masks=masks, regions=regions, page=page, channels=_numbers(channels), note=say)


def open_dataset(
    dataset: str, masks: Path | None = None, page: int | None = None, channels: str | None = None
) -> "Dataset":
    """The labelled images of a folder, a manifest or a database. Its `notes` are the caller's to show."""
    from texcore.datasets import load

    return load(dataset, masks=masks, page=page, channels=_numbers(channels))


def _numbers(channels: str | None) -> list[int] | None:
    if channels is None:
        return None
    numbers: list[int] = []
    for item in re.split("[,+]", channels):
        span = re.fullmatch(r"\s*(\d{1,5})(?:-(\d{1,5}))?\s*", item)
        if not span or int(span[1]) > int(span[2] or span[1]):
            raise ValueError(f"--channels {channels} must be numbers from 0, such as 1 or 0,1,2 or 4-7")
        numbers += range(int(span[1]), int(span[2] or span[1]) + 1)
    return numbers
