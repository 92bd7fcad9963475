"""The distance between `surface` rows: a learned cosine, at the zoom where two pictures agree best.

Each view of a picture anchors a vector, made of that view and three bands of the coarser ones. If a query
shows a texture s views larger than a reference does, its anchor s resembles the reference's first.
"""

import numpy as np

from texcore._algorithms import discriminant
from texcore._algorithms.surface import BLOCKS, CHROMA, COLUMNS, LENGTH, N_VIEWS, VIEW_NAMES
from texcore._core.arrays import Array, Doubles
from texcore.distances import Distance, State

N_ANCHORS = 10
SHIFTS = np.arange(1 - N_ANCHORS, N_ANCHORS)  # in views, two to an octave

_BANDS = ((0,), (1,), (2, 3), (4, 5))  # views past the anchor
_BAND_WEIGHTS = np.array([1, 0.9, 0.75, 0.6])
_HALF_WEIGHT_PIXELS = 25_000
_FEWEST_PIXELS = 900  # in an anchor past the first
_AMPLE_PIXELS = 80_000  # a view of this size is as good a start as a finer one
# A far shift leaves fewer views to compare, which match by chance more easily.
_PENALTIES = np.interp(abs(SHIFTS), [0, 2, 3, 4], [1, 1.04, 1.15, 1.25])
_OTHER_SIZE = SHIFTS**2 / (SHIFTS**2 + 0.5)
_BLOCK = 256  # rows whose anchors are made at once

# Each kind of evidence: its block, whether it is of chroma, its usual standard deviation between textures,
# and its weight with one reference a class and with several. From one, only what is invariant can be trusted.
_EVIDENCE: list[tuple[str, bool, float, float, float]] = [
    ("code", False, 0.11, 1, 1),
    ("shape", False, 0.7, 0.1, 1),
    ("direction", False, 0.075, 0.01, 0.1),
    ("contrast", False, 0.57, 0.012, 0.1),
    ("contrast", True, 0.8, 0.25, 0.35),
    ("colour", False, 0.085, 0, 0.15),
    ("colour", True, 0.17, 0.4, 1.2),
]
_CENTRING = 0.7
_MOST_CHROMA = 0.35
_LEAST_NEED, _FULL_NEED = 0.25, 0.08  # the second is a share of references that are confused
_TWINS, _DIRECTION_GAIN = 0.18, 4  # classes nearer than the first are all but equal
_IS_DIRECTION = np.isin(VIEW_NAMES, BLOCKS["direction"])
_ABSOLUTE = np.arange(len(VIEW_NAMES)) >= COLUMNS["contrast"].start  # these have no natural centre


def _tables(rows: Doubles) -> Doubles:
    if rows.shape[1] != LENGTH:
        raise ValueError(f"features have {rows.shape[1]} columns, and surface has {LENGTH}; pass whole rows")
    return rows.reshape(len(rows), N_VIEWS, len(VIEW_NAMES))


def _pooling() -> Doubles:
    """`(N_ANCHORS, n_bands, N_VIEWS)`: each view's weight in each band."""
    weights = np.zeros((N_ANCHORS, len(_BANDS), N_ANCHORS + 6))
    for anchor in range(N_ANCHORS):
        for band, views in enumerate(_BANDS):
            weights[anchor, band, np.add(anchor, views)] = 2 ** (-np.arange(len(views)) / 2)
    return weights[..., :N_VIEWS]


_POOLING = _pooling()


def _bands(tables: Doubles, anchors: Array) -> tuple[Doubles, Doubles]:
    """For `(n_rows, k)` anchors: each band's mean features, and the weight that its pixel count earns."""
    pixels = np.maximum(tables[:, None, None, :, 0], 0)
    weights = _POOLING[anchors] * (pixels > 0)
    counts = ((weights > 0) * pixels).sum(axis=3, keepdims=True)
    weights /= np.maximum(weights.sum(axis=3, keepdims=True), 1e-9)
    means = (weights.reshape(len(tables), -1, N_VIEWS) @ tables).reshape(*weights.shape[:3], -1)
    return means, np.sqrt(counts / (counts + _HALF_WEIGHT_PIXELS)) * _BAND_WEIGHTS[:, None]


def is_coloured(rows: Doubles) -> Array:
    return _coloured(_tables(rows))


def _coloured(tables: Doubles) -> Array:
    return np.asarray(tables[:, 0, CHROMA].any(axis=1))


def _n_ample(tables: Doubles) -> Array:
    """How many views lead up to the last with ample pixels. Finer ones may hold only a sample of theirs."""
    return np.asarray(((tables[:, :N_ANCHORS, 0] >= _AMPLE_PIXELS) * np.arange(1, N_ANCHORS + 1)).max(axis=1))


