"""The default Recognizer's tables: `python -m bench.recognition DATA_FOLDER [--cache FOLDER] [--tables ...]`.

DATA_FOLDER holds recognition/SET/{train,test}/CLASS/NN.jpg, kth-tips-grey and uiuctex-part. The table "join"
needs the networks extra, and keeps the network's features in the cache. Each image is described once, by the
code that `Recognizer.fit` and `predict` use, and the model is fitted afresh for every set of references.
"""

import argparse
import re
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image

from bench.clutter import KINDS, cluttered
from texcore import Descriptor, Recognizer
from texcore.io import read_image
from texcore.recognizer import add_frames, frame_vector, join_frames, match_frames

SURFACES = ("bark", "leaves", "steel", "usptex")
CHANGES = {
    "Enlarged 6 times": lambda image: np.asarray(
        Image.fromarray(image).resize((6 * image.shape[1], 6 * image.shape[0]), Image.BICUBIC)
    ),
    "Red +20%, blue -20%": lambda image: lit(image, 0.2),
    "Red -20%, blue +20%": lambda image: lit(image, -0.2),
    "Red +40%, blue -40%": lambda image: lit(image, 0.4),
    "Red -40%, blue +40%": lambda image: lit(image, -0.4),
    "Turned by 90°": np.rot90,
    "Grey": lambda image: np.asarray(Image.fromarray(image).convert("L")),
}


def lit(image, amount):
    return (image * [1 + amount, 1, 1 - amount]).round().clip(0, 255).astype(np.uint8)


def frames(files, change=None, spec="surface"):
    def describe(index):
        image = read_image(files[int(index[0, 0])])
        return frame_vector(descriptor, change(image) if change else image)

    descriptor = Descriptor(spec)
    return Descriptor(describe).extract([np.array([[index]]) for index in range(len(files))])


def labels(files):
    return np.array([file.parent.name for file in files])


@cache
def split(data, name, part):
    files = sorted((data / "recognition" / name / part).glob("*/*.jpg"))
    return np.array(files), labels(files), frames(files)


def score(model, vectors, truth):
    return 100 * np.mean(match_frames(model, vectors)[0].label == truth)


def reference_sets(files):
    """The references of the runs with 1, 5 and all a class."""
    numbers = np.array([int(file.stem) for file in files])
    return [[numbers == number for number in range(5)], [numbers < 5], [numbers >= 0]]


@cache
def models(data, name):
    files, classes, vectors = split(data, name, "train")
    return [
        [add_frames(Recognizer(), vectors[run], classes[run]) for run in runs]
        for runs in reference_sets(files)
    ]


def scores(data, name, vectors, truth):
    return [np.mean([score(model, vectors, truth) for model in runs]) for runs in models(data, name)]


def print_row(title, cells):
    shown = (" / ".join(f"{figure:.1f}" for figure in np.atleast_1d(cell)) for cell in cells)
    print(f"| {title} | {' | '.join(shown)} |", flush=True)


def print_head(title, columns):
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")


def accuracy(data, arguments):
    print_head("1 / 5 / all references", [*SURFACES, "mean", "dtd"])
    found = [scores(data, name, *split(data, name, "test")[:0:-1]) for name in (*SURFACES, "dtd")]
    print_row("`Recognizer()`", [*found[:4], np.mean(found[:4], axis=0), found[4]])


def join(data, arguments):
    def network(name, part, files):
        path = arguments.cache / f"dinov2-{name}-{part}.npy"
        if not path.exists():
            arguments.cache.mkdir(parents=True, exist_ok=True)
            np.save(path, frames(files, spec="dinov2"))
        return np.load(path)

    found = []
    for name in (*SURFACES, "dtd"):
        (files, classes, train), (queries, truth, test) = (
            split(data, name, part) for part in ("train", "test")
        )
        five = reference_sets(files)[1][0]
        deep = network(name, "train", files[five]), network(name, "test", queries)
        both = Recognizer(["surface", "dinov2"])
        joined = [
            [join_frames(both.descriptor, pair) for pair in zip(*pairs, strict=True)]
            for pairs in zip((train[five], test), deep, strict=True)
        ]
        alone = Recognizer(["dinov2"])
        single = [[join_frames(alone.descriptor, [row]) for row in rows] for rows in deep]
        found.append([
            score(add_frames(model, rows[0], classes[five]), rows[1], truth)
            for model, rows in ((alone, single), (both, joined))
        ] + [100 * both.weights[1]])  # fmt: skip
    print_head("5 references", [*SURFACES, "dtd", "mean"])
    titles = ['`Recognizer(["dinov2"])`', '`Recognizer(["surface", "dinov2"])`', "The network's weight"]
    for title, row in zip(titles, np.transpose(found), strict=True):
        print_row(title, [*row, row.mean()])


def changes(data, arguments):
    print_head("Queries changed, 1 / 5 / all references", [*SURFACES, "mean"])
    for title, change in {"Unchanged": None, **CHANGES}.items():
        found = []
        for name in SURFACES:
            files, truth, _ = split(data, name, "test")
            found.append(
                scores(data, name, frames(files[:: arguments.step], change), truth[:: arguments.step])
            )
        print_row(title, [*found, np.mean(found, axis=0)])


def draws(truth, pool, count, n_draws):
    random = np.random.default_rng(0)
    for _ in range(n_draws):
        yield np.concatenate(
            [random.permutation(pool[truth[pool] == each])[:count] for each in np.unique(truth)]
        )


