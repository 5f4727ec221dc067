"""Moving the amplitudes through time within one hidden layer."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from bulktail.densities.lattice.operators import Operator

# Runge-Kutta 4 is stable on the half disc of radius 2.6; the rest is room for the estimate's error.
_STABLE_RADIUS = 2.4
_SOURCE_DEGREE = 5


class Stepper:
    """A knot stacks the amplitudes and their rate. `spend` is told of work before it is done."""

    def __init__(self, operator: Operator, spend: Callable[[float], None]) -> None:
        self.operator, self.spend = operator, spend
        self.radius: float | None = None

    def two_halves(self, knot: Tensor, time: float, half: float) -> tuple[Tensor, Tensor]:
        """The knots at `time + half` and `time + 2 half`."""
        operator = self.operator
        if operator.matrix is not None:
            return self._exponential(operator.matrix, knot, time, half)
        if self.radius is None or not operator.is_autonomous:
            self.radius = max(operator.spectral_radius(time + k * half) for k in range(3))
        steps = max(2, math.ceil(half * self.radius / _STABLE_RADIUS))
        self.spend((8 * steps + 50) * operator.cost)
        middle = self._runge_kutta(knot, time, half / steps, steps)
        return middle, self._runge_kutta(middle, time + half, half / steps, steps)

    def _exponential(
        self, matrix: Tensor, knot: Tensor, time: float, half: float
    ) -> tuple[Tensor, Tensor]:
        """In one dimension the matrix is small, and its exponential exact however stiff it is."""
        n, source = len(matrix), self.operator.source
        self.spend(30 * n**3 + 20 * self.operator.cost + 1e8)
        generator, state = matrix * half, knot[0]
        if source:
            # The source, as a polynomial in time, joins the state along with the powers of time.
            ages = 1 - np.cos(np.linspace(0, np.pi, _SOURCE_DEGREE + 1))
            rates = torch.stack([source(time + age * half) for age in ages]).numpy()
            polynomial = np.polynomial.polynomial.polyfit(ages, rates * half, _SOURCE_DEGREE)
            powers = np.diag(np.arange(1.0, _SOURCE_DEGREE + 1), -1)
            generator = torch.block_diag(generator, matrix.new_tensor(powers))
            generator[:n, n:] = matrix.new_tensor(polynomial.T)
            state = torch.cat([state, matrix.new_tensor([1.0] + [0.0] * _SOURCE_DEGREE)])
        propagator = torch.linalg.matrix_exp(generator)
        middle = propagator @ state
        states = enumerate([middle[:n], (propagator @ middle)[:n]], 1)
        first, second = (torch.stack([y, self.operator(y, time + k * half)]) for k, y in states)
        return first, second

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
