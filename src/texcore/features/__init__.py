"""Descriptors: one image in, one 1-D float64 vector out."""

from importlib import import_module
from pkgutil import iter_modules

__all__: list[str] = []
for _found in iter_modules(__path__):
    _module = import_module(f"{__name__}.{_found.name}")
    for _name in getattr(_module, "__all__", ()):
        globals()[_name] = getattr(_module, _name)
        __all__ += [_name]
