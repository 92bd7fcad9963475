"""Image formats that are not read, so that they can be named as what they are."""

import os

_ENDINGS = {
    "DICOM": (".dcm", ".dicom", ".ima"),
    "NIfTI": (".nii", ".nii.gz"),
    "NRRD": (".nrrd", ".nhdr"),
    "MetaImage": (".mha", ".mhd"),
    "MRC": (".mrc", ".mrcs"),
    "FITS": (".fits", ".fit", ".fts"),
    "JPEG 2000": (".jp2", ".j2k"),
    "JPEG XL": (".jxl",),
    "AVIF": (".avif",),
    "OpenEXR": (".exr",),
    "Photoshop": (".psd",),
    "Targa": (".tga",),
    "Sun raster": (".ras",),
    "camera raw": (".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2"),
    "proprietary microscope": (".czi", ".nd2", ".lif", ".oib", ".dm3", ".dm4", ".mrxs", ".ndpi", ".vsi"),
}
# An offset, the bytes that stand there, and the format.
_SIGNATURES = (
    (128, b"DICM", "DICOM"),
    (344, b"n+1\0", "NIfTI"),
    (4, b"n+2\0", "NIfTI"),
    (4, b"jP  ", "JPEG 2000"),
    (4, b"ftypavif", "AVIF"),
)
HEAD_SIZE = 348


def format_by_content(head: bytes) -> str | None:
    for offset, mark, kind in _SIGNATURES:
        if head.startswith(mark, offset):
            return kind
    return None


def format_by_name(path: str) -> str | None:
    return next((kind for kind, endings in _ENDINGS.items() if path.lower().endswith(endings)), None)


def unread_format(path: str) -> str | None:
    """By its ending or, as scanners name DICOM files by numbers alone, by its content if it has none."""
    if any(map(str.isalpha, os.path.splitext(path)[1])):
        return format_by_name(path)
    return format_by_content(read_head(path, HEAD_SIZE))


def read_head(path: str | os.PathLike[str], size: int) -> bytes:
    """The start of a file. What cannot be opened, or would block as a pipe does, gives nothing."""
    try:
        if not os.path.isfile(path):
            return b""
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))  # quicker than open()
        try:
            return os.read(descriptor, size)
        finally:
            os.close(descriptor)
    except OSError:
        return b""
