"""The heavy-tailed diffusion t-EDM of Pandey et al. (2025): Student noise in place of Gaussian."""

import numpy as np
from torch import Tensor

from bulktail.extremes.columns import hill_indices
from bulktail.extremes.models.diffusion import Diffusion
from bulktail.extremes.networks.noise import Noise
from bulktail.extremes.tables import Layout

#: The noise must have a variance, since the denoiser is trained on squared errors.
FEWEST_DEGREES = 3.0


class HeavyDiffusion(Diffusion):
    @classmethod
    def start(
        cls, values: np.ndarray, layout: Layout, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        degrees = max(FEWEST_DEGREES, 1 / hill_indices(values).max())
        return super().start(values, layout, rng) | {"degrees": np.array([degrees], np.float32)}

    def perturbation(self, rows: int, noise: Noise) -> Tensor:
        degrees = self.tensors["degrees"]
        chi_squared = 2 * noise.gamma(degrees.expand(rows, 1) / 2)
        return super().perturbation(rows, noise) * ((degrees - 2) / chi_squared).sqrt()
