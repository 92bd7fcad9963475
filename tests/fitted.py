"""Each catalogue entry, ready to use on test pictures."""

from functools import cache

from tests.images import texture
from texcore import Descriptor


@cache
def fitted(name):
    pictures = [texture((128, 128), "grass"), texture((128, 128), "gravel")]
    return Descriptor(name).fit_features(pictures, ["grass", "gravel"])
