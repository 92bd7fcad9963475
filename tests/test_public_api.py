"""What is public is documented, and what is private stays inside its package."""

import ast
import inspect
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import pytest
from numpydoc.validate import validate

import texcore

PACKAGE = Path(texcore.__file__).parent
# `cli` and `report` serve the command line, and have no Python interface.
PUBLIC = ["texcore"] + [
    f"texcore.{found.name}"
    for found in iter_modules(texcore.__path__)
    if not found.name.startswith("_") and found.name not in ("cli", "report")
]
# A docstring with known sections in order, and each parameter and the result typed and described.
CHECKS = {
    "GL06",
    "GL07",
    "GL08",
    "SS01",
    "PR01",
    "PR02",
    "PR03",
    "PR04",
    "PR07",
    "PR10",
    "RT01",
    "RT03",
    "YD01",
}


def public_objects():
    """Each public function, class and method, under the first name that it has."""
    found = {}
    for module in map(import_module, PUBLIC):
        for name in module.__all__:
            thing = getattr(module, name)
            if inspect.isfunction(thing) or inspect.isclass(thing):
                found.setdefault(thing, f"{module.__name__}.{name}")
    for owner, path in list(found.items()):
        foreign = [
            base for base in getattr(owner, "__mro__", ()) if not base.__module__.startswith("texcore")
        ]
        for name, member in inspect.getmembers(owner, inspect.isroutine) if inspect.isclass(owner) else ():
            inherited = any(hasattr(base, name) for base in foreign)  # such as scikit-learn's get_params
            if not (name.startswith("_") or inherited) and getattr(member, "__name__", "") == name:
                found.setdefault(getattr(member, "__func__", member), f"{path}.{name}")
    return {path: thing for thing, path in found.items()}


OBJECTS = public_objects()


@pytest.mark.parametrize("path", OBJECTS)
def test_docstring_follows_numpydoc(path):
    thing, checks = OBJECTS[path], CHECKS
    if inspect.isclass(thing) and "\nAttributes\n" in (inspect.getdoc(thing) or ""):
        checks = checks if "\nParameters\n" in inspect.getdoc(thing) else checks - {"PR01"}  # a result
    elif "." not in thing.__qualname__:
        checks = checks | {"EX01"}
    assert [message for code, message in validate(path)["errors"] if code in checks] == []


def private_imports(file):
    """What a file imports from under a private name of another package."""
    own = file.relative_to(PACKAGE).parts[0]
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            for alias in node.names:
                path = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
                root, package, *inside = [*path.split("."), ""]
                if root == "texcore" and package != own and any(part.startswith("_") for part in inside):
                    yield f"{file.relative_to(PACKAGE)}: {path}"


def test_no_package_imports_what_is_private_to_another():
    assert [found for file in sorted(PACKAGE.rglob("*.py")) for found in private_imports(file)] == []
