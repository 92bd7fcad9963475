"""A feature function with its options, its distance and what it has learned."""

import inspect
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from reprlib import repr as brief
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from texcore import distances
from texcore._batch import Images, Overlays, Source, extract_rows
from texcore._core.arrays import Array, Doubles
from texcore._core.gate import MAX_CHANNELS, admit
from texcore.descriptor._catalogue import CATALOGUE, Entry, lookup
from texcore.descriptor._scale_search import ScaleSearch, largest_zoom
from texcore.descriptor._spec import format_spec, parse_spec
from texcore.distances import Distance, State

Method = str | Callable[..., ArrayLike]


class Descriptor:
    """A catalogue name, a spec such as `"lbp:points=16,radius=2"` or your own function, with its options.

    Your own function takes an image, and `mask=` if it can honour one, and returns a 1-D vector. It is called
    from several threads at once, and compared by L2. `distance` overrides the descriptor's own.
    `scale_search=True` describes each image at twelve sizes, and compares two images at the zoom, from 1/2
    to 2, where they agree best; a number in place of True sets that largest zoom.

    >>> lbp = Descriptor("lbp", mapping="riu2")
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
        distance: str | Distance | None = None,
        scale_search: bool | float | None = None,
        **options: Any,
    ) -> None:
        if isinstance(method, str):
            method, from_spec = parse_spec(method)
            options = from_spec | options
            distance = _first_given(distance, options.pop("distance", None))
            scale_search = _first_given(scale_search, options.pop("scale_search", None))
        elif not callable(method):
            raise TypeError(f"descriptor={brief(method)} must be a name, such as 'lbp', or a function")
        elif isinstance(method, Descriptor):
            raise TypeError(f"{method!r} is a Descriptor already; use it as it is")
        self._method = next((name for name, entry in CATALOGUE.items() if entry.function is method), method)
        self.options = options
        self.chosen_distance = distance
        self.scale_search = largest_zoom(scale_search)
        self.learned: dict[str, Array] = {}
        self.distance_state: State | None = None
        self._length: int | None = None
        self._fitted_length: int | None = None
        self._find_function()
        self._check_options()
        self._find_distance()

    def __call__(self, image: ArrayLike, mask: ArrayLike | None = None) -> Doubles:
        """The features of one image."""
        if self._search is None:
            return self._describe(image, mask)
        return self._search.features(self._describe, image, mask, whole=self.entry is None)

    def fit(
        self, images: Iterable[Source], labels: ArrayLike | None = None, *, masks: Overlays = None
    ) -> Self:
        """Learn the dictionary and the feature spreads, where the descriptor has them."""
        images = Images(images, masks)
        self.fit_features(images, labels)
        return self.fit_distance(self.extract(images), labels) if self.distance.learn else self

    def fit_features(self, images: Iterable[Source], labels: ArrayLike | None = None) -> Self:
        """The first half of `fit`: learn what extraction needs, such as a texton dictionary."""
        images = Images(images)
        classes = as_labels(np.zeros(len(images), int) if labels is None else labels, len(images))
        if self.entry and self.entry.learn:
            self.learned = self.entry.learn(images, classes, self._all_options)
            self.distance_state = self._length = None
        return self

    def fit_distance(self, features: ArrayLike, labels: ArrayLike | None = None) -> Self:
        """The second half of `fit`: learn what the distance needs from rows that are already extracted."""
        rows = distances.as_rows("features", features)
        classes = as_labels(np.zeros(len(rows), int) if labels is None else labels, len(rows))
        if self.distance.learn:
            self.distance_state = self.distance.learn(rows, None if labels is None else classes)
        self._length = self._fitted_length = rows.shape[1]
        return self

    def restore(self, learned: dict[str, Array], distance_state: State | None, length: int) -> Self:
        """Take back what an earlier `fit`, on rows of `length` features, left in the same attributes."""
        self.learned, self.distance_state = learned, distance_state
        self._length = self._fitted_length = length
        return self

    def extract(
        self,
        images: Iterable[Source],
        *,
        masks: Overlays = None,
        regions: Overlays = None,
        executor: Executor | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> Doubles:
        """The `(n_images, n_features)` rows of arrays or files, extracted in parallel.

        `masks` and `regions` are one array or file for all the images, or a list with one for each.
        `regions` are label images: each label above 0 gives a row, image by image and in rising order.
        `executor`, of the `concurrent.futures` kind, takes the place of this process's threads; it is sent
        a file's path and not its pixels. `progress(n)` hears of n more images done.
        """
        rows = extract_rows(self, Images(images, masks), progress, regions=regions, executor=executor)
        if not len(rows):
            return np.empty((0, len(self.feature_names)))
        self._length = rows.shape[1]
        return rows

    def distances(self, queries: ArrayLike, references: ArrayLike) -> Doubles:
        """The `(n_queries, n_references)` distances. Before `fit`, spreads come from the references."""
        if self.distance_state and self._fitted_length and np.shape(references)[1:] != (self._fitted_length,):
            raise ValueError(
                f"references have shape {np.shape(references)}, but the distance was fitted on rows of "
                f"{self._fitted_length} features; fit on images with the same number of channels"
            )
        return self.distance(queries, references, self.distance_state)

    @property
    def feature_names(self) -> list[str]:
        """A name for each column of the last `extract`; before any, for a grey image."""
        return self.names_for(self._length)

    def names_for(self, length: int | None) -> list[str]:
        """The names of `length` features. The length tells how many channels the images had."""
        if self.entry is None:
            per_rung = (length or 0) // (self._search.n_rungs if self._search else 1)
            return self._on_each_rung([f"{self.name}_{index}" for index in range(per_rung)])
        for channels in range(1, MAX_CHANNELS + 1):
            if (names := self.channel_names(channels)) and length in (None, len(names)):
                return names
        raise ValueError(f"{self.spec} does not give {length} features for any number of channels")

    def channel_names(self, channels: int) -> list[str]:
        """A catalogue descriptor's names for images of this many channels; none if it refuses them."""
        assert self.entry
        try:
            return self._on_each_rung(self.entry.names(self._all_options | self.learned, channels))
        except ValueError:
            return []

    @property
    def spec(self) -> str:
        """The name and the options that were given, as the command line takes them."""
        distance = getattr(self.chosen_distance, "name", self.chosen_distance)
        zoom = self.scale_search and f"{self.scale_search:g}"
        return format_spec(self.name, self.options | {"distance": distance, "scale_search": zoom})

    @property
    def settings(self) -> dict[str, Any]:
        """Every option, given or default: `Descriptor(name, **settings)` outlasts a change of defaults."""
        own = self.entry.distance if self.entry else "l2"
        distance = _first_given(self.chosen_distance, own if isinstance(own, str) else None)
        return self._all_options | {"distance": distance, "scale_search": self.scale_search}

    def with_options(self, /, **changes: Any) -> "Descriptor":
        """A descriptor like this one, not fitted, with some options changed."""
        return Descriptor(self._method, **(self._given | changes))

    def __repr__(self) -> str:
        shown = "".join(f", {key}={brief(value)}" for key, value in self._given.items() if value is not None)
        return f"Descriptor({repr(self.name) if self.entry else self.name}{shown})"

    def __getstate__(self) -> dict[str, Any]:
        # The catalogue's distances may hold closures, so they are looked up again by name.
        rebuilt = ("entry", "function", "distance", "_search")
        return {key: value for key, value in vars(self).items() if key not in rebuilt}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._find_function()
        self._find_distance()

    @property
    def _given(self) -> dict[str, Any]:
        return self.options | {"distance": self.chosen_distance, "scale_search": self.scale_search}

    @property
    def _all_options(self) -> dict[str, Any]:
        return {**(self.entry.defaults if self.entry else {}), **self.options}

    def _find_function(self) -> None:
        self.entry: Entry | None = None
        if isinstance(self._method, str):
            self.entry = lookup(self._method)
            self.function: Callable[..., ArrayLike] = self.entry.function
        else:
            self.function = self._method
        inner = self.function.func if isinstance(self.function, partial) else self.function
        self.name: str = getattr(inner, "__name__", type(inner).__name__).replace("<lambda>", "function")
        self.takes_mask = False
        with suppress(ValueError):  # some compiled functions have no signature
            self.takes_mask = "mask" in inspect.signature(self.function).parameters

    def _find_distance(self) -> None:
        chosen = _first_given(self.chosen_distance, self.entry.distance if self.entry else "l2")
        if not isinstance(chosen, Distance):
            own = self.chosen_distance is None and callable(chosen)
            chosen = chosen(self._all_options) if own else distances.named(chosen)
        if self.scale_search and chosen.zoom:
            raise ValueError(f"{self.name} searches over scale already; leave out scale_search")
        self._search = ScaleSearch(self.scale_search, chosen) if self.scale_search else None
        self.distance: Distance = self._search.distance if self._search else chosen

    def _check_options(self) -> None:
        if not self.options:
            return
        if self.entry is None:
            try:
                with suppress(ValueError):
                    inspect.signature(self.function).bind("image", **self.options)
            except TypeError as error:
                raise TypeError(f"{self.name} cannot take the options given: {error}") from None
            return
        for key in self.options:
            if key not in self.entry.defaults:
                known = ", ".join([*self.entry.defaults, "distance", "scale_search"])
                raise ValueError(f"{self.name} has no option {key!r}; it takes {known}")
        # The function's own checks name a wrong option first. Its complaints about the one pixel are dropped.
        about_an_option = tuple(f"{key}=" for key in self.entry.defaults)
        for attempt in (
            partial(self.function, np.zeros((1, 1), np.uint8), **self.options),
            partial(self.entry.names, self._all_options, 1),
        ):
            try:
                with warnings.catch_warnings(action="ignore"):
                    attempt()
            except (ValueError, TypeError) as error:
                if str(error).startswith(about_an_option) and not _about_the_probe(str(error)):
                    raise

    def _on_each_rung(self, names: list[str]) -> list[str]:
        if self._search is None:
            return names
        return [f"{name}_rung{rung}" for rung in range(self._search.n_rungs) for name in names]

    def _describe(self, image: Any, mask: ArrayLike | None) -> Doubles:
        options = self.options | self.learned
        if self.entry is None:
            if mask is not None or np.ma.is_masked(image):
                inside = admit(image, mask, crop=False).mask
                mask = None if inside is None else inside != 0
            image = np.asarray(image)
        if mask is not None:
            if not self.takes_mask:
                raise ValueError(
                    f"{self.name} takes no mask=, so it cannot leave out masked or transparent pixels; "
                    "crop the image, or use a descriptor that takes one"
                )
            options["mask"] = mask
        result: Any = self.function(image, **options)
        return result if self.entry else _as_vector(self.name, result)


