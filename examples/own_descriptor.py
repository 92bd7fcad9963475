"""Put your own function through every protocol, beside LBP."""

import numpy as np

from texcore import datasets, evaluation


def roughness(image):
    green = image[..., 1].astype(np.float32)
    return [np.abs(g[lag:] - g[:-lag]).mean() / g.std() for g in (green, green.T) for lag in (1, 3, 9)]


data = datasets.load("demo").subset(["bark", "cord", "foam", "sand"])  # or your folder or manifest
rows, cache = [roughness, "lbp"], evaluation.FeatureCache()
for protocol in (evaluation.scale_invariance, evaluation.rank_measures, evaluation.few_shot):
    print(protocol(data, rows, cache=cache), end="\n\n")
print(evaluation.fixed_condition(data, rows, train_where={"illumination": "frontal"}), end="\n\n")
print(evaluation.cross_validation(data, rows, cache=cache))
evaluation.sweep(data.subset(scale=6, viewpoint="frontal"), rows).plot().savefig("own_descriptor.png")
