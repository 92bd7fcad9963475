"""Naming a texture by its nearest reference image."""

from texcore.recognizer._recognizer import DEFAULT_DESCRIPTOR, Recognizer

__all__ = ["DEFAULT_DESCRIPTOR", "Recognizer"]
