"""Users' objects and plugins: fitted on copies, saved without code, and imported only when the user asks."""

import json
import pickle
import sys
import threading
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.images import PHOTOGRAPHS, texture
from texcore import Descriptor
from texcore._core.errors import Refusal
from texcore.descriptor import _catalogue, from_arrays, plugins, register, to_arrays
from texcore.repeats import seeded_features

IMAGES = [texture((48, 56), name) for name in PHOTOGRAPHS]
MODULE = "def extremes(image, gain=1):\n    return [gain * float(image.min()), float(image.max())]\n"


class ClassGaps:
    """How far an image's mean lies from each class's."""

    distance = "l1"

    def __init__(self, gain=1):
        self.gain, self.means, self.fits = gain, {}, 0

    def fit(self, images, labels):
        self.means = {str(label): image.mean() for image, label in zip(images, labels, strict=True)}
        self.feature_names = [f"gap_{label}" for label in self.means]
        self.fits += 1

    def __call__(self, image):
        return [self.gain * (image.mean() - mean) for mean in self.means.values()]


class Centred:
    __slots__ = ("centre",)

    def fit(self, images):
        self.centre = np.mean([image[0, :4] for image in images], axis=0)

    def __call__(self, image):
        return image[0, :4] - self.centre


class Projected:
    def __init__(self):
        from sklearn.decomposition import PCA

        self.pca, self.summarise = PCA(2), np.mean

    def fit(self, images, labels=None):
        self.pca.fit([self.summarise(image, axis=0) for image in images])
        return self

    def __call__(self, image):
        return self.pca.transform([self.summarise(image, axis=0)])[0]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path not in ("", ".")])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own_module.py").write_text(MODULE)
    yield
    sys.modules.pop("own_module", None)
    _catalogue.REGISTERED.clear()


def reloaded(descriptor, supplied=None):
    header, arrays = to_arrays(descriptor, "second.")
    assert all(key.startswith("second.") for key in arrays)
    return from_arrays(
        json.loads(json.dumps(header)), arrays, len(descriptor.feature_names), "second.", supplied
    )


def test_an_object_is_fitted_on_a_copy_each_time():
    mine = ClassGaps(gain=2)
    descriptor = Descriptor(mine).fit(IMAGES[:2], ["x", "y"]).fit(IMAGES, PHOTOGRAPHS)
    assert (mine.fits, descriptor.function.fits, descriptor.with_options().function.fits) == (0, 1, 0)
    means = np.mean(IMAGES, axis=(1, 2))
    assert_allclose(descriptor.extract(IMAGES), 2 * (means[:, None] - means))
    assert descriptor.feature_names == [f"gap_{name}" for name in PHOTOGRAPHS]
    assert (descriptor.distance.name, descriptor.learns, Descriptor(np.ptp).learns) == ("l1", True, False)
    assert_array_equal(pickle.loads(pickle.dumps(descriptor))(IMAGES[0]), descriptor(IMAGES[0]))
    repeated = seeded_features(Descriptor(mine), IMAGES, PHOTOGRAPHS, IMAGES, [0, 1])
    assert_array_equal(repeated, [descriptor.extract(IMAGES)] * 2)


def test_labels_may_be_missing_on_either_side():
    assert Descriptor(ClassGaps).fit(IMAGES).feature_names == ["gap_0"]
    assert_allclose(Descriptor(Centred()).fit(IMAGES, PHOTOGRAPHS).extract(IMAGES).sum(axis=0), 0, atol=1e-9)


def test_what_cannot_be_fitted_is_refused():
    locked = ClassGaps()
    locked.lock = threading.Lock()
    with pytest.raises(TypeError, match=r"cannot be copied.*pass its class"):
        Descriptor(locked).fit(IMAGES)
    with pytest.raises(TypeError, match="hides the fit"):
        Descriptor(partial(ClassGaps()))
    with pytest.raises(TypeError, match="__call__"):
        Descriptor(object)
    with pytest.raises(TypeError, match="cannot take the options"):
        Descriptor(ClassGaps, loss=2)


