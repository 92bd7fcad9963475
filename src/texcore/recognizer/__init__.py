"""Naming a texture from labelled reference images."""

from texcore.recognizer._frames import frame_job as frame_job
from texcore.recognizer._frames import frame_vector as frame_vector
from texcore.recognizer._recognizer import DEFAULT_DESCRIPTOR as DEFAULT_DESCRIPTOR
from texcore.recognizer._recognizer import Recognizer
from texcore.recognizer._recognizer import add_frames as add_frames
from texcore.recognizer._recognizer import match_frames as match_frames
from texcore.recognizer._recognizer import require_comparable as require_comparable

# The other names are for texcore's own packages.
__all__ = ["Recognizer"]
from texcore.recognizer._frames import join_frames as join_frames
