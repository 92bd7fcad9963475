import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from texcore import Descriptor
from texcore.descriptor._catalogue import CATALOGUE
from texcore.descriptor._spec import format_spec, parse_spec


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("lbp", {}),
        ("lbp:", {}),
        (" lbp: points = 16 , radius=2.5", {"points": 16, "radius": 2.5}),
        ("lbp:radius=1,3,grey=True", {"radius": (1, 3), "grey": True}),
        ("lbp:radius=(1, 3)", {"radius": (1, 3)}),
        ("lbp:features=variance+asm + imc1,e", {"features": ("variance", "asm", "imc1", "e")}),
        ("lbp:offsets=[(0, 1), (+2, -1)],radius=(2,)", {"offsets": (0, 1, 2, -1), "radius": 2}),
        ("lbp:value-range=-1e+3+1e+3,mapping=none", {"value_range": (-1000, 1000), "mapping": "none"}),
    ],
)
def test_parse(spec, options):
    assert parse_spec(spec) == ("lbp", options)


@pytest.mark.parametrize(
    "spec", ["lbp:points", "lbp:=3", "lbp:points=", "lbp:a=1,a=2", "lbp:a=" + "1" * 5000]
)
def test_malformed(spec):
    with pytest.raises(ValueError, match="descriptor spec"):
        parse_spec(spec)


@pytest.mark.parametrize("name", CATALOGUE)
def test_defaults_survive_a_round_trip(name):
    defaults = {key: value for key, value in CATALOGUE[name].defaults.items() if value is not None}
    flat = {key: tuple(np.ravel(value)) if np.ndim(value) else value for key, value in defaults.items()}
    assert parse_spec(format_spec(name, defaults)) == (name, flat)


def test_arrays_are_spelled_out_or_told_apart():
    options = {"radius": np.array([1, 2.5]), "points": range(8, 17, 8), "grey": np.True_}
    assert format_spec("lbp", options) == "lbp:radius=1.0+2.5,points=8+16,grey=true"
    specs = {format_spec("dense_sift", {"dictionary": np.full((2, 128), value)}) for value in (0.1, 0.1, 0.2)}
    assert len(specs) == 2


PIECES = [*CATALOGUE, *":=,+()-. \0", "radius", "distance", "l1", "true", "nan", "1", "1e999", "9" * 400]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(["", "lbp:", "lbp:radius="]), st.lists(st.sampled_from(PIECES) | st.text(max_size=3)))
def test_any_text_is_a_descriptor_or_a_clear_error(start, pieces):
    with contextlib.suppress(ValueError, TypeError):
        assert Descriptor(start + "".join(pieces)).name in CATALOGUE
