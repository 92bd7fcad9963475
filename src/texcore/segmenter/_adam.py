"""The optimiser for small networks."""

import numpy as np

from texcore._core.arrays import Floats

_WARM_UP = 30
_MOMENTUM, _MEMORY = 0.9, 0.99


class Adam:
    """AdamW from random `weights`, at a rate that rises, holds, and falls to 0 over the second half."""

    def __init__(
        self, shapes: list[tuple[int, ...]], n_steps: int, rate: float, decay: float, rng: np.random.Generator
    ) -> None:
        starts = [
            rng.normal(0, np.sqrt(1.5 / np.prod(shape[:-1])) * (len(shape) > 1), shape) for shape in shapes
        ]
        self._flat = np.concatenate([start.ravel() for start in starts], dtype=np.float32)
        parts = np.split(self._flat, np.cumsum([start.size for start in starts])[:-1])
        self.weights = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
        self._mean, self._square = np.zeros((2, len(self._flat)), np.float32)
        self._n_steps, self._rate, self._decay, self._step = n_steps, rate, decay, 0

    def step(self, gradients: list[Floats]) -> None:
        """Change `weights` in place."""
        slope = np.concatenate([gradient.ravel() for gradient in gradients])
        slope /= max(float(np.linalg.norm(slope)), 0.5)
        slope += np.float32(1e-15)  # keeps the averages of dead units from going subnormal
        rate = self._rate * min((self._step + 1) / _WARM_UP, 1, 2 * (1 - self._step / self._n_steps))
        self._step += 1
        self._mean += (1 - _MOMENTUM) * (slope - self._mean)
        self._square += (1 - _MEMORY) * (slope * slope - self._square)
        scale = np.sqrt(self._square / (1 - _MEMORY**self._step)) + np.float32(1e-8)
        self._flat -= rate * (self._mean / scale + self._decay * self._flat)
