"""Derivatives in one forward pass: every layer carries a truncated Taylor series of its values.

A series is a tensor with one slice for each of its `Powers`, in the order that `closure` gives.
"""

from collections.abc import Iterable
from functools import cache
from itertools import product
from typing import Any

import torch
from torch import Tensor

Powers = tuple[int, ...]


def closure(wanted: Iterable[Powers]) -> tuple[Powers, ...]:
    """The wanted powers and all that they depend on, lowest degree first."""
    below = {lower for powers in wanted for lower in product(*(range(k + 1) for k in powers))}
    return tuple(sorted(below, key=lambda powers: (sum(powers), powers)))


@cache
def _factors(terms: tuple[Powers, ...]) -> list[list[tuple[int, int]]]:
    """For each term, the pairs of terms whose product it is."""
    pairs = list(product(enumerate(terms), repeat=2))
    return [
        [(i, j) for (i, a), (j, b) in pairs if tuple(map(sum, zip(a, b, strict=True))) == powers]
        for powers in terms
    ]


class _Tanh(torch.autograd.Function):
    """With y = tanh(z) and slope = 1 - y^2, the rule dy = slope dz holds for whole series."""

    @staticmethod
    def forward(context: Any, series: Tensor, terms: tuple[Powers, ...]) -> Tensor:
        result, slopes = torch.empty_like(series), torch.empty_like(series)
        z, y, slope = series.unbind(), result.unbind(), slopes.unbind()
        # Several times faster than torch.tanh on a CPU.
        torch.add(z[0], z[0], out=y[0]).sigmoid_().mul_(2).sub_(1)
        slope[0].fill_(1).addcmul_(y[0], y[0], value=-1)
        doubled = -2 * y[0]
        for k, pairs in enumerate(_factors(terms)[1:], 1):
            axis = next(axis for axis, power in enumerate(terms[k]) if power)
            torch.mul(z[k], slope[0], out=y[k])
            inner = pairs[1:-1]
            for i, j in inner:
                if terms[i][axis]:
                    y[k].addcmul_(z[i], slope[j], value=terms[i][axis] / terms[k][axis])
            torch.mul(y[k], doubled, out=slope[k])
            for i, j in inner:
                slope[k].addcmul_(y[i], y[j], value=-1)
        context.save_for_backward(slopes)
        context.terms = terms
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        slope = context.saved_tensors[0].unbind()
        result = gradient * slope[0]
        incoming, outgoing = gradient.unbind(), result.unbind()
        for k, pairs in enumerate(_factors(context.terms)):
            for i, j in pairs[:-1]:
                outgoing[i].addcmul_(incoming[k], slope[j])
        return result, None


def tanh_series(series: Tensor, terms: tuple[Powers, ...]) -> Tensor:
    return _Tanh.apply(series, terms)
