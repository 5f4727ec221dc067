"""Objectives that compare generated rows with the data, and need no trained discriminator."""

import torch
from torch import Tensor

#: The joint score is consistent while the expected shortfall is within this multiple of the VaR.
W = 10.0
_SOFTENING = 1e-5


def energy_score(generated: Tensor, real: Tensor, root: bool = False) -> Tensor:
    """2 E d(X, Y) - E d(Y, Y'): the energy distance, but for a term that the data alone fix.

    The distance d is Euclidean, or with `root` its square root.
    """

    def mean_distance(first: Tensor, second: Tensor) -> Tensor:
        norms = first.square().sum(1, keepdim=True) + second.square().sum(1)
        distances = torch.addmm(norms, first, second.T, alpha=-2).clamp(min=_SOFTENING).sqrt()
        return (distances.sqrt() if root else distances).mean()

    return 2 * mean_distance(generated, real) - mean_distance(*generated.chunk(2))


def var_and_es(gains: Tensor, level: float) -> tuple[Tensor, Tensor]:
    """For each column, its lower `level` quantile and its mean below that."""
    count = max(2, round(level * len(gains)))
    worst = gains.T.topk(count + 1, dim=1, largest=False).values
    return worst[:, -2:].mean(1), worst[:, :-1].mean(1)


def joint_score(var: Tensor, es: Tensor, gains: Tensor, level: float) -> Tensor:
    """For each column, a mean score that is least at the true VaR and ES, if W VaR < ES < 0."""
    below = (gains <= var).to(gains.dtype)
    of_var = W / 2 * (below - level) * (gains.square() - var.square())
    return (of_var + below * es * (var - gains)).mean(0) + level * es * (es / 2 - var)
