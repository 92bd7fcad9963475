"""What the output folders of `segment` and `inspect` share: a list, and some pictures for each image."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path

from texcore._batch import Job
from texcore._core.arrays import Array
from texcore._storage.files import atomic_write
from texcore.cli._outputs import check_output
from texcore.io import write_image, written_kind


def make_folder(root: Path) -> None:
    if root.exists() and not root.is_dir():
        raise ValueError(f"the output {root} is a file; give a folder")
    root.mkdir(parents=True, exist_ok=True)


def downwards(relative: Path) -> Path:
    """The path without its steps upwards, since a manifest may point above its own folder."""
    return Path(*(part for part in relative.parts if part != ".."))


def check_pictures(
    jobs: Sequence[Job], pictures: Callable[[Job], list[Path]], inputs: Sequence[Path | None], force: bool
) -> None:
    """Refuse to replace any picture that texcore did not write."""
    for job in jobs:
        for path in filter(Path.exists, pictures(job)):
            check_output(path, [job.name, *inputs], "picture", lambda path: bool(written_kind(path)), force)


def write_picture(path: Path, pixels: Array, kind: str, job: Job) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as stream:
        write_image(stream, pixels, kind, format="png" if path.suffix == ".png" else "tiff", like=job.name)


def fingerprint(command: str, work: object) -> str:
    """The settings under which a run may be resumed: the same model, writing the same pictures."""
    return f"{command} {hashlib.sha256(pickle.dumps(work)).hexdigest()}"
