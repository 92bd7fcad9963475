"""How well `texcore similar` groups a collection and finds copies: `python -m bench.similar DATASET...`.

Each data set gets a copy of 60 of its images, ten in each of six ways. A "false" pair is any other that is
listed, though a set may hold real duplicates of its own: they are printed, to be looked at.
"""

import csv
import io
import sys
import tempfile
from contextlib import redirect_stdout, suppress
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.metrics import adjusted_rand_score

from texcore import datasets
from texcore.cli import main as texcore

EACH = 10


def cropped(image, left, top, right, bottom):
    width, height = image.size
    return image.crop((left * width, top * height, (1 - right) * width, (1 - bottom) * height))


def resized(image, zoom):
    return image.resize((round(zoom * image.width), round(zoom * image.height)))


# How the picture changes, and the JPEG quality at which it is saved.
CHANGES = {
    "JPEG 75": (lambda image: image, 75),
    "JPEG 40": (lambda image: image, 40),
    "Half size": (lambda image: resized(image, 0.5), 95),
    "5% off each side": (lambda image: cropped(image, 0.05, 0.05, 0.05, 0.05), 90),
    "20% off two sides": (lambda image: cropped(image, 0.2, 0.2, 0, 0), 90),
    "Cropped and shrunk": (lambda image: resized(cropped(image, 0.06, 0.02, 0.02, 0.05), 0.75), 80),
}


def measure(source, folder):
    data = datasets.load(source)
    paths = [str(Path(path).resolve()) for path in data.paths]
    chosen = np.random.default_rng(0).permutation(len(paths))[: EACH * len(CHANGES)]
    copies = {}
    for number, index in enumerate(chosen):
        change, quality = list(CHANGES.values())[number // EACH]
        with Image.open(paths[index]) as image:
            change(image.convert("RGB")).save(copy := folder / f"{number}.jpg", quality=quality)
        copies[str(copy)] = paths[index]
    with open(folder / "all.csv", "w", newline="") as stream:
        csv.writer(stream).writerows([path] for path in ["path", *paths, *copies])
    with suppress(SystemExit), redirect_stdout(io.StringIO()):
        texcore(["similar", str(folder / "all.csv"), "--csv", str(folder / "out.csv")])
    with open(folder / "out.csv", newline="") as stream:
        rows = list(csv.DictReader(stream))
    original = {row["path"]: row["duplicate_of"] or row["path"] for row in rows}
    found = np.reshape([original[copy] == original[path] for copy, path in copies.items()], (-1, EACH))
    false = {(copies.get(path, path), copies.get(other, other)) for path, other in original.items()}
    false = sorted(pair for pair in false if pair[0] != pair[1])
    groups = [row["group"] for row in rows[: len(paths)]]
    print(*(f"{first} = {second}" for first, second in false), sep="\n", file=sys.stderr)
    agreement = f"{adjusted_rand_score(data.labels, groups):.2f}"
    return len(paths), len(data.classes), len(set(groups)), agreement, *found.sum(axis=1), len(false)


def main(sources):
    headings = ["Data", "Images", "Classes", "Groups", "Adjusted Rand index", *CHANGES, "False"]
    print(f"| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for source in sources:
        with tempfile.TemporaryDirectory() as folder:
            cells = Path(source).name, *measure(source, Path(folder).resolve())
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
