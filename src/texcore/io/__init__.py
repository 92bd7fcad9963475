"""Image files."""

from texcore._core.gate import MAX_PIXELS
from texcore.io._folders import IMAGE_SUFFIXES, image_files, walk_images
from texcore.io._read import read_image, read_labels

__all__ = ["IMAGE_SUFFIXES", "MAX_PIXELS", "image_files", "read_image", "read_labels", "walk_images"]
