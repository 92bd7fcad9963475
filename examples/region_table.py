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
table = glcm.extract([image], regions=labels)  # a row for each of the labels 1 to count
names = glcm.feature_names

numbered = np.column_stack([np.arange(1, count + 1), table])
np.savetxt("region_table.csv", numbered, "%.6g", ",", header=",".join(["region", *names]), comments="")
print(f"{count} regions, {len(names)} features")

column = next(index for index, name in enumerate(names) if name.endswith("contrast"))
painted = np.ma.array(table[labels - 1, column], mask=labels == 0)
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
left.imshow(image, cmap="gray")
left.contour(coins, [0.5], colors="red", linewidths=0.8)
left.set(title="Regions", xticks=[], yticks=[])
figure.colorbar(right.imshow(painted), ax=right)
right.set(title=names[column], xticks=[], yticks=[])
figure.savefig("region_table.png")
