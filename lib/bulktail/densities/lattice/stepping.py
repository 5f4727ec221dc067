"""Moving the amplitudes through time within one hidden layer."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from bulktail.densities.lattice.operators import Operator

# Runge-Kutta 4 is stable on the half disc of radius 2.6; the rest is room for the estimate's error.
_STABLE_RADIUS = 2.4


class Stepper:
    """A knot stacks the amplitudes and their rate. `spend` is told of work before it is done."""

    def __init__(self, operator: Operator, spend: Callable[[float], None]) -> None:
        self.operator, self.spend = operator, spend
        self.radius: float | None = None

    def two_halves(self, knot: Tensor, time: float, half: float) -> tuple[Tensor, Tensor]:
        """The knots at `time + half` and `time + 2 half`."""
        operator = self.operator
        if operator.is_autonomous and len(operator.shape) == 1 and operator.terms:
            # One small matrix: its exponential is exact, however stiff the equation.
            matrix = operator.terms[0].matrices[0]
            self.spend(20 * len(matrix) ** 3 + 100 * operator.cost)
            propagator = torch.linalg.matrix_exp(matrix * half)
            middle = knot @ propagator.T
            return middle, middle @ propagator.T
        if self.radius is None or not operator.is_autonomous:
            self.radius = max(operator.spectral_radius(time + k * half) for k in range(3))
        steps = max(2, math.ceil(half * self.radius / _STABLE_RADIUS))
        self.spend((8 * steps + 50) * operator.cost)
        middle = self._runge_kutta(knot, time, half / steps, steps)
        return middle, self._runge_kutta(middle, time + half, half / steps, steps)

    def _runge_kutta(self, knot: Tensor, start: float, h: float, steps: int) -> Tensor:
        y, k1 = knot
        for step in range(steps):
            time = start + step * h
            k2 = self.operator(y.add(k1, alpha=h / 2), time + h / 2)
            k3 = self.operator(y.add(k2, alpha=h / 2), time + h / 2)
            k4 = self.operator(y.add(k3, alpha=h), time + h)
            y = y.add(k4.add_(k1).add_(k2.add_(k3), alpha=2), alpha=h / 6)
            k1 = self.operator(y, time + h)
        return torch.stack([y, k1])
