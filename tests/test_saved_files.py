"""Files written by earlier releases still open, and still mean the same."""

import hashlib
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.fixtures.make import FOLDER, LABELS, MODELS, REGIONS, pictures
from texcore import Descriptor, Recognizer
from texcore._algorithms.ladder_network import NETWORK_FILE
from texcore._storage.archive import MODEL_VERSION
from texcore.collection import _tables, read_features


def assert_same_rows(found, saved):
    """Each column to within what other arithmetic may change, in a thresholded feature too."""
    assert found.shape == saved.shape
    sizes = np.abs(saved).max(axis=0)
    # A column near 0, such as a bin of a few pixels, is judged by the typical column instead.
    tolerances = 0.01 * np.maximum(sizes, 0.1 * np.median(sizes[sizes > 0]))
    assert not np.flatnonzero((np.abs(found - saved) > tolerances).any(axis=0)).tolist()


@pytest.mark.parametrize("name", ["car", "glcm", "lbp"])
def test_the_row_check_notices_the_loss_of_a_small_column(name):
    saved = Recognizer.load(FOLDER / "models-1" / f"{name}.npz").features
    order = np.abs(saved).max(axis=0).argsort()
    for column in order[len(order) // 10 :]:
        if saved[:, column].any():
            with pytest.raises(AssertionError):
                assert_same_rows(saved * (np.arange(len(order)) != column), saved)


def test_every_descriptor_has_a_saved_model():
    saved = {path.stem for path in FOLDER.glob(f"models-{MODEL_VERSION}/*.npz")}
    assert saved >= set(MODELS), "run python -m tests.fixtures.make"


@pytest.mark.filterwarnings("ignore:affine_regions found no region")  # ripples have no corners
@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("models-*/*.npz")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_model(path):
    model, answers = Recognizer.load(path), json.loads(path.with_suffix(".json").read_text())
    assert_same_rows(model.descriptor.extract(pictures()), model.features[:3])
    matches = model.match(pictures(zoom=1.4))
    assert matches.label.tolist() == answers["label"]
    assert_allclose(matches.zoom, answers["zoom"])
    for field in ("distance", "margin"):
        assert_allclose(matches[field], answers[field], atol=0.02 * max(answers["distance"]), err_msg=field)


@pytest.mark.parametrize("version", range(1, _tables.VERSION + 1))
@pytest.mark.parametrize("suffix", ["csv", "npz", "parquet"])
def test_feature_table(suffix, version):
    if suffix == "parquet":
        pytest.importorskip("pyarrow")
    table = read_features(FOLDER / f"features-{version}.{suffix}")
    keys = zip(table.paths, table.labels, table.regions, strict=True)
    assert list(keys) == [(f"{label}.png", label, region) for label in LABELS for region in (3, 7)]
    start = 0
    for descriptor in map(Descriptor, table.descriptors):
        rows = descriptor.extract(pictures(), regions=REGIONS)
        columns = slice(start, start := start + rows.shape[1])
        assert_same_rows(rows, table.features[:, columns])
        assert descriptor.feature_names == table.feature_names[columns]
    assert start == len(table.feature_names)


def test_saved_rows_name_their_network():
    """Weights that are trained again need a new `network=` name, and these must stay under the old one."""
    assert Descriptor("scale_ladder").settings["network"] == "v1"
    assert hashlib.sha256(NETWORK_FILE.read_bytes()).hexdigest().startswith("bf7300ff78d46207")
