"""scikit-learn estimators whose samples are images: arrays of any sizes, or paths."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from texcore._batch import Images, Source
from texcore._core.arrays import Array, Doubles
from texcore.descriptor import Descriptor, Method
from texcore.recognizer import DEFAULT_DESCRIPTOR, Recognizer

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
    from sklearn.utils.multiclass import check_classification_targets, type_of_target
    from sklearn.utils.validation import check_is_fitted, column_or_1d
except ImportError as error:
    raise ImportError(
        "texcore.sklearn needs scikit-learn; install it with pip install 'texcore[sklearn]'"
    ) from error

__all__ = ["TextureClassifier", "TextureTransformer"]


class _ImageEstimator(BaseEstimator):  # type: ignore[misc]
    """The descriptor's options are parameters too, so that a search can set `radius` directly."""

    descriptor: Descriptor | Method
    _options: dict[str, Any]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {**super().get_params(deep), **self._options}

    def set_params(self, **params: Any) -> Self:
        own = {key: params.pop(key) for key in self._get_param_names() if key in params}
        super().set_params(**own)
        self._options = self._options | params
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array, tags.input_tags.string = False, True, True
        return tags

    def _new_descriptor(self) -> Descriptor:
        if isinstance(self.descriptor, Descriptor):
            return (
                self.descriptor.with_options(**self._options) if self._options else copy.copy(self.descriptor)
            )
        return Descriptor(self.descriptor, **self._options)


class TextureTransformer(TransformerMixin, _ImageEstimator):  # type: ignore[misc]
    """Images to feature rows. `descriptor` is a spec, a `Descriptor` or a function; `options` go to it.

    `fit` learns a texton dictionary, if the descriptor has one, and the columns' names.

    >>> images = np.random.default_rng(0).random((4, 32, 32))
    >>> TextureTransformer("lbp", mapping="riu2").fit_transform(images).shape
    (4, 10)
    """

    def __init__(self, descriptor: Descriptor | Method = "lbp", **options: Any) -> None:
        self.descriptor = descriptor
        self._options = options

    def fit(self, X: Iterable[Source], y: ArrayLike | None = None) -> Self:
        images = Images(X)
        descriptor = self._new_descriptor().fit_features(images, _classes(y))
        self.n_features_out_ = descriptor.extract(images[:1]).shape[1]
        self.descriptor_ = descriptor
        return self

    def fit_transform(self, X: Iterable[Source], y: ArrayLike | None = None) -> Doubles:
        images = list(X) if isinstance(X, Iterator) else X  # a generator can be read only once
        return self.fit(images, y).transform(images)

    def transform(self, X: Iterable[Source]) -> Doubles:
        check_is_fitted(self)
        rows = copy.copy(self.descriptor_).extract(X)
        if rows.shape[1] != self.n_features_out_:
            raise ValueError(
                f"X gives {rows.shape[1]} features and the training images {self.n_features_out_}, as when "
                "one is grey and the other colour; give images of one kind, or set grey=True"
            )
        return rows

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array(self.descriptor_.feature_names, object)


class TextureClassifier(ClassifierMixin, _ImageEstimator):  # type: ignore[misc]
    """A `Recognizer` as a classifier: the nearest training image, under the descriptor's own distance.

    `descriptor` and `options` are as for `TextureTransformer`. The fitted model is `recognizer_`.

    >>> stripes = np.tile([0, 0, 9, 9], (32, 8))
    >>> classifier = TextureClassifier("lbp").fit([stripes, stripes.T], ["upright", "level"])
    >>> classifier.predict([stripes[:20]]).tolist()
    ['upright']
    """

    def __init__(self, descriptor: Descriptor | Method = DEFAULT_DESCRIPTOR, **options: Any) -> None:
        self.descriptor = descriptor
        self._options = options

    def fit(self, X: Iterable[Source], y: ArrayLike) -> Self:
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
        self.recognizer_ = Recognizer(self._new_descriptor()).fit(X, labels)
        self.classes_ = self.recognizer_.classes
        return self

    def predict(self, X: Iterable[Source]) -> Array:
        check_is_fitted(self)
        return self.recognizer_.predict(X)


def _classes(y: ArrayLike | None) -> ArrayLike | None:
    """The targets if they are classes. A regression's targets would give each image textons of its own."""
    return y if y is not None and type_of_target(y) in ("binary", "multiclass") and np.ndim(y) == 1 else None
