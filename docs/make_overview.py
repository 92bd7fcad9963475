"""Draw docs/images/overview.png: the three tasks' own answers on scikit-image's photographs.

Run as `python docs/make_overview.py`.
"""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage import data, draw
from skimage.transform import rescale, rotate

from texcore import Inspector, Recognizer, Segmenter

PHOTOGRAPHS = {"brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}
COLOURS = {"brick": "#e8590c", "grass": "#2f9e44", "gravel": "#1c7ed6"}
HEIGHT, WIDTH = 256, 512
TAG = {"color": "white", "fontsize": 9, "weight": "bold", "va": "top"}


def show(axes, image):
    axes.imshow(image, "gray", vmin=0, vmax=255)
    axes.set_axis_off()


def tag(axes, text, colour):
    box = {"facecolor": colour, "edgecolor": "none", "pad": 2}
    axes.annotate(text, (0, 1), (4, -4), "axes fraction", "offset points", bbox=box, **TAG)


def recognise(figure):
    """References from the photographs' upper halves; queries from the lower ones, zoomed and turned."""
    references = [photograph[:256, :170] for photograph in PHOTOGRAPHS.values()]
    model = Recognizer().fit(references, list(PHOTOGRAPHS))
    above, below = figure.subplots(2, 3)
    for axes, name, reference in zip(above, PHOTOGRAPHS, references, strict=True):
        show(axes, reference)
        tag(axes, name, "#343a40")
    views = [("gravel", 2, 30), ("brick", 1.4, 12), ("grass", 1.7, 70)]
    for axes, (name, zoom, angle) in zip(below, views, strict=True):
        turned = rotate(rescale(PHOTOGRAPHS[name][256:], zoom, preserve_range=True), angle)
        top, left = (np.array(turned.shape) - (256, 170)) // 2
        query = 0.8 * turned[top : top + 256, left : left + 170]
        match = model.match([query])[0]
        show(axes, query)
        tag(axes, f"{match.label}\nzoom {match.zoom:.1f}", COLOURS[match.label])


def segment(figure):
    fields = gaussian_filter(np.random.default_rng(4).normal(size=(3, HEIGHT, WIDTH)), (0, 55, 55))
    mosaic = np.choose(fields.argmax(axis=0), [photograph[:HEIGHT] for photograph in PHOTOGRAPHS.values()])
    labels = Segmenter().segment(mosaic)
    above, below = figure.subplots(2)
    show(above, mosaic)
    show(below, mosaic)
    below.imshow(labels, "tab10", vmin=0.5, vmax=10.5, alpha=0.45, interpolation="nearest")


def inspect(figure):
    gravel = PHOTOGRAPHS["gravel"].astype(float)
    good = [piece for band in np.vsplit(gravel[:HEIGHT], 2) for piece in np.hsplit(band, 4)]
    image = gravel[HEIGHT:].copy()
    worn = draw.disk((150, 130), 36)
    image[worn] = gaussian_filter(image, 3)[worn]
    for offset in range(3):
        image[draw.bezier_curve(60 + offset, 290, 80 + offset, 400, 180 + offset, 450, 1)] = 245
    result = Inspector(false_alarm_rate=0.12).fit(good).inspect(image)
    above, below = figure.subplots(2)
    show(above, image)
    show(below, image)
    below.imshow(np.ma.array(result.map, mask=~result.flagged), "autumn_r", alpha=0.4)
    below.contour(result.flagged, [0.5], colors="red", linewidths=1.2)


if __name__ == "__main__":
    tasks = {
        "Recognise, from one image a class": recognise,
        "Segment, with no examples": segment,
        "Inspect, from good images alone": inspect,
    }
    figure = Figure(figsize=(10, 3.55), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.015, h_pad=0.03, wspace=0, hspace=0)
    for part, (title, task) in zip(figure.subfigures(1, 3, wspace=0.04), tasks.items(), strict=True):
        part.suptitle(title, fontsize=12)
        task(part)
    drawn = io.BytesIO()
    figure.savefig(drawn, dpi=110)
    small = Image.open(drawn).convert("RGB").quantize(192, Image.Quantize.MAXCOVERAGE, kmeans=1)
    small.save(Path(__file__).parent / "images" / "overview.png", optimize=True)
