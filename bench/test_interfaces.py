"""What each way of calling texcore costs beside the bare function, and what a second thread gives a batch."""

import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from PIL import Image

from bench.timing import least_seconds
from texcore import Descriptor, Recognizer
from texcore.cli import main
from texcore.io import read_image, walk_images
from texcore.sklearn import TextureTransformer


@pytest.mark.parametrize(
    ("name", "side", "count"),
    [
        ("lbp", 64, 2000),
        ("lbp", 200, 500),
        ("lbp", 2048, 4),
        ("scale_ladder", 64, 200),
        ("scale_ladder", 200, 50),
        ("scale_ladder", 2048, 2),
    ],
)
def test_overhead(note, picture, tmp_path, name, side, count):
    """The command runs in this process; `test_start` times the rest."""
    whole = picture((side + 50, side + 40))
    images = [whole[top:, left:][:side, :side].copy() for top, left in list(np.ndindex(50, 40))[:count]]
    for index, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / f"{index}.png", compress_level=1)
    descriptor, transformer = Descriptor(name), TextureTransformer(name).fit(images)
    function = descriptor.function

    def command(output):
        with suppress(SystemExit):
            main(["extract", str(tmp_path), "-d", name, "-o", str(tmp_path / output)])
        assert (tmp_path / output).exists()

    ways = {
        "Function": lambda: [function(image) for image in images],
        "`Descriptor.extract`": lambda: descriptor.extract(images),
        "`TextureTransformer`": lambda: transformer.transform(images),
        "`read_image` + function": lambda: [function(read_image(path)) for path in walk_images(tmp_path)],
        "CLI to NPZ": lambda: command("out.npz"),
        "CLI to CSV": lambda: command("out.csv"),
    }
    rounds = [[least_seconds(call, 0.05) for call in ways.values()] for _ in range(3)]
    for way, seconds in zip(ways, np.min(rounds, axis=0), strict=True):
        note("µs an image", f"`{name}`, {count} of {side}x{side}", way, 1e6 * seconds / count)


def test_start(note, picture, tmp_path):
    image, model = tmp_path / "one.png", tmp_path / "model.npz"
    Image.fromarray(picture((200, 200))).save(image)
    Recognizer().fit([image], ["one"]).save(model)
    commands = {
        "`python -c 'import numpy'`": ["-c", "import numpy"],
        "`texcore --help`": ["-m", "texcore", "--help"],
        "`texcore extract`, one image": ["-m", "texcore", "extract", image, "-o", tmp_path / "out.csv"],
        "`texcore predict`, one image": ["-m", "texcore", "predict", model, image],
    }
    for name, arguments in commands.items():
        run = partial(subprocess.run, [sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
        note("A whole process", name, "ms", 1e3 * least_seconds(run, 1, time.perf_counter))


@pytest.mark.parametrize(
    ("name", "side", "count"),
    [
        ("lbp", 64, 2000),
        ("lbp", 200, 8000),
        ("glcm", 200, 3000),
        ("car", 200, 800),
        ("gabor", 200, 200),
        ("scale_ladder", 64, 800),
        ("scale_ladder", 200, 120),
    ],
)
def test_batch_on_two_threads(second_thread, picture, name, side, count):
    extract = partial(Descriptor(name).extract, [picture((side, side))] * count)
    second_thread(f"extract {name}, {count} images", (side, side), extract, 1.7)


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
