"""Measure the texture of each coin in a photograph. Writes region_table.csv and region_table.png."""

import matplotlib.pyplot as plt
import numpy as np
import skimage.data
from scipy import ndimage
from skimage.filters import sobel
from skimage.segmentation import watershed

import texcore

image = skimage.data.coins()
seeds = np.select([image < 30, image > 150], [1, 2])  # surely background, surely coin
coins = ndimage.binary_erosion(ndimage.binary_fill_holes(watershed(sobel(image), seeds) == 2), iterations=3)
labels, count = ndimage.label(coins)

# One value_range for all regions, so that a worn coin has less contrast than a sharp one.
glcm = texcore.Descriptor("glcm", value_range=(0, 256))
table = texcore.collection.region_table([image], labels, glcm)  # a row for each of the labels 1 to count

names = ["region", "area", *glcm.feature_names]
rows = np.column_stack([table[name] for name in names])
np.savetxt("region_table.csv", rows, "%.6g", ",", header=",".join(names), comments="")
print(f"{count} regions, {len(glcm.feature_names)} features")

contrast = next(name for name in names if name.endswith("contrast"))
painted = np.ma.array(table[contrast][labels - 1], mask=labels == 0)
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
left.imshow(image, cmap="gray")
left.contour(coins, [0.5], colors="red", linewidths=0.8)
left.set(title="Regions", xticks=[], yticks=[])
figure.colorbar(right.imshow(painted), ax=right)
right.set(title=contrast, xticks=[], yticks=[])
figure.savefig("region_table.png")
