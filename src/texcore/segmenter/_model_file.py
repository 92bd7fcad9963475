"""A fitted segmenter in the model archive. docs/formats.md lists the arrays."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from texcore._algorithms.ladder_network import CODE_LENGTH, NETWORK
from texcore._core import options
from texcore._core.arrays import Array
from texcore._core.errors import Refusal
from texcore._core.gate import MAX_CHANNELS
from texcore._storage.archive import read_model, write_model
from texcore.segmenter import _unet
from texcore.segmenter._cells import MOST_PLANES, n_features
from texcore.segmenter._exposure import PARTS, Exposure
from texcore.segmenter._merging import MOST_CLASSES
from texcore.segmenter._pixels import Network
from texcore.segmenter._regions import RUNGS
from texcore.segmenter._scene import checked_shrink
from texcore.segmenter._strokes import HIDDEN, SIGMAS, PixelClassifier, n_inputs
from texcore.segmenter._textures import References
from texcore.segmenter._training import Model

TASK = "segmenter"
# Other features or layers need another name.
_METHODS = {References: f"regions 1, ladder {NETWORK}", Network: "u-net 1", PixelClassifier: "perceptron 1"}
_LARGEST_WEIGHT = 1e6


def write(path: str | os.PathLike[str], settings: Mapping[str, Any], model: Model) -> None:
    """Save a model, with the options of its segmenter."""
    arrays = {f"exposure.{name}": array for name, array in model.exposure._asdict().items()}
    if isinstance(model.core, References):
        arrays |= {f"regions.{name}": array for name, array in model.core._asdict().items()}
    else:
        arrays |= {f"weights.{index}": array for index, array in enumerate(model.core.weights)}
    method = _METHODS[type(model.core)]
    header = {"method": method, "settings": settings, "shrink": model.shrink, "colours": model.colours}
    write_model(path, TASK, header, {"classes": model.classes, **arrays})


def read(path: str | os.PathLike[str]) -> tuple[dict[str, Any], Model]:
    """The options and the model. Every shape is checked, since the kernels trust them."""
    header, arrays = read_model(path, TASK)

    def take(name: str, shape: tuple[int, ...], dtype: type, low: float, high: float) -> Array:
        array = arrays[name]
        if array.shape != shape or not np.can_cast(array.dtype, dtype, "same_kind"):
            raise ValueError(f"{name} has the wrong shape or type")
        if not ((low <= array) & (array <= high)).all():
            raise ValueError(f"{name} has values out of range")
        return np.ascontiguousarray(array, dtype)

    def floats(name: str, *shape: int) -> Array:
        return take(name, shape, np.float32, -_LARGEST_WEIGHT, _LARGEST_WEIGHT)

    n_classes = options.integer("classes", len(arrays["classes"]), 2, MOST_CLASSES)
    n_channels = options.integer("channels", len(arrays["exposure.means"]), 1, MAX_CHANNELS)
    classes = take("classes", (n_classes,), np.int64, 1, 2**31 - 1)
    if (np.diff(classes) <= 0).any():
        raise ValueError("its classes are not in order")
    exposure = Exposure(
        take("exposure.means", (n_channels,), np.float64, -1e100, 1e100),
        take("exposure.gains", (n_channels,), np.float64, 1e-100, 1e100),
        take("exposure.centres", (1 + n_classes, PARTS, n_channels), np.float64, -1e3, 1e3),
        take("exposure.variances", (1 + n_classes, PARTS, n_channels), np.float64, 1e-3, 1e6),
        take("exposure.weights", (1 + n_classes, PARTS), np.float64, 0, 1),
    )
    core: Network | PixelClassifier | References
    if header["method"] == _METHODS[Network]:
        depth = _unet.depth_of([array for name, array in arrays.items() if name.startswith("weights.")])
        shapes = _unet.shapes(n_channels, n_classes, options.integer("depth", depth, 2, len(_unet.WIDTHS)))
        core = Network([floats(f"weights.{index}", *shape) for index, shape in enumerate(shapes)])
    elif header["method"] == _METHODS[PixelClassifier]:
        n_scales = len(SIGMAS) if len(arrays["weights.0"]) > n_channels else 0
        shapes = [(n_inputs(n_channels, n_scales), HIDDEN), (HIDDEN,), (HIDDEN, n_classes), (n_classes,)]
        core = PixelClassifier(
            [floats(f"weights.{index}", *shape) for index, shape in enumerate(shapes)], n_scales
        )
    elif header["method"] == _METHODS[References]:
        n_planes = min(n_channels, MOST_PLANES)
        size, count = n_features(n_planes), options.integer("pieces", len(arrays["regions.owners"]), 1, 10**4)
        core = References(
            take("regions.mixing", (n_planes, n_channels), np.float32, -1, 1),
            floats("regions.whitener", size, size),
            floats("regions.means", count, size),
            take("regions.codes", (count, len(RUNGS), CODE_LENGTH), np.float32, -1, 1),
            floats("regions.tones", count, n_planes),
            take("regions.owners", (count,), np.intp, 0, n_classes - 1),
        )
    else:
        raise Refusal(f"its method, {header['method']!r}, is not known to this release; upgrade texcore")
    colours = [
        tuple(options.integer("colour", part, 0, 255) for part in (r, g, b)) for r, g, b in header["colours"]
    ]
    if colours and len(colours) < classes[-1]:
        raise ValueError("a class has no colour")
    return header["settings"], Model(
        classes, [(r, g, b) for r, g, b in colours], exposure, checked_shrink(header["shrink"]), core
    )
