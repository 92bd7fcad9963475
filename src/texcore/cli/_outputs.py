"""The one policy for replacing files, applied before any work is done. docs/formats.md states it."""

import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path


def check_output(
    output: Path,
    inputs: Iterable[str | os.PathLike[str] | None],
    kind: str,
    is_of_kind: Callable[[Path], bool],
    force: bool = False,
) -> bool:
    """Refuse an output that cannot be written, or is an input.

    Without `force`, an output may replace only an empty file or a writable, earlier result of its `kind`.
    The answer is True if it would replace such a result, so that the caller can see what that holds.
    """
    from texcore._storage.files import would_lose

    if not output.resolve().parent.is_dir() or (output.exists() and not output.is_file()):
        raise ValueError(f"cannot write {output}: give a file name in a folder that exists")
    if not os.access(output.resolve().parent, os.W_OK):
        raise ValueError(f"cannot write {output}: its folder is read-only; choose another")
    if not output.exists():
        return False
    for given in inputs:
        if given and os.path.exists(given) and output.samefile(given):
            raise ValueError(f"the output {output} is the input {os.fspath(given)}; choose another name")
    if force:
        return False
    found = output.stat()
    # The mode is asked too, since root may write anything.
    if not (found.st_mode & stat.S_IWUSR and os.access(output, os.W_OK)):
        raise would_lose(output, "is read-only")
    if found.st_size and not is_of_kind(output):
        raise would_lose(output, f"exists and is no texcore {kind}, or was edited")
    return found.st_size > 0


def check_distinct(*outputs: Path | None) -> None:
    """Refuse two outputs that go to one file."""
    targets = set()
    for output in filter(None, outputs):
        if output.resolve() in targets:
            raise ValueError(f"two outputs go to {output}; give each a file of its own")
        targets.add(output.resolve())
