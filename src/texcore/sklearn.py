"""scikit-learn estimators whose samples are images: arrays of any sizes, or paths."""

import copy
import warnings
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
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, column_or_1d
except ImportError as error:
    raise ImportError(
        "texcore.sklearn needs scikit-learn; install it with pip install 'texcore[sklearn]'"
    ) from error

__all__ = ["TextureClassifier", "TextureTransformer"]

_FEW_CLASSES = 5  # so many numbers are classes, even with one image each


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
        if isinstance(self.descriptor, (list, tuple)):
            return Recognizer(self.descriptor).descriptor.with_options(**self._options)
        if isinstance(self.descriptor, Descriptor):
            return (
                self.descriptor.with_options(**self._options) if self._options else copy.copy(self.descriptor)
            )
        return Descriptor(self.descriptor, **self._options)


class TextureTransformer(TransformerMixin, _ImageEstimator):  # type: ignore[misc]
    """Turn images into feature rows, as a step of a pipeline.

    Parameters
    ----------
    descriptor : str, callable or Descriptor, optional
        What describes the images.
    **options
        The descriptor's options. They are parameters too, so that a search can set ``radius`` directly.

    Examples
    --------
    >>> images = np.random.default_rng(0).random((4, 32, 32))
    >>> TextureTransformer("lbp", mapping="riu2").fit_transform(images).shape
    (4, 10)
    """

    def __init__(self, descriptor: Descriptor | Method = "lbp", **options: Any) -> None:
        self.descriptor = descriptor
        self._options = options

    def fit(self, X: Iterable[Source], y: ArrayLike | None = None) -> Self:
        """Learn what extraction needs, such as a texton dictionary, and the columns' names.

        Parameters
        ----------
        X : iterable of array_like or path
            The training images.
        y : (n_images,) array_like, optional
            Their classes. The targets of a regression are ignored.

        Returns
        -------
        TextureTransformer
            This transformer.
        """
        images = Images(X)
        descriptor = self._new_descriptor().fit_features(images, _classes(y))
        self.n_features_out_ = descriptor.extract(images[:1]).shape[1]
        self.descriptor_ = descriptor
        return self

    def fit_transform(self, X: Iterable[Source], y: ArrayLike | None = None) -> Doubles:
        """Fit, then describe the same images.

        Parameters
        ----------
        X : iterable of array_like or path
            The training images.
        y : (n_images,) array_like, optional
            As for `fit`.

        Returns
        -------
        (n_images, n_features) ndarray
            The rows.
        """
        images = list(X) if isinstance(X, Iterator) else X  # a generator can be read only once
        return self.fit(images, y).transform(images)

    def transform(self, X: Iterable[Source]) -> Doubles:
        """Describe images.

        Parameters
        ----------
        X : iterable of array_like or path
            The images.

        Returns
        -------
        (n_images, n_features) ndarray
            The rows.
        """
        check_is_fitted(self)
        rows: Doubles = self.descriptor_.extract(X)
        if not len(rows):
            return np.empty((0, self.n_features_out_))
        if rows.shape[1] != self.n_features_out_:
            raise ValueError(
                f"X gives {rows.shape[1]} features and the training images {self.n_features_out_}, as when "
                "one is grey and the other colour; give images of one kind, or set grey=True"
            )
        return rows

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns.

        Parameters
        ----------
        input_features : object, optional
            Ignored.

        Returns
        -------
        (n_features,) ndarray of str
            The names.
        """
        check_is_fitted(self)
        return np.array(self.descriptor_.names_for(self.n_features_out_), object)


class TextureClassifier(ClassifierMixin, _ImageEstimator):  # type: ignore[misc]
    """A `Recognizer` as a classifier.

    Parameters
    ----------
    descriptor : str, callable, Descriptor or list of them, optional
        As for `Recognizer`.
    **options
        The options of a single descriptor.

    Attributes
    ----------
    recognizer_ : Recognizer
        The fitted model.
    classes_ : ndarray
        Its classes.

    Examples
    --------
    >>> stripes = np.tile([0, 0, 9, 9], (32, 8))
    >>> classifier = TextureClassifier("lbp").fit([stripes, stripes.T], ["upright", "level"])
    >>> classifier.predict([stripes[:20]]).tolist()
    ['upright']
    """

    def __init__(self, descriptor: Any = DEFAULT_DESCRIPTOR, **options: Any) -> None:
        self.descriptor = descriptor
        self._options = options

    def fit(self, X: Iterable[Source], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Take these images as the references.

        Parameters
        ----------
        X : iterable of array_like or path
            The training images.
        y : (n_images,) array_like
            Their classes.
        groups : (n_images,) array_like, optional
            Their specimens, as for `Recognizer.fit`.

        Returns
        -------
        TextureClassifier
            This classifier.
        """
        labels = column_or_1d(y, warn=True)
        with warnings.catch_warnings(action="ignore"):  # one image a class is no sign of a regression here
            check_classification_targets(labels)
        self.recognizer_ = Recognizer(self._new_descriptor()).fit(X, labels, groups=groups)
        self.classes_ = self.recognizer_.classes
        return self

    def predict(self, X: Iterable[Source]) -> Array:
        """Label images.

        Parameters
        ----------
        X : iterable of array_like or path
            The images.

        Returns
        -------
        (n_images,) ndarray
            Their classes.
        """
        check_is_fitted(self)
        return self.recognizer_.predict(X)

    def predict_proba(self, X: Iterable[Source]) -> Doubles:
        """Estimate each class's probability, as `Recognizer.predict_proba` does.

        Parameters
        ----------
        X : iterable of array_like or path
            The images.

        Returns
        -------
        (n_images, n_classes) ndarray
            In the order of `classes_`.
        """
        check_is_fitted(self)
        return self.recognizer_.predict_proba(X)


def _classes(y: ArrayLike | None) -> ArrayLike | None:
    """The targets if they are classes. A regression's would give nearly each image textons of its own."""
    if y is None or np.ndim(y) != 1:
        return None
    targets = np.asarray(y)
    if targets.dtype.kind in "uif":
        whole, n_values = (targets == np.rint(targets)).all(), len(np.unique(targets))
        if not whole or n_values > max(len(targets) / 2, _FEW_CLASSES):
            return None
    return y
