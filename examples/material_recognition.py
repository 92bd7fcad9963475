"""Name materials at other zooms and angles, from one picture of each. Writes material_recognition.png."""

import matplotlib.pyplot as plt
import skimage.data
from skimage.transform import rescale, rotate

import texcore

photographs = {name: getattr(skimage.data, name)() for name in ("brick", "grass", "gravel")}
ZOOMS = (0.7, 1.4, 2)


def view(photograph, zoom, angle):
    """The lower half of a photograph, which no reference shows, zoomed and turned."""
    turned = rotate(rescale(photograph[256:], zoom, anti_aliasing=zoom < 1), angle, mode="reflect")
    top, left = (side // 2 - 88 for side in turned.shape)
    return turned[top : top + 176, left : left + 176]


references = [photograph[:240, :240] for photograph in photographs.values()]
model = texcore.Recognizer().fit(references, list(photographs))

figure, grid = plt.subplots(3, 1 + len(ZOOMS), figsize=(9, 7.5), layout="constrained")
for row, (name, photograph), reference in zip(grid, photographs.items(), references, strict=True):
    queries = [view(photograph, zoom, 10 * zoom) for zoom in ZOOMS]
    titles = [f"reference:\n{name}"]
    for zoom, match in zip(ZOOMS, model.match(queries), strict=True):
        print(f"{name} at zoom {zoom}: {match.label}, zoom {match.zoom:.1f}, margin {match.margin:.2f}")
        titles.append(f"zoom {zoom}:\n{match.label} at {match.zoom:.1f}")
    for axes, image, title in zip(row, [reference, *queries], titles, strict=True):
        axes.imshow(image, cmap="gray")
        axes.set(title=title, xticks=[], yticks=[])
figure.savefig("material_recognition.png")
