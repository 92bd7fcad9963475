"""Segment a mosaic with no examples, and a micrograph-like picture from strokes. Writes segmentation.png."""

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage
from skimage import data

import texcore

rng = np.random.default_rng(3)


def field(size):
    return ndimage.gaussian_filter(rng.normal(size=(512, 512)), size)


def micrograph(share, gain):
    """Bright grains and dark pores in a noisy matrix, and their true labels."""
    grains, pores = field(8), field(5)
    truth = np.where(pores > 1.8 * pores.std(), 3, 1 + (grains > np.quantile(grains, 1 - share)))
    tones = ndimage.gaussian_filter(np.array([0.0, 110, 160, 40])[truth], 0.8)
    return gain * rng.normal(tones, 14), truth


mosaic = np.choose(
    np.argmax([field(50) for _ in range(3)], axis=0), [data.brick(), data.grass(), data.gravel()]
)
regions = texcore.Segmenter().segment(mosaic)
print(f"found {regions.max()} textures")

sample, truth = micrograph(share=0.4, gain=1)
strokes = truth * (np.arange(512)[:, None] % 100 > 93)  # as if painted along five lines
model = texcore.Segmenter().fit(sample, strokes)

other, truth = micrograph(share=0.15, gain=0.6)  # fewer grains, and darker
phases = model.segment(other)
for label, share in model.area_fractions(phases).items():
    print(f"phase {label}: {share:.1%} of the area, truly {np.mean(truth == label):.1%}")

figure = Figure(figsize=(8, 2.2), layout="constrained")
panels = [
    ("A mosaic", mosaic, 0 * regions, 0),
    ("No examples", mosaic, regions, 0.35),
    ("Lines of strokes", sample, strokes, 1),
    ("Another sample", other, phases, 0.5),
]
for axes, (title, image, labels, opacity) in zip(figure.subplots(1, 4), panels, strict=True):
    axes.imshow(image, "gray")
    axes.imshow(
        np.ma.masked_equal(labels, 0), "tab10", vmin=0.5, vmax=10.5, alpha=opacity, interpolation="nearest"
    )
    axes.set_title(title, fontsize=9)
    axes.set_axis_off()
figure.savefig("segmentation.png", dpi=110)
