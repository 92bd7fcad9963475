"""CSV manifests: a row for each image, with its path, its label and its conditions."""

import csv
import io
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from texcore.datasets._headings import KNOWN_COLUMNS, is_group
from texcore.datasets._values import MISSING, as_value, listing

MANIFEST_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})

_SEPARATORS = ",;\t|"
_PATH_HEADINGS = (
    *("path", "filepath", "imagepath", "imgpath", "file", "filename"),
    *("imagefile", "imagefilename", "image", "img", "imagename"),
)
_LABEL_HEADINGS = ("label", "class", "category", "classname", "classlabel", "labelname")
# For each column of files, the word that its heading holds.
_FILE_COLUMNS = {"mask": "mask", "regions": "region"}
_FILE_NAME = re.compile(r".+\.[a-z]\w{1,4}", re.IGNORECASE)
_IDLE_ENDING = re.compile(r"(?<=\d)\.0$|\.$")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

_Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Manifest:
    """The columns of a manifest.

    Attributes
    ----------
    paths : list of pathlib.Path
        The image files.
    labels : list of str or None
        Their classes, if there is such a column.
    columns : dict
        The other columns, as lists of strings, by lower-case heading.
    """

    paths: list[Path]
    labels: list[str] | None
    columns: dict[str, list[str]]


def read_manifest(path: str | os.PathLike[str], *, check_files: bool = True) -> Manifest:
    """Read a UTF-8 table with a `path` column, whose entries are relative to the manifest's folder.

    Commas, semicolons, tabs and bars all separate. Rows above the headings, blank rows, spaces around cells
    and the headings' letter case are ignored.

    Parameters
    ----------
    path : path
        The manifest.
    check_files : bool, optional
        Whether every image must exist and be listed once.

    Returns
    -------
    Manifest
        Its columns.

    Examples
    --------
    >>> _ = Path("wood.csv").write_text("File name;Class\\n1.png;oak")
    >>> read_manifest("wood.csv", check_files=False).labels
    ['oak']
    """
    file = Path(path)
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{file} is not UTF-8 text; save the manifest as 'CSV UTF-8'") from None
    try:
        lines, columns = _read_columns(text)
        entries = columns.pop("path")
        if "" in entries:
            raise ValueError(f"line {lines[entries.index('')]} has no path; fill it in or delete the row")
        paths = [listed_file(file, entry) for entry in entries]
        if check_files:
            _check_files(lines, entries, paths)
        _rename_file_columns(columns)
        for heading, cells in columns.items():
            if heading not in _FILE_COLUMNS:
                columns[heading] = _clean(heading, lines, cells)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{file}: {error}") from None
    return Manifest(paths, columns.pop("label", None), columns)


def listed_file(manifest: Path, cell: str) -> Path:
    """The file that a cell names, on whichever system the manifest was written."""
    return manifest.parent / cell.replace("\\", "/")


