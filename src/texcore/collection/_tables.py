"""Feature tables as CSV, NPZ or Parquet files, written a block at a time. docs/formats.md has the layouts."""

import csv
import json
import os
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any, BinaryIO, NamedTuple, TypeAlias

import numpy as np

from texcore._batch import Region
from texcore._core.arrays import Array, Doubles
from texcore._storage.archive import (
    HEADER,
    is_archive,
    make_header,
    parse_header,
    read_archive,
    reading,
    require_version,
)
from texcore._storage.files import atomic_write
from texcore.report import quoted, unescaped

KIND, VERSION = "features", 2
_CSV_FORMAT = "texcore-features-"
KEYS = ("path", "label", *Region._fields)
_PROPERTIES = Region._fields[1:]

# Those of the `KEYS` that some rows have, and their features.
Block: TypeAlias = tuple[dict[str, list[Any]], Doubles]


@dataclass(frozen=True)
class FeatureTable:
    """What `texcore extract` wrote.

    Attributes
    ----------
    features : (n_rows, n_features) ndarray
        A row for each image, or for each region.
    feature_names : list of str
        A name for each column.
    descriptors : list of str
        Their specs, with every option spelled out.
    paths : (n_rows,) ndarray
        Each row's image file.
    labels, regions : (n_rows,) ndarray or None
        Each row's class and region number, if the table has any.
    region_properties : dict of (n_rows,) ndarray
        ``area``, ``centroid_row``, ``centroid_column``, ``mean`` and ``std``, as in `region_table`. It is
        empty for a table of whole images, and for one of format version 1.
    """

    features: Doubles
    feature_names: list[str]
    descriptors: list[str]
    paths: Array
    labels: Array | None
    regions: Array | None
    region_properties: dict[str, Array] = field(default_factory=dict)


class Outline(NamedTuple):
    """What a writer must know before the first block."""

    n_rows: int
    feature_names: list[str]
    descriptors: list[str]

    @property
    def header(self) -> str:
        return make_header(KIND, VERSION, {"descriptors": self.descriptors})


# The keys, the features if the `whole` table was asked for, and the outline.
_Content: TypeAlias = tuple[dict[str, Any], Doubles, Outline]


def read_features(path: str | os.PathLike[str]) -> FeatureTable:
    """Read a `.csv`, `.npz` or `.parquet` file of `texcore extract`. All three give the same bits.

    Parameters
    ----------
    path : str or path-like
        The file. Its ending tells its format.

    Returns
    -------
    FeatureTable
        The rows, with their files, labels and regions.

    Examples
    --------
    >>> import subprocess, sys
    >>> from PIL import Image
    >>> from skimage import data
    >>> Image.fromarray(data.brick()).save("brick.png")
    >>> command = "texcore extract brick.png -o features.csv".split()
    >>> _ = subprocess.run([sys.executable, "-m", *command], capture_output=True, check=True)
    >>> table = read_features("features.csv")
    >>> table.features.shape, table.feature_names[0]
    ((1, 59), 'lbp_p8_r1_0')
    """
    read = file_format(path).read
    with reading(path, KIND):
        keys, features, outline = read(path, True)
        if features.shape != (len(keys["path"]), len(outline.feature_names)):
            raise ValueError("its rows and columns do not agree")
        paths, labels, regions = (np.array(keys[key]) if key in keys else None for key in KEYS[:3])
        assert paths is not None
        properties = {key: np.array(keys[key]) for key in _PROPERTIES if key in keys}
        return FeatureTable(
            features, outline.feature_names, outline.descriptors, paths, labels, regions, properties
        )


def read_keys(path: str | os.PathLike[str]) -> tuple[dict[str, Any], Outline]:
    """All of a table but its features."""
    read = file_format(path).read
    with reading(path, KIND):
        keys, _, outline = read(path, False)
        return keys, outline


def is_table(path: str | os.PathLike[str]) -> bool:
    """Whether a file begins as `write_features` would begin one of that name, in any release."""
    return file_format(path).recognise(path)


def write_features(path: str | os.PathLike[str], outline: Outline, blocks: Iterable[Block]) -> None:
    write = file_format(path).write
    with atomic_write(path) as stream:
        write(stream, outline, blocks)


def _current(specs: list[str], version: int) -> list[str]:
    """The specs that give a table's rows in this release."""
    if version > 1:
        return specs
    return [re.sub(r"^(fractal_dimension:.*\bmethod=)auto\b", r"\1boxes", spec) for spec in specs]


def _write_csv(stream: BinaryIO, outline: Outline, blocks: Iterable[Block]) -> None:
    settings = f"{quoted(' '.join(outline.descriptors))},{_CSV_FORMAT}{VERSION}"
    for index, (keys, features) in enumerate(blocks):
        if index == 0:
            headings = [*keys, "descriptor", "format", *outline.feature_names]
            stream.write(f"{','.join(map(quoted, headings))}\n".encode())
        # Printing a float costs more than sorting it, and histograms repeat their values.
        distinct, places = np.unique(features.view(np.int64), return_inverse=True)
        numbers = np.array(list(map(repr, distinct.view(np.float64).tolist())), object)[places].tolist()
        starts = zip(*(map(quoted, column) for column in keys.values()), strict=True)
        lines = (
            f"{','.join(start)},{settings},{','.join(row)}\n"
            for start, row in zip(starts, numbers, strict=True)
        )
        stream.write("".join(lines).encode())


