"""One function over many images, in parallel."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from texcore._core.arrays import Array, Doubles
from texcore._core.gate import MAX_CHANNELS
from texcore._core.threads import get_num_threads, serial
from texcore.io import read_image

Source: TypeAlias = ArrayLike | str | os.PathLike[str]


class Images(Sequence[Array]):
    """Arrays and paths as a sequence of arrays. A file is read each time that it is indexed."""

    def __init__(self, images: Iterable[Source]) -> None:
        if isinstance(images, (str, os.PathLike)):
            raise TypeError(f"images={images!r} is one path; pass a list of paths or arrays")
        if isinstance(images, np.ndarray) and images.dtype.kind in "uifbc":
            if images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= MAX_CHANNELS):
                raise ValueError(
                    f"images has shape {images.shape}, which could be one image; pass [image], or list(stack)"
                )
        self.sources = images if isinstance(images, Sequence) else list(images)

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, index: Any) -> Any:
        source = self.sources[index]
        return read_image(source) if isinstance(source, (str, os.PathLike)) else source


def extract_rows(
    describe: Callable[[Array], Doubles], images: Images, progress: Callable[[int], None] | None = None
) -> Doubles:
    def row(index: int) -> Doubles:
        with serial():
            vector = describe(images[index])
        if progress:
            progress(1)
        return vector

    with ThreadPoolExecutor(get_num_threads()) as pool:
        return np.stack(list(pool.map(row, range(len(images)))))
