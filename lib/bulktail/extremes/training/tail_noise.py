"""Batches of uniform noise that visit the tail often, with weights that undo the excess."""

import numpy as np
import torch
from scipy.stats import qmc
from torch import Tensor


class TailNoise:
    """One Sobol' point set, shifted at random for each batch and crowded towards Z = 1.

    With `both_ends` it is crowded towards Z = 0 too. Every draw is made on the device.
    """

    def __init__(
        self,
        rows: int,
        columns: int,
        batches: int,
        both_ends: bool,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        points = qmc.Sobol(columns, seed=rng).random(rows)
        shifts = rng.random((batches, columns))
        self._points = torch.tensor(points, dtype=torch.float32, device=device)
        self._shifts = torch.tensor(shifts, dtype=torch.float32, device=device)
        self._both_ends = both_ends
        # The weights multiply over coordinates: crowd each less when there are many.
        self._knee = 0.4 / max(columns, 2)

    def batch(self, index: int, count: int = 1) -> tuple[Tensor, Tensor]:
        """Rows of 1 - Z, and weights under which a batch's averages are those of uniform noise.

        `count` batches, from number `index` on, come one below another.
        """
        uniform = (self._points + self._shifts[index : index + count, None]).frac().flatten(0, 1)
        if self._both_ends:
            distance, density = self._crowd(2 * torch.minimum(uniform, 1 - uniform))
            survival = torch.where(uniform < 0.5, distance / 2, 1 - distance / 2)
        else:
            survival, density = self._crowd(uniform)
        return survival, density.prod(dim=1) / len(self._points)

    def _crowd(self, uniform: Tensor) -> tuple[Tensor, Tensor]:
        """A map of [0, 1] onto itself, quartic below the knee, and its derivative."""
        uniform = uniform.clamp(min=1e-5)
        shifted = uniform + self._knee
        ratio = (uniform * (1 + self._knee) / shifted) ** 3
        return uniform * ratio, ratio * (1 + 3 * self._knee / shifted)
