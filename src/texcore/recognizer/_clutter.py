"""Which part of each cluttered reference is its texture: the one like its class, and unlike the others."""

import numpy as np

from texcore._algorithms import discriminant
from texcore._algorithms.surface_distance import VIEW_SEARCH
from texcore._core.arrays import Array, Doubles
from texcore.descriptor import Descriptor
from texcore.recognizer._frames import Frames, best_of_each, surface_columns

_MOST_OTHERS, _MOST_MATES, _BLOCK = 200, 8, 128
_FARTHEST, _UNRELATED = 0.5, 0.4  # past these, a distance to the same class, or to others, says no more


def chosen_rows(
    descriptor: Descriptor, frames: Frames, labels: Array, earlier: Doubles, of_earlier: Array
) -> Doubles:
    """The row of each frame's texture, written over `frames.rows`. Earlier references have one row each."""
    if not len(frames.owners):
        return frames.rows
    columns = surface_columns(descriptor, frames.rows)
    classes = np.unique(
        np.concatenate([labels, of_earlier]) if len(earlier) else labels, return_inverse=True
    )[1]
    members = discriminant.class_members(classes)
    others = discriminant.sample(classes, _MOST_OTHERS, 2)

    def candidates(images: Array) -> tuple[Doubles, Array]:
        new, old = images[images < len(labels)], images[images >= len(labels)]
        rows, _, owners = frames.candidates(new)
        if len(old):
            rows = np.concatenate([rows, earlier[old - len(labels)]])
        return np.ascontiguousarray(rows[:, columns]), np.concatenate([new[owners], old])

    assert VIEW_SEARCH.learn
    rows, other_owners = candidates(others)
    state = VIEW_SEARCH.learn(rows, None)
    rivals = VIEW_SEARCH.prepare(rows, state)
    cluttered = np.unique(frames.owners)
    cluttered = cluttered[np.argsort(classes[cluttered], kind="stable")]
    choices = []
    for top in range(0, len(cluttered), _BLOCK):
        images = np.sort(cluttered[top : top + _BLOCK])
        rows, places, owners = frames.candidates(images)
        own = images[owners, None]
        prepared = VIEW_SEARCH.prepare(np.ascontiguousarray(rows[:, columns]), state)
        mates = np.sort(np.concatenate([members[each][:_MOST_MATES] for each in np.unique(classes[images])]))
        mate_rows, mate_owners = candidates(mates)
        like = _near(
            VIEW_SEARCH.compare(prepared, VIEW_SEARCH.prepare(mate_rows, state)),
            mate_owners,
            (classes[own] == classes[mate_owners]) & (own != mate_owners),
        )
        unlike = _near(
            VIEW_SEARCH.compare(prepared, rivals), other_owners, classes[own] != classes[other_owners]
        )
        best = best_of_each(like / np.minimum(unlike, _UNRELATED) * places[:, 4], owners)
        choices.append((images, rows[best]))
    for images, rows in choices:
        frames.rows[images] = rows
    return frames.rows


def _near(distances: Doubles, owners: Array, allowed: Array) -> Doubles:
    """The geometric mean of the distances to the three nearest images, each by its nearest part."""
    order = np.argsort(owners, kind="stable")
    starts = np.flatnonzero(np.diff(owners[order], prepend=-1))
    nearest = np.minimum.reduceat(np.where(allowed, distances, np.inf)[:, order], starts, axis=1)
    nearest = np.sort(nearest, axis=1)[:, :3]
    found = np.isfinite(nearest)
    logs = np.log(nearest.clip(0.02, _FARTHEST)).sum(axis=1, where=found)
    return np.asarray(np.exp(logs / np.maximum(found.sum(axis=1), 1)))
