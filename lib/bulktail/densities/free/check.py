"""A run in the role of a check, which declines to confirm the far tails.

Two runs can agree there and both be wrong, since neither is trained on so little mass.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bulktail.densities.free.gaussians import Gaussians
from bulktail.densities.free.line import Line
from bulktail.densities.law.quantiles import QuantileTable


@dataclass(frozen=True)
class Trimmed(Gaussians):
    """It shows no mass where a coordinate's tail probability is below `floor`."""

    floor: float

    def marginal(self, axes: Sequence[int]) -> "Trimmed | Line":
        part = super().marginal(axes)
        if isinstance(part, Line):
            part.floor = self.floor
            return part
        return Trimmed(part.weights, part.means, part.covariances, self.floor)

    def logpdf(self, x: np.ndarray) -> np.ndarray:
        logs, scores = super().logpdf(x), ndtri([self.floor, 1 - self.floor])
        for axis, values in enumerate(x.T):
            lower, upper = QuantileTable(self.line(axis)).at_score(scores)
            logs[(values < lower) | (values > upper)] = -np.inf
        return logs
