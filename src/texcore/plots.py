"""Arrays as Matplotlib figures. None touches pyplot's state; save one with `figure.savefig(path)`."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from texcore._core.arrays import Array
from texcore._core.escape import printable

__all__ = ["Panel", "curves", "dots", "heatmap"]

# Okabe and Ito's colours, which colour-blind readers tell apart; markers and dashes extend them.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
_MARKERS = "osD^vPX<"
_DASHES = ("-", "--", ":")
# Names come from users, so a dollar sign must not start a formula.
_STYLE: Any = {"text.parse_math": False, "text.usetex": False, "font.size": 10}
_LONGEST_NAME = 44
_MOST_TICKS = 40


class _Figure(Figure):
    """Shows in a notebook even where pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        self.savefig(stream, format="png")
        return stream.getvalue()


@dataclass(frozen=True)
class Panel:
    """One chart.

    Parameters
    ----------
    axis : str
        The label of the horizontal axis.
    ticks : sequence
        What the columns of `values` stand for.
    values : (n_names, n_ticks) ndarray
        A row for each line or kind of dot.
    title : str, optional
        Shown above the chart.

    Examples
    --------
    >>> panel = Panel("Zoom", [1, 2], np.array([[90, 60]]))
    """

    axis: str
    ticks: Sequence[object]
    values: Array
    title: str = ""


