"""Versioned `.npz` files, for models and feature tables: plain arrays and a JSON header, with no pickle."""

import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from typing import Any

import numpy as np

from texcore._core.arrays import Array
from texcore._core.errors import Refusal
from texcore._storage.files import atomic_write

HEADER = "header"
MODEL, MODEL_VERSION = "model", 2
# texcore does not compress; a file that another tool has compressed shrinks far less than this.
_MOST_EXPANSION = 200
_COMMANDS = {"recognizer": "predict", "segmenter": "segment --model", "inspector": "inspect --model"}


def release() -> str:
    try:
        return metadata.version("texcore")
    except metadata.PackageNotFoundError:  # a source tree that is not installed
        return "unknown"


def make_header(kind: str, version: int, content: Mapping[str, Any]) -> str:
    return json.dumps({"format": f"texcore {kind}", "version": version, "texcore": release(), **content})


def parse_header(text: str, kind: str, version: int) -> dict[str, Any]:
    """A header's content, if it is of this kind and no newer than this version."""
    header = json.loads(text)
    if header["format"] != f"texcore {kind}":
        raise Refusal(f"its format is {header['format']!r}, not 'texcore {kind}'")
    require_version(header["version"], version)
    return dict(header)


def require_version(found: int, known: int) -> None:
    if found > known:
        raise Refusal(
            f"its format version is {found}, newer than the {known} of this release; upgrade texcore"
        )
    if found not in range(1, known + 1):
        raise ValueError(f"format version {found}")


@contextmanager
def reading(path: str | os.PathLike[str], kind: str) -> Iterator[None]:
    """Turn whatever goes wrong in the block into one ValueError that names the file."""
    name = os.fspath(path)
    if not os.path.isfile(name):
        raise ValueError(f"cannot read {name}: there is no such file")
    try:
        yield
    except Refusal as refusal:
        raise ValueError(f"cannot read {name}: {refusal}") from None
    except Exception as error:  # zipfile, NumPy and json meet damage with errors of every type
        detail = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]
        reason = getattr(error, "strerror", None) or f"it is damaged, or is no texcore {kind} file ({detail})"
        raise ValueError(f"cannot read {name}: {reason}") from error


def write_archive(
    path: str | os.PathLike[str],
    kind: str,
    version: int,
    content: Mapping[str, Any],
    arrays: Mapping[str, Any],
) -> None:
    """Save arrays under a header that holds `content`. Only a whole file replaces an older one."""
    members = {name: np.asarray(array) for name, array in arrays.items()}
    if unsafe := [name for name, array in members.items() if array.dtype.hasobject]:
        raise TypeError(f"cannot save {unsafe[0]}: it holds Python objects; use an array of numbers")
    members[HEADER] = np.array(make_header(kind, version, {**content, "arrays": sorted(members)}))
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, array in members.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def read_archive(
    path: str | os.PathLike[str], kind: str, version: int, skip: str = ""
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and the other arrays of a file, with every checksum verified. Call it inside `reading`.

    The array named `skip` is not read.
    """
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > _MOST_EXPANSION * os.path.getsize(path):
            raise ValueError("it unpacks to far more than its size")
        if f"{HEADER}.npy" not in archive.namelist():
            raise KeyError(HEADER)
        header = parse_header(_read_array(archive, f"{HEADER}.npy").item(), kind, version)
        names = sorted({member.filename.removesuffix(".npy") for member in members} - {HEADER})
        arrays = {name: _read_array(archive, f"{name}.npy") for name in names if name != skip}
    if header.get("arrays", names) != names:
        raise ValueError("its arrays are not those that its header lists")
    return header, arrays


def write_model(
    path: str | os.PathLike[str], task: str, content: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Save a model of a `task`, which is "recognizer", "segmenter" or "inspector"."""
    write_archive(path, MODEL, MODEL_VERSION, {"task": task, **content}, arrays)


def read_model(path: str | os.PathLike[str], task: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and arrays of a model of this task. Call it inside `reading(path, MODEL)`."""
    header, arrays = read_archive(path, MODEL, MODEL_VERSION)
    if (found := _task(header)) != task:
        if found not in _COMMANDS:
            raise Refusal(f"it is a model for an unknown task, {found!r}; upgrade texcore")
        raise Refusal(
            f"it holds a saved {found.title()}, and a saved {task.title()} is needed; "
            f"open it with {found.title()}.load or texcore {_COMMANDS[found]}"
        )
    return header, arrays


def is_model(path: str | os.PathLike[str], task: str) -> bool:
    """Whether a file has the header of a model of this task, of any version."""
    return is_archive(path, MODEL) and _task(_header(path)) == task


def _task(header: Mapping[str, Any]) -> str:
    return "recognizer" if header.get("version") == 1 else str(header.get("task"))


def _header(path: str | os.PathLike[str]) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:
        return dict(json.loads(_read_array(archive, f"{HEADER}.npy").item()))


def is_archive(path: str | os.PathLike[str], kind: str) -> bool:
    """Whether a file has the header of this kind, of any version."""
    try:
        with reading(path, kind):
            return bool(_header(path)["format"] == f"texcore {kind}")
    except ValueError:
        return False


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # zipfile verifies the checksum only at the member's end.
        if member.read(1) or not array.itemsize:
            raise ValueError(f"{name} does not have its stated size")
    return array
