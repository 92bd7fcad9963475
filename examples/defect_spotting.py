"""Spot defects in a surface, having seen only a sound piece of it. Writes defect_spotting.png."""

import matplotlib.pyplot as plt
import numpy as np
import skimage.data
import skimage.filters
from scipy import ndimage

import texcore

photograph = skimage.data.gravel().astype(float)
sound, inspected = photograph[:256], photograph[256:].copy()

# Two defects that are no brighter or darker than their surroundings: a worn patch and a dusty one.
rows, columns = np.indices(inspected.shape)
worn, dusty = np.hypot(rows - 90, columns - 130) < 30, np.hypot(rows - 170, columns - 380) < 25
inspected[worn] = skimage.filters.gaussian(inspected, 2.5)[worn]
inspected[dusty] += np.random.default_rng(0).normal(0, 20, dusty.sum())


def texture_map(image):
    # One value_range for both pieces, so that their grey levels mean the same.
    features = ("contrast", "homogeneity", "correlation", "difference_entropy")
    return texcore.maps.glcm(image, window=31, features=features, value_range=(0, 256))


reference = texture_map(sound).reshape(-1, 4)
centre, precision = reference.mean(axis=0), np.linalg.inv(np.cov(reference.T))


def strangeness(values):
    """The Mahalanobis distance from the sound texture."""
    return np.sqrt(((values - centre) @ precision * (values - centre)).sum(axis=-1))


scores = strangeness(texture_map(inspected))
flagged = scores > 1.25 * strangeness(reference).max()
labels, count = ndimage.label(flagged)
for row, column in ndimage.center_of_mass(flagged, labels, range(1, count + 1)):
    print(f"defect near row {row:.0f}, column {column:.0f}")

figure, (top, bottom) = plt.subplots(2, figsize=(6, 6), layout="constrained")
top.imshow(inspected, cmap="gray")
top.contour(flagged, [0.5], colors="red")
top.set(title="Inspected surface, with what was flagged", xticks=[], yticks=[])
figure.colorbar(bottom.imshow(scores, cmap="magma"), ax=bottom)
bottom.set(title="Distance from the sound texture", xticks=[], yticks=[])
figure.savefig("defect_spotting.png")
