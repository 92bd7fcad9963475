"""A feature function with its options, its distance and what it has learned."""

from texcore.descriptor._catalogue import BUILT_IN as BUILT_IN
from texcore.descriptor._catalogue import CATALOGUE as CATALOGUE
from texcore.descriptor._catalogue import plugins as plugins
from texcore.descriptor._catalogue import register
from texcore.descriptor._descriptor import Descriptor
from texcore.descriptor._descriptor import Method as Method
from texcore.descriptor._descriptor import as_descriptor as as_descriptor
from texcore.descriptor._descriptor import as_labels as as_labels
from texcore.descriptor._saving import from_arrays as from_arrays
from texcore.descriptor._saving import to_arrays as to_arrays
from texcore.descriptor._spec import format_options as format_options
from texcore.descriptor._spec import format_spec as format_spec
from texcore.descriptor._spec import parse_spec as parse_spec

# The other names are for texcore's own packages.
__all__ = ["Descriptor", "register"]
