"""The examples in docstrings, the README and the manual run as printed."""

import doctest
import re
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import numpy as np
import pytest

import texcore
from texcore.cli import COMMANDS
from texcore.descriptor import BUILT_IN
from texcore.distances import as_distance

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
MODULES = [
    found.name for found in walk_packages(texcore.__path__, "texcore.") if ".kernels." not in found.name
]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def page_id(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")


@pytest.mark.parametrize(
    "name", [name for name in MODULES if ">>>" in Path(import_module(name).__file__).read_text("utf-8")]
)
def test_docstrings(name):
    results = doctest.testmod(import_module(name), extraglobs={"np": np, "texcore": texcore})
    assert results.attempted
    assert not results.failed


@pytest.mark.parametrize("page", [page for page in PAGES if python_blocks(page)], ids=page_id)
def test_page_examples(page):
    exec(compile("\n".join(python_blocks(page)), page_id(page), "exec"), {"__name__": "example"})


def links(page):
    found = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8"))
    return [((page.parent / target).resolve() if target else page, anchor) for target, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=page_id)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


def test_the_readme_lists_every_page():
    listed = {target for target, _ in links(ROOT / "README.md")}
    assert {page.resolve() for page in ROOT.glob("docs/*.md")} <= listed


@pytest.mark.parametrize("command", COMMANDS)
def test_shell_examples_use_real_options(cli, command):
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    lines = re.findall(rf"\btexcore {command} ([^`#\n]*)", text)
    option = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")
    assert set(option.findall(" ".join(lines))) <= set(option.findall(cli(command, "--help").out))


def catalogue_row(name, page):
    entry = BUILT_IN[name]
    grey, rgb = (len(entry.names(entry.defaults, channels)) for channels in (1, 3))
    length = "learned" if entry.learn else grey if grey == rgb else f"{grey}, {rgb}"
    mask = "yes" if entry.takes_mask else "no"
    return (
        f"| [`{name}`]({page}) | {entry.summary} | {length} | `{as_distance(entry.distance).name}` | {mask} |"
    )


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_manual_lists_each_descriptor_as_the_catalogue_has_it(name):
    pages = [page for page in ROOT.glob("docs/descriptors/*.md") if f"`{name}`" in page.read_text("utf-8")]
    table = (ROOT / "docs/choosing.md").read_text("utf-8").splitlines()
    assert {catalogue_row(name, f"descriptors/{page.name}") for page in pages} & set(table)
