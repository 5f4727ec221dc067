"""Pre-processing: a signed logarithm makes power tails exponential, and a GAN learns those."""

from torch import Tensor

from bulktail.extremes.networks.energy_gan import EnergyGan
from bulktail.extremes.networks.noise import Noise


class PreprocessedGan(EnergyGan):
    def examples(self, rows: Tensor) -> tuple[Tensor, ...]:
        return (rows.asinh(),)

    def generate(self, rows: int, noise: Noise) -> Tensor:
        return self.outputs(rows, noise).sinh()
