"""A feature function with its options, its distance and what it has learned."""

from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from texcore import distances
from texcore._core.arrays import Array, Doubles
from texcore._core.gate import MAX_CHANNELS
from texcore.batch import Images, Source, extract_rows
from texcore.catalogue import Entry, lookup
from texcore.distances import Distance, State
from texcore.spec import format_spec, parse_spec


class Descriptor:
    """A catalogue name, a spec such as `"lbp:points=16,radius=2"` or your own function, with its options."""

    def __init__(
        self, method: str | Callable[..., ArrayLike], *, distance: str | None = None, **options: Any
    ) -> None:
        self.entry: Entry | None = None
        if isinstance(method, str):
            self.name, from_spec = parse_spec(method)
            options = from_spec | options
            from_spec_distance = options.pop("distance", None)
            distance = distance or from_spec_distance
            self.entry = lookup(self.name)
            self.function: Callable[..., ArrayLike] = self.entry.function
            for key in options.keys() - self.entry.defaults.keys():
                known = ", ".join(self.entry.defaults)
                raise ValueError(f"{self.name} has no option {key!r}; it takes {known}")
        else:
            self.name, self.function = getattr(method, "__name__", "function"), method
        self.options = options
        self.spec = format_spec(self.name, options | {"distance": distance})
        chosen = distance or (self.entry.distance if self.entry else "l2")
        self.distance: Distance = chosen(self._all_options) if callable(chosen) else distances.named(chosen)
        self.learned: dict[str, Array] = {}
        self.distance_state: State | None = None
        self._length: int | None = None

    @property
    def _all_options(self) -> dict[str, Any]:
        return {**(self.entry.defaults if self.entry else {}), **self.options}

    def __call__(self, image: ArrayLike, mask: ArrayLike | None = None) -> Doubles:
        """The features of one image."""
        extra = {} if mask is None else {"mask": mask}
        return np.asarray(self.function(image, **(self.options | self.learned), **extra), np.float64)

    def fit(self, images: Iterable[Source], labels: ArrayLike | None = None) -> Self:
        """Learn the dictionary and the feature spreads, where the descriptor has them."""
        images = Images(images)
        self.fit_features(images, labels)
        return self.fit_distance(self.extract(images), labels) if self.distance.learn else self

    def fit_features(self, images: Iterable[Source], labels: ArrayLike | None = None) -> Self:
        """The first half of `fit`: learn what extraction needs, such as a texton dictionary."""
        if self.entry and self.entry.learn:
            images = Images(images)
            classes = np.zeros(len(images), int) if labels is None else np.asarray(labels)
            self.learned = self.entry.learn(images, classes, self._all_options)
        return self

    def fit_distance(self, features: ArrayLike, labels: ArrayLike | None = None) -> Self:
        """The second half of `fit`: learn what the distance needs from rows that are already extracted."""
        if self.distance.learn:
            rows = distances.as_rows("features", features)
            self.distance_state = self.distance.learn(rows, None if labels is None else np.asarray(labels))
        return self

    def extract(self, images: Iterable[Source], *, progress: Callable[[int], None] | None = None) -> Doubles:
        """The `(n_images, n_features)` rows of arrays or files. `progress(n)` hears of n more done."""
        rows = extract_rows(self, Images(images), progress)
        self._length = rows.shape[1]
        return rows

    def distances(self, queries: ArrayLike, references: ArrayLike) -> Doubles:
        """The `(n_queries, n_references)` distances. Before `fit`, spreads come from the references."""
        return self.distance(queries, references, self.distance_state)

    @property
    def feature_names(self) -> list[str]:
        """A name for each column of the last `extract`; before any, for a grey image."""
        if self.entry is None:
            return [f"{self.name}_{index}" for index in range(self._length or 0)]
        for channels in range(1, MAX_CHANNELS + 1):
            names = self.entry.names(self._all_options | self.learned, channels)
            if self._length in (None, len(names)):
                return names
        raise ValueError(f"{self.name} has no names for {self._length} features")
