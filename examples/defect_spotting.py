"""Learn gravel from sound pieces, then find three defects in another. Writes defect_spotting.png."""

import matplotlib.pyplot as plt
import numpy as np
import skimage.data
import skimage.draw
import skimage.filters

import texcore

photograph = skimage.data.gravel().astype(float)
good = [piece for band in np.vsplit(photograph[:288], 2) for piece in np.hsplit(band, 2)]
image = photograph[288:].copy()

rows, columns = np.indices(image.shape)
worn, oily = np.hypot(rows - 80, columns - 100) < 32, np.hypot(rows - 215, (columns - 260) / 2) < 24
image[worn] = skimage.filters.gaussian(image, 3)[worn]
image[oily] *= 0.4
for offset in range(2):
    image[skimage.draw.bezier_curve(30 + offset, 330, 50 + offset, 430, 130 + offset, 480, 1)] = 10

inspector = texcore.Inspector().fit(good)  # warns that four images give only a guess at the threshold
result = inspector.inspect(image)
print(f"score {result.score:.1f}, threshold {result.threshold:.1f}")
for region in result.regions:
    top, left, bottom, right = region.box
    print(f"defect around row {(top + bottom) // 2}, column {(left + right) // 2}: {region.area} pixels")

figure, (above, below) = plt.subplots(2, figsize=(6, 5.2), layout="constrained")
above.imshow(image, cmap="gray")
above.contour(result.flagged, [0.5], colors="red")
above.set(title="The image, with its regions", xticks=[], yticks=[])
figure.colorbar(below.imshow(result.map, cmap="magma"), ax=below)
below.set(title="The map", xticks=[], yticks=[])
figure.savefig("defect_spotting.png")
