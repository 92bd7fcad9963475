"""Splitting an image into its textures."""

from texcore.segmenter._segmenter import Segmenter
from texcore.segmenter._segmenter import pixel_counts as pixel_counts

__all__ = ["Segmenter"]
