"""Writing a file so that it is either whole or untouched, one writer at a time."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

# Characters. Even at four bytes each, a name with its additions stays within the usual 255 bytes.
_LONGEST_NAME = 50


def beside(path: str | os.PathLike[str], ending: str) -> Path:
    """The hidden file with this ending that belongs to `path`. It is the same in every run."""
    target = Path(path).resolve()
    name = target.name
    if len(name) > _LONGEST_NAME:
        name = f"{name[:_LONGEST_NAME]}.{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}"
    return target.with_name(f".{name}.{ending}")


@contextmanager
def locked(path: str | os.PathLike[str], waiting: Callable[[], None] | None = None) -> Iterator[None]:
    """Keep other threads and processes from writing `path`. `waiting` is called if one has it now."""
    from filelock import FileLock, Timeout

    lock = FileLock(beside(path, "lock"), is_singleton=True)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        if waiting:
            waiting()
        held = lock.acquire()
    with held:
        try:
            yield
        finally:
            # filelock leaves the file, but tries again if the one that it has just locked was removed.
            if lock.lock_counter == 1:
                with suppress(OSError):
                    os.unlink(lock.lock_file)


def would_lose(path: str | os.PathLike[str], what: str) -> ValueError:
    """The error that a command raises rather than replace a file."""
    return ValueError(
        f"{os.fspath(path)} {what}, so it is not overwritten; choose another name, or add --force"
    )


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary stream whose content replaces `path`, keeping its mode, only if the block succeeds."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot write {path}: it is not a regular file; give a file name")
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {path}: its folder does not exist")
    draft = beside(target, "part")
    try:
        with locked(target):
            try:
                draft.unlink(missing_ok=True)  # of a run that was killed
                with draft.open("xb+") as stream:
                    with suppress(OSError):  # there is no earlier file, or the file system has no modes
                        shutil.copymode(target, draft)
                    yield stream
                    stream.flush()
                    os.fsync(stream.fileno())
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft), str(beside(target, "lock"))):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


def file_key(path: str | os.PathLike[str]) -> str:
    """A file's name in one spelling, however it was given and whether or not it has been through a table."""
    return os.path.normcase(os.path.abspath(path)).encode(errors="backslashreplace").decode()
