"""A feature function with its options, its distance and what it has learned."""

from texcore.descriptor._descriptor import Descriptor, Method, as_descriptor, as_labels

__all__ = ["Descriptor", "Method", "as_descriptor", "as_labels"]
