"""Draw docs/images/FAMILY.png: what each family of descriptors sees in the demo's procedural surfaces.

Run as `python -m docs.make_figures [FAMILY...]`.
"""

import io
import sys
from pathlib import Path

import numpy as np
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure
from PIL import Image
from scipy.cluster.vq import kmeans2

from tests.inspector.flaws import cloth, painted
from texcore import Descriptor, Inspector, features, maps, transforms
from texcore.datasets._surfaces import shaded
from texcore.report.inspection import overlay

FOLDER = Path(__file__).parent / "images"
SIDE = 160


def photographed(material, zoom=1):
    (lit,) = shaded(material, [(-0.5, 0.3, 0.8)])
    view = Image.fromarray(lit.astype(np.float32)).resize((SIDE, SIDE), box=(0, 0, 320 / zoom, 320 / zoom))
    return (110 * np.asarray(view)).clip(0, 255).astype(np.uint8)


WEAVE, BARK, LEATHER = map(photographed, ("weave", "bark", "leather"))
MOSAIC = np.hstack([WEAVE[:, :54], BARK[:, 54:107], LEATHER[:, 107:]])


def show(axes, title, picture, colours="gray", limits=None):
    low, high = limits or np.percentile(picture.astype(float), (1, 99))
    axes.imshow(picture, colours, vmin=low, vmax=high, interpolation="nearest")
    axes.set_title(title)
    axes.set_axis_off()


def chart(axes, title):
    axes.set(title=title, xticks=[], yticks=[])
    axes.set_box_aspect(1)
    return axes


def lbp(first, second, third, fourth):
    show(first, "Weave, bark, leather", MOSAIC)
    show(second, "riu2 codes, radius 2", maps.lbp_codes(MOSAIC, 8, 2, mapping="riu2"), "viridis", (0, 9))
    show(
        third,
        "Share of straight edges",
        maps.lbp_histograms(MOSAIC, 8, 2, window=25, mapping="riu2")[..., 4],
        "magma",
    )
    for name, image in {"weave": WEAVE, "bark": BARK, "leather": LEATHER}.items():
        chart(fourth, "Histograms of the codes").plot(features.lbp(image, 8, 2, mapping="riu2"), label=name)
    fourth.legend(fontsize=7, frameon=False)


def blobs(first, *others):
    show(first, "Leather", LEATHER)
    for axes, sigma in zip(others, (2, 8, 32), strict=True):
        labels = maps.label_blobs(LEATHER, sigma, 0.25)
        colours = np.random.default_rng(0).uniform(0.3, 1, (12, 3))[labels % 12]
        show(axes, f"Bright blobs, σ = {sigma}", colours * (labels > 0)[..., None])


def car(first, second, third, fourth):
    flawed = WEAVE.copy()
    flawed[35:59, 48:72] = photographed("sand")[:24, :24]
    show(first, "Weave", WEAVE)
    surprise = maps.car_surprise(WEAVE)
    limits = tuple(np.percentile(surprise, (1, 99.9)))
    show(second, "The model's surprise", surprise, "magma", limits)
    show(third, "With a rough patch", flawed, limits=tuple(np.percentile(WEAVE, (1, 99))))
    show(fourth, "The model's surprise", maps.car_surprise(flawed), "magma", limits)


def colour(first, second, third, fourth):
    hide = (LEATHER[..., None] * [1.2, 0.85, 0.6]).clip(0, 255).astype(np.uint8)
    relit = (hide * [0.7, 0.9, 1.2]).clip(0, 255).astype(np.uint8)
    for image, title, left, right in [
        (hide, "Leather", first, second),
        (relit, "Tinted blue", third, fourth),
    ]:
        show(left, title, image)
        for curve, name in zip(features.color_histogram(image).reshape(3, -1), "rgb", strict=True):
            chart(right, "Cumulative histograms").plot(curve, name)


