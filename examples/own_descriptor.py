"""Put your own function through every protocol."""

import numpy as np

from texcore import datasets, evaluation


def roughness(image):
    grey = image[..., 1].astype(np.float32)
    steps = [np.abs(g[lag:] - g[:-lag]).mean() for g in (grey, grey.T) for lag in (1, 3, 9)]
    return np.array(steps) / grey.std()


data = datasets.load("demo").subset(["bark", "cord", "foam", "sand"])  # or your folder or manifest
rows = {"roughness": roughness}  # add others to compare with, such as "LBP": "lbp"
for protocol in (evaluation.scale_invariance, evaluation.rank_measures, evaluation.few_shot):
    print(protocol(data, rows), end="\n\n")
print(evaluation.fixed_condition(data, rows, train_where={"illumination": "frontal"}), end="\n\n")
print(evaluation.sweep(data.subset(scale=6, viewpoint="frontal"), rows))
