"""The rows of the papers' tables, under the papers' labels and with their settings."""

from texcore._core import options
from texcore.evaluation._methods import Method

SUITES: dict[str, tuple[Method, ...]] = {}


def suite(name: str) -> list[Method]:
    """The rows of a paper's table, `"uhl-wimmer"` or `"vacha-haindl"`, to pass as a protocol's descriptors."""
    return list(SUITES[options.choice("suite", name, SUITES)])