def _rows(text: str, separator: str) -> Iterator[_Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            yield reader.line_num, stripped


def _headings(cells: list[str]) -> list[str]:
    """Lower-case headings, in which the best candidates for the two main columns are "path" and "label"."""
    headings = [cell.casefold() for cell in cells]
    bare = [re.sub(r"[\W_]", "", heading) for heading in headings]
    for synonyms in (_PATH_HEADINGS, _LABEL_HEADINGS):
        if found := [
            bare.index(name + end) for end in ("", "s", "es") for name in synonyms if name + end in bare
        ]:
            headings[found[0]] = synonyms[0]
    return headings


def _find_headings(text: str) -> tuple[list[str], Iterator[_Row]]:
    """The heading row, and the rows below it. The right separator is the one that gives most headings."""
    found = []
    for separator in _SEPARATORS:
        rows = _rows(text, separator)
        candidates = (headings for _, cells in rows if "path" in (headings := _headings(cells)))
        if first := next(candidates, None):
            found.append((first, rows))
    if not found:
        raise ValueError("no row has a 'path' heading; start the manifest with a row such as path,label")
    return max(found, key=lambda candidate: len(candidate[0]))


def _read_columns(text: str) -> tuple[list[int], dict[str, list[str]]]:
    headings, rows = _find_headings(text)
    columns: dict[str, list[str]] = {heading: [] for heading in headings if heading}
    for heading in columns:
        if headings.count(heading) > 1:
            raise ValueError(f"two columns are headed {heading!r}; rename one")
    lines = []
    for line, cells in rows:
        if _headings(cells) == headings:
            continue
        if any(cells[len(headings) :]):
            raise ValueError(
                f"line {line} has {len(cells)} cells under {len(headings)} headings; "
                "put quotes around a cell that holds the separator"
            )
        lines.append(line)
        for heading, cell in zip(headings, cells + [""] * len(headings), strict=False):
            if heading:
                columns[heading].append(cell)
    if not lines:
        raise ValueError("there are no rows below the headings")
    return lines, {heading: cells for heading, cells in columns.items() if any(cells) or heading == "path"}


def _rename_file_columns(columns: dict[str, list[str]]) -> None:
    """Head `mask_path` and the like `mask`. A column such as `mask_area` names no files, and stays."""
    for name, word in _FILE_COLUMNS.items():
        found = [
            heading
            for heading, cells in columns.items()
            if word in heading
            and (
                re.fullmatch(rf"{name}s?|.*(path|file|filename)s?", heading)
                or any(map(_FILE_NAME.fullmatch, cells))
            )
        ]
        if found and name not in columns:
            if len(found) > 1:
                raise ValueError(
                    f"{listing(found)} could each be the {name} column; head the one to use {name!r}"
                )
            columns[name] = columns.pop(found[0])


def _check_files(lines: list[int], cells: list[str], paths: list[Path]) -> None:
    first_line: dict[str, int] = {}
    for line, cell, path in zip(lines, cells, paths, strict=True):
        if not os.path.isfile(path):
            raise ValueError(f"line {line} lists {cell!r}, but there is no file {path}")
        if (earlier := first_line.setdefault(os.path.realpath(path), line)) != line:
            raise ValueError(f"lines {earlier} and {line} both list {cell!r}; keep one")


def _clean(heading: str, lines: list[int], cells: list[str]) -> list[str]:
    cells = [unicodedata.normalize("NFC", cell) for cell in cells]
    are_names = heading == "label" or is_group(heading)
    # A blank in these columns would silently change which images a protocol compares.
    blanks = MISSING if are_names else {""} if heading in KNOWN_COLUMNS and heading != "split" else set()
    for line, cell in zip(lines, cells, strict=True):
        if cell in blanks:
            shown = f" ({cell!r} is a missing value)" if cell else ""
            raise ValueError(f"line {line} has no {heading}{shown}; fill it in or delete the row")
    if are_names:
        # Names may really differ by case alone, so they are not merged without asking.
        for line, cell, usual in zip(lines, cells, _usual_spellings(cells), strict=True):
            if cell != usual:
                raise ValueError(
                    f"line {lines[cells.index(usual)]} has the {heading} {usual!r} and line {line} {cell!r}; "
                    "spell them alike, or give them names that differ by more than case and spaces"
                )
        return cells
    cells = _with_decimal_points(heading, lines, cells)
    is_text = [isinstance(as_value(cell), str) for cell in cells]
    if heading == "scale" and any(is_text) and not all(is_text):
        index = is_text.index(True)
        raise ValueError(f"line {lines[index]} has the scale {cells[index]!r}, but other scales are numbers")
    return _usual_spellings(cells) if heading in KNOWN_COLUMNS else cells


def _usual_spellings(cells: list[str]) -> list[str]:
    """Each cell as it is most often spelled, where cells differ only in case, spaces or an idle ending."""
    keys = {
        cell: " ".join(_IDLE_ENDING.sub("", unicodedata.normalize("NFKC", cell).casefold()).split())
        for cell in set(cells)
    }
    usual: dict[str, str] = {}
    for cell, _ in Counter(cells).most_common():
        usual.setdefault(keys[cell], cell)
    return [usual[keys[cell]] for cell in cells]


def _with_decimal_points(heading: str, lines: list[int], cells: list[str]) -> list[str]:
    """A column of numbers with its decimal commas as points; any other column as it is."""
    pointed = [cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell for cell in cells]
    if any(isinstance(as_value(cell), str) for cell in pointed):
        return cells
    commas = [(line, cell) for line, cell in zip(lines, cells, strict=True) if "," in cell]
    if commas and all(_MAYBE_THOUSANDS.fullmatch(cell) for _, cell in commas):
        if heading != "scale":
            return cells
        line, cell = commas[0]
        raise ValueError(
            f"line {line} has the scale {cell!r}; write {cell.replace(',', '.')} or {cell.replace(',', '')}"
        )
    return pointed
