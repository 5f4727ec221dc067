"""A diffusion model: a network learns to remove noise of any size, and an equation follows it.

The scalings, the noise levels and Heun's steps are those known as EDM.
"""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from bulktail.extremes.networks.neural import NeuralModel
from bulktail.extremes.networks.noise import Noise
from bulktail.extremes.networks.perceptron import new_perceptron, perceptron
from bulktail.extremes.tables import Layout
from bulktail.extremes.training.descent import BATCH

_LOG_LEVEL_MEAN, _LOG_LEVEL_DEVIATION = -0.3, 1.8
_LEVELS = (np.linspace(80 ** (1 / 7), 0.01 ** (1 / 7), 30) ** 7).tolist()


class Diffusion(NeuralModel):
    steps = 3500

    @classmethod
    def start(
        cls, values: np.ndarray, layout: Layout, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        return new_perceptron("denoiser", values.shape[1] + 1, values.shape[1], rng)

    def perturbation(self, rows: int, noise: Noise) -> Tensor:
        """Noise of unit variance."""
        return noise.normal(rows, self.dimension)

    def denoise(self, noisy: Tensor, level: Tensor) -> Tensor:
        """The mean of a row, given that adding `level` times the perturbation made it `noisy`."""
        shrink = (1 + level.square()).rsqrt()
        inputs = torch.cat([shrink * noisy, level.log().expand(len(noisy), 1) / 2], dim=1)
        correction = perceptron(self.tensors, "denoiser", inputs.float())
        return shrink * (shrink * noisy + level * correction)

    def loss(self, noise: Noise, /, *examples: Tensor) -> Tensor:
        real = noise.pick(examples[0], 4 * BATCH)
        level = (_LOG_LEVEL_MEAN + _LOG_LEVEL_DEVIATION * noise.normal(len(real), 1)).exp()
        noisy = real + level * self.perturbation(len(real), noise)
        # A weight that sees only the network's input leaves the best denoiser as it was. This one
        # keeps a few far rows from drowning the rest.
        size = noisy.square().mean(1, keepdim=True) / (1 + level.square())
        weight = (1 + level**-2) / (1 + size)
        return (weight * (self.denoise(noisy, level) - real).square()).mean()

    def generate(self, rows: int, noise: Noise) -> Tensor:
        def slope(x: Tensor, level: float) -> Tensor:
            return (x - self.denoise(x, x.new_full((1, 1), level))) / level

        x = _LEVELS[0] * self.perturbation(rows, noise)
        for level, lower in pairwise(_LEVELS):
            first = slope(x, level)
            x = x + (lower - level) * (first + slope(x + (lower - level) * first, lower)) / 2
        return x - _LEVELS[-1] * slope(x, _LEVELS[-1])
