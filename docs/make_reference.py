"""Build the API reference from the docstrings, into build/reference. Needs pdoc."""

from pathlib import Path

import pdoc

import texcore

# pdoc reads a module's dictionary, which lacks the names that load on first use.
vars(texcore).update({name: getattr(texcore, name) for name in texcore.__all__})

pdoc.render.configure(show_source=False, docformat="numpy")
folder = Path(__file__).parents[1] / "build" / "reference"
pdoc.pdoc("texcore", "texcore.collection", "texcore.repeats", "texcore.sklearn", output_directory=folder)
print(folder / "index.html")
