import hashlib
import json
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from tests.fixtures.make import pictures
from tests.inspector.flaws import cloth, painted
from texcore._storage.archive import read_model, write_model
from texcore.inspector import Inspector

pytestmark = pytest.mark.filterwarnings("ignore:the threshold is a guess")

# Fitted on pictures(zoom)[2][:48, :48] at zooms of 0.98, 1 and 1.02. A released file is never remade.
SAVED = Path(__file__).with_name("inspector-2.npz")


def test_a_released_model_gives_its_answers():
    inspector, image = Inspector.load(SAVED), pictures(1.01)[2]
    found = [
        inspector.threshold,
        *(inspector.inspect(one).score for one in (image, painted(image, "crack", 60, 60)[0])),
    ]
    assert found == pytest.approx(json.loads(SAVED.with_suffix(".json").read_text()), rel=0.02)


def test_the_released_network_is_unchanged():
    weights = (files("texcore.inspector") / "network_v1.npz").read_bytes()
    assert hashlib.sha256(weights).hexdigest()[:16] == "f41bbed5eb9fd026"


@pytest.mark.parametrize("threshold", [None, 7.5])
def test_a_model_comes_back_whole(tmp_path, threshold):
    inspector = Inspector(0.1).fit(
        [np.dstack([cloth(seed + 9 * k, (64, 64)) for k in range(3)]) for seed in range(3)]
    )
    if threshold:
        inspector.threshold = threshold
    inspector.save(tmp_path / "model.npz")
    loaded, image = Inspector.load(tmp_path / "model.npz"), np.dstack([cloth(5)] * 3)
    assert (repr(loaded), loaded.threshold, loaded.false_alarm_rate) == (
        repr(inspector),
        inspector.threshold,
        0.1,
    )
    np.testing.assert_array_equal(loaded.inspect(image).map, inspector.inspect(image).map)


def test_the_size_of_a_model_is_bounded(tmp_path):
    Inspector().fit([cloth(seed, (48, 48)) for seed in range(30)]).save(tmp_path / "model.npz")
    assert (tmp_path / "model.npz").stat().st_size < 230_000


def test_damaged_arrays_are_refused(tmp_path):
    header, arrays = read_model(SAVED, "inspector")
    changes = (
        lambda array: array[..., :-1],
        lambda array: array[..., :0],
        lambda array: array[None],
        lambda array: array * np.nan,
        lambda array: array.astype(np.int32),
        lambda array: None,
    )
    for name in (name for name in arrays if name.startswith("0.2.")):
        for change in changes:
            damaged = {
                key: value
                for key, value in (arrays | {name: change(arrays[name])}).items()
                if value is not None
            }
            write_model(tmp_path / "bad.npz", "inspector", header, damaged)
            with pytest.raises(ValueError, match=r"cannot read .*bad\.npz: it is damaged"):
                Inspector.load(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"network": "v9"}, "upgrade texcore"),
        ({"task": "segmenter"}, "a saved Segmenter"),
        ({"n_channels": 3}, "damaged"),
        ({"gain": -1}, "damaged"),
        ({"is_signed": "no"}, "damaged"),
        ({"threshold": "high"}, "damaged"),
        ({"false_alarm_rate": 2}, "damaged"),
        ({"n_images": 0}, "damaged"),
        ({"n_scales": 2}, "damaged"),
    ],
)
def test_a_damaged_header_is_refused(tmp_path, change, message):
    header, arrays = read_model(SAVED, "inspector")
    write_model(tmp_path / "bad.npz", "inspector", header | change, arrays)
    with pytest.raises(ValueError, match=message):
        Inspector.load(tmp_path / "bad.npz")


def test_a_cut_file_is_refused(tmp_path):
    (tmp_path / "cut.npz").write_bytes(SAVED.read_bytes()[:-200])
    with pytest.raises(ValueError, match="damaged"):
        Inspector.load(tmp_path / "cut.npz")
