"""What cross-validation says with and without groups, on tiles of a few photographs a class.

python -m bench.groups FOLDER
"""

import sys

import numpy as np

from texcore import datasets, evaluation

DESCRIPTORS = ["scale_ladder", "lbp"]
PHOTOGRAPHS, SIDE, SHUFFLES = 3, 160, 20


def main(folder):
    data = datasets.load(folder)
    chosen = [index for label in data.classes for index in np.flatnonzero(data.labels == label)[:PHOTOGRAPHS]]
    tiles, sources = [], []
    for source, image in enumerate(data.images[np.array(chosen)]):
        for row, column in np.ndindex(image.shape[0] // SIDE, image.shape[1] // SIDE):
            tiles.append(image[row * SIDE :, column * SIDE :][:SIDE, :SIDE])
            sources.append(source)
    images, cache = datasets.Dataset(tiles, sources).images, evaluation.FeatureCache()
    true = data.labels[chosen]
    shuffled = [np.random.default_rng(seed).permutation(true) for seed in range(SHUFFLES)]
    for kind, labellings in (("True", [true]), ("Shuffled", shuffled)):
        for folds, groups in (("random", {}), ("by photograph", {"group": sources})):
            sets = (datasets.Dataset(images, labels[sources], groups) for labels in labellings)
            runs = [evaluation.cross_validation(one, DESCRIPTORS, cache=cache).accuracy for one in sets]
            figures = dict(zip(DESCRIPTORS, np.mean(runs, axis=0)[:, 0].round(1).tolist(), strict=True))
            print(f"{kind} labels, folds {folds}: {figures}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
