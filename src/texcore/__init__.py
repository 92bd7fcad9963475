"""Recognise, segment and inspect textures under changes of scale and light."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from texcore._core.threads import get_num_threads, set_num_threads

if TYPE_CHECKING:
    from texcore import datasets, distances, evaluation, features, io, maps, plots, transforms
    from texcore.descriptor import Descriptor, register
    from texcore.inspector import Inspector
    from texcore.recognizer import Recognizer
    from texcore.segmenter import Segmenter

__all__ = [
    "Descriptor",
    "Inspector",
    "Recognizer",
    "Segmenter",
    "datasets",
    "distances",
    "evaluation",
    "features",
    "get_num_threads",
    "io",
    "maps",
    "plots",
    "register",
    "set_num_threads",
    "transforms",
]

_HOMES = {
    "Descriptor": "descriptor",
    "Inspector": "inspector",
    "Recognizer": "recognizer",
    "Segmenter": "segmenter",
    "register": "descriptor",
}


def __getattr__(name: str) -> Any:
    """Load each part on first use, which keeps `import texcore` light."""
    if name == "__version__":
        return import_module("importlib.metadata").version("texcore")
    if name in _HOMES:
        return getattr(import_module(f"texcore.{_HOMES[name]}"), name)
    if name in __all__ or name in ("collection", "repeats", "report", "sklearn"):
        return import_module(f"texcore.{name}")
    raise AttributeError(f"module 'texcore' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *globals()})
