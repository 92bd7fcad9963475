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

HEADER = "header"
# texcore does not compress; a file that another tool has compressed shrinks far less than this.
_MOST_EXPANSION = 200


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


def read_archive(
    path: str | os.PathLike[str], kind: str, version: int
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and the other arrays of a file, with every checksum verified. Call it inside `reading`."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > _MOST_EXPANSION * os.path.getsize(path):
            raise ValueError("it unpacks to far more than its size")
        if f"{HEADER}.npy" not in archive.namelist():
            raise KeyError(HEADER)
        header = parse_header(_read_array(archive, f"{HEADER}.npy").item(), kind, version)
        names = [member.filename for member in members if member.filename != f"{HEADER}.npy"]
        return header, {name.removesuffix(".npy"): _read_array(archive, name) for name in names}


def is_archive(path: str | os.PathLike[str], kind: str) -> bool:
    """Whether a file has the header of this kind, of any version."""
    try:
        with reading(path, kind), zipfile.ZipFile(path) as archive:
            header = json.loads(_read_array(archive, f"{HEADER}.npy").item())
            return bool(header["format"] == f"texcore {kind}")
    except ValueError:
        return False


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # zipfile verifies the checksum only at the member's end.
        if member.read(1) or not array.itemsize:
            raise ValueError(f"{name} does not have its stated size")
    return array
