"""Train the network of `scale_ladder` on procedural surfaces alone. Needs PyTorch and OpenCV.

    python tools/ladder/train.py CACHE_FOLDER OUTPUT.npz

Two photographs of one surface must match better than those of different surfaces, at their true shift.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from texcore._algorithms.ladder_network import (
    CODE_LENGTH,
    CONFIDENCE_RANGE,
    HALF_WEIGHT_PIXELS,
    MOST_DEVIATIONS,
)
from texcore._algorithms.rungs import rung_statistics
from texcore._core.gate import admit

SURFACES_A_FILE, VIEWS, RUNGS, MAX_SHIFT = 1000, 6, 11, 5
SUMMARY, HIDDEN = 128, 192
BATCH, TEMPERATURE, SHIFT_LOSS, NOISE, RIDGE = 128, 0.07, 0.3, 0.2, 0.3


def rendered(cache: Path, number: int) -> dict[str, np.ndarray]:
    """The statistics, rung sizes and camera distances of one file's photographs."""
    path = cache / f"surfaces{number}.npz"
    if not path.exists():
        from camera import photograph
        from surfaces import random_surface

        views = []
        for seed in range(number * SURFACES_A_FILE, (number + 1) * SURFACES_A_FILE):
            rng = np.random.default_rng(seed)
            surface = random_surface(rng)
            for picture, distance in (photograph(rng, surface) for _ in range(VIEWS)):
                statistics, n_pixels = rung_statistics(admit(picture).standardised(), None, RUNGS)
                views.append((statistics.astype(np.float32), n_pixels.astype(np.float32), distance))
        statistics, n_pixels, distances = zip(*views, strict=True)
        np.savez(path, statistics=statistics, n_pixels=n_pixels[0], distances=distances)
    with np.load(path) as arrays:
        return dict(arrays)


class Network(nn.Module):
    def __init__(self, n_inputs: int) -> None:
        super().__init__()
        self.summary = nn.Linear(n_inputs, SUMMARY, bias=False)
        self.hidden = nn.Linear(SUMMARY, HIDDEN)
        self.out = nn.Linear(SUMMARY + HIDDEN, 1 + CODE_LENGTH)

    def forward(self, scores: Tensor, n_pixels: Tensor) -> tuple[Tensor, Tensor]:
        # One noise for all rungs: real surfaces differ from these in ways that do not average out.
        summary = self.summary(scores + NOISE * torch.randn(len(scores), 1, scores.shape[2]))
        out = self.out(torch.cat([summary, self.hidden(summary).relu()], dim=-1))
        confidence = torch.exp(CONFIDENCE_RANGE * out[..., 0].tanh())
        weights = confidence * (n_pixels / (n_pixels + HALF_WEIGHT_PIXELS)).sqrt()
        return normalize(out[..., 1:], dim=-1) * weights[..., None], weights


def mean_cosines(queries: tuple[Tensor, Tensor], references: tuple[Tensor, Tensor]) -> Tensor:
    """`(n_queries, n_references, n_shifts)`, as the distance computes them."""
    found = []
    for shift in range(-MAX_SHIFT, MAX_SHIFT + 1):
        ours, theirs = (
            slice(max(shift, 0), RUNGS + min(shift, 0)),
            slice(max(-shift, 0), RUNGS - max(shift, 0)),
        )
        codes, weights = (
            a[:, ours].flatten(1) @ b[:, theirs].flatten(1).T
            for a, b in zip(queries, references, strict=True)
        )
        found.append(codes / weights)
    return torch.stack(found, dim=-1)


def trained(scores: Tensor, n_pixels: Tensor, distances: Tensor, steps: int) -> Network:
    torch.manual_seed(0)
    rng, network, pairs = np.random.default_rng(0), Network(scores.shape[-1]), torch.arange(BATCH)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        surfaces = rng.choice(len(scores), BATCH, replace=False)
        first = rng.integers(VIEWS, size=BATCH)
        second = (first + rng.integers(1, VIEWS, size=BATCH)) % VIEWS
        ladders = (network(scores[surfaces, view], n_pixels) for view in (first, second))
        logits = mean_cosines(*ladders) / TEMPERATURE
        matches, shifts = logits.logsumexp(-1), distances[surfaces, second] - distances[surfaces, first]
        loss = (cross_entropy(matches, pairs) + cross_entropy(matches.T, pairs)) / 2
        loss += SHIFT_LOSS * cross_entropy(logits[pairs, pairs], shifts + MAX_SHIFT)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step}: loss {loss.item():.2f}", flush=True)
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--thousands", type=int, default=10, help="thousands of surfaces")
    parser.add_argument("--steps", type=int, default=8000)
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)

    files = [rendered(arguments.cache, number) for number in range(arguments.thousands)]
    scores = np.concatenate([file.pop("statistics") for file in files])
    scores = scores.reshape(-1, scores.shape[-1])
    sample = scores[::7].astype(np.float64)
    mean, deviation = sample.mean(axis=0).astype(np.float32), sample.std(axis=0).astype(np.float32)
    variances, directions = np.linalg.eigh(np.corrcoef(sample.T))
    whitening = (directions / np.sqrt(variances + RIDGE)).astype(np.float32)
    for block in np.array_split(scores, 10 * len(files)):
        block[:] = ((block - mean) / deviation).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS) @ whitening

    network = trained(
        torch.from_numpy(scores).reshape(-1, VIEWS, RUNGS, len(mean)),
        torch.from_numpy(files[0]["n_pixels"]),
        torch.from_numpy(np.concatenate([file["distances"] for file in files])).reshape(-1, VIEWS),
        arguments.steps,
    )
    state = {name: values.t().numpy() for name, values in network.state_dict().items()}
    layers = {
        "summary": whitening @ state["summary.weight"],
        "hidden": state["hidden.weight"],
        "hidden_bias": state["hidden.bias"],
        "out": state["out.weight"],
        "out_bias": state["out.bias"],
    }
    halves = {name: values.astype(np.float16) for name, values in layers.items()}
    np.savez_compressed(arguments.output, mean=mean, deviation=deviation, **halves)


if __name__ == "__main__":
    main()
