"""Natural-gradient steps for a generator's outer weights.

A unit that wakes once in a thousand rows has a tiny, noisy gradient. Measuring a step by how far
it moves the generated rows lets the tail and the bulk converge at one rate.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import torch
from torch import Tensor

if TYPE_CHECKING:
    from bulktail.extremes.networks.shallow import ShallowNetwork

_RIDGE = 3e-3
_LONGEST_STEP = 0.3
_TAIL_EMPHASIS = 0.35


def inverse_metric(
    network: ShallowNetwork, scores: Callable[[Tensor], Tensor], survival: Tensor, weights: Tensor
) -> Tensor:
    """For each column, the inverse Gram matrix of its terms, in normal scores and tail-weighted."""
    with torch.no_grad():
        hidden, (gain, fixed) = network.hidden(survival), network.gain_and_fixed(survival)
        outputs = network.combine(hidden, gain, fixed)
    outputs.requires_grad_()
    (slopes,) = torch.autograd.grad(scores(network.compress(outputs)).sum(), outputs)
    order = outputs.detach().argsort(dim=0, descending=True)
    beyond = torch.empty_like(slopes).scatter_(0, order, weights[order].cumsum(dim=0))
    roots = slopes * (weights[:, None] * (beyond + 1e-4) ** -_TAIL_EMPHASIS).sqrt()
    weighted = (
        torch.cat([gain[:, m, None] * hidden, fixed[:, m]], dim=1).mul_(roots[:, m, None])
        for m in range(roots.shape[1])
    )
    gram = torch.stack([design.T @ design for design in weighted]).double()
    diagonal = gram.diagonal(dim1=1, dim2=2)
    diagonal.mul_(1 + 1e-4).add_(_RIDGE)
    # Unlike inv, inv_ex does not wait for the device to report success.
    return torch.linalg.inv_ex(gram).inverse.float()


def natural_step(gradient: Tensor, inverse: Tensor) -> Tensor:
    """The direction of steepest ascent in that metric, shortened if it would move rows far."""
    step = (inverse @ gradient[..., None])[..., 0]
    length = (step * gradient).sum(dim=1, keepdim=True).clamp(min=1e-12).sqrt()
    return step * (_LONGEST_STEP / length).clamp(max=1)
