"""Image files."""

import os
from pathlib import Path

import numpy as np

from texcore._core.arrays import Array

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pbm", ".pgm", ".ppm", ".pnm", ".webp"}
)


def read_image(path: str | os.PathLike[str]) -> Array:
    """Read an image file as an `(H, W)` or `(H, W, C)` array."""
    from PIL import Image

    try:
        with Image.open(path) as image:
            return np.asarray(image)
    except OSError as error:
        raise ValueError(f"cannot read {os.fspath(path)}: {error}") from error


def image_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The image files below a folder, in name order. Hidden files and folders are passed over."""
    root = Path(folder)
    return sorted(
        path
        for path in root.rglob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(root).parts)
    )
