import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from texcore import Descriptor
from texcore.catalogue import CATALOGUE
from texcore.spec import format_spec, parse_spec


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("lbp", {}),
        ("lbp:", {}),
        (" lbp: points = 16 , radius=2.5", {"points": 16, "radius": 2.5}),
        ("lbp:radius=1,3,grey=True", {"radius": (1, 3), "grey": True}),
        ("lbp:radius=(1, 3)", {"radius": (1, 3)}),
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
    assert parse_spec(format_spec(name, defaults)) == (name, defaults)


PIECES = [*CATALOGUE, *":=,+()-. \0", "radius", "distance", "l1", "true", "nan", "1", "1e999", "9" * 400]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(["", "lbp:", "lbp:radius="]), st.lists(st.sampled_from(PIECES) | st.text(max_size=3)))
def test_any_text_is_a_descriptor_or_a_clear_error(start, pieces):
    with contextlib.suppress(ValueError, TypeError):
        assert Descriptor(start + "".join(pieces)).name in CATALOGUE
