"""Several descriptors as one, whose distance is a weighted mean of a learned cosine for each."""

import copy
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from texcore._algorithms import discriminant
from texcore._algorithms.surface_distance import VIEW_SEARCH
from texcore._batch import Images, Source
from texcore._core.arrays import Array, Doubles
from texcore.descriptor import Descriptor
from texcore.distances import DISTANCES, Distance, State

MOST_PARTS = 16


class Joined(Descriptor):
    """A row holds each part's features and then their lengths, which can depend on the images' channels."""

    _lengths: list[int]

    def __init__(self, parts: Sequence[Descriptor]) -> None:
        if not 1 <= len(parts) <= MOST_PARTS:
            raise ValueError(f"the list has {len(parts)} descriptors; give 1 to {MOST_PARTS}")
        if any(isinstance(part, Joined) for part in parts):
            raise TypeError("a joined descriptor cannot be joined again; give one flat list")
        self.options, self.scale_search = {}, None
        self._take([copy.copy(part) for part in parts])

    def __call__(self, image: ArrayLike, mask: ArrayLike | None = None) -> Doubles:
        return join([part(image, mask) for part in self.parts])

    def fit_features(self, images: Iterable[Source], labels: ArrayLike | None = None) -> Self:
        images = Images(images)
        self._take([copy.copy(part).fit_features(images, labels) for part in self.parts])
        return self

    def with_options(self, /, **changes: Any) -> Descriptor:
        if changes:
            raise ValueError(f"{min(changes)}= cannot go to a list of descriptors; set it on one of them")
        return Joined([part.with_options() for part in self.parts])

    def fit_distance(self, features: ArrayLike, labels: ArrayLike | None = None) -> Self:
        super().fit_distance(features, labels)
        return self.sized_by(np.asarray(features))

    def sized_by(self, rows: Doubles) -> Self:
        self._lengths = [part.stop - part.start for part in columns_of(rows, len(self.parts))]
        return self

    def names_for(self, rows: ArrayLike) -> list[str]:
        return (copy.copy(self).sized_by(np.atleast_2d(rows)) if np.ndim(rows) else self).feature_names

    @property
    def feature_names(self) -> list[str]:
        names = [
            f"d{number}_{name}"
            for number, part in enumerate(self.parts, 1)
            for name in (part.names_for(self._lengths[number - 1]) if self._lengths else part.feature_names)
        ]
        return names + [f"d{number}_length" for number in range(1, len(self.parts) + 1)]

    @property
    def name(self) -> str:
        return " + ".join(part.name for part in self.parts)

    @property
    def spec(self) -> str:
        return " + ".join(part.spec for part in self.parts)

    @property
    def settings(self) -> dict[str, Any]:
        return {"parts": [part.settings for part in self.parts]}

    @property
    def learned(self) -> dict[str, Array]:
        return {}

    @property
    def learns(self) -> bool:
        return any(part.learns for part in self.parts)

    @property
    def takes_mask(self) -> bool:
        return all(part.takes_mask for part in self.parts)

    @property
    def builtin(self) -> bool:
        return all(part.builtin for part in self.parts)

    def __repr__(self) -> str:
        return f"[{', '.join(map(repr, self.parts))}]"

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.distance = _joined_distance(self.experts)

    @property
    def experts(self) -> list[Distance]:
        """For each part, a distance on the scale of one less a cosine."""
        return [_expert(part.distance) for part in self.parts]

    def _take(self, parts: list[Descriptor]) -> None:
        self.parts = parts
        self._lengths = []
        self.distance, self.distance_state, self._length = _joined_distance(self.experts), None, None


def join(vectors: Sequence[Doubles]) -> Doubles:
    return np.concatenate([*vectors, [len(vector) for vector in vectors]])


def columns_of(rows: Doubles, n_parts: int) -> list[slice]:
    """Where each part lies in joined rows."""
    lengths = rows[:, -n_parts:]
    whole = (lengths == np.rint(lengths[0])).all() and lengths.min() >= 1
    if not whole or lengths[0].sum() + n_parts != rows.shape[1]:
        raise ValueError("features are not rows of these joined descriptors; use model.descriptor.extract")
    ends = np.cumsum(lengths[0]).astype(int).tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def part_state(state: State, index: int) -> State:
    prefix = f"{index}."
    return {key.removeprefix(prefix): value for key, value in state.items() if key.startswith(prefix)}


