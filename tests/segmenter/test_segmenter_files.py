"""Saved segmenters. Run as `python -m tests.segmenter.test_segmenter_files` to add a missing fixture."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.segmenter.scenes import coating, layout, mosaic, strokes
from texcore import Recognizer
from texcore.segmenter import Segmenter

FOLDER = Path(__file__).parents[1] / "fixtures" / "segmenters"
METHODS = ("regions-1", "u-net-1", "perceptron-1")


def fitted(method):
    if method == "regions-1":
        return Segmenter().fit(mosaic(layout()), strokes(layout()))
    image, truth = coating(0)
    return Segmenter(detail="fine").fit(
        image, truth if method == "u-net-1" else truth * (np.arange(128) % 16 == 0)
    )


def query(method):
    return mosaic(layout().T, 256) if method == "regions-1" else np.load(FOLDER / "coating.npy")


@pytest.mark.parametrize("method", METHODS)
def test_saved_models_answer_as_they_did(method, tmp_path):
    model = Segmenter.load(FOLDER / f"{method}.npz")
    labels = model.segment(query(method))
    # The search for regions may improve, but a classifier of pixels is fixed by its weights.
    assert np.mean(labels == np.load(FOLDER / f"{method}-labels.npz")["labels"]) > (
        0.97 if method == "regions-1" else 0.998
    )
    model.save(tmp_path / "again.npz")
    np.testing.assert_array_equal(Segmenter.load(tmp_path / "again.npz").segment(query(method)), labels)


def test_options_and_colours_are_kept(tmp_path):
    colours = np.uint8([[0, 0, 0], [255, 0, 0], [0, 255, 0], [0, 0, 255]])
    model = Segmenter(3, shrink=2, seed=9).fit(mosaic(layout(400)), colours[strokes(layout(400))])
    model.save(tmp_path / "model.npz")
    loaded = Segmenter.load(tmp_path / "model.npz")
    assert (repr(loaded), loaded.colours) == (repr(model), {1: (255, 0, 0), 2: (0, 255, 0), 3: (0, 0, 255)})
    np.testing.assert_array_equal(
        loaded.predict_proba(query("regions-1")), model.predict_proba(query("regions-1"))
    )


@pytest.mark.parametrize("method", METHODS)
def test_any_damaged_array_is_refused(method, tmp_path):
    arrays = dict(np.load(FOLDER / f"{method}.npz"))
    for name in [
        name for name in arrays if name != "header" and not name.startswith(("weights.1", "weights.2"))
    ]:
        for damaged in arrays[name][..., :-1], arrays[name] * np.nan, arrays[name].astype(str):
            np.savez(tmp_path / "bad.npz", **arrays | {name: damaged})
            with pytest.raises(ValueError, match=r"cannot read .*bad\.npz: it is damaged"):
                Segmenter.load(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"method": "regions 9"}, "upgrade texcore"),
        ({"version": 99}, "upgrade texcore"),
        ({"method": "u-net 1"}, "damaged"),
        ({"shrink": 3}, "damaged"),
        ({"colours": [[1, 2, 3]]}, "damaged"),
        ({"settings": {"seed": -1}}, "damaged"),
    ],
)
def test_a_changed_header_is_refused(change, message, tmp_path):
    arrays = dict(np.load(FOLDER / "regions-1.npz"))
    np.savez(
        tmp_path / "bad.npz", **arrays | {"header": json.dumps(json.loads(arrays["header"].item()) | change)}
    )
    with pytest.raises(ValueError, match=message):
        Segmenter.load(tmp_path / "bad.npz")


def test_other_files_are_refused(tmp_path):
    (tmp_path / "cut.npz").write_bytes((FOLDER / "regions-1.npz").read_bytes()[:-200])
    with pytest.raises(ValueError, match="damaged"):
        Segmenter.load(tmp_path / "cut.npz")
    with pytest.raises(ValueError, match=r"Segmenter\.load"):
        Recognizer.load(FOLDER / "regions-1.npz")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    if not (FOLDER / "coating.npy").exists():
        np.save(FOLDER / "coating.npy", coating(5, 96)[0])
    for missing in (method for method in METHODS if not (FOLDER / f"{method}.npz").exists()):
        made = fitted(missing)
        made.save(FOLDER / f"{missing}.npz")
        np.savez_compressed(FOLDER / f"{missing}-labels.npz", labels=made.segment(query(missing)))
