import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from tests.images import PHOTOGRAPHS, texture
from texcore import Descriptor, features

pd = pytest.importorskip("pandas")
pytest.importorskip("sklearn")
from sklearn.base import clone, is_classifier  # noqa: E402
from sklearn.compose import ColumnTransformer  # noqa: E402
from sklearn.exceptions import NotFittedError  # noqa: E402
from sklearn.model_selection import GridSearchCV, cross_val_score  # noqa: E402
from sklearn.neighbors import KNeighborsClassifier  # noqa: E402
from sklearn.pipeline import Pipeline  # noqa: E402

from texcore.sklearn import TextureClassifier, TextureTransformer  # noqa: E402

IMAGES = [
    texture((512, 512), name)[top : top + 128, : 128 + top // 8]
    for name in PHOTOGRAPHS
    for top in range(0, 512, 128)
]
LABELS = np.repeat(PHOTOGRAPHS, 4)


@pytest.mark.parametrize("kind", [TextureTransformer, TextureClassifier])
def test_clone_set_params_and_pickle(kind):
    estimator = kind("lbp", radius=[1, 2]).set_params(mapping="riu2").fit(IMAGES, LABELS)
    use = "predict" if is_classifier(estimator) else "transform"
    assert_array_equal(
        getattr(pickle.loads(pickle.dumps(estimator)), use)(IMAGES), getattr(estimator, use)(IMAGES)
    )
    twin = clone(estimator)
    assert twin.get_params() == {"descriptor": "lbp", "radius": [1, 2], "mapping": "riu2"}
    assert "mapping='riu2'" in repr(twin)
    with pytest.raises(NotFittedError):
        getattr(twin, use)(IMAGES)
    with pytest.raises(ValueError, match="no option 'radios'"):
        twin.set_params(radios=1).fit(IMAGES, LABELS)


def test_options_amend_a_descriptor_and_leave_it_alone():
    given = Descriptor("lbp", points=16)
    rows = TextureTransformer(given, radius=2).fit_transform(iter(IMAGES))
    assert_array_equal(rows, [features.lbp(image, 16, 2) for image in IMAGES])
    assert given.spec == "lbp:points=16"


def test_grid_search_in_two_processes():
    pipeline = Pipeline([("texture", TextureTransformer()), ("vote", KNeighborsClassifier(1))])
    search = GridSearchCV(pipeline, {"texture__radius": [60, 1]}, cv=2, n_jobs=2, error_score="raise")
    assert search.fit(IMAGES, LABELS).best_params_ == {"texture__radius": 1}
    assert search.best_score_ == 1


def test_classifier_cross_validates_on_a_stack():
    stack = np.stack([image[:, :128] for image in IMAGES])
    assert cross_val_score(TextureClassifier("lbp"), stack, LABELS, cv=2).tolist() == [1, 1]
    assert TextureClassifier("lbp").fit(stack, LABELS).classes_.tolist() == sorted(PHOTOGRAPHS)
    with pytest.raises(ValueError, match="continuous"):
        TextureClassifier("lbp").fit(stack, np.linspace(0, 1, 12))


def test_names_and_data_frames(tmp_path):
    table = pd.DataFrame(
        {"path": [str(tmp_path / f"{index}.png") for index in range(2)], "age": [3, 4]}, index=[7, 9]
    )
    for path, name in zip(table.path, PHOTOGRAPHS, strict=False):
        Image.fromarray(texture((32, 32, 3), name)).save(path)
    transformer = TextureTransformer(mapping="riu2").set_output(transform="pandas")
    frame = transformer.fit_transform(table[["path"]])
    assert frame.shape == (2, 30)
    assert (
        list(frame.columns)
        == list(transformer.get_feature_names_out())
        == transformer.descriptor_.names_for(frame)
    )
    assert list(frame.index) == [7, 9]
    both = ColumnTransformer([("texture", TextureTransformer(), "path")], remainder="passthrough")
    assert both.set_output(transform="pandas").fit_transform(table).shape == (2, 3 * 59 + 1)
    with pytest.raises(ValueError, match="grey and the other colour"):
        transformer.transform(IMAGES)
