"""What the SDE's coefficients do to points, and to Gaussian units by their moment equations."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import scipy.stats as st
import sympy as sp
import torch
from torch import Tensor

from bulktail.densities.free.gaussians import Gaussians, cholesky
from bulktail.densities.paths.tensor_functions import on_tensors
from bulktail.densities.sde import SDE
from bulktail.densities.sde.symbolic import numeric


class Field:
    """Expressions evaluated on states (d, ...), with one row each."""

    def __init__(self, sde: SDE, expressions: Iterable[sp.Expr]) -> None:
        expressions = tuple(expressions)
        self.function = numeric(sde.state, expressions)
        self.on_device = on_tensors(self.function)
        self.is_additive = not sp.Tuple(*expressions).has(*sde.state)

    def __call__(self, x: Tensor, time: float) -> Tensor:
        if not x.is_cpu:
            return self.on_device(x, time)
        with np.errstate(all="ignore"):
            values = self.function(*x.numpy(), np.float64(time))
        result = np.empty((len(values), *x.shape[1:]))
        for i, value in enumerate(values):
            result[i] = value
        return torch.from_numpy(result)

    def slopes(self, x: Tensor, steps: Tensor, time: float) -> Tensor:
        """Central differences at points (d, n) along the columns of `steps`, as (n, rows, d)."""
        x, steps = x[:, None], steps[:, :, None]
        return (self(x + steps, time) - self(x - steps, time)).permute(2, 0, 1) / 2


def runge_kutta(
    rate: Callable[[Tensor, float], Tensor], y: Tensor, time: float, length: float
) -> Tensor:
    k1 = rate(y, time)
    k2 = rate(y.add(k1, alpha=length / 2), time + length / 2)
    k3 = rate(y.add(k2, alpha=length / 2), time + length / 2)
    k4 = rate(y.add(k3, alpha=length), time + length)
    return y.add(k1.add_(k4).add_(k2.add_(k3), alpha=2), alpha=length / 6)


class Dynamics:
    """Means under a unit are taken at its centre and 2d points round it.

    The points lie sqrt(d + 2) deviations out along axes that are turned at random, which is exact
    for polynomials up to degree 3, and right on average up to degree 5.
    """

    def __init__(self, sde: SDE, rng: np.random.Generator, reach: Tensor | None = None) -> None:
        self.sde, self.rng, self.reach = sde, rng, reach
        self.lost = 0.0
        self.drift = Field(sde, sde.drift)
        self.noise = Field(sde, sde.diffusion)
        self.levers = [Field(sde, jumps.coefficient) for jumps in sde.jumps]
        self._radius = math.sqrt(sde.dimension + 2)

    def drifted(self, units: Gaussians, time: float, length: float) -> Gaussians:
        """After the drift alone. A unit thrown beyond `reach` stays, and its weight is `lost`."""
        first, weights = self._state(units), units.weights
        state = runge_kutta(lambda y, t: self.linearised(self.drift, y, t), first, time, length)
        if self.reach is not None:
            tame = ((state - first).abs().amax(1) < self.reach.to(state)[:, None]).all(0)
            if not tame.all():
                self.lost += float(weights[~tame].sum())
                state, weights = state.where(tame, first), weights.where(tame, 1e-100)
        factors = state[:, 1:].permute(2, 0, 1).contiguous()
        return Gaussians(weights, state[:, 0].T.contiguous(), factors @ factors.mT)

    def tilted(self, units: Gaussians, offsets: Tensor, time: float, length: float) -> Gaussians:
        """With the change that it makes to their covariances to feel the SDE at `offsets` away.

        The drift is felt at half the offset, since it acts on both sides of a covariance.
        """
        # Differences across a quarter of the offset stay local, and are scaled up.
        state, probe = self._state(units), offsets / 8
        shift = torch.zeros_like(state)
        shift[:, 0] = probe.T
        ahead, behind = (self.linearised(self.drift, state + s, time) for s in (shift, -shift))
        state += 2 * length * (ahead - behind).nan_to_num(0.0, 0.0, 0.0)
        factors = state[:, 1:].permute(2, 0, 1).contiguous()
        covariances = factors @ factors.mT
        if not self.noise.is_additive:
            sides = (self.noise((units.means + s).T, time).T for s in (probe, -probe))
            ahead, behind = (side.reshape(len(units), units.dimension, -1) for side in sides)
            # Over a step's noise a unit is on average a little narrower than at its end.
            change = (0.85 * 4 * length * (ahead @ ahead.mT - behind @ behind.mT)).nan_to_num(0.0)
            relative = torch.cholesky_solve(change, cholesky(covariances))
            size = (relative * relative.mT).sum((1, 2), keepdim=True).sqrt().nan_to_num(math.inf)
            covariances += change / (size / 0.9).clamp(min=1)
        return Gaussians(units.weights, units.means, covariances)

    def carried(self, x: Tensor, axes: Tensor, time: float, length: float) -> tuple[Tensor, Tensor]:
        """Where the drift takes points (n, d), and the log of how it swells a cell with `axes`."""
        corners = torch.cat([torch.zeros_like(axes[:, :1]), 1e-4 * axes], dim=1)[..., None]
        moved, logs = [], []
        for part in x.split(2_048):
            cell = runge_kutta(self.drift, part.T[:, None] + corners, time, length)
            moved.append(cell[:, 0].T)
            logs.append(torch.logdet((cell[:, 1:] - cell[:, :1]).permute(2, 0, 1)))
        return torch.cat(moved), torch.cat(logs) - torch.logdet(1e-4 * axes)

    def diffused(self, units: Gaussians, time: float, length: float) -> Gaussians:
        """After the Brownian motions alone, with their coefficients at `time`."""

        def widened(at: Gaussians, duration: float) -> Gaussians:
            covariances = units.covariances + duration * self.diffusion(at, time)
            return Gaussians(units.weights, units.means, covariances)

        return widened(units if self.noise.is_additive else widened(units, length / 2), length)

    def kicked(
        self, units: Gaussians, process: int, time: float, size: Tensor, variance: Tensor
    ) -> Gaussians:
        """After one jump each, whose size is normal with mean `size` and this `variance`."""
        state = self._state(units)
        lever = self.linearised(self.levers[process], state, time)
        state, lever = (state + lever * size).permute(2, 0, 1), lever.permute(2, 0, 1)
        spread = variance[:, None, None] * (lever @ lever.mT)
        return Gaussians(units.weights, state[..., 0], state[..., 1:] @ state[..., 1:].mT + spread)

    def diffusion(self, units: Gaussians, time: float) -> Tensor:
        """Each unit's mean of b b^T, or one matrix (1, d, d) for all if the noise is additive."""
        d = units.dimension
        if self.noise.is_additive:
            columns = self.noise(units.means[0], time).reshape(1, d, self.sde.diffusion.cols)
        else:
            values = self.noise(self._points(self._state(units)), time) / (2**0.5 * self._radius)
            values[:, 0] *= 2
            columns = values.reshape(d, -1, len(units)).permute(2, 0, 1).contiguous()
        return columns @ columns.mT

    def motion(self, units: Gaussians, time: float, soon: float) -> tuple[Tensor, Tensor, Tensor]:
        """Each unit's velocity and acceleration, and the drift's mean Jacobian under it."""
        state = self._state(units)
        rate = self.linearised(self.drift, state, time)
        later = self.linearised(self.drift, state + soon * rate, time + soon)
        factors, stretching = (y[:, 1:].permute(2, 1, 0) for y in (state, rate))
        jacobians = torch.linalg.solve_ex(factors, stretching)[0].mT
        jacobians = jacobians.nan_to_num(0.0, 0.0, 0.0)
        return rate[:, 0].T, (later - rate)[:, 0].T / soon, jacobians

    def linearised(self, field: Field, state: Tensor, time: float) -> Tensor:
        """A field's mean under each unit, then its slopes along the columns of the factor."""
        d = len(state)
        values = field(self._points(state), time)
        result = values.new_empty(len(values), 1 + d, values.shape[2])
        result[:, 0] = (values.sum(1) + 3 * values[:, 0]) / (2 * self._radius**2)
        torch.sub(values[:, 1 : 1 + d], values[:, 1 + d :], out=result[:, 1:]).div_(
            2 * self._radius
        )
        return result

    def _state(self, units: Gaussians) -> Tensor:
        """Means and turned factors, as (d, 1 + d, n)."""
        d = units.dimension
        turn = st.ortho_group.rvs(d, random_state=self.rng) if d > 1 else np.ones((1, 1))
        factors = cholesky(units.covariances) @ torch.from_numpy(turn).to(units.means)
        return torch.cat([units.means[..., None], factors], dim=2).permute(1, 2, 0).contiguous()

    def _points(self, state: Tensor) -> Tensor:
        means, steps = state[:, :1], state[:, 1:] * self._radius
        return torch.cat([means, means + steps, means - steps], dim=1)
