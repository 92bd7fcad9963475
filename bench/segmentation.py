"""Accuracy and speed of `Segmenter` beside scikit-image: `python -m bench.segmentation DATA [--peer]`.

DATA holds `segmentation/` and `uiuctex-part/`. docs/segment.md states the protocols.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from skimage.feature import multiscale_basic_features

import texcore
from bench.timing import least_seconds
from texcore.io import image_files, read_image, read_labels
from texcore.segmenter import Segmenter

peer_features = partial(multiscale_basic_features, sigma_min=1, sigma_max=16, workers=1)
FIRST_PATCH_SEED = 1000  # lower seeds guided the design


class Forest:
    """scikit-image's trainable segmentation, as in its gallery, on standardised images."""

    def features(self, image):
        return peer_features(((image - image.mean()) / image.std()).astype(np.float32))

    def fit(self, images, labels):
        from sklearn.ensemble import RandomForestClassifier

        rows = np.vstack([self.features(image)[own > 0] for image, own in zip(images, labels, strict=True)])
        classes = np.concatenate([own[own > 0] for own in labels])
        self.forest = RandomForestClassifier(
            50, max_depth=10, max_samples=min(len(rows), 50_000), random_state=0
        )
        self.forest.fit(rows, classes)
        return self

    def segment(self, image):
        return self.forest.predict(self.features(image).reshape(image.size, -1)).reshape(image.shape)


def from_one(labels):
    return np.unique(labels, return_inverse=True)[1].reshape(labels.shape) + 1


def mosaics(data):
    truth = from_one(read_labels(data / "segmentation/mosaics-labels.png"))
    return [(read_image(path), truth) for path in image_files(data / "segmentation/mosaics")]


def patches(data, count):
    folders = [image_files(folder) for folder in sorted((data / "uiuctex-part").glob("T*"))]
    cases = []
    for seed in range(FIRST_PATCH_SEED, FIRST_PATCH_SEED + count):
        rng = np.random.default_rng(seed)
        files = [rng.choice(folders[k]) for k in rng.choice(len(folders), 2 + seed % 5, replace=False)]
        crops = [read_image(path)[16:464, 96:544] for path in files]
        layers = np.array([128 + 40 * (crop - crop.mean()) / crop.std() for crop in crops])
        truth = np.argmax([ndimage.gaussian_filter(rng.normal(size=(448, 448)), 45) for _ in files], axis=0)
        cases.append((np.choose(truth, layers).clip(0, 255).round().astype(np.uint8), from_one(truth)))
    return cases


def crosses(truth):
    """For each label, two strokes of 5 by 65 pixels at its deepest point."""
    strokes = np.zeros_like(truth)
    rows, columns = np.indices(truth.shape)
    for label in np.unique(truth):
        depth = ndimage.distance_transform_edt(np.pad(truth == label, 1))[1:-1, 1:-1]
        row, column = np.unravel_index(depth.argmax(), depth.shape)
        near, far = np.sort([abs(rows - row), abs(columns - column)], axis=0)
        strokes[(near <= 2) & (far <= 32) & (truth == label)] = label
    return strokes


def confusion(found, truth):
    return np.histogram2d(found.ravel(), truth.ravel(), np.arange(1, max(found.max(), truth.max()) + 2))[0]


def unlabelled(cases, count_given):
    """The percentage of pixels right under the best one-to-one naming."""
    tables = [
        confusion(Segmenter(truth.max() if count_given else None).segment(image), truth)
        for image, truth in cases
    ]
    return 100 * np.mean([table[linear_sum_assignment(-table)].sum() / table.sum() for table in tables])


def scribbled(method, cases):
    return 100 * np.mean(
        [method().fit([image], [crosses(truth)]).segment(image) == truth for image, truth in cases]
    )


def micrographs(method, folder):
    """The mean over classes of the intersection over union, with the test images pooled."""

    def side(name):
        paths = image_files(folder / name / "images")
        return [read_image(path) for path in paths], [
            read_labels(folder / name / "labels" / path.name) for path in paths
        ]

    model, (images, truths) = method().fit(*side("train")), side("test")
    table = confusion(
        *(np.concatenate(parts, axis=None) for parts in (list(map(model.segment, images)), truths))
    )
    return 100 * np.mean(table.diagonal() / (table.sum(axis=0) + table.sum(axis=1) - table.diagonal()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--patches", type=int, default=50, help="how many pictures of patches to make")
    parser.add_argument(
        "--peer", action="store_true", help="also score scikit-image's forest, which takes minutes"
    )
    arguments = parser.parse_args()
    texcore.set_num_threads(1)
    sets = {"Mosaics": mosaics(arguments.data), "Patches": patches(arguments.data, arguments.patches)}
    ways = ("count given", "count found", "scribbles")
    print("|", *(f"| {name}, {way}" for name in sets for way in ways), "| Superalloy |")
    print("|---" + "|--:" * 7 + "|")
    for title, method in [("`Segmenter`", Segmenter), ("scikit-image's forest", Forest)][
        : 1 + arguments.peer
    ]:
        cells = []
        for cases in sets.values():
            cells += [
                f"{unlabelled(cases, given):.1f}" if method is Segmenter else "" for given in (True, False)
            ]
            cells.append(f"{scribbled(method, cases):.1f}")
        cells.append(f"{micrographs(method, arguments.data / 'segmentation/superalloy'):.1f}")
        print("|", " | ".join([title, *cells]), "|", flush=True)
    ours, peer = (
        1000 * np.mean([least_seconds(partial(call, image), 1) for image, _ in sets["Mosaics"][:5]])
        for call in (Segmenter(5).segment, peer_features)
    )
    print(f"\n512x512, one thread: {ours:.0f} ms; scikit-image's features {peer:.0f} ms; {peer / ours:.2f}x")


if __name__ == "__main__":
    main()