def _read_csv(path: str | os.PathLike[str], whole: bool) -> _Content:
    with open(path, encoding="utf-8-sig", newline="") as stream:
        rows = (row for row in csv.reader(stream) if any(row))
        headings = next(rows, [])
        if "format" not in headings:
            raise ValueError("its first row lacks the comma-separated headings path, descriptor and format")
        start = headings.index("format") + 1
        cells, vectors = [], []
        for row in rows:
            if row != headings:
                cells.append(row[:start])
                if whole:
                    vectors.append(np.array(row[start:], np.float64))
    keys: dict[str, Any] = {
        heading: [unescaped(cell) for cell in column]
        for heading, column in zip(headings[:start], zip(*cells, strict=True), strict=True)
    }
    made_by = set()
    for written, specs in set(zip(keys.pop("format"), keys.pop("descriptor"), strict=True)):
        require_version(version := int(written.removeprefix(_CSV_FORMAT)), VERSION)
        made_by.add(tuple(_current(specs.split(), version)))
    descriptors, *others = made_by
    if others:
        raise ValueError("its rows come from different descriptors")
    for key in keys.keys() & Region._fields:
        keys[key] = np.array(keys[key], np.int64 if key in ("region", "area") else np.float64)
    return keys, np.array(vectors), Outline(len(cells), headings[start:], list(descriptors))


def _is_csv(path: str | os.PathLike[str]) -> bool:
    with open(path, "rb") as stream:
        return re.match(rb"[^\n]*\bdescriptor,format,", stream.read(1000)) is not None


def _write_npz(stream: BinaryIO, outline: Outline, blocks: Iterable[Block]) -> None:
    # A zip file takes one member at a time, so the short columns wait in a temporary file.
    with zipfile.ZipFile(stream, "w") as archive, tempfile.TemporaryFile("w+", encoding="utf-8") as waiting:
        for name, value in ((HEADER, outline.header), ("feature_names", outline.feature_names)):
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, value)
        dtypes: dict[str, np.dtype[Any]] = {}
        shape = (outline.n_rows, len(outline.feature_names))
        with _npy_member(archive, "features", np.dtype(np.float64), shape) as member:
            for keys, features in blocks:
                member.write(features.tobytes())
                print(json.dumps(keys), file=waiting)
                for key, column in keys.items():
                    dtype = np.array(column).dtype
                    dtypes[key] = np.promote_types(dtype, dtypes.get(key, dtype))
        for key, dtype in dtypes.items():
            waiting.seek(0)
            with _npy_member(archive, key, dtype, shape[:1]) as member:
                for line in waiting:
                    member.write(np.array(json.loads(line)[key], dtype).tobytes())


def _npy_member(
    archive: zipfile.ZipFile, name: str, dtype: np.dtype[Any], shape: tuple[int, ...]
) -> IO[bytes]:
    member = archive.open(f"{name}.npy", "w", force_zip64=True)
    np.lib.format.write_array_header_1_0(member, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    return member


def _read_npz(path: str | os.PathLike[str], whole: bool) -> _Content:
    header, arrays = read_archive(path, KIND, VERSION, skip="" if whole else "features")
    features, names = arrays.pop("features") if whole else np.empty(0), arrays.pop("feature_names").tolist()
    return (
        arrays,
        features,
        Outline(len(arrays["path"]), names, _current(header["descriptors"], header["version"])),
    )


def _write_parquet(stream: BinaryIO, outline: Outline, blocks: Iterable[Block]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = (
        pa.table(
            keys | dict(zip(outline.feature_names, features.T, strict=True)),
            metadata={"texcore": outline.header},
        )
        for keys, features in blocks
    )
    first = next(tables)
    with pq.ParquetWriter(stream, first.schema, use_dictionary=False, write_page_checksum=True) as writer:
        writer.write_table(first)
        del first
        for table in tables:
            writer.write_table(table)


def _read_parquet(path: str | os.PathLike[str], whole: bool) -> _Content:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        header = parse_header((file.schema_arrow.metadata or {})[b"texcore"].decode(), KIND, VERSION)
        columns = file.schema_arrow.names
        table = file.read(None if whole else [key for key in KEYS if key in columns])
    names = [name for name in columns if name not in KEYS]
    keys = {key: table[key].to_pylist() for key in KEYS if key in columns}
    features = np.column_stack([table[name].to_numpy() for name in names]) if whole else np.empty(0)
    return keys, features, Outline(len(table), names, _current(header["descriptors"], header["version"]))


def _is_parquet(path: str | os.PathLike[str]) -> bool:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return b"texcore" in (pq.read_schema(path).metadata or {})
    except (pa.ArrowException, OSError):
        return False


class Format(NamedTuple):
    write: Callable[[BinaryIO, Outline, Iterable[Block]], None]
    read: Callable[[str | os.PathLike[str], bool], _Content]
    recognise: Callable[[str | os.PathLike[str]], bool]
    values_per_block: int


_FORMATS = {
    ".csv": Format(_write_csv, _read_csv, _is_csv, 2**17),
    ".npz": Format(_write_npz, _read_npz, lambda path: is_archive(path, KIND), 2**16),
    ".parquet": Format(_write_parquet, _read_parquet, _is_parquet, 2**20),
}


def file_format(path: str | os.PathLike[str]) -> Format:
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        raise ValueError(
            f"{os.fspath(path)} has no known ending; a feature file ends in {', '.join(_FORMATS)}"
        )
    if suffix == ".parquet" and not find_spec("pyarrow"):
        raise ValueError(f"{os.fspath(path)} needs pyarrow; install it with pip install 'texcore[parquet]'")
    return _FORMATS[suffix]