@pytest.mark.parametrize(
    ("given", "again"),
    [(ClassGaps(gain=3), ClassGaps()), (Centred(), Centred), (Projected, Projected)],
    ids=["attributes", "slots", "nested estimator"],
)
def test_what_an_object_learned_is_saved(given, again):
    descriptor = Descriptor(given, distance="l2_std").fit(IMAGES, PHOTOGRAPHS)
    twin, rows = reloaded(descriptor, again), descriptor.extract(IMAGES)
    assert_array_equal(twin.extract(IMAGES), rows)
    assert_array_equal(twin.distances(rows, rows[:1]), descriptor.distances(rows, rows[:1]))
    assert_array_equal(reloaded(twin, again).extract(IMAGES), rows)
    with pytest.raises(Refusal, match="no fit method"):
        reloaded(descriptor, np.ptp)


def test_what_is_not_data_is_never_dropped_in_silence():
    class Drawing(ClassGaps):
        def fit(self, images, labels):
            super().fit(images, labels)
            self.generator = np.random.default_rng(0)

    with pytest.raises(TypeError, match=r"cannot save Drawing\.generator.*__getstate__"):
        to_arrays(Descriptor(Drawing).fit(IMAGES))


def test_an_own_distance_is_passed_again():
    def largest_gap(query, reference):
        return np.abs(query - reference).max()

    descriptor = Descriptor("glcm", distance=largest_gap).fit(IMAGES)
    rows = descriptor.extract(IMAGES)
    twin = reloaded(descriptor, Descriptor("glcm", distance=largest_gap))
    assert_array_equal(twin.distances(rows, rows), np.abs(rows[:, None] - rows).max(axis=2))
    with pytest.raises(Refusal, match="your own distance"):
        reloaded(descriptor)
    register(np.ptp, distance=largest_gap)
    descriptor = Descriptor("ptp").fit(IMAGES)
    _catalogue.REGISTERED.clear()
    with pytest.raises(Refusal, match="had a function as its distance"):
        reloaded(descriptor, np.ptp)


def test_a_registered_name_serves_in_specs_and_files():
    register(np.ptp, "span", distance="cosine", feature_names=["a", "b"])
    descriptor = Descriptor("span:axis=0").fit([IMAGES[0][:, :2]])
    twin = reloaded(descriptor)
    assert (twin.name, twin.distance.name, twin.feature_names) == ("span", "cosine", ["a", "b"])
    with pytest.raises(ValueError, match="2 different feature_names for 56 features"):
        twin.names_for(twin(IMAGES[0]))
    for name in ("lbp", "two words", "os.system"):
        with pytest.raises(ValueError, match="name="):
            register(np.ptp, name)


@pytest.mark.parametrize("name", ["own_module.extremes", "installed_extremes"])
def test_only_the_user_makes_it_import(name, tmp_path):
    (record := tmp_path / "site" / "own-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: own\nVersion: 1\n")
    (record / "entry_points.txt").write_text(
        "[texcore.descriptors]\ninstalled_extremes = own_module:extremes\n"
    )
    sys.path.append(str(record.parent))
    descriptor = Descriptor(f"{name}:gain=2").fit(IMAGES)
    del sys.modules["own_module"]
    assert plugins()["installed_extremes"] == "own_module:extremes"
    for supplied in (None, "lbp", "numpy.ptp"):
        with pytest.raises(Refusal, match="name it again with -d"):
            reloaded(descriptor, supplied)
    assert "own_module" not in sys.modules
    for supplied in (name, ["numpy.ptp", f"{name}:gain=2"]):
        assert_array_equal(reloaded(descriptor, supplied)([[3, 7]]), [6, 7])
    with pytest.raises(Refusal, match="its gain differs"):
        reloaded(descriptor, f"{name}:gain=5")


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("absent.extremes", "No module named 'absent'"),
        ("own_module.absent", "no attribute 'absent'"),
        ("own_module.py", "name it as module.function"),
        ("numpy.pi", "is a float"),
        ("..", "cannot import"),
    ],
)
def test_a_wrong_path_is_explained(path, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Descriptor(path)