def curves(
    panels: Sequence[Panel],
    names: Sequence[str],
    *,
    title: str = "",
    percent: bool = True,
    narrow: bool = False,
) -> Figure:
    """Draw a line for each name in each panel, with one legend.

    Parameters
    ----------
    panels : sequence of Panel
        The charts.
    names : sequence of str
        The legend's name for each row of values.
    title : str, optional
        Shown above the figure.
    percent : bool
        Fix the vertical axis at 0 to 100.
    narrow : bool
        Stack the panels, to fit a phone.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> figure = curves([Panel("Zoom", [1, 2], np.array([[90, 60]]))], ["lbp"])
    """
    n_columns = 1 if narrow else 2 if len(panels) == 4 else min(len(panels), 3)
    n_rows, large = math.ceil(len(panels) / n_columns), len(panels) == 1 and not narrow
    width = 6.4 if large else 3.4 * n_columns + 0.6
    with _framed(width, (3.6 if large else 2.7) * n_rows, names, title) as figure:
        for index, panel in enumerate(panels):
            axes = figure.add_subplot(n_rows, n_columns, index + 1)
            for line, row in enumerate(panel.values):
                axes.plot(row, linestyle=_DASHES[line // len(_COLOURS) % len(_DASHES)], **_look(line))
            axes.set_xticks(*_ticks(panel.ticks, 12 if large else 6))
            axes.set(xlabel=_short(panel.axis), title=panel.title, xlim=(-0.25, len(panel.ticks) - 0.75))
            axes.set_ylim(0, 100 if percent else None)
            if percent and index % n_columns == 0:
                axes.set_ylabel("Accuracy (%)")
            axes.grid(axis="y", color="#e3e3e3")
            axes.spines[["top", "right"]].set_visible(False)
    return figure


def dots(panel: Panel, names: Sequence[str], *, title: str = "", narrow: bool = False) -> Figure:
    """Draw a row for each of a panel's ticks, such as classes, with a dot from 0 to 100 for each name.

    Parameters
    ----------
    panel : Panel
        The chart. Of more than 40 ticks, those with the lowest values are shown.
    names : sequence of str
        The legend's name for each row of values.
    title : str, optional
        Shown above the figure.
    narrow : bool
        Fit a phone.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> figure = dots(Panel("Recall (%)", ["ash", "oak"], np.array([[90, 60]])), ["lbp"])
    """
    shown = np.sort(np.argsort(panel.values.mean(axis=0), kind="stable")[:_MOST_TICKS])
    rows = np.arange(len(shown))
    with _framed(4 if narrow else 6.4, 0.9 + 0.26 * len(shown), names, title) as figure:
        axes = figure.add_subplot()
        for index, values in enumerate(panel.values):
            offset = 0.6 * ((index + 0.5) / len(names) - 0.5)
            axes.plot(values[shown], rows + offset, linestyle="", **_look(index))
        axes.set_yticks(rows, [_short(panel.ticks[tick], 20) for tick in shown], fontsize=9)
        axes.set_yticks(rows + 0.5, minor=True)
        cut = f"The lowest {len(shown)} of {len(panel.ticks)}" if len(shown) < len(panel.ticks) else ""
        axes.set(xlabel=panel.axis, title=panel.title or cut, xlim=(0, 100), ylim=(len(shown) - 0.5, -0.5))
        axes.grid(axis="y", which="minor", color="#e3e3e3")
        axes.tick_params(axis="y", which="both", length=0)
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def heatmap(
    percentages: Array, names: Sequence[object], *, rows: str, columns: str, title: str = ""
) -> Figure:
    """Draw a square of values from 0 to 100, such as a confusion matrix. Small ones show their figures.

    Parameters
    ----------
    percentages : (n, n) ndarray
        The values.
    names : sequence
        The name of each row, and of each column.
    rows, columns : str
        The labels of the two axes.
    title : str, optional
        Shown above the figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> figure = heatmap(100 * np.eye(2), ["ash", "oak"], rows="True class", columns="Taken for")
    """
    positions, labels = _ticks(names, _MOST_TICKS)
    longest = max(map(len, labels))
    side = min(2.2 + 0.17 * len(names), 8) + 0.06 * longest
    with matplotlib.rc_context(_STYLE):
        figure = _Figure((side, side), layout="constrained")
        axes = figure.add_subplot()
        picture = axes.imshow(percentages, cmap="Blues", vmin=0, vmax=100, interpolation="nearest")
        slant: Any = (
            {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if longest * len(names) > 30 else {}
        )
        axes.set_xticks(positions, labels, fontsize=9, **slant)
        axes.set_yticks(positions, labels, fontsize=9)
        axes.set(xlabel=columns, ylabel=rows, title=_short(title))
        axes.tick_params(length=0)
        axes.spines[:].set_color("#cccccc")
        if len(names) > 16:
            figure.colorbar(picture, shrink=0.6, label="%")
        else:
            for row, column in np.argwhere(percentages >= 0.5):
                value = percentages[row, column]
                colour = "white" if value > 60 else "#222222"
                axes.text(
                    column,
                    row,
                    f"{value:.0f}",
                    ha="center",
                    va="center",
                    size=8,
                    color=colour,
                    in_layout=False,
                )
    return figure


@contextmanager
def _framed(width: float, height: float, names: Sequence[str], title: str) -> Iterator[Figure]:
    """A figure to draw on, which then gets its title and a legend for the lines of its first chart."""
    labels = [_short(name) for name in names]
    n_columns = min(len(names), max(int(width / (0.7 + 0.075 * max(map(len, labels)))), 1))
    height += 0.22 * math.ceil(len(names) / n_columns) + 0.4
    with matplotlib.rc_context(_STYLE):
        figure = _Figure((width, height), layout=ConstrainedLayoutEngine(h_pad=0.09))
        yield figure
        figure.legend(
            list(figure.axes[0].lines), labels, loc="outside lower center", ncols=n_columns, frameon=False
        )
        if title:
            figure.suptitle(_short(title, 80), fontsize=11)


def _look(index: int) -> dict[str, Any]:
    colour, marker = _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 4.5, "clip_on": False}


def _ticks(values: Sequence[object], most: int) -> tuple[range, list[str]]:
    positions = range(0, len(values), math.ceil(len(values) / most))
    return positions, [_short(values[position], 20) for position in positions]


def _short(text: object, most: int = _LONGEST_NAME) -> str:
    line = printable(text)
    return line if len(line) <= most else f"{line[: most - 1]}…"
