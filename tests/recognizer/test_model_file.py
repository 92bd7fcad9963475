import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.images import PHOTOGRAPHS, texture
from texcore import Descriptor, Recognizer
from texcore.descriptor._catalogue import CATALOGUE

IMAGES = [texture((128, 128), name) for name in PHOTOGRAPHS]
QUERIES = [texture((140, 150), name) for name in PHOTOGRAPHS[:2]]


def assert_same_answers(model, twin):
    expected, found = model.match(QUERIES), twin.match(QUERIES)
    for field in expected.dtype.names:
        assert_array_equal(found[field], expected[field])


def weighted(image, weights=(1, 1)):
    return np.multiply([image.mean(), image.std()], weights)


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "model.npz"
    Recognizer("lbp:mapping=riu2,distance=l1_std").fit(IMAGES, PHOTOGRAPHS).save(path)
    return path


def rewrite(path, header=None, **changes):
    with np.load(path) as archive:
        arrays = dict(archive)
    arrays["header"] = json.dumps(json.loads(arrays["header"].item()) | (header or {}))
    np.savez(path, **{key: value for key, value in (arrays | changes).items() if value is not None})


@pytest.mark.parametrize("spec", [*CATALOGUE, "lbp:radius=1+2,distance=fc3,scale_search=1.5"])
def test_round_trip(spec, tmp_path):
    model = Recognizer(spec, threshold=1e9, unknown=-1).fit(IMAGES[:2], [5, 3])
    model.save(tmp_path / "model")
    twin = Recognizer.load(tmp_path / "model")
    assert_same_answers(model, twin)
    assert (twin.threshold, twin.unknown) == (1e9, -1)


def test_a_change_of_defaults_leaves_a_saved_model_alone(tmp_path, monkeypatch):
    model = Recognizer("lbp").fit(IMAGES, PHOTOGRAPHS)
    model.save(tmp_path / "model.npz")
    expected = model.match(QUERIES).distance
    monkeypatch.setattr(CATALOGUE["lbp"].function, "__defaults__", (8, 3))
    monkeypatch.setitem(CATALOGUE, "lbp", replace(CATALOGUE["lbp"], distance="l1"))
    assert not np.array_equal(Recognizer("lbp").fit(IMAGES, PHOTOGRAPHS).match(QUERIES).distance, expected)
    assert_array_equal(Recognizer.load(tmp_path / "model.npz").match(QUERIES).distance, expected)


def test_an_own_function_is_passed_again(saved):
    with pytest.raises(ValueError, match="leave out function="):
        Recognizer.load(saved, function=weighted)
    model = Recognizer(Descriptor(weighted, weights=np.array([2, 5]))).fit(IMAGES, PHOTOGRAPHS)
    model.save(saved)
    assert_same_answers(model, Recognizer.load(saved, function=weighted))
    with pytest.raises(ValueError, match=r"your own function 'weighted'.*function="):
        Recognizer.load(saved)


def test_a_failed_save_keeps_the_old_file(saved, monkeypatch):
    before, model = saved.read_bytes(), Recognizer.load(saved)

    def full_disk(stream, array):
        stream.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"header": {"version": 3}}, "version is 3.*upgrade"),
        ({"header": {"format": "texcore features"}}, "not 'texcore model'"),
        ({"header": {"descriptor": "future"}}, "no descriptor 'future'; upgrade"),
        ({"header": {"settings": {"future": 1}}}, "no option 'future'.*upgrade"),
        ({"header": {"descriptor": "scale_ladder", "settings": {"network": "v99"}}}, "newer.*network='v99'"),
        ({"header": {"threshold": "far"}}, "damaged"),
        ({"labels": np.array([{}, {}, {}])}, "damaged.*pickle"),
        ({"labels": ["one"]}, "damaged"),
        ({"sources": None}, "damaged"),
        ({"groups": np.zeros(3)}, "damaged"),
        ({"header": {"temperature": -1}}, "damaged"),
        ({"features": np.full((3, 10), np.nan)}, "damaged"),
        ({"features": np.ones((3, 11))}, "damaged"),
        ({"distance.gain": np.ones(4)}, "damaged"),
        ({"distance.gain": np.full(10, np.nan)}, "damaged"),
    ],
)
def test_a_newer_or_altered_file_is_refused(saved, changes, message):
    rewrite(saved, **changes)
    with pytest.raises(ValueError, match=rf"cannot read .*model\.npz: .*{message}"):
        Recognizer.load(saved)


def test_other_files_are_refused(saved, tmp_path):
    np.savez(tmp_path / "other.npz", x=1)
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.npy", bytes(10**7))
    huge = io.BytesIO()
    np.lib.format.write_array_header_1_0(huge, {"descr": "<f8", "fortran_order": False, "shape": (10**14,)})
    with zipfile.ZipFile(saved, "a") as archive:
        archive.writestr("huge.npy", huge.getvalue())
    for path in (
        tmp_path / "other.npz",
        tmp_path / "bomb.npz",
        saved,
        tmp_path / "absent",
        tmp_path,
        __file__,
    ):
        with pytest.raises(ValueError, match=r"^cannot read"):
            Recognizer.load(path)


def test_damaged_bytes_are_refused_or_harmless(saved):
    whole, model, random = saved.read_bytes(), Recognizer.load(saved), np.random.default_rng(0)
    refused = 0
    for trial in range(400):
        data, place = bytearray(whole), random.integers(len(whole))
        if trial % 4:
            data[place] ^= 1 << random.integers(8)
        else:
            del data[place : place + random.choice([1, 100, len(whole)])]
        saved.write_bytes(data)
        try:
            twin = Recognizer.load(saved)
        except ValueError:
            refused += 1
        else:
            assert_same_answers(model, twin)
    assert refused > 300


def test_a_scrambled_header_is_refused_or_usable(saved):
    whole, random = saved.read_bytes(), np.random.default_rng(1)
    with np.load(saved) as archive:
        header = json.loads(archive["header"].item())
    oddities = [None, True, -1, 0.5, 10**30, "", "lbp", [], [[1]], {}, {"a": 1}, float("nan")]
    refused = 0
    for trial in range(200):
        odd = oddities[random.integers(len(oddities))]
        setting = {"settings": header["settings"] | {random.choice(list(header["settings"])): odd}}
        saved.write_bytes(whole)
        rewrite(saved, setting if trial % 2 else {random.choice(list(header)): odd})
        try:
            model = Recognizer.load(saved)
        except ValueError:
            refused += 1
        else:
            assert np.isfinite(model.match(QUERIES).distance).all()
    assert refused > 100


@pytest.mark.parametrize("spec", ["surface", ["surface", "lbp:mapping=riu2"]], ids=["alone", "joined"])
def test_each_learned_array_is_checked(spec, tmp_path):
    path, images = tmp_path / "model.npz", [image[top : top + 48, :48] for top in (0, 48) for image in IMAGES]
    Recognizer(spec).fit(images, PHOTOGRAPHS * 2).save(path)
    whole = path.read_bytes()
    with np.load(path) as archive:
        learned = {key: archive[key] for key in archive if key.startswith("distance.")}
    assert len(learned) >= 4
    for key, array in learned.items():
        for damaged in (array * np.nan, np.ones(7)):
            path.write_bytes(whole)
            rewrite(path, **{key: damaged})
            with pytest.raises(ValueError, match="damaged"):
                Recognizer.load(path)
