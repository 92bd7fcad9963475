"""Ranking, grouping and finding copies in a collection, with never more than a block of its distances."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from texcore._batch import Images, Job, Row, in_order
from texcore._batch.rows import length_mismatch
from texcore._batch.runner import Runner
from texcore._core.arrays import Array, Doubles
from texcore.collection._copies import Sketch, is_copy, layouts, sketch
from texcore.descriptor import Descriptor
from texcore.report.records import Record

MOST_GROUPED = 2000
_DISTANCES_PER_BLOCK = 2**20
# An image is compared pixel by pixel with this many of its nearest by texture, and as many by layout.
_CANDIDATES = 3
_CUTS_TRIED = 60


class Described(NamedTuple):
    """The images that could be described, in their order."""

    jobs: list[Job]
    features: Doubles
    sketches: list[Sketch]


def describe_sets(
    descriptor: Descriptor, collection: Sequence[Job], queries: Sequence[Job], runner: Runner
) -> tuple[Described, Described]:
    """The collection and the queries. The descriptor is fitted on the collection, without labels."""
    if descriptor.learns:
        descriptor.fit_features(Images.of_jobs(collection))
    usual: tuple[str, Row] | None = None
    parts = []
    for name, jobs in (("image of the collection", collection), ("query", queries)):
        kept: list[Job] = []
        sketches, features = [], np.empty((0, 0))
        for job, (row, small) in runner.each(partial(_describe, descriptor), jobs):
            usual = usual or (job.name, row)
            if len(row.vector) != len(usual[1].vector):
                runner.fail(length_mismatch(job.name, row, *usual))
                continue
            if not kept:
                features = np.empty((len(jobs), len(row.vector)))
            features[len(kept)] = row.vector
            kept.append(job)
            sketches.append(small)
        if jobs and not kept:
            raise ValueError(f"no {name} could be described")
        parts.append(Described(kept, features[: len(kept)], sketches))
    descriptor.fit_distance(parts[0].features)
    return parts[0], parts[1]


def rank(
    descriptor: Descriptor, collection: Described, queries: Described, top: int, runner: Runner
) -> list[Record]:
    """For each query, its `top` nearest of the collection, and then any copy of it that is not among them."""
    nearest, distances = _nearest(
        _comparer(descriptor, queries.features, collection.features), queries, collection, top, runner
    )
    copies = _copies(queries, collection, nearest, runner)
    records: list[Record] = []
    for index, query in enumerate(queries.jobs):
        found = dict(zip(nearest[index].tolist(), distances[index].tolist(), strict=True))
        ranks = {other: place for place, other in enumerate(found, 1)}
        if further := sorted(copies[index] - found.keys()):
            matrix = descriptor.distances(queries.features[[index]], collection.features[further])
            found |= zip(further, matrix[0].tolist(), strict=True)
        records += [
            {"query": query.name, "rank": ranks.get(other), "path": collection.jobs[other].name}
            | {"distance": distance, "near_duplicate": other in copies[index]}
            for other, distance in found.items()
        ]
    return records


def group(
    descriptor: Descriptor, collection: Described, n_groups: int | None, runner: Runner
) -> list[Record]:
    """Each image's group, from 1 for the largest; its original, if it is a copy; and its nearest other."""
    count = len(collection.jobs)
    if count < 2:
        raise ValueError("grouping needs two images or more; to rank one, give a collection and then a query")
    if n_groups and n_groups > min(count, MOST_GROUPED):
        raise ValueError(f"--groups {n_groups} is too many; give at most {min(count, MOST_GROUPED):,}")
    compare = _comparer(descriptor, collection.features, collection.features)
    nearest, distances = _nearest(compare, collection, collection, _CANDIDATES, runner)
    del compare
    originals = _originals(collection, nearest, runner)
    # Copies are left out of the grouping, where they would pass for tight groups, and follow their original.
    found = _groups(descriptor, collection.features, np.unique(originals), n_groups)[originals]
    numbers = np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found] + 1
    names = [job.name for job in collection.jobs]
    return [
        {"path": name, "group": int(numbers[index])}
        | {"duplicate_of": names[originals[index]] if originals[index] != index else None}
        | {"nearest": names[nearest[index, 0]], "distance": float(distances[index, 0])}
        for index, name in enumerate(names)
    ]


def _describe(descriptor: Descriptor, job: Job) -> tuple[Row, Sketch]:
    image = job.pixels()
    return Row(descriptor(image), np.atleast_3d(image).shape[2]), sketch(image)


def _comparer(descriptor: Descriptor, queries: Doubles, references: Doubles) -> Callable[[Any], Array]:
    """Gives the distances of the queries at an index to all references, which are prepared once."""
    distance, state = descriptor.distance, descriptor.distance_state or {}
    prepared = distance.prepare(references, state)
    return lambda index: distance.compare(distance.prepare(queries[index], state), prepared)


