"""The GAN that four remedies start from: a ReLU network of Gaussian noise.

Its adversary is the best function in a kernel's unit ball, which is known in closed form: the
game's value is the energy distance.
"""

import numpy as np
from torch import Tensor

from bulktail.extremes.networks.neural import NeuralModel
from bulktail.extremes.networks.noise import Noise
from bulktail.extremes.networks.perceptron import new_perceptron, perceptron
from bulktail.extremes.tables import Layout
from bulktail.extremes.training.descent import BATCH
from bulktail.extremes.training.objectives import energy_score

#: The noise has this many more coordinates than the data.
SPARE_NOISE = 2


class EnergyGan(NeuralModel):
    steps = 2000

    @classmethod
    def start(
        cls, values: np.ndarray, layout: Layout, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        columns = values.shape[1]
        return new_perceptron("generator", columns + SPARE_NOISE, columns, rng, passing=0.5)

    def outputs(self, rows: int, noise: Noise) -> Tensor:
        latent = noise.normal(rows, self.dimension + SPARE_NOISE)
        return perceptron(self.tensors, "generator", latent)

    def loss(self, noise: Noise, /, *examples: Tensor) -> Tensor:
        return energy_score(self.outputs(BATCH, noise), noise.pick(examples[0], BATCH))

    def generate(self, rows: int, noise: Noise) -> Tensor:
        return self.outputs(rows, noise)
