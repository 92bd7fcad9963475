"""Accuracy of the inspector: `python -m bench.inspection [SET...]`, with TEXCORE_DATA set.

A set is a folder of `inspection/` in MVTec's layout. `painted` is KTH-TIPS with painted defects: for each
material, 12 photographs from three distances are the good images, and the other 15 are tested with and
without a defect. `few` prints the false-alarm rate from random draws of 1 to 16 good images.
"""

import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from tests.inspector.flaws import FLAWS, painted
from texcore import Inspector
from texcore.io import image_files, read_image, read_labels

DATA = Path(os.environ.get("TEXCORE_DATA", "."))
HEADINGS = ("Set", "Good images", "AUROC", "Pixel AP", "False alarms", "Recall", "ms a megapixel")


def real(name):
    """The good images, and each test image with its label and its mask or None."""
    root, tests = DATA / "inspection" / name, []
    for path in image_files(root / "test"):
        image, label = read_image(path), path.parent.name
        truth = root / "ground_truth" / label / f"{path.stem}_mask.png"
        mask = read_labels(truth) > 127 * (read_labels(truth).max() > 1) if truth.exists() else None
        tests.append((image, label != "good", np.zeros(image.shape[:2], bool) if label == "good" else mask))
    return [read_image(path) for path in image_files(root / "train" / "good")], tests


def painted_sets():
    rng = np.random.default_rng(0)
    for folder in sorted(path for path in (DATA / "kth-tips-grey/KTH_TIPS").iterdir() if path.is_dir()):
        images = [read_image(path) for path in rng.permutation(sorted(folder.glob("*scale_[345]_*")))]
        tests = [(image, False, np.zeros(image.shape, bool)) for image in images[12:]]
        for index, image in enumerate(images[12:]):
            flawed, mask = painted(
                image, FLAWS[index % len(FLAWS)], *rng.integers(image.shape), rng.uniform(0, 4)
            )
            tests.append((flawed, True, mask))
        yield images[:12], tests


def measure(good, tests):
    inspector = Inspector().fit(good)
    images, labels, masks = zip(*tests, strict=True)
    start = time.process_time()
    results = list(map(inspector.inspect, images))
    seconds = time.process_time() - start
    labels, flagged = np.array(labels), np.array([result.defective for result in results])
    values, precision = np.concatenate([result.map.ravel() for result in results]), np.nan
    if all(mask is not None for mask in masks):
        precision = average_precision_score(np.concatenate([mask.ravel() for mask in masks]), values)
    auroc = roc_auc_score(labels, [result.score for result in results])
    shares = auroc, precision, flagged[~labels].mean(), flagged[labels].mean()
    return len(good), *(100 * share for share in shares), 1e9 * seconds / len(values)


def show(name, row):
    print(
        "|",
        name,
        *(f"| {'' if np.isnan(value) else f'{value:.1f}'.removesuffix('.0')}" for value in row),
        "|",
    )


def few(names):
    print("| Good images | False alarms | Recall |\n|--:|--:|--:|")
    rng, sets = np.random.default_rng(0), [*map(real, names), *painted_sets()]
    for count in (1, 2, 4, 8, 16):
        rates = []
        for good, tests in sets:
            pool = good + [image for image, label, _ in tests if not label]
            pool = [pool[index] for index in rng.permutation(len(pool))]
            if len(pool) >= count + 4:
                inspector = Inspector().fit(pool[:count])
                sides = pool[count:][:12], [image for image, label, _ in tests if label][:12]
                rates.append(
                    [np.mean([inspector.inspect(image).defective for image in side]) for side in sides]
                )
        show(count, 100 * np.mean(rates, axis=0))


def main(names):
    warnings.filterwarnings("ignore", "the threshold is a guess")
    shared = sorted(path.name for path in (DATA / "inspection").iterdir() if path.is_dir())
    if names == ["few"]:
        return few(shared)
    print("|", " | ".join(HEADINGS), "|\n|---|" + "--:|" * (len(HEADINGS) - 1))
    rows = []
    for name in names or shared:
        if name != "painted":
            rows.append(measure(*real(name)))
            show(name, rows[-1])
    if len(rows) > 1:
        show("Mean", [np.nan, *np.nanmean(rows, axis=0)[1:]])
    if not names or "painted" in names:
        show("KTH-TIPS, painted", np.mean([measure(*one) for one in painted_sets()], axis=0))


if __name__ == "__main__":
    main(sys.argv[1:])
