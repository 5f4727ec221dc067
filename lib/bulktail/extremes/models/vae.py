"""The plain variational auto-encoder: a Gaussian code, and a Gaussian row given the code."""

import numpy as np
from torch import Tensor
from torch.nn.functional import softplus

from bulktail.extremes.networks.latent import CODES, STEPS, gaussian_codes, likelihood_bound
from bulktail.extremes.networks.neural import NeuralModel
from bulktail.extremes.networks.noise import Noise
from bulktail.extremes.networks.perceptron import new_perceptron, perceptron
from bulktail.extremes.tables import Layout
from bulktail.extremes.training.descent import BATCH

_LEAST_DEVIATION = 1e-3


class Vae(NeuralModel):
    steps = STEPS

    @classmethod
    def start(
        cls, values: np.ndarray, layout: Layout, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        columns = values.shape[1]
        encoder = new_perceptron("encoder", columns, 2 * columns, rng, passing=0.5)
        return encoder | new_perceptron("decoder", columns, 2 * columns, rng, passing=0.5)

    def loss(self, noise: Noise, /, *examples: Tensor) -> Tensor:
        real = noise.pick(examples[0], BATCH // 2)
        codes, log_ratio = gaussian_codes(perceptron(self.tensors, "encoder", real.asinh()), noise)
        mean, deviation = self._decode(codes)
        misfit = ((real.repeat(CODES, 1) - mean) / deviation).square() / 2 + deviation.log()
        return -likelihood_bound(log_ratio - misfit.sum(1))

    def generate(self, rows: int, noise: Noise) -> Tensor:
        mean, deviation = self._decode(noise.normal(rows, self.dimension))
        return mean + deviation * noise.normal(rows, self.dimension)

    def _decode(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        mean, raw = perceptron(self.tensors, "decoder", codes).chunk(2, dim=1)
        return mean, softplus(raw) + _LEAST_DEVIATION
