"""Files written by earlier releases still open, and still mean the same."""

import json

import pytest
from numpy.testing import assert_allclose

from tests.fixtures.make import FOLDER, LABELS, MODELS, pictures
from texcore import Descriptor, Recognizer
from texcore.collection._tables import VERSION, read_features
from texcore.recognizer import _model_file


@pytest.mark.parametrize("version", range(1, _model_file.VERSION + 1))
@pytest.mark.parametrize("name", MODELS)
def test_model(name, version):
    path = FOLDER / f"model-{version}-{name}.npz"
    model, answers = Recognizer.load(path), json.loads(path.with_suffix(".json").read_text())
    assert_allclose(model.descriptor.extract(pictures()), model.features, atol=1e-3)
    matches = model.match(pictures(zoom=1.4))
    assert matches.label.tolist() == answers.pop("label") == LABELS
    for field, expected in answers.items():
        assert_allclose(matches[field], expected, rtol=1e-2, err_msg=field)


@pytest.mark.parametrize("version", range(1, VERSION + 1))
@pytest.mark.parametrize("suffix", ["csv", "npz", "parquet"])
def test_feature_table(suffix, version):
    if suffix == "parquet":
        pytest.importorskip("pyarrow")
    table = read_features(FOLDER / f"features-{version}.{suffix}")
    assert table.paths.tolist() == [f"{label}.png" for label in LABELS]
    assert_allclose(Descriptor(*table.descriptors).extract(pictures()), table.features, atol=1e-3)
