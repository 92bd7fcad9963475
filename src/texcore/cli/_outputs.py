"""Refusing, before any work is done, an output that cannot be written or would destroy something."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path


def check_output(
    output: Path, inputs: Iterable[Path | None], kind: str, is_of_kind: Callable[[Path], bool]
) -> None:
    """An output may replace an empty file or an earlier result of its `kind`, unless that is an input."""
    if not output.resolve().parent.is_dir() or (output.exists() and not output.is_file()):
        raise ValueError(f"cannot write {output}: give a file name in a folder that exists")
    if not os.access(output.resolve().parent, os.W_OK):
        raise ValueError(f"cannot write {output}: its folder is read-only; choose another")
    if not output.exists():
        return
    for given in inputs:
        if given and given.exists() and output.samefile(given):
            raise ValueError(f"the output {output} is the input {given}; choose another name")
    if output.stat().st_size and not is_of_kind(output):
        raise ValueError(
            f"{output} exists and is no texcore {kind}, so it is not overwritten; "
            "choose another name, or delete it first"
        )