@cache
def whole_set(data, name):
    files = np.array(sorted(path for path in (data / name).rglob("*") if path.suffix in (".png", ".jpg")))
    return files, labels(files), frames(files)


def clutter(data, arguments):
    files, truth, clean = whole_set(data, "uiuctex-part")
    changed, others = np.arange(0, len(files), 3), np.flatnonzero(np.arange(len(files)) % 3)
    print_head("UIUCTex part, 1 / 3 references", ["Queries changed", "References changed"])
    fitted = [
        [add_frames(Recognizer(), clean[run], truth[run]) for run in draws(truth, others, count, 10)]
        for count in (1, 3)
    ]
    kinds = {kind.capitalize(): partial(_with_clutter, kind) for kind in KINDS}
    for title, change in {
        "Unchanged": None,
        **kinds,
        "Enlarged 6 times": CHANGES["Enlarged 6 times"],
    }.items():
        vectors = clean.copy()
        vectors[changed] = frames(files[changed], change)
        queries = [
            np.mean([score(model, vectors[changed], truth[changed]) for model in runs]) for runs in fitted
        ]
        references = [
            np.mean([
                score(add_frames(Recognizer(), vectors[run], truth[run]), clean[others], truth[others])
                for run in draws(truth, changed, count, 10)
            ])
            for count in (1, 3)
        ]  # fmt: skip
        print_row(title, [queries, references])


def _with_clutter(kind, image):
    return cluttered(image, kind, np.random.default_rng(image.sum()))


def zoom(data, arguments):
    files, truth, vectors = whole_set(data, "kth-tips-grey")
    scale, view = np.array([re.search(r"scale_(\d)_im_(\d)", file.name).groups() for file in files], int).T
    far, near = np.flatnonzero(scale == 6), np.flatnonzero((scale >= 2) & (scale <= 6))
    model = add_frames(Recognizer(), vectors[far], truth[far])
    figures = [score(model, vectors[scale == each], truth[scale == each]) for each in (5, 4, 3, 2)]
    kth, uiuc = [], []
    for run in draws(truth, far, 1, arguments.draws):
        asked = near[view[near] != view[run][np.searchsorted(truth[run], truth[near])]]
        kth.append(score(add_frames(Recognizer(), vectors[run], truth[run]), vectors[asked], truth[asked]))
    _, truth, vectors = whole_set(data, "uiuctex-part")
    for run in draws(truth, np.arange(len(truth)), 1, arguments.draws):
        asked = np.setdiff1d(np.arange(len(truth)), run)
        uiuc.append(score(add_frames(Recognizer(), vectors[run], truth[run]), vectors[asked], truth[asked]))
    print_head("", ["Grey KTH-TIPS, scale 6 to 5 / 4 / 3 / 2", "One image a class: KTH-TIPS / UIUCTex part"])
    print_row("`Recognizer()`", [figures, [np.mean(kth), np.mean(uiuc)]])


def calibration(data, arguments):
    print_head("Expected calibration error, 1 / 5 / all references", [*SURFACES, "dtd"])
    found = []
    for name in (*SURFACES, "dtd"):
        _, truth, vectors = split(data, name, "test")
        errors = []
        for runs in models(data, name):
            matches = np.concatenate([match_frames(model, vectors)[0] for model in runs])
            gaps = matches["probability"] - (matches["label"] == np.tile(truth, len(runs)))
            errors.append(
                100 * abs(np.bincount((10 * matches["probability"]).astype(int), gaps)).sum() / len(gaps)
            )
        found.append(errors)
    print_row("`predict_proba`", found)


def unknown(data, arguments):
    sets = {name: whole_set(data, name)[1:] for name in ("kth-tips-grey", "uiuctex-part")}
    for name in SURFACES:
        train, test = (split(data, name, part)[1:] for part in ("train", "test"))
        sets[name] = [np.concatenate(pair) for pair in zip(train, test, strict=True)]
    print_head("Known accepted / others rejected", list(sets))
    for count in (1, 3, 5):
        found = []
        for truth, vectors in sets.values():
            random, shares = np.random.default_rng(0), []
            for run in draws(truth, np.arange(len(truth)), count, 10):
                known = random.permutation(np.unique(truth))[: len(np.unique(truth)) // 2]
                run = run[np.isin(truth[run], known)]
                model = add_frames(Recognizer(threshold="auto"), vectors[run], truth[run])
                asked = np.setdiff1d(np.arange(len(truth)), run)[::2]
                rejected, is_known = (
                    match_frames(model, vectors[asked])[0].rejected,
                    np.isin(truth[asked], known),
                )
                shares.append([100 - 100 * rejected[is_known].mean(), 100 * rejected[~is_known].mean()])
            found.append(np.mean(shares, axis=0))
        print_row(f"{count} a class", found)


def main():
    tables = {
        table.__name__: table for table in (accuracy, zoom, changes, clutter, calibration, unknown, join)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, default=Path(".benchmarks"), help="for the network's features")
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    parser.add_argument("--step", type=int, default=2, help="change every so many test images")
    parser.add_argument("--draws", type=int, default=300, help="of one image a class")
    arguments = parser.parse_args()
    for name in arguments.tables:
        tables[name](arguments.data, arguments)


if __name__ == "__main__":
    main()
