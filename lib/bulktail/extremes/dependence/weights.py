"""The weights of a mixture. Their number does not grow with the table's width."""

import math

import torch
from torch import Tensor

from bulktail.extremes.dependence.mixture import Mixture

#: Components differ freely along this many principal axes, and by one scale along the others.
MOST_AXES = 6
SHARE, TAIL, REST = 0, 1, 2
#: The weight at which a component is as good as Gaussian.
GAUSSIAN_TAIL = -7.0


def parts(weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Views of each row's centre, skew and square shape, which follow its three scalars."""
    axes = math.isqrt(weights.shape[1] - 2) - 1
    vectors = weights[:, 3:].unflatten(1, (axes + 2, axes))
    return vectors[:, 0], vectors[:, 1], vectors[:, 2:]


def zeros(components: int, basis: Tensor) -> Tensor:
    axes = min(len(basis), MOST_AXES)
    return basis.new_zeros(components, 3 + axes * (axes + 2))


def mixture_of(weights: Tensor, basis: Tensor) -> Mixture:
    """`basis` holds the principal axes as columns, each as long as its standard deviation."""
    centre, skew, shape = parts(weights)
    leading, others = basis[:, : centre.shape[1]], basis[:, centre.shape[1] :]
    lower = shape.tril(-1) + shape.diagonal(dim1=1, dim2=2).exp().diag_embed()
    return Mixture(
        weights[:, SHARE].log_softmax(0),
        1 + (-weights[:, TAIL]).exp(),
        centre @ leading.T,
        skew @ leading.T,
        torch.cat([leading @ lower, others * weights[:, REST, None, None].exp()], dim=2),
    )