def pulse(first, second, third, fourth):
    fired = maps.pulses(LEATHER)
    show(first, "Leather", LEATHER)
    show(second, "Firing at step 3", fired[..., 2], limits=(0, 1))
    show(third, "Firing at step 6", fired[..., 5], limits=(0, 1))
    chart(fourth, "Entropy at each step").plot(features.scm(LEATHER))


def fractal(first, second, third, fourth):
    density = maps.local_density(BARK)
    show(first, "Bark", BARK)
    show(second, "Local density", density, "magma")
    for axes, title, pixels in [(third, "Under 1.9", density < 1.9), (fourth, "Over 2.4", density > 2.4)]:
        show(axes, f"{title}: dimension {features.fractal_dimension(pixels)[0]:.2f}", pixels, limits=(0, 1))


def wavelets(first, second, third, fourth):
    show(first, "Weave, bark, leather", MOSAIC)
    wave = transforms.gabor_bank()[2][1].real
    show(second, "One Gabor filter", wave, "RdBu_r", (-wave.max(), wave.max()))
    magnitudes = abs(transforms.gabor_responses(MOSAIC))
    show(third, "Its response's magnitude", magnitudes[2, 1], "magma")
    strength = magnitudes[1].max(axis=0)
    shades = [
        magnitudes[1].argmax(axis=0) / 6,
        np.full(strength.shape, 0.8),
        strength / np.percentile(strength, 97),
    ]
    show(fourth, "Strongest orientation", hsv_to_rgb(np.dstack(shades).clip(0, 1)))


def textons(first, second, third, fourth):
    responses = transforms.mr8(MOSAIC)
    show(first, "Weave, bark, leather", MOSAIC)
    show(second, "MR8: edges", responses[0], "magma")
    show(third, "MR8: bars", responses[3], "magma")
    pixels = responses[:6].reshape(6, -1).T
    _, nearest = kmeans2(pixels / pixels.std(axis=0), 8, minit="++", seed=0)
    show(fourth, "Clustered into 8 textons", nearest.reshape(MOSAIC.shape), "Set2", (0, 7))


def glcm(first, *others):
    show(first, "Weave, bark, leather", MOSAIC)
    for axes, name in zip(others, ("contrast", "correlation", "entropy"), strict=True):
        show(axes, f"{name.capitalize()}, 15x15", maps.glcm(MOSAIC, features=name), "magma")


def scale_ladder(first, second, *others):
    views = [photographed("plaster"), photographed("plaster", 2), LEATHER]
    show(first, "Plaster", views[0])
    show(second, "Twice as close", views[1])
    rows = Descriptor("scale_ladder", rungs=11).extract(views)
    far, *codes = rows[:, 5:].reshape(len(views), 11, -1)[..., 1:]
    for axes, title, other in zip(others, ("Far against close", "Far against leather"), codes, strict=True):
        chart(axes, title).imshow(far @ other.T, "magma", vmin=0, vmax=1)


def inspect(*panels):
    flaws = ("crack", "stain", "weave", "patch")
    inspector = Inspector(0.1).fit([cloth(seed) for seed in range(10)])
    for axes, flaw in zip(panels, flaws, strict=True):
        image = painted(cloth(20), flaw, 110, 60 if flaw == "crack" else 130)[0]
        both = np.vstack([np.dstack([image] * 3), overlay(image, inspector.inspect(image))])
        show(axes, flaw.capitalize(), both, limits=(0, 255))


def save(draw):
    figure = Figure(figsize=(7.2, 3.7 if draw is inspect else 2), layout="constrained")
    draw(*figure.subplots(1, 4))
    for axes in figure.axes:
        axes.title.set_fontsize(8.5)
    drawn = io.BytesIO()
    figure.savefig(drawn, dpi=100)
    small = Image.open(drawn).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=1)
    small.save(FOLDER / f"{draw.__name__}.png", optimize=True)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    figures = (scale_ladder, lbp, blobs, car, colour, pulse, fractal, wavelets, textons, glcm, inspect)
    families = {draw.__name__: draw for draw in figures}
    for family in sys.argv[1:] or families:
        save(families[family])
