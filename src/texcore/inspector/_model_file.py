"""The inspector's part of the model format. docs/formats.md describes it."""

import dataclasses
import os

import numpy as np

from texcore._core import options
from texcore._core.arrays import Array, Floats
from texcore._core.errors import Refusal
from texcore._core.gate import MAX_CHANNELS
from texcore._storage.archive import MODEL, read_model, reading, write_model
from texcore.inspector._cells import N_LEVELS, n_features
from texcore.inspector._model import Model
from texcore.inspector._network import NETWORK
from texcore.inspector._normal import Normal
from texcore.inspector._threshold import checked_rate
from texcore.inspector._tiles import Kind

_TASK = "inspector"
_PARTS = [part.name for part in dataclasses.fields(Normal)]


def save(path: str | os.PathLike[str], model: Model, rate: float, threshold: float | None) -> None:
    header = {"network": NETWORK, "false_alarm_rate": rate, "threshold": threshold, **model.kind._asdict()}
    arrays = {
        f"{scale}.{level}.{part}": getattr(normal, part)
        for scale, normals in enumerate(model.normals)
        for level, normal in enumerate(normals)
        for part in _PARTS
    }
    write_model(
        path,
        _TASK,
        header | {"n_images": model.n_images, "n_scales": len(model.normals)},
        {"peaks": model.peaks, **arrays},
    )


def load(path: str | os.PathLike[str]) -> tuple[Model, float, float | None]:
    """The model, its false-alarm rate, and any threshold that was set by hand."""
    with reading(path, MODEL):
        header, arrays = read_model(path, _TASK)
        if header["network"] != NETWORK:
            raise Refusal(f"it needs the network {header['network']!r}; upgrade texcore")
        kind = Kind(
            options.integer("n_channels", header["n_channels"], 1, MAX_CHANNELS),
            options.flag("is_neutral", header["is_neutral"]),
            options.flag("is_signed", header["is_signed"]),
            options.number("gain", header["gain"], 1, 1e3),
        )
        peaks = _checked("peaks", arrays["peaks"], (arrays["peaks"].size,))
        n_scales = options.integer("n_scales", header["n_scales"], 1, 16)
        normals = [
            [_normal(arrays, f"{scale}.{level}.", n_features(kind.n_channels)) for level in range(N_LEVELS)]
            for scale in range(n_scales)
        ]
        threshold = header["threshold"]
        if threshold is not None:
            threshold = options.number("threshold", threshold, 0, np.inf)
        n_images = options.integer("n_images", header["n_images"], 1, 2**31)
        return Model(kind, normals, peaks, n_images), checked_rate(header["false_alarm_rate"]), threshold


def _normal(arrays: dict[str, Array], prefix: str, length: int) -> Normal:
    count = max(arrays[f"{prefix}traits"].shape[-1], 1)
    shapes = (
        (length,),
        (length,),
        (length,),
        (2, length),
        (2, length, count),
        (3, count),
        (length, length),
        (5,),
    )
    normal = Normal(
        *(
            _checked(prefix + part, arrays[prefix + part], shape)
            for part, shape in zip(_PARTS, shapes, strict=True)
        )
    )
    if normal.scale.min() < 1e-4:
        raise ValueError(f"{prefix}scale is not positive")
    return normal


def _checked(name: str, array: Array, shape: tuple[int, ...]) -> Floats:
    """Kernels trust these shapes."""
    if array.shape != shape or array.dtype.char != "f" or not (np.abs(array) < 1e6).all():
        raise ValueError(f"{name} must hold {shape} float32 values of moderate size")
    return np.ascontiguousarray(array, np.float32)
