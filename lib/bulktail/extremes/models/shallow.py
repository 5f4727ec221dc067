"""What both GANs share: one hidden ReLU layer on uniform noise, and outputs linear in it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from scipy.stats import rankdata
from torch import Tensor, nn

from bulktail.extremes.tables import Layout

HIDDEN_UNITS = 48
MOST_NEIGHBOURS = 5


class Terms(NamedTuple):
    """Output m is a linear combination of `gain[:, m] * hidden` and `fixed[:, m]`."""

    hidden: Tensor  # (rows, units)
    gain: Tensor  # (rows, columns)
    fixed: Tensor  # (rows, columns, terms)

    def of_column(self, column: int) -> Tensor:
        return torch.cat([self.gain[:, column, None] * self.hidden, self.fixed[:, column]], dim=1)


class ShallowNetwork(nn.Module, ABC):
    """A map from uniform noise Z, a coordinate for each column, to standardised outputs.

    Noise is passed as `survival` = 1 - Z, which keeps its digits where the tail is made.
    """

    #: Whether the model assumes a power law above and nothing extreme below.
    power_tail: ClassVar[bool]
    inner: nn.Parameter
    bias: nn.Parameter
    outer: nn.Parameter
    centre: Tensor
    spread: Tensor
    neighbours: Tensor
    widths: Tensor

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        for name, array in arrays.items():
            tensor = torch.tensor(array, device="cpu")
            if name in ("inner", "bias", "outer"):
                self.register_parameter(name, nn.Parameter(tensor))
            else:
                self.register_buffer(name, tensor)

    @classmethod
    @abstractmethod
    def untrained(
        cls, values: np.ndarray, layout: Layout, rng: np.random.Generator
    ) -> "ShallowNetwork":
        """A network in the units of `values`, or an error if it cannot represent them."""

    @abstractmethod
    def gain_and_fixed(self, survival: Tensor) -> tuple[Tensor, Tensor]:
        """The parts of `Terms` that hold no trained weight."""

    @abstractmethod
    def to_data(self, outputs: Tensor) -> Tensor:
        """Outputs in the data's units."""

    @abstractmethod
    def from_data(self, values: Tensor) -> Tensor:
        """The outputs that would give these data."""

    def compress(self, outputs: Tensor) -> Tensor:
        """Outputs on a scale where a power tail is light: what the discriminator reads."""
        return outputs

    def terms(self, survival: Tensor) -> Terms:
        hidden = torch.addmm(self.bias, 1 - 2 * survival, self.inner).relu()
        return Terms(hidden, *self.gain_and_fixed(survival))

    def forward(self, survival: Tensor) -> Tensor:
        hidden, gain, fixed = self.terms(survival)
        of_hidden, of_fixed = self.outer.split([hidden.shape[1], fixed.shape[2]], dim=1)
        return gain * (hidden @ of_hidden.T) + (fixed * of_fixed).sum(-1)

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}


def starting_arrays(
    neighbours: np.ndarray, fixed_weights: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """A random hidden layer that is not yet heard, with every kink inside the noise's cube."""
    columns = len(neighbours)
    inner = rng.normal(size=(columns, HIDDEN_UNITS))
    inner /= np.linalg.norm(inner, axis=0)
    bias = -(inner * rng.uniform(-1, 1, inner.shape)).sum(axis=0)
    outer = np.tile(np.r_[np.zeros(HIDDEN_UNITS), fixed_weights], (columns, 1))
    return {"inner": inner, "bias": bias, "outer": outer, "neighbours": neighbours}


def rank_correlations(values: np.ndarray) -> np.ndarray:
    return np.atleast_2d(np.corrcoef(rankdata(values, axis=0), rowvar=False))


def closest_columns(values: np.ndarray) -> np.ndarray:
    """For each column, the few others that move most with it."""
    correlations = rank_correlations(values)
    np.fill_diagonal(correlations, -np.inf)
    count = min(MOST_NEIGHBOURS, values.shape[1] - 1)
    return np.ascontiguousarray(np.argsort(-correlations, axis=1, kind="stable")[:, :count])