def _joined_distance(experts: list[Distance]) -> Distance:
    def learn(rows: Doubles, labels: Array | None) -> State:
        state = {"weights": np.full(len(experts), 1 / len(experts))}
        for index, (expert, columns) in enumerate(zip(experts, columns_of(rows, len(experts)), strict=True)):
            assert expert.learn
            state |= {
                f"{index}.{key}": value for key, value in expert.learn(rows[:, columns], labels).items()
            }
        return state

    def prepare(rows: Doubles, state: State) -> Array:
        weights = state["weights"]
        if weights.shape != (len(experts),) or not (weights.min() >= 0 and 0.99 < weights.sum() < 1.01):
            raise ValueError("the fitted weights are not those of these descriptors; fit them again")
        fields = {"weights": np.broadcast_to(weights, (len(rows), len(experts)))}
        for index, (expert, columns) in enumerate(zip(experts, columns_of(rows, len(experts)), strict=True)):
            fields[f"{index}"] = expert.prepare(
                np.ascontiguousarray(rows[:, columns]), part_state(state, index)
            )
        return _records(fields)

    def compare(queries: Array, references: Array) -> Doubles:
        total = np.zeros((len(queries), len(references)))
        for index, weight in enumerate(references["weights"][0]):
            if weight:
                total += weight * experts[index].compare(queries[f"{index}"], references[f"{index}"])
        return total

    for index, expert in enumerate(experts):
        if expert.zoom:
            return Distance("joined", compare, prepare, learn, partial(_zoom_of, expert, f"{index}"))
    return Distance("joined", compare, prepare, learn)


def _zoom_of(expert: Distance, field: str, queries: Array, references: Array) -> Doubles:
    assert expert.zoom
    return expert.zoom(*(np.ascontiguousarray(rows[field]) for rows in (queries, references)))


def _records(fields: dict[str, Array]) -> Array:
    layout = np.dtype([(name, array.dtype, array.shape[1:]) for name, array in fields.items()], align=True)
    records = np.empty(len(next(iter(fields.values()))), layout)
    for name, array in fields.items():
        records[name] = array
    return records


def _expert(own: Distance) -> Distance:
    if own is VIEW_SEARCH:
        return own
    if DISTANCES.get(own.name) is own:
        return Distance(
            own.name, _compare_cosines, partial(_prepare_cosine, own.name), partial(_learn_cosine, own.name)
        )
    return _rescaled(own)


def _evened(name: str, rows: Doubles) -> Doubles:
    """Rows in which a plain Euclidean distance is near to the named one."""
    if name in ("chi2", "loglik"):
        return np.asarray(np.sqrt(np.maximum(rows, 0)))
    if name == "cosine":
        return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300))
    return rows


def _learn_cosine(name: str, rows: Doubles, labels: Array | None) -> State:
    classes = np.arange(len(rows)) if labels is None else np.unique(labels, return_inverse=True)[1]
    chosen = discriminant.sample(classes, discriminant.MOST_ROWS, 6)
    sample, classes = _evened(name, rows[chosen]), classes[chosen]
    centre, deviations = sample.mean(axis=0), sample.std(axis=0)
    gains = np.ones_like(centre)
    if name.endswith("_std") or name == "fc3":
        gains = np.divide(1, deviations, out=np.zeros_like(centre), where=deviations > 1e-12 * abs(centre))
    gains /= np.linalg.norm(gains * deviations) or np.linalg.norm(centre) or 1
    gains *= discriminant.feature_gains((sample - centre) * gains, classes)
    state = {"centre": centre, "gains": gains / (np.linalg.norm(gains * deviations) or 1)}
    return state | discriminant.learn_whitening(_lifted(sample, state), classes, len(rows))


def _lifted(rows: Doubles, state: State) -> Doubles:
    """Centred rows and a constant, without which a cosine could not tell near from far along one line."""
    if not state["centre"].shape == state["gains"].shape == rows.shape[1:]:
        raise ValueError(f"rows have {rows.shape[1]} features, but the distance was fitted on others")
    return np.column_stack([(rows - state["centre"]) * state["gains"], np.full(len(rows), 0.5)])


def _prepare_cosine(name: str, rows: Doubles, state: State) -> Array:
    discriminant.whitened_length(state, rows.shape[1] + 1)
    vectors = discriminant.whitened(_lifted(_evened(name, rows), state), state)
    return _records({"vectors": vectors, "inverses": discriminant.inverse_norms(vectors)})


def _compare_cosines(queries: Array, references: Array) -> Doubles:
    return discriminant.cosine_distances(
        queries["vectors"], queries["inverses"], references["vectors"], references["inverses"]
    )


def _rescaled(own: Distance) -> Distance:
    """A distance of its own kind, such as a search over zoom, divided by its usual size."""

    def learn(rows: Doubles, labels: Array | None) -> State:
        state = dict(own.learn(rows, labels)) if own.learn else {}
        some = own.prepare(np.ascontiguousarray(rows[:: -(-len(rows) // 40)]), state)
        apart = own.compare(some, some)[np.triu_indices(len(some), 1)]
        return state | {"usual": np.array((np.median(apart) if len(apart) else 0) or 1.0)}

    def prepare(rows: Doubles, state: State) -> Array:
        prepared = own.prepare(rows, {key: value for key, value in state.items() if key != "usual"})
        return _records({"own": prepared, "usual": np.full(len(rows), state["usual"])})

    def compare(queries: Array, references: Array) -> Doubles:
        found = own.compare(*(np.ascontiguousarray(rows["own"]) for rows in (queries, references)))
        return np.asarray(np.minimum(found * (0.7 / references["usual"]), 2))

    return Distance(own.name, compare, prepare, learn, own.zoom and partial(_zoom_of, own, "own"))
