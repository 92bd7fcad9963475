"""Train the inspector's network on procedural parts alone. Needs PyTorch and OpenCV.

    PYTHONPATH=tools/ladder python tools/inspector/train.py CACHE_FOLDER OUTPUT.npz

Each production line gives a few good pictures, which the inspector learns, and a few with defects. The
network sees only the evidence from comparing the two, and never a pixel, so what it learns holds for other
surfaces.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from products import SIDE, Line
from torch import Tensor, nn
from torch.nn import functional

from texcore._core.arrays import Array
from texcore.inspector import _normal
from texcore.inspector._cells import N_LEVELS, Cells
from texcore.inspector._grid import CELL
from texcore.inspector._network import SHAPES
from texcore.inspector._tiles import admitted, kind_of, scales

# The seeds of each part of the training set. Lines that are inspected `alone` have no good pictures.
PARTS = {"tidy": range(520), "untidy": range(520, 900), "alone": range(900, 1020), "stark": range(1020, 1300)}
WIDTH, BATCH = 16, 8


def examples(seed: int, part: str) -> Iterator[list[Array]]:
    """For each test picture of a line: the evidence on each level, then each shape's target and the mask."""
    line = Line(seed, untidy=part == "untidy")
    rng, is_masked = line.rng, line.rng.random() < 0.08
    if part == "alone":
        line.blemishes = 0
    if part in ("alone", "stark"):
        line.is_framed, line.starkness = rng.random() < (0.3 if part == "alone" else 0.6), 0.4

    def described(picture: Array) -> list[Cells]:
        outline = tuple(rng.uniform(90, 134, 2)), tuple(rng.uniform(170, 280, 2)), rng.uniform(0, 180)
        mask = cv2.ellipse(np.zeros((SIDE, SIDE), np.uint8), outline, 1, -1) if is_masked else None
        checked = admitted(picture, mask)
        scale = next(scales(checked, kind_of(checked)))
        return scale.tile(scale.boxes[0]).levels

    count = 0 if part == "alone" else rng.choice([1, 3, 3, 3, 7, 7, 11])
    good = [described(line.picture(0)[0]) for _ in range(count)]
    normals = [
        _normal.learn([_normal.sample(one, 6000 // count) for one in own]) for own in zip(*good, strict=True)
    ]
    for _ in range(5):
        picture, defects = line.picture(rng.integers(4 if line.starkness else 6))
        levels = described(picture)
        own = normals or [_normal.learn(_normal.parts(level), alone=True) for level in levels]
        targets = np.zeros((len(SHAPES) + 1, SIDE // CELL, SIDE // CELL))
        targets[-1] = 1
        for shape, cover in defects:
            cells = cv2.resize(
                cv2.dilate(cover, np.ones((2, 2))), targets.shape[1:], interpolation=cv2.INTER_AREA
            )
            cells = np.clip((cells - 0.1) / 0.35, 0, 1)
            targets[shape] = np.maximum(targets[shape], cells / cells.max() if cells.max() > 0.1 else cells)
        if levels[0].inside is not None:
            targets *= levels[0].inside
        yield [array.astype(np.float16) for array in (*map(_normal.evidence, levels, own), targets)]


def load(cache: Path) -> list[Tensor]:
    """The examples of all parts, with channels last."""
    for part, seeds in PARTS.items():
        if not (path := cache / f"{part}.npz").exists():
            made = (example for seed in seeds for example in examples(seed, part))
            np.savez(path, *map(np.stack, zip(*made, strict=True)))
    saved = [dict(np.load(cache / f"{part}.npz")) for part in PARTS]
    for one in saved:
        # A seam that no good picture happened to show is not taught as normal.
        distance, radius = one["arr_0"][:, _normal.DISTANCE], one["arr_0"][:, _normal.DISTANCE + 1]
        targets = one[f"arr_{N_LEVELS}"]
        is_defect = targets[:, :-1].any(axis=1)
        is_suspect = ((distance - np.maximum(radius, 0) > 2.2) & ~is_defect).mean(axis=(1, 2)) > 0.03
        targets[:, -1] *= is_defect | ~is_suspect[:, None, None]
    return [
        torch.cat([torch.from_numpy(one[name]).permute(0, 2, 3, 1) for one in saved]).contiguous()
        for name in saved[0]
    ]


class Network(nn.Module):
    """As in texcore/inspector/_network.py."""

    def __init__(self) -> None:
        super().__init__()
        levels = range(N_LEVELS)
        self.read = nn.ModuleList(nn.Conv2d(_normal.N_EVIDENCE, 2 * WIDTH, 1) for _ in levels)
        self.join = nn.ModuleList(nn.Conv2d((3 if level else 2) * WIDTH, WIDTH, 1) for level in levels)
        self.down = nn.ModuleList(nn.Conv2d(WIDTH, WIDTH, 3, padding=1) for _ in levels)
        self.up = nn.ModuleList(nn.Conv2d(WIDTH, WIDTH, 3, padding=1) for _ in levels)
        self.out = nn.Conv2d(WIDTH, len(SHAPES), 1)
        nn.init.constant_(self.out.bias, -5)

    def forward(self, evidence: list[Tensor]) -> Tensor:
        encoded: list[Tensor] = []
        for level, planes in enumerate(evidence):
            planes = self.read[level](planes).relu()
            if level:
                planes = torch.cat([planes, functional.avg_pool2d(encoded[-1], 2)], 1)
            planes = self.join[level](planes).relu()
            encoded.append(planes + self.down[level](planes).relu())
        planes = encoded.pop()
        for level in range(len(encoded), 0, -1):
            planes = planes + self.up[level](planes).relu()
            planes = encoded.pop() + functional.interpolate(planes, scale_factor=2, mode="bilinear")
        return self.out(self.up[0](planes).relu())

    def shift_inputs(self, offsets: list[Tensor], sign: int) -> None:
        """Change the biases so that they undo the subtraction (1) or addition (-1) of offsets."""
        for layer, offset in zip(self.read, offsets, strict=True):
            layer.bias.data += sign * layer.weight.data[:, :, 0, 0] @ offset.float()


def loss(odds: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy on cells, with small defects weighted up; and on the peaks of defects and of the rest."""
    truth, inside = targets[:, :-1], targets[:, -1:]
    union = truth.amax(1, True)
    is_clear = ((functional.max_pool2d(union, 5, 1, 2) == 0) & (inside > 0)).flatten(2)
    odds, truth, inside, union = (planes.flatten(2) for planes in (odds, truth, inside, union))
    area = truth.sum(2)
    weights = torch.where(truth > 0, (10 / (area[..., None] + 1) ** 0.45).clamp(max=4), 1 - 0.85 * union)
    cells = functional.binary_cross_entropy_with_logits(odds, truth, inside * weights)

    def peak(where: Tensor) -> Tensor:
        return (2 * odds).masked_fill(~where, -60).logsumexp(2) / 2

    false_alarms = functional.softplus(peak(is_clear) - 0.5).mean()
    misses = (functional.softplus(1 - peak(truth >= 0.5) + area.clamp(min=1).log() / 4) * (area > 0.9)).mean()
    return len(SHAPES) * (cells + 0.025 * (1.5 * false_alarms + misses))


def train(network: Network, arrays: list[Tensor], steps: int) -> None:
    rng = np.random.default_rng(steps)
    means = [array[::30].float().mean((0, 1, 2)).half() for array in arrays[:-1]]
    for array, mean in zip(arrays, means, strict=False):
        array -= mean
    network.shift_inputs(means, 1)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps, pct_start=0.1)
    total = 0.0
    for step in range(1, steps + 1):
        # The evidence names no direction, so a turned picture has turned evidence.
        chosen, flips = (
            rng.integers(len(arrays[0]), size=BATCH),
            [axis for axis in (1, 2) if rng.random() < 0.5],
        )
        batch = [array[chosen].flip(flips) for array in arrays]
        if rng.random() < 0.5:
            batch = [array.transpose(1, 2).contiguous() for array in batch]
        *evidence, targets = (array.float().permute(0, 3, 1, 2) for array in batch)
        optimiser.zero_grad()
        (value := loss(network(evidence), targets)).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimiser.step()
        schedule.step()
        total += value.item()
        if step % 500 == 0:
            print(f"step {step}: loss {total / 500:.4f}", flush=True)
            total = 0.0
    network.shift_inputs(means, -1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--steps", type=int, default=9000)
    parser.add_argument("--start", type=Path, help="weights to go on from")
    given = parser.parse_args()
    torch.manual_seed(0)
    given.cache.mkdir(exist_ok=True)
    network = Network()
    if given.start:
        network.load_state_dict(
            {name: torch.from_numpy(array) for name, array in np.load(given.start).items()}
        )
    train(network.to(memory_format=torch.channels_last), load(given.cache), given.steps)
    weights = {
        name: array.half() if array.ndim > 1 else array for name, array in network.state_dict().items()
    }
    np.savez_compressed(given.output, **{name: array.contiguous().numpy() for name, array in weights.items()})


if __name__ == "__main__":
    main()
