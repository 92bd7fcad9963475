"""Image files."""

from texcore._core.gate import MAX_PIXELS
from texcore.io._folders import IMAGE_SUFFIXES, image_files, walk_images
from texcore.io._read import Channels, ImageFile, read_image, read_labels
from texcore.io._write import MAX_BANDS, write_image, written_kind

__all__ = [
    "IMAGE_SUFFIXES",
    "MAX_BANDS",
    "MAX_PIXELS",
    "Channels",
    "ImageFile",
    "image_files",
    "read_image",
    "read_labels",
    "walk_images",
    "write_image",
    "written_kind",
]
