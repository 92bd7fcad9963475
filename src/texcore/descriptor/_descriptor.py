"""A feature function with its options, its distance and what it has learned."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from reprlib import repr as brief
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from texcore import distances
from texcore._batch import Images, Overlays, Source, extract_rows
from texcore._core.arrays import Array, Doubles
from texcore._core.gate import without_outliers
from texcore.descriptor._catalogue import Plugin, resolve
from texcore.descriptor._extractors import BuiltIn, Own, extractor
from texcore.descriptor._scale_search import ScaleSearch, largest_zoom
from texcore.descriptor._spec import format_spec, parse_spec
from texcore.distances import Distance, DistanceLike, State

Method = str | Callable[..., ArrayLike]


class Descriptor:
    """A way to describe images and compare them: a feature function, its options and its distance.

    Only `fit` and its two halves change a descriptor. Everything else is safe from several threads.

    Parameters
    ----------
    method : str or callable
        The name of a function of `texcore.features` or of a `register`-ed descriptor, or a dotted path to
        import, each with any options, as in ``"lbp:points=16,radius=2"``. Or your own; see the notes.
    distance : str or callable, optional
        Takes the place of the descriptor's own; anything that `texcore.distances.pairwise` takes.
    scale_search : bool or float, optional
        Describe each image at twelve sizes, and compare two images at the zoom, from 1/2 to 2, where they
        agree best. A number from 1.1 to 8 in place of True sets that largest zoom.
    **options
        Passed to the function, or to the constructor of a class. They are checked at once.

    Attributes
    ----------
    options : dict
        The options that were given.
    scale_search : float or None
        The largest zoom of the search.
    distance : texcore.distances.Distance
        What compares the rows.
    distance_state : mapping or None
        What `fit` learned for the distance, such as each feature's standard deviation.

    Notes
    -----
    Your own descriptor is a function, an object with ``__call__``, or the class of one. It takes an image,
    and ``mask=`` if it can honour one, and returns a 1-D vector of finite numbers. Several threads call it
    at once. These attributes are optional:

    ``fit(images, labels)``
        Called on a deep copy, so your object stays as it is, and no fold of an experiment sees another's.
        `images` is a sequence of arrays, which are masked arrays where there are masks. Without labels,
        the argument is left out if it has a default, and is otherwise all zeros.
    ``feature_names``
        A name for each feature. By default they are numbered.
    ``distance``
        As the parameter. By default ``"l2"``.

    Examples
    --------
    >>> lbp = texcore.Descriptor("lbp", mapping="riu2")
    >>> images = np.random.default_rng(0).random((3, 64, 64))
    >>> rows = lbp.extract(images)
    >>> rows.shape, lbp.distances(rows[:1], rows).shape
    ((3, 10), (1, 3))
    """

    def __init__(
        self,
        method: Method,
        /,
        *,
        distance: DistanceLike | None = None,
        scale_search: bool | float | None = None,
        **options: Any,
    ) -> None:
        if isinstance(method, str):
            method, from_spec = parse_spec(method)
            options = from_spec | options
            distance = _first_given(distance, options.pop("distance", None))
            scale_search = _first_given(scale_search, options.pop("scale_search", None))
        elif isinstance(method, Descriptor):
            raise TypeError(f"{method!r} is a Descriptor already; use it as it is")
        elif not callable(method) and not isinstance(method, Plugin):
            raise TypeError(
                f"descriptor={brief(method)} must be a name, such as 'lbp', a function, or an object with "
                "__call__"
            )
        self._method: str | Plugin = method if isinstance(method, Plugin) else resolve(method)
        self._chosen_distance = distance
        self.options = options
        self.scale_search = largest_zoom(scale_search)
        self.distance_state: State | None
        self._start(extractor(self._method, options))

    def __call__(self, image: ArrayLike, mask: ArrayLike | None = None) -> Doubles:
        """Describe one image.

        Parameters
        ----------
        image : (H, W) or (H, W, C) array_like
            The pixels.
        mask : (H, W) array_like, optional
            Non-zero where pixels count.

        Returns
        -------
        (n_features,) ndarray of float64
            The features.
        """
        if self._search is None:
            return self._extractor(image, mask)
        if self.options.get("value_range") is None:
            image = without_outliers(image, mask)  # the rungs' blur would smear them
        return self._search.features(self._extractor, image, mask, whole=not self.builtin)

    def fit(
        self, images: Iterable[Source], labels: ArrayLike | None = None, *, masks: Overlays = None
    ) -> Self:
        """Learn what the features and the distance need, in place of anything learned before.

        Parameters
        ----------
        images : iterable of array_like or path
            The training images, of any sizes.
        labels : (n_images,) array_like, optional
            Their classes, as strings or numbers.
        masks : array_like, path or list, optional
            As for `extract`.

        Returns
        -------
        Descriptor
            This descriptor.
        """
        images = Images(images, masks)
        self.fit_features(images, labels)
        if self.distance.learn:
            return self.fit_distance(self.extract(images), labels)
        return self.fit_distance(self.extract(images[:1]))  # one row tells the number of features

    def fit_features(self, images: Iterable[Source], labels: ArrayLike | None = None) -> Self:
        """The first half of `fit`: learn what extraction needs, such as a texton dictionary.

        Parameters
        ----------
        images : iterable of array_like or path
            The training images.
        labels : (n_images,) array_like, optional
            Their classes.

        Returns
        -------
        Descriptor
            This descriptor.
        """
        images = Images(images)
        classes = as_labels(np.zeros(len(images), int) if labels is None else labels, len(images))
        if self.learns:
            self._start(self._extractor.fitted(images, classes, labels is not None))
        return self

    def fit_distance(self, features: ArrayLike, labels: ArrayLike | None = None) -> Self:
        """The second half of `fit`: learn what the distance needs, from rows that are extracted already.

        Parameters
        ----------
        features : (n_images, n_features) array_like
            The training rows.
        labels : (n_images,) array_like, optional
            Their classes.

        Returns
        -------
        Descriptor
            This descriptor.
        """
        rows = distances.as_rows("features", features)
        classes = as_labels(np.zeros(len(rows), int) if labels is None else labels, len(rows))
        if self.distance.learn:
            self.distance_state = self.distance.learn(rows, None if labels is None else classes)
        self._length = rows.shape[1]
        return self

    def extract(
        self,
        images: Iterable[Source],
        *,
        masks: Overlays = None,
        regions: Overlays = None,
        executor: Executor | None = None,
        progress: Callable[[int], None] | None = None,
        on_error: str = "raise",
    ) -> Doubles:
        """Describe many images in parallel.

        Parameters
        ----------
        images : iterable of array_like or path
            The images, of any sizes.
        masks : array_like, path or list, optional
            One mask for all the images, or a list with one for each.
        regions : array_like, path or list, optional
            Label images, given likewise. Each label above 0 gives a row, image by image and in rising order.
        executor : concurrent.futures.Executor, optional
            Takes the place of this process's threads. It is sent a file's path, and not its pixels.
        progress : callable, optional
            Called with the number of further images that are done.
        on_error : {"raise", "warn"}, optional
            With ``"warn"``, a bad image gives a row of NaN, and there is one warning for all. A region that
            is too small to describe always does.

        Returns
        -------
        (n_rows, n_features) ndarray of float64
            A row for each image or region. `names_for` names the columns.

        See Also
        --------
        texcore.collection.region_table : The rows of regions, with each one's image and label.
        """
        rows = extract_rows(
            self, Images(images, masks), progress, regions=regions, executor=executor, on_error=on_error
        )
        return rows if len(rows) else np.empty((0, len(self.feature_names)))

    def distances(self, queries: ArrayLike, references: ArrayLike) -> Doubles:
        """Compare rows. Before `fit`, what the distance needs is learned from the references.

        Parameters
        ----------
        queries : (n_queries, n_features) array_like
            Rows from `extract`.
        references : (n_references, n_features) array_like
            Rows from `extract`.

        Returns
        -------
        (n_queries, n_references) ndarray of float64
            The distances.
        """
        if self.distance_state and self._length and np.shape(references)[1:] != (self._length,):
            raise ValueError(
                f"references have shape {np.shape(references)}, but the distance was fitted on rows of "
                f"{self._length} features; fit on images with the same number of channels"
            )
        return self.distance(queries, references, self.distance_state)

    def names_for(self, rows: ArrayLike) -> list[str]:
        """Name the columns of any rows. Their length tells how many channels the images had.

        Parameters
        ----------
        rows : array_like or int
            Rows from `extract`, one row, or the number of features.

        Returns
        -------
        list of str
            A name for each feature.

        Examples
        --------
        >>> lbp = texcore.Descriptor("lbp")
        >>> lbp.feature_names[0], lbp.names_for(lbp(np.zeros((8, 8, 3))))[0]
        ('lbp_p8_r1_0', 'lbp_c0_p8_r1_0')
        """
        return self._names(int(rows) if isinstance(rows, (int, np.integer)) else np.shape(rows)[-1])

    def with_options(self, /, **changes: Any) -> "Descriptor":
        """Make a descriptor like this one that is not fitted.

        Parameters
        ----------
        **changes
            Options, `distance` or `scale_search` to change.

        Returns
        -------
        Descriptor
            The new one.
        """
        return Descriptor(self._method, **(self._given | changes))  # type: ignore[arg-type]

    @property
    def feature_names(self) -> list[str]:
        """The features' names for images like those of `fit`; before it, for grey images."""
        return self._names(self._length)

    @property
    def name(self) -> str:
        """The name, without options."""
        return self._extractor.name

    @property
    def spec(self) -> str:
        """The name and the options that were given, as the command line takes them."""
        chosen = self._chosen_distance
        distance = None if chosen is None else distances.as_distance(chosen).name
        zoom = self.scale_search and f"{self.scale_search:g}"
        return format_spec(self.name, self.options | {"distance": distance, "scale_search": zoom})

    @property
    def settings(self) -> dict[str, Any]:
        """Every option, given or default: ``Descriptor(name, **settings)`` outlasts a change of defaults."""
        own = self._extractor.distance
        distance = _first_given(self._chosen_distance, own if isinstance(own, str) else None)
        return self._extractor.settings | {"distance": distance, "scale_search": self.scale_search}

    @property
    def function(self) -> Callable[..., ArrayLike]:
        """The feature function. For your own object, after `fit`, it is the fitted copy."""
        return self._extractor.function

    @property
    def learned(self) -> dict[str, Array]:
        """The options that `fit` supplied to a built-in function, such as ``"dictionary"``."""
        return self._extractor.learned

    @property
    def learns(self) -> bool:
        """Whether the features depend on `fit`. If not, rows can be shared between folds."""
        return self._extractor.learns

    @property
    def takes_mask(self) -> bool:
        """Whether it can leave out masked pixels."""
        return self._extractor.takes_mask

    @property
    def builtin(self) -> bool:
        """Whether it is one of texcore's own."""
        return isinstance(self._method, str)

    def __repr__(self) -> str:
        shown = "".join(f", {key}={brief(value)}" for key, value in self._given.items() if value is not None)
        return f"Descriptor({repr(self.name) if self.builtin or '.' in self.name else self.name}{shown})"

    def __getstate__(self) -> dict[str, Any]:
        # A distance may hold closures, so it is built again.
        return {key: value for key, value in vars(self).items() if key not in ("distance", "_search")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start(self._extractor, self.distance_state, self._length)

    def _start(self, describe: BuiltIn | Own, state: State | None = None, length: int | None = None) -> None:
        """Take up an extractor, and the distance that goes with it."""
        base = distances.as_distance(_first_given(self._chosen_distance, describe.distance))
        if self.scale_search and base.zoom:
            raise ValueError(f"{describe.name} searches over scale already; leave out scale_search")
        self._search = ScaleSearch(self.scale_search, base) if self.scale_search else None
        self.distance: Distance = self._search.distance if self._search else base
        self._extractor, self.distance_state, self._length = describe, state, length

    @property
    def _given(self) -> dict[str, Any]:
        return self.options | {"distance": self._chosen_distance, "scale_search": self.scale_search}

    @property
    def _n_rungs(self) -> int:
        return self._search.n_rungs if self._search else 1

    def _names(self, length: int | None) -> list[str]:
        names = self._extractor.names(None if length is None else length // self._n_rungs)
        if names is None or (length or 0) % self._n_rungs:
            raise ValueError(f"{self.spec} does not give {length} features for any number of channels")
        if self._search is None:
            return names
        return [f"{name}_rung{rung}" for rung in range(self._n_rungs) for name in names]


def as_descriptor(method: Descriptor | Method) -> Descriptor:
    return method if isinstance(method, Descriptor) else Descriptor(method)


def as_labels(labels: ArrayLike, count: int) -> Array:
    """Check that there is one label, a string or a number, for each of `count` training images."""
    if not count:
        raise ValueError("there are no images to fit on; give at least one")
    array = np.asarray(labels)
    if array.shape != (count,):
        raise ValueError(f"labels has shape {array.shape} for {count} images; give a list with one for each")
    if array.dtype.kind not in "Uuifb":
        array = np.array(array.tolist())
    plain = array.dtype.kind in "Uuifb" and array.shape == (count,) and not np.ma.is_masked(labels)
    if not plain or any(label != label for label in np.asarray(labels, object)):
        raise ValueError(f"labels={brief(array.tolist())} must be strings or numbers, with none missing")
    return array


def _first_given(first: Any, second: Any) -> Any:
    return second if first is None else first
