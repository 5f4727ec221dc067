"""A tanh layer's derivatives of any order, from those of its argument, and their gradient.

A layer is a matrix with a row a unit. Its first columns are values at plain points, which need no
derivative. Then comes a slice for each of some `Powers`, with a column a point. Derivatives that an
equation only adds up share one last slice, the blend, since every layer is linear in them.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor

# How many times each input is differentiated.
Powers = tuple[int, ...]


class _Pair(NamedTuple):
    """Two slices, neither the values, whose product enters a third by Leibniz's rule."""

    left: int
    right: int
    ways: int  # the binomial coefficient
    share: float  # of the product's order along one axis, that which `left` brings
    blended: int | None  # which of the blend's weights multiplies it


class Layout(NamedTuple):
    """The powers with their own slice, lowest first; those in the blend; each slice's pairs."""

    terms: tuple[Powers, ...]
    blended: tuple[Powers, ...]
    pairs: tuple[tuple[_Pair, ...], ...]


def below(powers: Powers) -> set[Powers]:
    """The lower powers that a derivative depends on."""
    return set(product(*(range(k + 1) for k in powers))) - {powers}


@cache
def layout(wanted: tuple[Powers, ...], blended: tuple[Powers, ...]) -> Layout:
    needed = set(wanted).union(*map(below, wanted + blended))
    terms = tuple(sorted(needed, key=lambda powers: (sum(powers), powers)))

    def pairs(whole: Powers, weight: int | None = None) -> Iterable[_Pair]:
        for left in sorted(below(whole))[1:]:
            right = tuple(a - b for a, b in zip(whole, left, strict=True))
            ways = math.prod(map(math.comb, whole, left))
            share = next(b / a for a, b in zip(whole, left, strict=True) if a)
            yield _Pair(terms.index(left), terms.index(right), ways, share, weight)

    slices = [tuple(pairs(powers)) for powers in terms]
    if blended:
        slices.append(tuple(pair for k, powers in enumerate(blended) for pair in pairs(powers, k)))
    return Layout(terms, blended, tuple(slices))


class Tanh:
    """With y = tanh(z) and slope = 1 - y^2, the rule dy = slope dz is differentiated further.

    It writes into `y`, and into the first rows of `scratch`. `widths` count the plain points, and
    then each slice's. `weights` has a row for each power in the blend.
    """

    def __init__(
        self, plan: Layout, widths: list[int], y: Tensor, scratch: Tensor, weights: Tensor
    ) -> None:
        self.pairs, self.widths, self.weights = plan.pairs, widths, weights.unbind()
        self.read_later = {pair.right for pairs in plan.pairs for pair in pairs if pair.share}
        # All values, at plain points or not, are taken in one go.
        self.joined = [widths[0] + widths[1], *widths[2:]]
        scratch = scratch[: len(y)]
        self.values, self.first_slope = y[:, : self.joined[0]], scratch[:, : self.joined[0]]
        _, *self.y = y.split(widths, 1)
        _, *self.slope, self.weighed = scratch.split([*widths, widths[1]], 1)
        self.minus_one, self.zero, self.one = (y.new_full((), number) for number in (-1, 0, 1))

    def forward(self, argument: Tensor) -> None:
        z = argument.split_with_sizes(self.joined, 1)
        # Several times faster than torch.tanh on a CPU.
        torch.add(z[0], z[0], out=self.values).sigmoid_()
        torch.add(self.minus_one, self.values, alpha=2, out=self.values)
        self._find_first_slope()
        for k, pairs in enumerate(self.pairs[1:], 1):
            torch.mul(z[k], self.slope[0], out=self.y[k])
            for pair in pairs:
                if pair.share:
                    slope = self._weigh(self.slope, pair)
                    self.y[k].addcmul_(z[pair.left], slope, value=pair.ways * pair.share)
            if k in self.read_later:
                self._find_slope(k)

    def backward(self, gradient: Tensor) -> None:
        """In place. To find the slopes again costs no more than to fetch them from memory."""
        _, *g = gradient.split_with_sizes(self.widths, 1)
        gradient.narrow(1, 0, self.joined[0]).mul_(self._find_first_slope())
        # A slice is read only by lower ones, so they go first.
        for k, pairs in enumerate(self.pairs[1:], 1):
            g[0].addcmul_(g[k], self._find_slope(k))
            for pair in pairs:
                g[pair.left].addcmul_(g[k], self._weigh(self.slope, pair), value=pair.ways)
            g[k].mul_(self.slope[0])

    def _find_first_slope(self) -> Tensor:
        return torch.addcmul(self.one, self.values, self.values, value=-1, out=self.first_slope)

    def _find_slope(self, k: int) -> Tensor:
        slope = torch.addcmul(self.zero, self.y[0], self.y[k], value=-2, out=self.slope[k])
        for pair in self.pairs[k]:
            if pair.left <= pair.right:
                count = pair.ways * (1 if pair.left == pair.right else 2)
                slope.addcmul_(self.y[pair.left], self._weigh(self.y, pair), value=-count)
        return slope

    def _weigh(self, slices: Sequence[Tensor], pair: _Pair) -> Tensor:
        if pair.blended is None:
            return slices[pair.right]
        return torch.mul(slices[pair.right], self.weights[pair.blended], out=self.weighed)
