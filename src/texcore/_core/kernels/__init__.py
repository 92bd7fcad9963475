"""The compiled kernels, each at the best CPU level that it was built for and this machine runs.

`from texcore._core.kernels import lbp` gives `lbp_avx2` or `lbp_baseline`; `lbp.pyi` types both.
Setting TEXCORE_CPU before the import names the highest level to use; `baseline` is the portable one.
"""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

_cpu = import_module(f"{__name__}.cpu")


def _is_built(name: str, level: str) -> bool:
    return find_spec(f"{__name__}.{name}_{level}") is not None


def _runs(level: str) -> bool:
    """The ladder is built at every level that the build has."""
    return _is_built("ladder", level) and getattr(_cpu, f"has_{level}")()


LEVELS = ("baseline", *filter(_runs, ("avx2", "avx512")))
LEVEL = os.environ.get("TEXCORE_CPU") or LEVELS[-1]
if LEVEL not in LEVELS:
    raise ValueError(f"TEXCORE_CPU={LEVEL!r} is not a level that this CPU runs; use {' or '.join(LEVELS)}")


def __getattr__(name: str) -> ModuleType:
    for level in LEVELS[LEVELS.index(LEVEL) :: -1]:
        if _is_built(name, level):
            return import_module(f"{__name__}.{name}_{level}")
    raise AttributeError(f"there is no kernel called {name!r}")
