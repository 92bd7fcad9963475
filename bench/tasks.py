"""Seconds for each task through each interface, at a usual size and at ten times it: `python -m bench.tasks`.

A ratio far over 10, or a command far slower than its Python, is a gap to profile.
"""

import io
import tempfile
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
from PIL import Image

from tests.images import PHOTOGRAPHS, texture
from texcore import Inspector, Recognizer, Segmenter, datasets, evaluation
from texcore.cli import main as texcore
from texcore.sklearn import TextureClassifier


def folder(name, count, n_classes, shape):
    random, paths = np.random.default_rng(0), []
    wholes = [texture((shape[0] + 300, shape[1] + 300), each) for each in PHOTOGRAPHS]
    for index in range(count):
        path, (top, left) = Path(name, f"{index % n_classes}", f"{index}.png"), random.integers(300, size=2)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(wholes[index % n_classes % 3][top:, left:][: shape[0], : shape[1]]).save(
            path, compress_level=1
        )
        paths.append(path)
    return paths, [path.parent.name for path in paths]


def command(line):
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        try:
            texcore(line.split())
        except SystemExit as stop:
            if stop.code not in (0, None, 4):
                raise RuntimeError(errors.getvalue()) from None


def calls(many):
    """Each row's call, with `many` times the files and classes, or the pixels."""
    paths, labels = folder("set", 45 * many, 3 * many, (110, 130))
    shape = round(430 * many**0.5), round(570 * many**0.5)
    (large, *good), _ = folder("large", 4, 1, shape)
    mosaic = np.hstack([texture((shape[0], shape[1] // 3), name) for name in PHOTOGRAPHS])
    Image.fromarray(mosaic).save("mosaic.png", compress_level=1)
    model, classifier, inspector = Recognizer(), TextureClassifier(), Inspector(false_alarm_rate=0.3)
    return {
        "`Recognizer.fit`": lambda: model.fit(paths, labels),
        "`TextureClassifier.fit`": lambda: classifier.fit(paths, labels),
        "`texcore fit`": lambda: command("fit set -o model.npz"),
        "`Recognizer.predict`": lambda: model.predict(paths),
        "`TextureClassifier.predict`": lambda: classifier.predict(paths),
        "`texcore predict`": lambda: command("predict model.npz set --csv labels.csv"),
        "`Recognizer.predict`, pixels": lambda: model.predict([large]),
        "`cross_validation`": lambda: evaluation.cross_validation(datasets.load("set"), ["surface"]),
        "`texcore evaluate`": lambda: command("evaluate set --protocol cv -d surface"),
        "`texcore similar`": lambda: command("similar set --csv similar.csv"),
        "`Segmenter.segment`, pixels": lambda: Segmenter(3).segment("mosaic.png"),
        "`texcore segment`, pixels": lambda: command("segment mosaic.png -n 3 -o mosaic"),
        "`Segmenter.segment`": lambda: [Segmenter(2).segment(path) for path in paths],
        "`texcore segment`": lambda: command("segment set -n 2 -o segments"),
        "`Inspector.fit`, pixels": lambda: inspector.fit(good).save("good.npz"),
        "`Inspector.inspect`, pixels": lambda: inspector.inspect(large),
        "`texcore inspect`, pixels": lambda: command(f"inspect {large} --model good.npz -o large_verdicts"),
        "`Inspector.inspect`": lambda: [inspector.inspect(path) for path in paths],
        "`texcore inspect`": lambda: command("inspect set --model good.npz -o verdicts"),
    }


def main():
    seconds = {}
    for many in (1, 1, 10):  # the first round pays for the imports
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            for name, call in calls(many).items():
                start = time.perf_counter()
                call()
                seconds[name, many] = time.perf_counter() - start
    print("| | 45 files in 3 classes, or 430x570 pixels | Ten times as many | Ratio |\n|---|--:|--:|--:|")
    for name in dict.fromkeys(name for name, _ in seconds):
        usual, more = seconds[name, 1], seconds[name, 10]
        print(f"| {name} | {usual:.2f} | {more:.2f} | {more / usual:.1f} |")


if __name__ == "__main__":
    main()
