"""A table of formatted cells, which a terminal, a notebook and the HTML page all show."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from texcore._core.escape import printable


@dataclass(frozen=True)
class Table:
    """Rows of formatted cells. It prints in a terminal or a notebook.

    Attributes
    ----------
    title, caption : str
        Shown above and below.
    columns : sequence of str
        The headings.
    rows : sequence of sequence of str
        The cells.
    n_labels : int
        How many of the first columns name a row. The others hold figures.
    detail : bool
        Whether it is long, so that a terminal shows it only on request.
    """

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    n_labels: int = 1
    detail: bool = False

    def __str__(self) -> str:
        lines = [[printable(cell) for cell in row] for row in (self.columns, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        sides = "<" * self.n_labels + ">" * len(widths)
        body = (
            "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, sides, widths, strict=False))
            for line in lines
        )
        return "\n".join(filter(None, (printable(self.title), *body, printable(self.caption))))

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Sequence[str]) -> str:
            sides = ["left"] * self.n_labels + ["right"] * len(cells)
            pairs = zip(cells, sides, strict=False)
            return (
                "<tr>"
                + "".join(f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>' for cell, side in pairs)
                + "</tr>"
            )

        body = "".join(line("td", row) for row in self.rows)
        return (
            f'<div class="table"><h3>{escape(self.title)}</h3><div style="overflow-x:auto" tabindex="0">'
            f"<table><thead>{line('th', self.columns)}</thead><tbody>{body}</tbody></table></div>"
            f"<p><small>{escape(self.caption)}</small></p></div>"
        )


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.1f}"
