"""The plain GAN: X = G(Z), with one hidden ReLU layer. Its noise is bounded, and so is X."""

import numpy as np
import torch
from torch import Tensor

from bulktail.extremes.models.shallow import ShallowNetwork, starting_arrays
from bulktail.extremes.ranks import closest_columns
from bulktail.extremes.tables import Layout

_STEEP_UNITS = 5


class Gan(ShallowNetwork):
    """Its outputs are the data, standardised."""

    power_tail = False
    heights: Tensor
    sign: Tensor

    @classmethod
    def untrained(cls, values: np.ndarray, layout: Layout, rng: np.random.Generator) -> "Gan":
        low, median, high = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
        spread = high - low
        neighbours = np.c_[np.arange(values.shape[1]), closest_columns(values)]
        widths = np.geomspace(0.5, max(4 / len(values), 1e-4), _STEEP_UNITS)
        # Each steep unit is about as high as the data's rise over the probability that it covers.
        levels = np.r_[1 - widths, widths]
        further = np.r_[1 - widths / 4, widths / 4]
        rises = abs(np.quantile(values, further, axis=0) - np.quantile(values, levels, axis=0))
        # Independent margins as wide as the data: no gradient pulls rows to where there are none.
        weights = np.zeros(1 + neighbours.shape[1] * len(levels))
        weights[1 : 1 + len(levels)] = np.repeat([1, -1], len(widths))
        sign = 1.0 * (values >= 0).all(axis=0) - (values <= 0).all(axis=0)
        scaling = {"centre": median, "spread": spread, "sign": sign}
        steep = {"widths": widths, "heights": np.ascontiguousarray((rises / spread).T)}
        return cls(starting_arrays(neighbours, weights, rng) | scaling | steep)

    def gain_and_fixed(self, survival: Tensor) -> tuple[Tensor, Tensor]:
        # Hidden units that wake only near an end of a coordinate: these make the tails.
        distances = torch.stack([survival, 1 - survival], dim=-1)
        steep = (1 - distances[..., None] / self.widths).relu_().flatten(2)
        heard = steep[:, self.neighbours].mul_(self.heights[:, None]).flatten(2)
        gain = torch.ones_like(survival)
        return gain, torch.cat([gain[..., None], heard], dim=-1)

    def to_data(self, outputs: Tensor) -> Tensor:
        values = self.centre + self.spread * outputs
        # A column that never changed sign keeps it: the few values that cross zero are reflected.
        return torch.where(self.sign == 0, values, self.sign * values.abs())

    def from_data(self, values: Tensor) -> Tensor:
        return (values - self.centre) / self.spread

    def compress(self, outputs: Tensor) -> Tensor:
        return outputs.asinh()
