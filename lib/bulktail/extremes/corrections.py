"""EV-GAN's universal functions, in terms of v = 1 - u so that the far tail keeps its digits."""

from functools import cache

import numpy as np
import torch
from scipy.special import exp1
from torch import Tensor

# The table covers -log v from 1e-7 to 665, and interpolates to about 1e-7.
_FIRST, _LAST, _NODES = -16.0, 6.5, 8192


def growth(survival: Tensor) -> Tensor:
    """-log((1 - u^2) / 2): the factor that turns a tail-index function into a log quantile."""
    return -torch.log(survival * (1 - survival / 2))


def corrections(survival: Tensor) -> Tensor:
    """The six functions e_1 to e_6 at u = 1 - survival, along a new last axis."""
    u = 1 - survival
    depth = (-torch.log(survival)).clamp(min=np.exp(_FIRST))
    switch = u**4 * (5 - 4 * u)
    minus_li = survival * _scaled_exponential_integral(depth)
    fifth = minus_li - survival / depth
    return torch.stack(
        [
            switch,
            u * survival**2,
            -switch / depth,
            switch * minus_li,
            switch * fifth,
            switch * (fifth + survival / depth**2) / 2,
        ],
        dim=-1,
    )


def _scaled_exponential_integral(x: Tensor) -> Tensor:
    """exp(x) E1(x), from a table on x's device: torch has no exponential integral."""
    values, steps = _table(x.dtype, x.device)
    position = (torch.log(x) - _FIRST) * ((_NODES - 1) / (_LAST - _FIRST))
    node = position.long().clamp(0, _NODES - 2)
    return values.take(node) + (position - node) * steps.take(node)


@cache
def _table(dtype: torch.dtype, device: torch.device) -> tuple[Tensor, Tensor]:
    x = np.exp(np.linspace(_FIRST, _LAST, _NODES))
    values = np.exp(x) * exp1(x)
    return (
        torch.tensor(values, dtype=dtype, device=device),
        torch.tensor(np.diff(values), dtype=dtype, device=device),
    )
