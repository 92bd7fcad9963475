"""A texture map as a TIFF of its values, and as a picture to look at."""

import math
import os
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from texcore._core.arrays import Array
from texcore.io import MAX_BANDS, write_image, written_kind

FORMAT_VERSION = 1
_MOST_BANDS_SHOWN = 14
_LONGEST_SIDE_SHOWN = 600
_MOST_SAMPLED_VALUES = 2**19
_PERCENTILES = (0.5, 99.5)


@dataclass(frozen=True)
class TextureMap:
    """`(rows, columns, bands)` values, perhaps masked. A per-pixel map has tiles and steps of 1."""

    values: Array
    bands: list[str]
    spec: str
    tile: int = 1
    step: int = 1


def is_map(path: str | os.PathLike[str]) -> bool:
    return written_kind(path) == "map"


def check_bands(count: int) -> None:
    if count > MAX_BANDS:
        raise ValueError(
            f"the map would have {count:,} bands, over a TIFF's {MAX_BANDS:,}; use fewer features"
        )


def write_tiff(stream: BinaryIO, result: TextureMap, source: str) -> None:
    """One page with a sample for each band, NaN where masked, and JSON about it as its description."""
    check_bands(len(result.bands))
    tile, step = result.tile, result.step
    about = {
        "version": FORMAT_VERSION,
        "spec": result.spec,
        "bands": result.bands,
        "tile": tile,
        "step": step,
    }
    write_image(stream, result.values, "map", like=source, tile=tile, step=step, about=about)


def write_picture(stream: BinaryIO, result: TextureMap, image: Array) -> None:
    """The image, all bands as one false-colour panel, and the bands that vary most."""
    from matplotlib.figure import Figure

    height, width = image.shape[:2]
    values = _with_nan(_thinned(result.values)).astype(np.float64)
    panels = _panels(values, result.bands)
    columns = min(4, len(panels) + 1)
    rows = math.ceil((len(panels) + 1) / columns)
    shape = min(max(height / width, 0.25), 2)
    figure = Figure(figsize=(3.8 * columns, (3 * shape + 0.4) * rows), layout="constrained")
    # A tile's value is drawn on the square of one step around its centre.
    margin = (result.tile - result.step) / 2
    bottom, right = (margin + result.step * count for count in result.values.shape[:2])
    places = [(0, width, height, 0)] + [(margin, right, bottom, margin)] * len(panels)
    for index, (title, panel) in enumerate([("image", _viewable(image)), *panels]):
        axes = figure.add_subplot(rows, columns, index + 1)
        limits: dict[str, Any] = dict(zip(("vmin", "vmax"), _limits(panel), strict=True))
        drawn = axes.imshow(panel, "viridis" if index else "gray", extent=places[index], **limits)
        axes.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[])
        axes.set_title(title, fontsize=10)
        if index and panel.ndim == 2:
            figure.colorbar(drawn, cax=axes.inset_axes((1.03, 0, 0.04, 1)))
    figure.savefig(stream, format="png", dpi=100, metadata={"Software": "texcore map"})


def _panels(values: Array, bands: list[str]) -> list[tuple[str, Array]]:
    rows = values[np.isfinite(values).all(axis=2)]
    if not len(rows):  # a thin mask fell between the rows that are shown
        return [(bands[0], values[..., 0])]
    sample = rows[:: max(1, min(rows.size // _MOST_SAMPLED_VALUES, len(rows) // 100))]
    deviations = sample.std(axis=0)
    shown = np.sort(np.argsort(-deviations, kind="stable")[:_MOST_BANDS_SHOWN])
    panels = [(bands[band], values[..., band]) for band in shown]
    if min(sample.shape) > 3:
        centre, gain = sample.mean(axis=0), 1 / np.where(deviations > 0, deviations, np.inf)
        axes = np.linalg.svd((sample - centre) * gain, full_matrices=False)[2][:3] * gain
        components = values @ axes.T - centre @ axes.T
        colours = np.dstack([_stretched(components[..., axis]) for axis in range(3)])
        panels.insert(0, (f"three principal components of {len(bands)}", np.nan_to_num(colours, nan=1)))
    return panels


def _viewable(image: Array) -> Array:
    pixels = np.atleast_3d(_with_nan(_thinned(image)))
    return np.nan_to_num(_stretched(pixels), nan=1) if pixels.shape[2] == 3 else pixels.mean(axis=2)


def _thinned(values: Array) -> Array:
    stride = math.ceil(max(values.shape[:2]) / _LONGEST_SIDE_SHOWN)
    return values[::stride, ::stride]


def _with_nan(values: Array) -> Array:
    return np.ma.filled(values.astype(np.result_type(values, np.float32), copy=False), np.nan)


def _limits(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    if not finite.size:
        return 0, 1
    low, high = np.percentile(finite, _PERCENTILES)
    return (low, high) if low < high else (finite.min(), finite.max())


def _stretched(values: Array) -> Array:
    low, high = _limits(values)
    return np.clip((values - low) / (high - low or 1), 0, 1)
