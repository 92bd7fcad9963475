"""Splitting an image into its textures."""

from texcore.segmenter._segmenter import Segmenter

__all__ = ["Segmenter"]
