"""`texcore extract` on many small PNG files, beside a bare loop of decoding and the kernel.

`python -m bench.many_files --files 100000 --side 64` prints each run's time and its peak memory.
Every run is a process of its own, and its start counts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

BARE = """
import sys, texcore
texcore.set_num_threads(1)
lbp, read = texcore.features.lbp, texcore.io.read_image
for path in texcore.io.walk_images(sys.argv[1]):
    lbp(read(path))
"""
DISTINCT = 2000


def make_files(folder, count, side):
    """Crops of a photograph, 10,000 to a subfolder. Past the first 2,000, files are links to those."""
    import numpy as np
    from PIL import Image

    from tests.images import texture

    photograph, random, made = texture((512, 512)), np.random.default_rng(0), []
    for index in range(count):
        path = folder / f"{index // 10_000}" / f"{index:06}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        if index < DISTINCT:
            top, left = random.integers(512 - side, size=2)
            Image.fromarray(photograph[top : top + side, left : left + side]).save(path)
            made.append(path)
        else:
            os.link(made[index % DISTINCT], path)


def measure(*arguments):
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--side", type=int, default=64)
    settings = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "images")
        # A child's peak memory starts at its parent's, so this process must stay small.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(make_files, folder, settings.files, settings.side).result()
        extract = ("-m", "texcore", "extract")
        runs = {
            "bare loop": ("-c", BARE, folder),
            "npz, first 10,000 files": (*extract, folder / "0", "--threads", "1", "-o", f"{scratch}/few.npz"),
            "npz, all cores": (*extract, folder, "-o", f"{scratch}/all.npz"),
        }
        for suffix in ("npz", "csv", "parquet"):
            runs[suffix] = (*extract, folder, "--threads", "1", "-o", f"{scratch}/out.{suffix}")
        print("| Run | Wall, s | CPU, s | Peak, MB |\n|---|--:|--:|--:|")
        for name, arguments in runs.items():
            print("| {} | {:.1f} | {:.1f} | {:.0f} |".format(name, *measure(*arguments)), flush=True)


if __name__ == "__main__":
    main()
