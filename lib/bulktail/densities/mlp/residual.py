"""A derived equation, read as a sum of known coefficients times the network's derivatives."""

from collections.abc import Sequence

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef
from torch import Tensor

from bulktail.densities.mlp.taylor import Powers
from bulktail.densities.symbolic import numeric, t


def evaluate(
    space: Sequence[sp.Symbol], expressions: Sequence[sp.Expr], *at: np.ndarray
) -> np.ndarray:
    """The expressions at arrays of `space` and time, along a new last axis."""
    values = numeric(tuple(space), tuple(expressions))(*at)
    return np.stack(np.broadcast_arrays(*values, *at)[: len(values)], axis=-1)


class Residual:
    """`expression` is a polynomial in `unknown`, a function of space and time, and its derivatives.

    `wanted` lists the derivatives that it needs, the value first.
    """

    def __init__(self, expression: sp.Expr, unknown: AppliedUndef) -> None:
        self.space = unknown.args[:-1]
        derivatives = sorted(expression.atoms(sp.Derivative), key=sp.default_sort_key)
        names = {factor: sp.Dummy() for factor in [unknown, *derivatives]}
        self.wanted: list[Powers] = [(0,) * len(unknown.args)]
        self.wanted += [tuple(map(d.variables.count, (*self.space, t))) for d in derivatives]
        terms = sp.Poly(expression.xreplace(names), *names.values(), domain="EX").terms()
        self._products = [np.repeat(range(len(names)), powers).tolist() for powers, _ in terms]
        self._coefficients = [coefficient for _, coefficient in terms]

    def coefficients(self, points: np.ndarray) -> np.ndarray:
        return evaluate(self.space, self._coefficients, *np.moveaxis(points, -1, 0))

    def __call__(self, coefficients: Tensor, derivatives: Sequence[Tensor]) -> Tensor:
        terms = []
        for term, factors in zip(coefficients.unbind(-1), self._products, strict=True):
            for factor in factors:
                term = term * derivatives[factor]
            terms.append(term)
        return sum(terms[1:], terms[0])
