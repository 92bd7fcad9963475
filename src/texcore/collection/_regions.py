"""A table of labelled regions: where each is, how bright, and its texture."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor

import numpy as np

from texcore._batch import Images, Overlays, Region, Source, extract_rows
from texcore._core.arrays import Array
from texcore.descriptor import Descriptor, Method, as_descriptor


def region_table(
    images: Iterable[Source],
    regions: Overlays,
    descriptor: Descriptor | Method = "lbp",
    *,
    executor: Executor | None = None,
    progress: Callable[[int], None] | None = None,
    on_error: str = "raise",
) -> dict[str, Array]:
    """Measure and describe each labelled region of some images.

    Parameters
    ----------
    images : list of arrays or paths
        The images.
    regions : array or path, or a list with one for each image
        Label images. Each label above 0 gives a row, image by image and in rising order.
    descriptor : Descriptor, str or callable, default "lbp"
        What describes a region. It must take a mask.
    executor : concurrent.futures.Executor, optional
        As for `Descriptor.extract`.
    progress : callable, optional
        As for `Descriptor.extract`.
    on_error : {"raise", "warn"}, default "raise"
        As for `Descriptor.extract`.

    Returns
    -------
    dict of (n_regions,) ndarray
        Columns, ready for ``pandas.DataFrame``: ``image`` (its index), ``region`` (its label), ``area`` in
        pixels, ``centroid_row``, ``centroid_column``, the ``mean`` and ``std`` of its values (the channels'
        average, in colour), which most descriptors remove, and then the features by name. The features of a
        region that is too small to describe are NaN, with one warning for all.

    Examples
    --------
    >>> from skimage import data
    >>> labels = np.zeros((512, 512), int)
    >>> labels[:100, :100], labels[300:, 200:] = 1, 5
    >>> table = region_table([data.brick()], labels, "glcm")
    >>> table["region"].tolist(), table["area"].tolist(), table["glcm_contrast"].shape
    ([1, 5], [10000, 66144], (2,))
    """
    if regions is None:
        raise ValueError("regions=None must be a label image, or a list with one for each image")
    describe = as_descriptor(descriptor)
    found: list[tuple[float, ...]] = []
    features = extract_rows(
        describe,
        Images(images),
        progress,
        regions=regions,
        executor=executor,
        on_error=on_error,
        found=lambda position, region: found.append((position, *region)),
    )
    keys = ("image", *Region._fields)
    if not found:
        return {key: np.empty(0) for key in keys}
    if len(found) != len(features):
        raise ValueError("regions has None for an image; give each image a label image")
    table = dict(zip(keys, map(np.array, zip(*found, strict=True)), strict=True))
    names = [f"d1_{name}" if name in table else name for name in describe.names_for(features.shape[1])]
    return table | dict(zip(names, features.T, strict=True))