def _centred(bands: Doubles, coloured: Array, centre: Doubles) -> Doubles:
    """A grey picture is taken to have the usual colour, so that it compares with all alike."""
    bands -= centre
    if not coloured.all():
        bands[~coloured] *= ~CHROMA
    return bands


def _tempered(bands: Doubles) -> Doubles:
    """Chroma cut down to at most a share of the rest, so that garish colours cannot hide the texture."""
    squares = np.einsum("...bf,...bf->...f", bands, bands)
    limit = _MOST_CHROMA * (squares @ ~CHROMA) / np.maximum(squares @ CHROMA, 1e-30)
    if (limit < 1).any():
        bands *= np.where(CHROMA, np.sqrt(np.minimum(limit, 1))[..., None], 1)[..., None, :]
    return bands


def _learn(rows: Doubles, labels: Array | None) -> State:
    classes = np.arange(len(rows)) if labels is None else np.unique(labels, return_inverse=True)[1]
    chosen = discriminant.sample(classes, discriminant.MOST_ROWS, 6)
    tables, classes = _tables(rows), classes[chosen]
    starts = np.maximum(_n_ample(tables)[chosen] - 1, 0)
    blocks = [slice(top, top + _BLOCK) for top in range(0, len(chosen), _BLOCK)]
    found = [_bands(tables[chosen[block]], starts[block, None]) for block in blocks]
    bands, trust = (np.concatenate(parts)[:, 0] for parts in zip(*found, strict=True))
    coloured = _coloured(tables[:, :1][chosen])

    n_classes = len(np.unique(classes))
    n_spare = len(classes) - n_classes
    if len(np.unique(classes[coloured])) < 0.9 * n_classes:  # colour would favour the classes that have it
        coloured[:] = False
    counted = trust * np.where(coloured[:, None, None], 1, ~CHROMA)
    totals = counted.sum(axis=0)
    mean = np.einsum("rbf,rbf->bf", counted, bands) / np.maximum(totals, 1e-9)
    present = (totals > 0) | ~_ABSOLUTE

    def scaled(centre: Doubles, gains: Doubles, weights: Array) -> Doubles:
        return _tempered(_centred(bands.copy(), coloured, centre) * gains * weights).reshape(len(bands), -1)

    # What the references teach may not hold under another zoom or light, so learn no more than they need.
    need = discriminant.confusion(scaled(mean * _ABSOLUTE, _prior_gains(0) * present, trust), classes)
    need = min(_LEAST_NEED + need / _FULL_NEED, 1)
    shown = need * min(1.15 * n_spare / (n_spare + n_classes / 2 + 2), 1)
    centre = mean * np.where(_ABSOLUTE, 1, _CENTRING * shown * (1 - 1 / n_classes))
    gains = _prior_gains(shown) * present
    if labels is not None and not n_spare and n_classes <= discriminant.FEW_ROWS:
        # One reference a class shows that direction matters only where two classes differ in nothing else.
        turned = gains * np.where(_IS_DIRECTION, _DIRECTION_GAIN, 1)
        plain, directed = (discriminant.among(scaled(centre, each, trust)) for each in (gains, turned))
        gains = turned if ((plain < _TWINS) & (directed > 2 * plain)).any() else gains
    gains *= discriminant.feature_gains(scaled(centre, gains, trust > 0), classes, need).reshape(gains.shape)
    # Many classes also show which features only repeat others. Unlabelled rows may all be of a few.
    between = np.interp(n_classes, [12, 20], [0, 0.3]) * min(25 / n_classes, 125 / len(classes), 1)
    whitening = discriminant.learn_whitening(
        scaled(centre, gains, trust), classes, len(rows), need, 0 if labels is None else between
    )
    return {"centre": centre, "gains": gains, "size": np.array(0.0), **whitening}


def _prior_gains(shown: float) -> Doubles:
    gains = np.zeros(len(VIEW_NAMES))
    for block, chroma, deviation, of_one, of_several in _EVIDENCE:
        columns = np.arange(len(VIEW_NAMES))[COLUMNS[block]]
        columns = columns[CHROMA[columns] == chroma]
        gains[columns] = np.sqrt((of_one + shown * (of_several - of_one)) / len(columns)) / deviation
    return gains


