"""Image files."""

from texcore._core.gate import MAX_PIXELS
from texcore.io._folders import IMAGE_SUFFIXES, image_files
from texcore.io._read import read_image

__all__ = ["IMAGE_SUFFIXES", "MAX_PIXELS", "image_files", "read_image"]
