"""`scale_ladder` beside DINOv2-small and ResNet-50, as Markdown tables.

    python -m bench.ladder_accuracy DATA_FOLDER --cache FOLDER [--parts development] [--no-networks]

DATA_FOLDER holds kth-tips-grey, kth-tips-colour and uiuctex-part. The development classes are the second,
fourth, ... of each set in name order.
"""

import argparse
import hashlib
from pathlib import Path

import numpy as np

from bench.peers import networks
from texcore import Descriptor, datasets, evaluation
from texcore.evaluation._design import Design

PARTS = {"development": slice(1, None, 2), "held-out": slice(0, None, 2), "whole": slice(None)}
SCALES = [6, 5, 4, 3, 2]
CASTS = [(1 + amount, 1, 1 - amount) for amount in (0.05, -0.05, 0.1, -0.1, 0.2, -0.2, 0.4, -0.4)]
CASTS += [(1, 0.85, 1), (0.85, 1, 0.85)]


def cached_network(name, folder):
    def describe(image):
        path = folder / f"{name}-{hashlib.sha256(np.ascontiguousarray(image)).hexdigest()}.npy"
        if not path.exists():
            np.save(path, networks.embedding(image, name))
        return np.load(path)

    return describe


def print_table(title, columns, rows):
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for label, figures in rows:
        print(f"| {label} | {' | '.join(f'{figure:.1f}' for figure in figures)} |", flush=True)


def one_shot(data, methods, cache, **scales):
    found = evaluation.few_shot(data, methods, shots=1, rescale=False, matrix=False, cache=cache, **scales)
    return found.accuracy.mean(axis=1)


def scale_table(title, data, methods, cache):
    nearer, farther = (
        evaluation.scale_invariance(
            data, methods, train_scale=order[0], test_scales=order, cache=cache
        ).accuracy
        for order in (SCALES, SCALES[::-1])
    )
    single = one_shot(data, methods, cache, train_scale=6, test_scales=SCALES)
    figures = np.c_[nearer, nearer.mean(axis=1), single, farther.mean(axis=1), farther[:, -1]]
    columns = [*map(str, SCALES), "Mean", "One-shot", "Reverse, mean", "Reverse, 6"]
    print_table(title, columns, zip(methods, figures, strict=True))


def matches(design, ladder, rows, queries):
    """For each query's nearest image at scale 6: whether it is of its class, and the zoom between them.

    As in the scale protocol, neither the references nor the fit hold the query's own view.
    """
    data, right, zooms = design.data, np.empty(len(queries), bool), np.empty(len(queries))
    for fold in design.folds(np.flatnonzero(data.column("scale") == 6), np.arange(len(queries))):
        asked = fold.positions
        ladder.fit_distance(rows[fold.fitted], data.labels[fold.fitted])
        found = ladder.distances(queries[asked], rows[fold.references])
        nearest = fold.references[
            np.where(design.related(asked, fold.references), np.inf, found).argmin(axis=1)
        ]
        pairs = (
            ladder.distance.prepare(side, ladder.distance_state) for side in (queries[asked], rows[nearest])
        )
        right[asked], zooms[asked] = data.labels[nearest] == data.labels[asked], ladder.distance.zoom(*pairs)
    return right, zooms


def print_zoom(title, data):
    ladder = Descriptor("scale_ladder")
    rows = ladder.extract(data.images)
    right, zooms = matches(Design(data), ladder, rows, rows)
    steps = np.rint(4 * np.log2(zooms))
    errors = abs(steps - (6 - data.column("scale")))[right]
    shares = [100 * np.mean(errors <= most) for most in (0, 1)]
    print_table(title, ["Exact", "Within one step"], [("Zoom of correct matches", shares)])


def cast_table(title, data):
    """The queries alone are lit by another lamp, and saturate at 255."""
    colour, grey, images = (
        Descriptor("scale_ladder"),
        Descriptor("scale_ladder", grey=True),
        list(data.images),
    )
    design, rows, table = Design(data), colour.extract(images), []
    in_grey = np.array([name.startswith("rung") for name in colour.names_for(rows)])
    for gains in [(1, 1, 1), *CASTS]:
        queries = colour.extract([(image * gains).round().clip(0, 255).astype(np.uint8) for image in images])
        both = (
            matches(design, colour, rows, queries),
            matches(design, grey, rows * in_grey, queries * in_grey),
        )
        table.append((", ".join(f"{gain:g}" for gain in gains), [100 * right.mean() for right, _ in both]))
    print_table(f"{title}: gains of R, G, B", ["Default", "`grey=True`"], table)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="a folder for the networks' features")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--no-networks", action="store_true")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    methods = {"`scale_ladder`": "scale_ladder"}
    if not arguments.no_networks:
        methods |= {name: cached_network(name, arguments.cache) for name in networks.MODELS}
    sets = [
        datasets.load(arguments.data / name) for name in ("kth-tips-grey", "kth-tips-colour", "uiuctex-part")
    ]
    cache = evaluation.FeatureCache()
    for part in arguments.parts:
        grey, colour, uiuc = (data.subset(sorted(data.classes)[PARTS[part]]) for data in sets)
        grey, colour = grey.subset(scale=SCALES), colour.subset(scale=SCALES)
        scale_table(f"Grey KTH-TIPS, {part}", grey, methods, cache)
        variants = methods | {
            f"`{option}`": f"scale_ladder:{option}" for option in ("grey=True", "same_lamp=True")
        }
        scale_table(f"Colour KTH-TIPS, {part}", colour, variants, cache)
        single = one_shot(uiuc, methods, cache)[:, None]
        print_table(f"UIUCTex part, {part}", ["One-shot"], zip(methods, single, strict=True))
        print_zoom(f"Grey KTH-TIPS, {part}", grey)
        if part == "whole":
            cast_table(f"Colour KTH-TIPS, {part}", colour)


if __name__ == "__main__":
    main()