def _prepare(rows: Doubles, state: State) -> Array:
    tables, shape = _tables(rows), (len(_BANDS), len(VIEW_NAMES))
    if state["centre"].shape != shape or state["gains"].shape != shape or not 0 <= state["size"] < np.inf:
        raise ValueError("the fitted distance is not that of surface; fit the descriptor again")
    length = discriminant.whitened_length(state, shape[0] * shape[1])
    layout = [
        ("vectors", "f4", (N_ANCHORS, length)),
        ("inverses", "f8", N_ANCHORS),
        ("ample", "i8"),
        ("size", "f8"),
    ]
    prepared = np.zeros(len(rows), np.dtype(layout, align=True))
    usable = tables[:, :N_ANCHORS, 0] >= _FEWEST_PIXELS
    usable[:, 0] = True
    for top in range(0, len(rows), _BLOCK):
        block = slice(top, top + _BLOCK)
        count = int(np.flatnonzero(usable[block].any(axis=0))[-1]) + 1
        bands, trust = _bands(tables[block], np.arange(count)[None])
        bands = _centred(bands, _coloured(tables[block]), state["centre"])
        bands *= state["gains"]
        bands *= trust * usable[block, :count, None, None]
        bands = _tempered(bands)
        vectors = discriminant.whitened(bands.reshape(-1, shape[0] * shape[1]), state).reshape(
            -1, count, length
        )
        prepared["vectors"][block, :count] = vectors
        prepared["inverses"][block, :count] = discriminant.inverse_norms(vectors)
    prepared["ample"] = _n_ample(tables)
    prepared["size"] = state["size"]
    return prepared


def _at_shift(queries: Array, references: Array, shift: int, depths: tuple[int, int]) -> Doubles | None:
    """The distances at one shift, or None if no pair has it.

    Two large pictures may show only noise at their finest, so their coarser anchors count too, and more.
    """
    first, other = max(shift, 0), max(-shift, 0)
    if first >= depths[0] or other >= depths[1]:
        return None

    def between(step: int) -> Doubles:
        return discriminant.cosine_distances(
            queries["vectors"][:, first + step],
            queries["inverses"][:, first + step],
            references["vectors"][:, other + step],
            references["inverses"][:, other + step],
        )

    found = between(0)
    n_steps = min(queries["ample"].max() - first, references["ample"].max() - other)
    if n_steps > 1:
        overlap, total = (
            np.minimum.outer(queries["ample"] - first, references["ample"] - other),
            np.ones_like(found),
        )
        for step in range(1, n_steps):
            weight = (overlap > step) * 2 ** (step / 2)
            found += weight * between(step)
            total += weight
        found /= total
    return found


def _depths(queries: Array, references: Array) -> tuple[int, int]:
    """How many anchors the deepest of each has."""
    first, second = (
        np.flatnonzero(rows["inverses"].any(axis=0)).max(initial=0) for rows in (queries, references)
    )
    return int(first) + 1, int(second) + 1


def least_distances(queries: Array, references: Array, sizes: Array) -> Doubles:
    """`(len(sizes), n_queries, n_references)`. A size is how much more a match at another zoom costs."""
    least = np.full((len(sizes), len(queries), len(references)), np.inf)
    depths = _depths(queries, references)
    for shift, penalties in zip(SHIFTS.tolist(), _penalties(sizes).T, strict=True):
        if (found := _at_shift(queries, references, shift, depths)) is not None:
            np.minimum(least, found * penalties[:, None, None], out=least)
    return least


def _penalties(sizes: Array) -> Doubles:
    penalties: Doubles = _PENALTIES * (1 + sizes[:, None] * _OTHER_SIZE)
    return penalties


def _compare(queries: Array, references: Array) -> Doubles:
    found: Doubles = least_distances(queries, references, references["size"][:1])[0]
    return found


def _zoom(queries: Array, references: Array) -> Doubles:
    """Each pair's best shift, moved to the nearest quarter of an octave by the distances on either side."""
    if queries.shape != references.shape:
        raise ValueError(f"zoom takes pairs, but has {len(queries)} queries and {len(references)} references")
    found = np.full((len(queries), len(SHIFTS) + 2), np.inf)
    for top in range(0, len(queries), 32):
        pairs = queries[top : top + 32], references[top : top + 32]
        depths = _depths(*pairs)
        for column, shift in enumerate(SHIFTS.tolist(), 1):
            if (distances := _at_shift(*pairs, shift, depths)) is not None:
                found[top : top + 32, column] = distances.diagonal()
    # The least shift wins a tie, as between two flat images.
    best = (found[:, 1:-1] * _penalties(references["size"]) + 1e-6 * abs(SHIFTS)).argmin(axis=1)
    before, least, after = np.take_along_axis(found, best[:, None] + np.arange(3), 1).T
    with np.errstate(invalid="ignore", divide="ignore"):
        vertex = np.nan_to_num((before - after) / (before + after - 2 * least) / 2)
    steps = np.where((abs(vertex) > 0.3) & (least > 1e-3), np.sign(vertex), 0)
    zoom: Doubles = 2 ** ((2 * SHIFTS[best] + steps) / 4)
    return zoom


VIEW_SEARCH = Distance("view_search", _compare, _prepare, _learn, _zoom)
