"""Arrays as Matplotlib figures. None touches pyplot's state; save one with `figure.savefig(path)`."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from texcore._core.arrays import Array
from texcore._core.escape import printable

__all__ = ["Panel", "curves", "heatmap"]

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
    """One chart: `values` has a row for each line and a column for each of the `ticks`."""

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
    """A line for each name in each panel, with one legend.

    `percent` fixes the axis at 0 to 100. A `narrow` figure stacks its panels, and fits a phone.
    """
    n_columns = 1 if narrow else 2 if len(panels) == 4 else min(len(panels), 3)
    n_rows, large = math.ceil(len(panels) / n_columns), len(panels) == 1 and not narrow
    width = 6.4 if large else 3.4 * n_columns + 0.6
    labels = [_short(name) for name in names]
    legend_columns = min(len(names), max(int(width / (0.7 + 0.075 * max(map(len, labels)))), 1))
    height = (3.6 if large else 2.7) * n_rows + 0.22 * math.ceil(len(names) / legend_columns) + 0.4
    with matplotlib.rc_context(_STYLE):
        figure = _Figure((width, height), layout=ConstrainedLayoutEngine(h_pad=0.09))
        for index, panel in enumerate(panels):
            axes = figure.add_subplot(n_rows, n_columns, index + 1)
            lines = [
                axes.plot(
                    row,
                    color=_COLOURS[line % len(_COLOURS)],
                    marker=_MARKERS[line % len(_MARKERS)],
                    linestyle=_DASHES[line // len(_COLOURS) % len(_DASHES)],
                    markersize=4.5,
                    clip_on=False,
                )[0]
                for line, row in enumerate(panel.values)
            ]
            axes.set_xticks(*_ticks(panel.ticks, 12 if large else 6))
            axes.set(xlabel=_short(panel.axis), title=panel.title, xlim=(-0.25, len(panel.ticks) - 0.75))
            axes.set_ylim(0, 100 if percent else None)
            if percent and index % n_columns == 0:
                axes.set_ylabel("Accuracy (%)")
            axes.grid(axis="y", color="#e3e3e3")
            axes.spines[["top", "right"]].set_visible(False)
        figure.legend(lines, labels, loc="outside lower center", ncols=legend_columns, frameon=False)
        if title:
            figure.suptitle(_short(title, 80), fontsize=11)
    return figure


def heatmap(
    percentages: Array, names: Sequence[object], *, rows: str, columns: str, title: str = ""
) -> Figure:
    """A square of values from 0 to 100, such as a confusion matrix. Small ones show their figures."""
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


def _ticks(values: Sequence[object], most: int) -> tuple[range, list[str]]:
    positions = range(0, len(values), math.ceil(len(values) / most))
    return positions, [_short(values[position], 20) for position in positions]


def _short(text: object, most: int = _LONGEST_NAME) -> str:
    line = printable(text)
    return line if len(line) <= most else f"{line[: most - 1]}…"
