"""A second adversary, which objects when the generator's own far tail is not a power law.

Beyond the discriminator's last knot the data fix little more than a mean excess. This adversary
never sees the data, and a straight log quantile-quantile plot scores zero whatever its slope.
"""

import math

import torch
from torch import Tensor, nn

_DEEPEST = 5e-5
_WEIGHT = 0.15


class BendCritic(nn.Module):
    """Judges the tail between the survival probabilities `start` and 5e-5."""

    def __init__(self, columns: int, start: float) -> None:
        super().__init__()
        self.start = start
        self.weights = nn.Parameter(torch.zeros(columns, 3, dtype=torch.float32, device="cpu"))

    def bends(self, logs: Tensor, weights: Tensor) -> Tensor:
        """For each column, its plot's quadratic, cubic and quartic Legendre components."""
        highest, rows = logs.T.topk(len(logs) // 2, dim=1)
        survival = weights[rows].cumsum(dim=1)[:, :-1]
        depth = (survival / self.start).log() / math.log(_DEEPEST / self.start)
        x = (2 * depth - 1).clamp(-1, 1)
        # By parts: the spacings against each polynomial's integral, which is zero at both ends.
        shapes = torch.stack([x, 0.3 * (5 * x**2 - 1), 0.25 * x * (7 * x**2 - 3)], dim=1)
        return (shapes * ((x**2 - 1) * highest.diff(dim=1))[:, None]).sum(-1)

    def advantage(self, logs: Tensor, weights: Tensor) -> Tensor:
        return math.sqrt(_WEIGHT) * (self.weights * self.bends(logs, weights)).sum()
