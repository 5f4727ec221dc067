"""Two equations to simulate up to t = 1, each with its true second moments there."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import sympy as sp
from densities_cases import duffing
from duffing_cases import truth
from scipy.linalg import expm

import bulktail as bt

x = sp.Symbol("x")


class Case(NamedTuple):
    """`moments()` is the mean of the outer product of (1, X) with itself."""

    sde: bt.SDE
    moments: Callable[[], np.ndarray]

    def weak_error(self, ends: np.ndarray) -> float:
        """The worst first or second moment, over the root mean squares of its two factors."""
        true, padded = self.moments(), np.c_[np.ones(len(ends)), ends]
        scale = np.sqrt(np.outer(true.diagonal(), true.diagonal()))
        misses = np.abs(padded.T @ padded / len(ends) - true) / scale
        return float(np.nan_to_num(misses, nan=np.inf).max())


def _duffing_moments() -> np.ndarray:
    law = truth()[-1]
    padded = np.c_[np.ones(law.density.size), law.points.reshape(-1, 2)]
    return padded.T * law.density.ravel() @ padded * law.cell


def _pearson_moments() -> np.ndarray:
    """Ito's formula closes on (1, E X, E X^2)."""
    _, mean, square = expm(np.array([[0, 0, 0], [2, -2, 0], [0.25, 4, -3.75]])) @ [1, 3, 9]
    return np.array([[1, mean], [mean, square]])


CASES = {
    "Additive noise": Case(duffing().sde, _duffing_moments),
    "Multiplicative noise": Case(
        bt.SDE([x], [2 * (1 - x)], [[sp.sqrt(1 + x**2) / 2]], initial=[3.0]), _pearson_moments
    ),
}
