"""The extreme VAE of Lafon, Naveau and Fablet (2023): a row is a radius times an angle.

The radius, the row's sum, is Gamma given an inverse-Gamma code Z, with a mean that ends up
proportional to Z: it inherits Z's tail index. The angle is Dirichlet given a Gaussian code and the
radius, and forgets the radius as that grows.
"""

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Dirichlet, Gamma

from bulktail.extremes.columns import check_positive, hill_indices, refuse, robust_units
from bulktail.extremes.networks.latent import CODES, STEPS, gaussian_codes, likelihood_bound
from bulktail.extremes.networks.neural import NeuralModel
from bulktail.extremes.networks.noise import Noise
from bulktail.extremes.networks.perceptron import new_perceptron, perceptron
from bulktail.extremes.tables import Layout
from bulktail.extremes.training.descent import BATCH

_NARROWEST = 0.05
_SMALLEST = 1e-20


class ExtremeVae(NeuralModel):
    steps = STEPS

    @classmethod
    def start(
        cls, values: np.ndarray, layout: Layout, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        check_positive(values, layout, "extreme-vae")
        columns, units = values.shape[1], robust_units(values)
        refuse(
            units["spread"] < _NARROWEST * units["centre"],
            layout,
            f"has an interquartile range under {_NARROWEST:.0%} of its median, too narrow for "
            "'extreme-vae', which measures rows from zero. Subtract the column's minimum",
        )
        unit = columns * units["centre"]
        index = hill_indices((values / unit).sum(axis=1, keepdims=True))
        return (
            {"centre": np.zeros(columns), "spread": unit, "alpha": (1 / index).astype(np.float32)}
            | new_perceptron("radius_encoder", 1, 2, rng)
            | new_perceptron("radius_decoder", 1, 2, rng)
            | new_perceptron("angle_encoder", columns + 1, 2 * columns, rng)
            | new_perceptron("angle_decoder", columns + 1, columns, rng)
        )

    def examples(self, rows: Tensor) -> tuple[Tensor, ...]:
        # A zero has no Dirichlet density: it counts as its column's least positive value.
        return (rows.maximum(rows.where(rows > _SMALLEST, torch.inf).amin(dim=0)),)

    def loss(self, noise: Noise, /, *examples: Tensor) -> Tensor:
        real = noise.pick(examples[0], BATCH // 2)
        radius = real.sum(1, keepdim=True)
        return -self._radius_bound(radius, noise) - self._angle_bound(real / radius, radius, noise)

    def generate(self, rows: int, noise: Noise) -> Tensor:
        alpha = self.tensors["alpha"]
        law = self._radius_law(noise.gamma(alpha.expand(rows, 1)) / alpha)
        radius = noise.gamma(law.concentration) / law.rate
        parts = noise.gamma(
            self._angle_law(noise.normal(rows, self.dimension), radius).concentration
        )
        return radius * (parts / parts.sum(1, keepdim=True))

    def _radius_bound(self, radius: Tensor, noise: Noise) -> Tensor:
        alpha = self.tensors["alpha"]
        encoded = perceptron(self.tensors, "radius_encoder", _bounded(radius))
        count, slope = _positive(encoded).repeat(CODES, 1).chunk(2, dim=1)
        radius = radius.repeat(CODES, 1)
        # The code is held as 1 / Z. This is its exact posterior when the decoder is constant.
        posterior = Gamma(alpha + count, alpha + count * slope * radius, validate_args=False)
        inverse = noise.gamma(posterior.concentration) / posterior.rate
        prior = Gamma(alpha, alpha, validate_args=False)
        log_ratio = prior.log_prob(inverse) - posterior.log_prob(inverse)
        return likelihood_bound(log_ratio + self._radius_law(inverse).log_prob(radius))

    def _angle_bound(self, angle: Tensor, radius: Tensor, noise: Noise) -> Tensor:
        seen = torch.cat([(self.dimension * angle).log(), _bounded(radius)], dim=1)
        codes, log_ratio = gaussian_codes(perceptron(self.tensors, "angle_encoder", seen), noise)
        law = self._angle_law(codes, radius.repeat(CODES, 1))
        return likelihood_bound(log_ratio + law.log_prob(angle.repeat(CODES, 1)))

    def _radius_law(self, inverse: Tensor) -> Gamma:
        decoded = perceptron(self.tensors, "radius_decoder", _bounded(inverse))
        shape, slope = _positive(decoded).chunk(2, dim=1)
        return Gamma(shape, shape * slope * inverse, validate_args=False)

    def _angle_law(self, codes: Tensor, radius: Tensor) -> Dirichlet:
        decoded = perceptron(self.tensors, "angle_decoder", torch.cat([codes, _bounded(radius)], 1))
        return Dirichlet(_positive(decoded), validate_args=False)


def _bounded(positive: Tensor) -> Tensor:
    """A network that reads this has a limit at zero and at infinity."""
    return 2 * (positive - 1) / (positive + 1)


def _positive(outputs: Tensor) -> Tensor:
    """exp, levelling off before single precision loses a log density's digits."""
    return (8 * (outputs / 8).tanh()).exp()
