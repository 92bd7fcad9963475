"""Every descriptor, named once. The CLI, adapters, common tests, benchmarks and docs all read this."""

from importlib import import_module
from pkgutil import iter_modules

from texcore._core import options
from texcore.catalogue._entry import Entry, Options

__all__ = ["CATALOGUE", "Entry", "Options", "lookup"]

CATALOGUE: dict[str, Entry] = {
    entry.name: entry
    for found in iter_modules(__path__)
    for entry in getattr(import_module(f"{__name__}.{found.name}"), "ENTRIES", ())
}


def lookup(name: str) -> Entry:
    return CATALOGUE[options.choice("descriptor", name, CATALOGUE)]
