"""Choose LBP's options with scikit-learn, testing on scales never trained on. Writes sklearn_search.png."""

import matplotlib.pyplot as plt
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import Pipeline

import texcore
from texcore.sklearn import TextureTransformer

data = texcore.datasets.load("demo").subset(scale=[6, 4, 2])  # synthetic, and needs no download
pipeline = Pipeline(
    [
        ("texture", TextureTransformer("lbp")),
        ("classes", LinearDiscriminantAnalysis("lsqr", shrinkage="auto")),
    ]
)
radii, mappings = [1, 2, 4, (1, 2, 4)], ["riu2", "u2"]

# Shuffled folds would put near copies on both sides, and flatter every option.
search = GridSearchCV(pipeline, {"texture__mapping": mappings, "texture__radius": radii}, cv=GroupKFold(3))
search.fit(list(data.images), data.labels, groups=data.conditions["scale"])
print(f"best: {search.best_params_}, {100 * search.best_score_:.1f}%")

figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
for mapping, scores in zip(mappings, search.cv_results_["mean_test_score"].reshape(2, -1), strict=True):
    axes.plot(list(map(str, radii)), 100 * scores, "o-", label=mapping)
axes.set(xlabel="radius", ylabel="accuracy at a held-out scale, %", title="LBP on the synthetic demo set")
axes.legend(title="mapping")
figure.savefig("sklearn_search.png")