def _blocks(n_queries: int, n_references: int) -> Iterator[slice]:
    size = max(_DISTANCES_PER_BLOCK // n_references, 1)
    return (slice(start, min(start + size, n_queries)) for start in range(0, n_queries, size))


def _nearest(
    compare: Callable[[slice], Array], queries: Described, references: Described, count: int, runner: Runner
) -> tuple[Array, Doubles]:
    """Each query's nearest references, in order, and their distances. Within one set, none is its own."""
    n_queries, n_references = len(queries.jobs), len(references.jobs)
    count = min(count, n_references - (queries is references))
    nearest, distances = np.empty((n_queries, count), np.intp), np.empty((n_queries, count))
    for block in _blocks(n_queries, n_references):
        matrix = np.array(compare(block))
        if queries is references:
            np.fill_diagonal(matrix[:, block], np.inf)
        chosen = np.sort(np.argpartition(matrix, count - 1)[:, :count])
        order = np.argsort(np.take_along_axis(matrix, chosen, 1), kind="stable")
        nearest[block] = np.take_along_axis(chosen, order, 1)
        distances[block] = np.take_along_axis(matrix, nearest[block], 1)
        runner.show("comparing", block.stop / n_queries)
    return nearest, distances


def _copies(queries: Described, references: Described, nearest: Array, runner: Runner) -> list[set[int]]:
    """For each query, the references that are copies of it, among its nearest by texture and by layout."""
    theirs = layouts(references.sketches)
    mine = theirs if queries is references else layouts(queries.sketches)
    alike, _ = _nearest(lambda block: -mine[block] @ theirs.T, queries, references, _CANDIDATES, runner)
    # Past its first twenty, a long ranking holds no copy that the layouts miss.
    others = np.hstack([nearest[:, :20], alike])
    pairs = np.column_stack([np.repeat(np.arange(len(others)), others.shape[1]), others.ravel()])
    pairs = np.unique(np.sort(pairs) if queries is references else pairs, axis=0)

    def check(pair: Array) -> bool:
        query, other = pair
        first, second = queries.jobs[query], references.jobs[other]
        return is_copy(
            queries.sketches[query], references.sketches[other], lambda: (first.pixels(), second.pixels())
        )

    answers: list[bool] = []
    for chunk in in_order(check, pairs, len(pairs)):
        answers += chunk
        runner.show("looking for copies", len(answers) / len(pairs))
    copies: list[set[int]] = [set() for _ in queries.jobs]
    for query, other in pairs[answers].tolist():
        copies[query].add(other)
    return copies


def _originals(collection: Described, nearest: Array, runner: Runner) -> Array:
    """For each image, the one with the most pixels among it and its copies; of equals, the first."""
    from scipy.cluster.hierarchy import DisjointSet

    copies = _copies(collection, collection, nearest, runner)
    sets = DisjointSet(range(len(copies)))
    for index, others in enumerate(copies):
        for other in others:
            sets.merge(index, other)
    originals = np.arange(len(copies))
    for members in map(sorted, sets.subsets()):
        originals[members] = max(members, key=lambda member: np.prod(collection.sketches[member].shape))
    # Many copies can fill each other's lists of candidates, and so fall into several sets.
    crowded = np.flatnonzero(np.bincount(originals) > _CANDIDATES)
    if len(crowded) > 1:
        jobs, features, sketches = collection
        heads = Described([jobs[i] for i in crowded], features[crowded], [sketches[i] for i in crowded])
        originals[crowded] = crowded[_originals(heads, nearest[crowded, :0], runner)]
    return originals[originals]


def _groups(descriptor: Descriptor, features: Doubles, members: Array, n_groups: int | None) -> Array:
    """Ward's clustering of the rows `members`, cut where the mean silhouette is highest.

    It is given the distances' square roots, so that it minimises the sum of distances within groups, and a
    few odd images do not take a group each. Of a large collection it takes a sample, and every other image
    joins its nearest of those.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    groups = np.zeros(len(features), int)
    if len(members) < 2:
        return groups
    sample, rest = map(np.sort, np.split(np.random.default_rng(0).permutation(members), [MOST_GROUPED]))
    compare = _comparer(descriptor, features, features[sample])
    matrix = np.vstack([compare(sample[block]) for block in _blocks(len(sample), len(sample))])
    matrix = np.sqrt(np.maximum(matrix + matrix.T, 0) / 2)
    np.fill_diagonal(matrix, 0)
    tree = linkage(squareform(matrix), "ward")
    most = max(len(sample) // 2, 2)
    counts = np.unique(np.geomspace(2, most, _CUTS_TRIED).round())
    cuts = [fcluster(tree, count, "maxclust") - 1 for count in ([n_groups] if n_groups else counts)]
    groups[sample] = max(cuts, key=partial(_silhouette, matrix))
    for block in _blocks(len(rest), len(sample)):
        groups[rest[block]] = groups[sample[compare(rest[block]).argmin(axis=1)]]
    return groups


def _silhouette(matrix: Doubles, groups: Array) -> float:
    """Rousseeuw's mean silhouette: how much nearer images are to their own group than to the next."""
    sizes = np.bincount(groups)
    if len(sizes) < 2:
        return -1.0
    everyone = np.arange(len(groups))
    sums = np.add.reduceat(matrix[np.argsort(groups)], np.cumsum(sizes) - sizes)
    own = sums[groups, everyone] / np.maximum(sizes[groups] - 1, 1)
    sums[groups, everyone] = np.inf
    other = (sums / sizes[:, None]).min(axis=0)
    return float(np.mean((sizes[groups] > 1) * (other - own) / np.maximum(np.maximum(own, other), 1e-300)))
