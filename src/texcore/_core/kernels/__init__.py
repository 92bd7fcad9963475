"""The compiled kernels, at the best CPU level that this machine runs.

`from texcore._core.kernels import lbp` gives `lbp_avx2` or `lbp_baseline`; `lbp.pyi` types both.
Setting TEXCORE_CPU=baseline before the import forces the portable build.
"""

import os
from importlib import import_module
from types import ModuleType

from texcore._core.kernels.cpu import has_avx2

LEVELS = ("baseline", "avx2") if has_avx2() else ("baseline",)
LEVEL = os.environ.get("TEXCORE_CPU") or LEVELS[-1]
if LEVEL not in LEVELS:
    raise ValueError(f"TEXCORE_CPU={LEVEL!r} is not a level that this CPU runs; use {' or '.join(LEVELS)}")


def __getattr__(name: str) -> ModuleType:
    try:
        return import_module(f"{__name__}.{name}_{LEVEL}")
    except ModuleNotFoundError as error:
        raise AttributeError(f"there is no kernel called {name!r}") from error
