import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.images import PHOTOGRAPHS, disc, texture
from texcore import Descriptor, distances, features
from texcore.descriptor import CATALOGUE

IMAGES = [texture((48, 56), name) for name in PHOTOGRAPHS]


def moments(image, power=2, mask=None):
    pixels = image if mask is None else image[mask]
    return [pixels.mean(), (pixels.astype(float) ** power).mean()]


def test_spec_keywords_and_function_agree():
    expected = features.lbp(IMAGES[0], points=16, radius=2)
    for descriptor in (
        Descriptor("lbp:points=16,radius=2"),
        Descriptor("lbp:points=16,radius=3", radius=2),
        Descriptor(features.lbp, points=16, radius=2),
    ):
        assert_array_equal(descriptor(IMAGES[0]), expected)
        assert descriptor.distance.name == "chi2"
        assert descriptor.spec == "lbp:points=16,radius=2"


def test_repr_rebuilds_the_descriptor():
    descriptor = Descriptor("lbp:radius=1+2,distance=l1,scale_search=true")
    assert repr(descriptor) == "Descriptor('lbp', radius=(1, 2), distance='l1', scale_search=2.0)"
    assert eval(repr(descriptor)).spec == descriptor.spec == Descriptor(descriptor.spec).spec
    assert repr(Descriptor(moments, power=3)) == "Descriptor(moments, power=3)"


@pytest.mark.parametrize(
    ("method", "options", "error", "message"),
    [
        ("lpb", {}, ValueError, "'lpb' is not known; use .*'lbp'"),
        ("lbp", {"radios": 2}, ValueError, "no option 'radios'; it takes points, radius"),
        ("lbp:radius=0", {}, ValueError, "radius=0"),
        ("lbp:mapping=uniform", {}, ValueError, "mapping='uniform'"),
        ("lbp", {"points": "many"}, TypeError, "points='many'"),
        ("lbp:distance=manhattan", {}, ValueError, "distance='manhattan'"),
        ("lbp:scale_search=yes", {}, TypeError, "scale_search='yes'"),
        ("lbp:scale_search=100", {}, ValueError, "scale_search=100"),
        (moments, {"order": 3}, TypeError, "moments cannot take .*order"),
        (7, {}, TypeError, "descriptor=7"),
    ],
)
def test_wrong_options_are_refused_at_once(method, options, error, message):
    with pytest.raises(error, match=message):
        Descriptor(method, **options)


@pytest.mark.parametrize("name", CATALOGUE)
def test_resolved_settings_build_the_same_descriptor(name):
    settings = Descriptor(name).settings
    assert settings.keys() >= CATALOGUE[name].defaults.keys()
    assert Descriptor(name, **settings).settings == settings


def test_pickle_keeps_what_was_fitted():
    descriptor = Descriptor("lbp", distance="l1_std", scale_search=1.5).fit(IMAGES)
    twin = pickle.loads(pickle.dumps(descriptor))
    rows = twin.extract(IMAGES)
    assert_array_equal(twin.distances(rows, rows[:1]), descriptor.distances(rows, rows[:1]))
    assert twin.distances(rows, rows[:1])[1] > 0  # one reference alone would give no deviations


def test_fitted_deviations_come_from_the_training_images():
    descriptor = Descriptor(moments, distance="l2_std").fit(IMAGES)
    rows = descriptor.extract(IMAGES)
    expected = distances.pairwise(rows / rows.std(axis=0), rows[:2] / rows.std(axis=0))
    assert_allclose(descriptor.distances(rows, rows[:2]), expected, atol=1e-12)
    with pytest.raises(ValueError, match="fitted on rows of 2 features"):
        descriptor.distances(rows[:, :1], rows[:, :1])


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["a", "b"], "labels has shape"), (["a", None, "b"], "missing"), (["a", np.nan, "b"], "missing")],
)
def test_wrong_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        Descriptor("lbp").fit(IMAGES, labels)


def test_names_follow_fit_and_extract_changes_nothing():
    descriptor, colour = Descriptor("lbp", mapping="riu2"), [texture((32, 32, 3))]
    before = pickle.dumps(descriptor)
    rows = descriptor.extract(colour)
    assert pickle.dumps(descriptor) == before
    assert (len(descriptor.feature_names), len(descriptor.names_for(rows))) == (10, 30)
    descriptor.fit(colour).extract(IMAGES)
    assert descriptor.feature_names == descriptor.names_for(rows[0]) == descriptor.names_for(30)
    with pytest.raises(ValueError, match="does not give 31 features"):
        descriptor.names_for(31)
    assert Descriptor(partial(moments, power=3)).fit(IMAGES).feature_names == ["moments_0", "moments_1"]


@pytest.mark.parametrize(
    ("name", "option"), [(name, option) for name, entry in CATALOGUE.items() for option in entry.defaults]
)
def test_every_option_is_checked_without_running_the_function(name, option):
    with pytest.raises((TypeError, ValueError), match=option):
        Descriptor(name, **{option: 1j})


def test_a_class_for_each_image_does_not_give_textons_to_each():
    images = np.random.default_rng(0).random((300, 20, 20))
    descriptor = Descriptor("dense_sift", step=1).fit_features(images, range(300))
    assert len(descriptor.learned["dictionary"]) == 2500


@pytest.mark.parametrize(
    ("result", "error", "message"),
    [
        (None, TypeError, "returned None"),
        ({"mean": 1}, TypeError, "real numbers"),
        ([1j], TypeError, "real numbers"),
        (np.eye(2), ValueError, r"shape \(2, 2\)"),
        ([], ValueError, "shape"),
        ([1, [2, 3]], ValueError, "unequal length"),
        ([1, np.nan], ValueError, "NaN"),
    ],
)
def test_what_a_function_returns_is_checked(result, error, message):
    with pytest.raises(error, match=rf"images\[0\]: function .*{message}"):
        Descriptor(lambda image: result).extract(IMAGES)


def test_a_number_is_a_vector_and_a_reused_buffer_is_copied():
    assert_array_equal(Descriptor(np.max).extract(IMAGES), [[image.max()] for image in IMAGES])
    buffer = np.zeros(1)

    def into_buffer(image):
        buffer[0] = image.sum()
        return buffer

    first = Descriptor(into_buffer)(IMAGES[0])
    Descriptor(into_buffer)(IMAGES[1])
    assert first[0] == IMAGES[0].sum()


def test_a_function_honours_a_mask_or_refuses_it():
    image, mask = IMAGES[0], disc((48, 56))
    for found in (
        Descriptor(moments)(image, mask * 255),
        Descriptor(moments)(np.ma.array(image, mask=~mask)),
    ):
        assert_array_equal(found, moments(image, mask=mask))
    with pytest.raises(ValueError, match="takes no mask="):
        Descriptor(np.mean)(np.ma.array(image, mask=~mask))
