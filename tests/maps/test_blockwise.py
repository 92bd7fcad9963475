"""Maps of images that do not fit in memory."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from tests.images import texture
from texcore import maps

da = pytest.importorskip("dask.array")


@pytest.mark.parametrize(
    ("function", "depth"),
    [
        (partial(maps.glcm, window=15, value_range=(0, 256)), 7),
        (partial(maps.lbp_histograms, radius=2, window=11, mapping="riu2"), 5 + 2),
    ],
    ids=["glcm", "lbp_histograms"],
)
def test_blocks_join_without_seams(function, depth):
    image = texture((150, 131))
    expected = function(image)

    def joined(depth):
        blocks = da.from_array(image[..., None], (64, 50, 1))
        return blocks.map_overlap(function, (depth, depth, 0), "none", dtype=np.float32).compute()

    assert_array_equal(joined(depth), expected)
    assert not np.array_equal(joined(depth - 1), expected)


def test_gabor_energy_joins_without_seams():
    image, energy = texture((150, 131)), partial(maps.gabor_energy, window=15, value_range=(0, 256))
    blocks = da.from_array(image[..., None], (75, 66, 1))
    joined = blocks.map_overlap(energy, (7 + 45, 7 + 45, 0), "none", dtype=np.float32).compute()
    assert_allclose(joined, energy(image), rtol=1e-4)


def test_a_map_from_file_to_file_holds_only_a_few_blocks(tmp_path):
    tifffile.imwrite(tmp_path / "scan.tif", texture((2000, 2000)).astype(np.float32))
    scan = tifffile.memmap(tmp_path / "scan.tif", mode="r")
    out = tifffile.memmap(tmp_path / "map.tif", shape=scan.shape, dtype=np.float32)
    contrast = partial(maps.glcm, features="contrast", value_range=(0, 256))

    def read(block_info):
        box = tuple(slice(*ends) for ends in block_info[None]["array-location"])
        return tifffile.memmap(tmp_path / "scan.tif", mode="r")[box]

    da.zeros(1).store(np.zeros(1))  # Dask's imports are not to be counted
    tracemalloc.start()
    blocks = da.map_blocks(read, chunks=da.core.normalize_chunks(250, scan.shape), dtype=scan.dtype)
    blocks.map_overlap(contrast, 7, "none", dtype=np.float32).store(out, num_workers=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < scan.nbytes / 2
    assert_array_equal(out, contrast(scan))
