from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from texcore.collection import _tables
from texcore.collection._tables import Outline, read_features, write_features

NEEDS_ARROW = pytest.mark.skipif(not find_spec("pyarrow"), reason="pyarrow is absent")
FEATURES = np.array([[0.1, -0.0], [0.0, 1e-300], [1 / 3, -2e17]])
PATHS = ["a.png", "-b.png", "'=a/much/longer/name.png"]


def write(path):
    blocks = [
        (
            {"path": PATHS[rows], "label": ["007", "", "x"][rows], "region": [1, 2, 2**40][rows]},
            FEATURES[rows],
        )
        for rows in (slice(2), slice(2, 3))
    ]
    write_features(path, Outline(3, ["one", "two"], ["lbp:points=8,radius=1+2", "blobs"]), blocks)


@pytest.fixture(params=["t.csv", "t.npz", pytest.param("t.parquet", marks=NEEDS_ARROW)])
def path(request, tmp_path):
    return tmp_path / request.param


def test_blocks_come_back_bit_for_bit(path):
    write(path)
    table = read_features(path)
    assert table.features.tobytes() == FEATURES.tobytes()
    assert (table.feature_names, table.descriptors) == (["one", "two"], ["lbp:points=8,radius=1+2", "blobs"])
    assert (table.paths.tolist(), table.labels.tolist()) == (PATHS, ["007", "", "x"])
    assert table.regions.tolist() == [1, 2, 2**40]


def test_other_tools_read_them(path):
    pd = pytest.importorskip("pandas")
    write(path)
    if path.suffix == ".npz":
        with np.load(path) as archive:
            found = archive["features"]
    else:
        found = (pd.read_csv if path.suffix == ".csv" else pd.read_parquet)(path)[["one", "two"]]
    np.testing.assert_allclose(found, FEATURES, rtol=1e-14)


def test_a_newer_or_cut_file_is_refused(path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(_tables, "VERSION", 3)
        write(path)
    with pytest.raises(ValueError, match=r"version is 3.*upgrade"):
        read_features(path)
    write(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match=r"cannot read .*damaged"):
        read_features(path)


def test_joined_and_resaved_csv_files(tmp_path):
    path = tmp_path / "t.csv"
    write(path)
    text = path.read_text()
    path.write_text(f"{text}\n,,,\n{text}", encoding="utf-8-sig", newline="\r\n")
    assert_array_equal(read_features(path).features, np.vstack([FEATURES] * 2))
    path.write_text(text + text.replace("blobs", "car"))
    with pytest.raises(ValueError, match="different descriptors"):
        read_features(path)
    path.write_text(text.replace(",", ";"))
    with pytest.raises(ValueError, match="comma-separated"):
        read_features(path)


@pytest.mark.parametrize(("version", "method"), [(1, "boxes"), (2, "auto")])
def test_an_older_table_names_the_method_that_made_it(path, monkeypatch, version, method):
    monkeypatch.setattr(_tables, "VERSION", version)
    write_features(
        path, Outline(1, ["d"], ["fractal_dimension:method=auto"]), [({"path": ["a"]}, np.ones((1, 1)))]
    )
    monkeypatch.undo()
    assert read_features(path).descriptors == [f"fractal_dimension:method={method}"]
