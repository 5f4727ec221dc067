"""Derivatives in one forward pass: every layer carries a truncated Taylor series of its values.

A series is a tensor (units, slices, points). Most slices are the coefficient of one of its
`Powers`. Those that an equation only adds up share one last slice, the blend, since every layer is
linear in them.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import torch
from torch import Tensor

Powers = tuple[int, ...]

# Points at once on a CPU: a layer's series then stays in the processor's cache.
_BLOCK = 1_024


class _Pair(NamedTuple):
    """Two slices, neither the constant, whose product falls in a third."""

    left: int
    right: int
    share: float  # of the product's degree along one axis, that which `left` brings
    blended: int | None  # which of the blend's weights multiplies it


class Layout(NamedTuple):
    """The powers with a slice of their own, lowest degree first, and each slice's pairs."""

    terms: tuple[Powers, ...]
    pairs: list[list[_Pair]]


def below(powers: Powers) -> set[Powers]:
    """The lower powers that a coefficient depends on."""
    return set(product(*(range(k + 1) for k in powers))) - {powers}


@cache
def layout(wanted: tuple[Powers, ...], blended: tuple[Powers, ...]) -> Layout:
    needed = set(wanted).union(*map(below, wanted + blended))
    terms = tuple(sorted(needed, key=lambda powers: (sum(powers), powers)))

    def pairs(whole: Powers, weight: int | None = None) -> Iterable[_Pair]:
        for left in sorted(below(whole))[1:]:
            right = tuple(a - b for a, b in zip(whole, left, strict=True))
            share = next(b / a for a, b in zip(whole, left, strict=True) if a)
            yield _Pair(terms.index(left), terms.index(right), share, weight)

    blend = [[pair for k, p in enumerate(blended) for pair in pairs(p, k)]] if blended else []
    return Layout(terms, [list(pairs(powers)) for powers in terms] + blend)


def propagate(series: Tensor, weights: Tensor, plan: Layout, layers: Sequence[Tensor]) -> Tensor:
    """The outputs' series from the inputs', whose last row is the constant 1 that a bias takes.

    `weights` has a row for each blended power. Only `layers` get a gradient.
    """
    return _Network.apply(series, weights, plan, torch.is_grad_enabled(), *layers)


class _Network(torch.autograd.Function):
    """One node for all layers, since autograd would keep and revisit every small product."""

    @staticmethod
    def forward(
        context: Any, series: Tensor, weights: Tensor, plan: Layout, taped: bool, *layers: Tensor
    ) -> Tensor:
        context.save_for_backward(*layers)
        context.size, context.blocks = _BLOCK if series.is_cpu else series.shape[2], []
        outputs = []
        blocks = (whole.split(context.size, -1) for whole in (series, weights))
        for first, shares in zip(*blocks, strict=True):
            tanh, inputs = _Tanh(plan, shares), [first.contiguous()]
            for layer in layers[:-1]:
                hidden = first.new_empty(layer.shape[1] + 1, *first.shape[1:])
                tanh.forward(_product(layer.T, inputs[-1]), hidden[:-1])
                hidden[-1] = first[-1]
                inputs.append(hidden)
            outputs.append(_product(layers[-1].T, inputs[-1]))
            if taped and any(context.needs_input_grad):
                context.blocks.append((tanh, inputs))
        return torch.cat(outputs, 2)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        layers = context.saved_tensors
        totals = [torch.zeros_like(layer) for layer in layers]
        blocks = zip(gradient.split(context.size, 2), context.blocks, strict=True)
        for pull, (tanh, inputs) in blocks:
            for depth in reversed(range(len(layers))):
                totals[depth].addmm_(inputs[depth].flatten(1), pull.flatten(1).T)
                if depth:
                    pull = tanh.backward(_product(layers[depth][:-1], pull), inputs[depth][:-1])
        return None, None, None, None, *totals


def _product(matrix: Tensor, series: Tensor) -> Tensor:
    return (matrix @ series.flatten(1)).view(-1, *series.shape[1:])


class _Tanh:
    """With y = tanh(z) and slope = 1 - y^2, the rule dy = slope dz holds for whole series."""

    def __init__(self, plan: Layout, weights: Tensor) -> None:
        self.pairs, self.weights = plan.pairs, weights.unbind()
        self.one, self.zero = weights.new_ones(()), weights.new_zeros(())

    def forward(self, series: Tensor, result: Tensor) -> None:
        z, y = series.unbind(1), result.unbind(1)
        # Several times faster than torch.tanh on a CPU.
        torch.add(z[0], z[0], out=y[0]).sigmoid_()
        torch.add(-self.one, y[0], alpha=2, out=y[0])
        slope = cache(lambda k: self._slope(y, k))
        torch.mul(series[:, 1:], slope(0)[:, None], out=result[:, 1:])
        for k, pairs in enumerate(self.pairs):
            for pair in pairs:
                if pair.share:
                    y[k].addcmul_(
                        self._weighed(z[pair.left], pair), slope(pair.right), value=pair.share
                    )

    def backward(self, gradient: Tensor, result: Tensor) -> Tensor:
        """In place: a slice is read only by lower ones, so they go first."""
        g, y = gradient.unbind(1), result.unbind(1)
        slope = [self._slope(y, k) for k in range(len(y))]
        g[0].mul_(slope[0])
        for k, pairs in enumerate(self.pairs[1:], 1):
            g[0].addcmul_(g[k], slope[k])
            for pair in pairs:
                g[pair.left].addcmul_(self._weighed(g[k], pair), slope[pair.right])
            g[k].mul_(slope[0])
        return gradient

    def _slope(self, y: Sequence[Tensor], k: int) -> Tensor:
        slope = torch.addcmul(self.zero if k else self.one, y[0], y[k], value=-2 if k else -1)
        for pair in self.pairs[k]:
            if pair.left <= pair.right:
                count = 1 if pair.left == pair.right else 2
                slope.addcmul_(self._weighed(y[pair.left], pair), y[pair.right], value=-count)
        return slope

    def _weighed(self, values: Tensor, pair: _Pair) -> Tensor:
        return values if pair.blended is None else values * self.weights[pair.blended]
