"""An experiment's result as one HTML page that needs no other file, no script and no network."""

import base64
import io
import os
import warnings
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from texcore import plots
from texcore._core.arrays import Array
from texcore.datasets import centre
from texcore.evaluation import Classification, Result
from texcore.report.gallery import thumbnail

_THUMBNAIL_SIDE = 256
_TITLES = {"cv": "Recall", "ranks": "Rank measures", "sweep": "Accuracy under synthetic changes"}


def as_html(results: Sequence[Result]) -> str:
    """A page of related results. The first that classifies gives the ranking and the confusions."""
    main = next((result for result in results if isinstance(result, Classification)), None)
    folder = _shared_folder(results[0].data.images.names)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    return template.render(
        first=results[0],
        main=main,
        notes=list(dict.fromkeys(note.replace(folder, "") for result in results for note in result.notes)),
        sections=[_section(result) for result in results],
        matrices=[matrix for result in results for matrix in _matrices(result)],
        confusions=_confusions(main) if main else [],
    )


def _section(result: Result) -> dict[str, Any]:
    title = _TITLES.get(result.protocol) or f"Accuracy against {getattr(result, 'axis', '').lower()}"
    # The page draws these itself.
    tables = [table for table in result.tables() if not table.title.startswith(("Ranking", "Confusion"))]
    figures = [result.plot(narrow=narrow) for narrow in (False, True)]
    for figure in figures:
        figure.suptitle("")
    return {"title": title, "plot": _picture(figures[0]), "narrow": _picture(figures[1]), "tables": tables}


def _matrices(result: Result) -> list[tuple[str, str]]:
    if not isinstance(result, Classification) or result.matrix is None or len(result.levels) < 2:
        return []
    return [
        (name, _picture(plots.heatmap(square, result.levels, rows="Training scale", columns="Test scale")))
        for name, square in zip(result.descriptors, result.matrix, strict=True)
    ]


def _shared_folder(names: Sequence[str]) -> str:
    """The folders above the data. A page gets passed around, and they are nobody's business."""
    first, last = min(names), max(names)  # what these two share, all share
    end = first.rfind(os.sep) + 1
    while not last.startswith(first[:end]):
        end = first.rfind(os.sep, 0, end - 1) + 1
    return first[:end] if end > 1 else ""


def _confusions(result: Classification) -> list[dict[str, Any]]:
    names = result.data.images.names
    start = len(_shared_folder(names))

    def example(index: int) -> dict[str, str]:
        return {"name": names[index][start:], "image": _thumbnail(result.data.images[index])}

    return [
        {
            "descriptor": name,
            "matrix": _picture(
                plots.heatmap(
                    result.confusion(name), result.data.classes, rows="True class", columns="Taken for"
                )
            ),
            "worst": [
                (worst, example(worst.query), example(worst.reference))
                for worst in result.worst_confusions(name)
            ],
        }
        for name in (row["descriptor"] for row in result.ranking())
    ]


def _picture(figure: Figure) -> str:
    """A figure as SVG whose text stays text, so that the browser's fonts cover any script."""
    stream = io.BytesIO()
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "texcore"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(stream, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return f"data:image/svg+xml;base64,{base64.b64encode(stream.getvalue()).decode()}"


def _thumbnail(image: Array) -> str:
    """The centre of an image at its own resolution, since scale is what the reader wants to compare."""
    side = min(_THUMBNAIL_SIDE, *image.shape[:2])
    return thumbnail(centre(image, side, side), side=side).address
