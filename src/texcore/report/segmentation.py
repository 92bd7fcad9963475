"""What `texcore segment` shows: overlays with a legend, and the table of areas."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from texcore._core.arrays import Array, Bytes
from texcore.report.gallery import eight_bit
from texcore.report.records import Record, lines

Colour = tuple[int, int, int]

COLUMNS = "path,label,colour,pixels,fraction(,area)?"
_MOST_OVERLAY_PIXELS = 2**22
_TINT = 0.25
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
_FIRST_COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#0072b2")


def overlay(image: Array, labels: Array, counts: Mapping[int, int], painted: Mapping[int, Colour]) -> Bytes:
    """The tinted and outlined regions, over a legend. An image of over 4 megapixels is reduced."""
    from skimage.segmentation import find_boundaries

    step = int(np.ceil((labels.size / _MOST_OVERLAY_PIXELS) ** 0.5))
    labels, colours = labels[::step, ::step], _colours(counts, painted)
    grey = np.asarray(Image.fromarray(eight_bit(image[::step, ::step])).convert("RGB"))
    tints = np.array([(0, 0, 0), *colours.values()], np.uint8)[np.searchsorted([0, *colours], labels)]
    pixels = np.array(Image.blend(Image.fromarray(grey), Image.fromarray(tints), _TINT))
    edges = find_boundaries(labels, connectivity=2)
    pixels[edges] = tints[edges]
    return np.vstack([pixels, _legend(labels.shape[1], counts, colours)])


def _colours(labels: Iterable[int], painted: Mapping[int, Colour]) -> dict[int, Colour]:
    colours = {}
    for index, label in enumerate(labels):
        name = _FIRST_COLOURS[index] if index < len(_FIRST_COLOURS) else f"hsv({index * 137 % 360},70%,95%)"
        red, green, blue, *_ = ImageColor.getrgb(name)
        colours[label] = painted.get(label, (red, green, blue))
    return colours


def _legend(width: int, counts: Mapping[int, int], colours: Mapping[int, Colour]) -> Bytes:
    size, total = max(12, width // 40), sum(counts.values())
    font = ImageFont.load_default(size)
    texts = {label: f"{label}: {count / total:.1%}" for label, count in counts.items()}
    pitch = 3 * size + int(max(map(font.getlength, texts.values())))
    per_line = max(width // pitch, 1)
    picture = Image.new("RGB", (width, 2 * size * -(-len(texts) // per_line)), "white")
    draw = ImageDraw.Draw(picture)
    for index, (label, text) in enumerate(texts.items()):
        left, top = index % per_line * pitch + size // 2, index // per_line * 2 * size + size // 2
        draw.rectangle((left, top, left + size, top + size), colours[label], "black")
        draw.text((left + 1.5 * size, top - size // 10), text, "black", font)
    return np.asarray(picture)


def area_records(
    path: str, counts: Mapping[int, int], painted: Mapping[int, Colour], pixel_size: float | None
) -> list[Record]:
    """A record for each label of one image."""
    colours, total = _colours(counts, painted), sum(counts.values())
    return [
        {"path": path, "label": label, "colour": f"#{bytes(colours[label]).hex()}", "pixels": count}
        | {"fraction": count / total}
        | ({} if pixel_size is None else {"area": count * pixel_size**2})
        for label, count in counts.items()
    ]


def summary(records: Sequence[Record], same_classes: bool) -> list[str]:
    """Each class's share of all the images; or, where images are numbered apart, how many each has."""
    sizes = Counter(record["path"] for record in records)
    if len(sizes) > 1 and not same_classes:
        found = sorted(Counter(sizes.values()).items())
        return [f"{n_images:,} image(s) with {count} texture(s)" for count, n_images in found]
    totals: Counter[int] = Counter()
    for record in records:
        totals[record["label"]] += record["pixels"]
    return list(
        lines([{"label": label, "share": f"{n / totals.total():.1%}"} for label, n in totals.items()])
    )
