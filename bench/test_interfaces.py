"""What each way of calling texcore costs beside the bare function, and what a second thread gives."""

import time
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

import texcore
from texcore import Descriptor, Recognizer
from texcore.cli import main
from texcore.features import lbp
from texcore.io import read_image, walk_images
from texcore.sklearn import TextureTransformer

SMALL = [(64, 64), (200, 200)]


@pytest.mark.parametrize("size", SMALL, ids=str)
@pytest.mark.parametrize("way", ["Descriptor.extract", "TextureTransformer"])
def test_arrays(race, picture, size, way):
    images = [picture(size) for _ in range(200)]
    ours = (
        Descriptor("lbp").extract
        if way == "Descriptor.extract"
        else TextureTransformer().fit(images).transform
    )
    race(
        f"{way}, 200 images",
        size,
        lambda: ours(images),
        "features.lbp in a loop",
        lambda: [*map(lbp, images)],
        None,
    )


@pytest.mark.parametrize("size", SMALL, ids=str)
@pytest.mark.parametrize("suffix", ["npz", "csv"])
def test_command(race, picture, tmp_path, size, suffix):
    """Without the interpreter's start; `python -m bench.many_files` counts that too."""
    whole = picture((size[0] + 40, size[1] + 25))
    for index, (top, left) in enumerate(np.ndindex(40, 25)):
        Image.fromarray(whole[top:, left:][: size[0], : size[1]]).save(
            tmp_path / f"{index}.png", compress_level=1
        )

    def ours():
        with suppress(SystemExit):
            main(["extract", str(tmp_path), "-o", str(tmp_path / f"out.{suffix}")])

    def bare():
        return [lbp(read_image(path)) for path in walk_images(tmp_path)]

    race(f"texcore extract to {suffix}, 1000 files", size, ours, "read_image and lbp in a loop", bare, None)
    assert (tmp_path / f"out.{suffix}").exists()


@pytest.mark.parametrize(
    ("spec", "size", "count", "target"),
    [
        ("lbp", (200, 200), 1000, 1.7),
        ("scale_ladder", (200, 200), 40, 1.7),
        ("lbp", (64, 64), 1000, None),
        ("lbp", (64, 64), 4, None),
    ],
    ids=str,
)
def test_second_thread(race, picture, spec, size, count, target):
    descriptor, images = Descriptor(spec), [picture(size)] * count

    def on(threads):
        texcore.set_num_threads(threads)
        descriptor.extract(images)

    work = f"extract {spec}, {count} images, two threads"
    race(work, size, lambda: on(2), "one thread", lambda: on(1), target, time.perf_counter)


def test_query_against_10000_references(race, picture):
    query, model = picture((200, 200)), Recognizer()
    rows = model.descriptor.extract(
        np.roll(picture((400, 400)), 7 * k, axis=0)[:200, :200] for k in range(10)
    )
    jitter = np.random.default_rng(0).uniform(0.9, 1.1, (10_000, rows.shape[1]))
    model.add_rows(np.tile(rows, (1000, 1)) * jitter, np.arange(10_000) % 100)
    race(
        "Recognizer.match, 10,000 references",
        (200, 200),
        lambda: model.match([query]),
        "the 50 ms limit",
        0.05,
        1,
    )