def as_descriptor(method: Descriptor | Method) -> Descriptor:
    return method if isinstance(method, Descriptor) else Descriptor(method)


def as_labels(labels: ArrayLike, count: int) -> Array:
    """Check that there is one label, a text or a number, for each of `count` training images."""
    if not count:
        raise ValueError("there are no images to fit on; give at least one")
    array = np.asarray(labels)
    if array.shape != (count,):
        raise ValueError(f"labels has shape {array.shape} for {count} images; give a list with one for each")
    if array.dtype.kind not in "Uuifb":
        array = np.array(array.tolist())
    missing = any(label is None or label != label for label in np.asarray(labels, object))
    if missing or array.dtype.kind not in "Uuifb" or array.shape != (count,):
        raise ValueError(f"labels={brief(array.tolist())} must be texts or numbers, with none missing")
    return array


def _first_given(first: Any, second: Any) -> Any:
    return second if first is None else first


def _about_the_probe(message: str) -> bool:
    return "=None" in message or "image's values" in message or "too small" in message


def _as_vector(name: str, result: Any) -> Doubles:
    """Check and copy what a user's function returned."""
    try:
        vector = np.atleast_1d(result)
    except ValueError:
        raise ValueError(f"{name} returned parts of unequal length; join them with np.concatenate") from None
    if vector.dtype.kind not in "uifb":
        raise TypeError(f"{name} returned {brief(result)}; it must return a vector of real numbers")
    if vector.ndim != 1 or not vector.size:
        raise ValueError(
            f"{name} returned shape {vector.shape}; it must return a 1-D vector, as ravel() gives"
        )
    if np.ma.is_masked(vector) or not np.isfinite(vector).all():
        raise ValueError(f"{name} returned NaN or infinity; features must be finite")
    return np.array(vector, np.float64)
