"""Sample paths of weak order 2, with exact jump times.

A step is half the noise, a Runge-Kutta step of the drift, and the other half. Each half is
Platen's explicit order-2 step (exact for additive noise), and the symmetric order keeps order 2.
"""

from __future__ import annotations

from itertools import permutations
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from bulktail.densities import limits
from bulktail.densities.symbolic import forcing_rate, numeric, switching_times, with_real_symbols
from bulktail.runtime import check_seed, whole_number

if TYPE_CHECKING:
    from bulktail.densities.sde import SDE

Times = np.ndarray | float

_BATCH = 16_384  # paths at once: their arrays stay in the processor's cache
_WATCHED = 512  # paths whose spread sets the step
_STEP_FRACTION = 0.05  # of the ensemble's time scale
_STIFF_FRACTION = 0.5  # of one path's own time scale
_PACE_STEPS = 5_000  # over which the steps still to come are foreseen


class ExplosionError(ArithmeticError):
    """Paths reach infinity, or leave the region where the coefficients are defined."""


def simulate(sde: SDE, n: int, times: Any, seed: int | None, dt: float | None) -> np.ndarray:
    n = whole_number("n", n, minimum=1)
    times = np.atleast_1d(np.asarray(times, dtype=float))
    if times.ndim != 1 or not times.size or not np.all(np.isfinite(times) & (times >= 0)):
        raise ValueError(f"times must be a list of finite times, 0 or more, not {times.tolist()}")
    if dt is not None and not 0 < dt < np.inf:
        raise ValueError(f"dt must be a positive number, not {dt!r}")
    horizon = float(times.max())
    _check_size(sde, n, len(times), horizon, dt)
    settings = sde, np.random.default_rng(check_seed(seed)), horizon, dt
    try:
        return _paths(_Scheme(*settings), n, times)
    except ExplosionError:
        if dt is not None:
            raise
    # Within one step, noise can throw a path up a wall as steep as x^15. That is no explosion.
    return _paths(_CarefulScheme(*settings), n, times)


def _check_size(sde: SDE, n: int, count: int, horizon: float, dt: float | None) -> None:
    limits.check_values(n * count * sde.dimension, "the size of the result, len(times) * n * d,")
    steps = horizon * (sum(jumps.rate for jumps in sde.jumps) + (0 if dt is None else 1 / dt))
    reason = "a path takes one for each jump and each dt, and so many would take hours"
    limits.at_most(limits.MOST_STEPS, steps, "the number of steps of a path", reason)
    limits.at_most(limits.MOST_STEPS_IN_ALL, n * steps, "the number of steps of all paths", reason)


def _paths(scheme: _Scheme, n: int, times: np.ndarray) -> np.ndarray:
    sde = scheme.sde
    result = np.empty((len(times), n, sde.dimension))
    for first in range(0, n, _BATCH):
        ensemble = _Ensemble(scheme, min(_BATCH, n - first))
        for k in np.argsort(times):
            with np.errstate(all="ignore"):
                ensemble.run_until(times[k])
            result[k, first : first + _BATCH] = ensemble.x.T
    # A step can end just below 0 where the process cannot.
    np.maximum(result, np.where(sde.stays_positive, 0.0, -np.inf), out=result)
    return result


class _Scheme:
    """The SDE's coefficients as functions of states (d, n), and one step of each of its parts."""

    def __init__(
        self, sde: SDE, rng: np.random.Generator, horizon: float, dt: float | None
    ) -> None:
        self.sde, self.rng, self.horizon, self.dt = sde, rng, horizon, dt
        self.drift = _Field(sde, sde.drift)
        self.noises = [_Field(sde, sde.diffusion[:, j]) for j in range(sde.diffusion.cols)]
        self.additive = not sde.diffusion.has(*sde.state)
        self.kicks = [_Field(sde, jumps.coefficient) for jumps in sde.jumps]
        self.rates = np.array([jumps.rate for jumps in sde.jumps])
        self.stiffness = _Field(sde, [_squared_local_rate(sde)])
        self.forcing = forcing_rate(sde.coefficients, horizon) if horizon > 0 else 0.0
        self.switches = switching_times(sde.coefficients if dt is None else [], horizon)

    def step(self, x: np.ndarray, time: Times, h: Times) -> np.ndarray:
        x = self.follow_drift(self._diffuse(x, time, h / 2), time, h)
        return self._diffuse(x, time + h, h / 2)

    def follow_drift(self, x: np.ndarray, time: Times, h: Times) -> np.ndarray:
        k1 = self.drift(x, time)
        k2 = self.drift(x + h / 2 * k1, time + h / 2)
        k3 = self.drift(x + h / 2 * k2, time + h / 2)
        k4 = self.drift(x + h * k3, time + h)
        return x + h / 6 * (k1 + k4 + 2 * (k2 + k3))

    def _diffuse(self, x: np.ndarray, time: Times, h: Times) -> np.ndarray:
        root = np.sqrt(h)
        normals = self.rng.standard_normal((len(self.noises), x.shape[1]))
        columns = [noise(x, time) * root for noise in self.noises]
        moved = x + sum(column * z for column, z in zip(columns, normals, strict=True))
        if self.additive:
            return moved
        # Two-point stand-ins for the Levy areas.
        signs = np.triu(self.rng.choice([-1.0, 1.0], (x.shape[1], len(columns), len(columns))), 1)
        areas = signs - signs.transpose(0, 2, 1) - np.eye(len(columns))
        for j, noise in enumerate(self.noises):
            for r, column in enumerate(columns):
                up, down = noise(x + column, time) * root, noise(x - column, time) * root
                moved += (up + down - 2 * columns[j]) * normals[j] / 4
                moved += (up - down) * (normals[j] * normals[r] + areas[:, r, j]) / 4
        return moved

    def jump(self, x: np.ndarray, time: np.ndarray) -> np.ndarray:
        chosen = self.rng.choice(len(self.rates), x.shape[1], p=self.rates / self.rates.sum())
        for r, (jumps, kick) in enumerate(zip(self.sde.jumps, self.kicks, strict=True)):
            hit = np.flatnonzero(chosen == r)
            x[:, hit] += kick(x[:, hit], time[hit]) * jumps.size.sample(len(hit), self.rng)
        return x

    def waiting_times(self, n: int) -> np.ndarray:
        if not self.rates.size:
            return np.full(n, np.inf)
        return self.rng.exponential(1 / self.rates.sum(), n)

    def longest_stable_steps(self, x: np.ndarray, time: Times) -> Times:
        if self.dt is not None:
            return np.inf
        return np.fmax(_STIFF_FRACTION / np.sqrt(self.stiffness(x, time)[0]), 1e-14 * self.horizon)

    def ensemble_rate(self, x: np.ndarray, time: float) -> float:
        """How fast the cloud of paths changes shape, whatever the units."""
        spread = _spread(x)
        rates = [_spread(self.drift(x, time)) / spread]
        rates += [(_spread(noise(x, time)) / spread) ** 2 for noise in self.noises]
        rates.append(np.sqrt(np.median(self.stiffness(x, time), axis=1)))
        finite = np.nan_to_num(np.concatenate(rates), nan=0.0, posinf=0.0)
        return max(float(finite.max()), self.forcing / 4)


class _CarefulScheme(_Scheme):
    """Follows the drift in steps that suit the place where the noise has just left each path."""

    def follow_drift(self, x: np.ndarray, time: Times, h: Times) -> np.ndarray:
        index = np.arange(x.shape[1])
        now, left = time + np.zeros(index.size), h + np.zeros(index.size)
        for _ in range(_PACE_STEPS):
            length = np.minimum(left, self.longest_stable_steps(x[:, index], now))
            x[:, index] = super().follow_drift(x[:, index], now, length)
            behind = (length < left) & np.isfinite(x[:, index]).all(axis=0)
            index, now, left = index[behind], (now + length)[behind], (left - length)[behind]
            if not index.size:
                break
        x[:, index] = np.nan  # caught in a pole of the drift
        return x


class _Ensemble:
    """Paths that meet at common times, and between them step alone when they jump or stiffen."""

    def __init__(self, scheme: _Scheme, n: int) -> None:
        self.scheme = scheme
        self.x = scheme.sde.initial.sample(n, scheme.rng)
        self.next_jump = scheme.waiting_times(n)
        self.time = 0.0
        self.last_step = 0.0
        self.lone_steps, self.time_at_last_check = 0, 0.0

    def run_until(self, end: float) -> None:
        switches = self.scheme.switches
        while self.time < end:
            stop = switches[switches > self.time].min(initial=end)
            steps_left = np.ceil((stop - self.time) / self._step_length(end) * (1 - 1e-12))
            self._advance(self.time + (stop - self.time) / steps_left if steps_left > 1 else stop)

    def _step_length(self, end: float) -> float:
        if self.scheme.dt is not None:
            return self.scheme.dt
        rate = self.scheme.ensemble_rate(self.x[:, :_WATCHED], self.time)
        # Steps start short and grow, since a narrow cloud says little of the road ahead.
        shortest = max(end * 1e-6, self.time * 1e-5)
        wanted = min(_STEP_FRACTION / max(rate, 1e-300), end / 32, 4 * self.last_step)
        self.last_step = max(wanted, shortest)
        return self.last_step

    def _advance(self, end: float) -> None:
        scheme = self.scheme
        index, x, next_jump = np.arange(self.x.shape[1]), self.x, self.next_jump
        time: Times = self.time
        while index.size:
            stop = np.minimum(
                np.minimum(time + scheme.longest_stable_steps(x, time), next_jump), end
            )
            x = scheme.step(x, time, stop - time)
            hit = np.flatnonzero(stop == next_jump)
            if hit.size:
                x[:, hit] = scheme.jump(x[:, hit], stop[hit])
                self.next_jump[index[hit]] += scheme.waiting_times(hit.size)
            if not np.isfinite(x).all():
                advice = "" if scheme.dt is None else f", or dt = {scheme.dt} is too long for it"
                raise ExplosionError(
                    f"paths stop being finite before t = {end:.4g}: the SDE explodes, or leaves "
                    f"the region where its coefficients are defined{advice}"
                )
            if index.size == self.x.shape[1]:
                self.x = x
            else:
                self.x[:, index] = x
            behind = np.flatnonzero(stop < end)
            index, x, time = index[behind], x[:, behind], stop[behind]
            next_jump = self.next_jump[index]
            if index.size:
                self._check_pace(stop)
        self.time = end

    def _check_pace(self, reached: np.ndarray) -> None:
        """Stiffness shows only on the way, as steps that get nowhere."""
        self.lone_steps += 1
        if self.lone_steps % _PACE_STEPS == 0:
            now = float(reached.min())
            covered = max(now - self.time_at_last_check, 1e-300)
            limits.at_most(
                limits.MOST_STEPS,
                _PACE_STEPS * (self.scheme.horizon - now) / covered,
                f"at the pace near t = {now:.3g}, the number of steps of a path",
                "the drift is too stiff for so long a time",
            )
            self.time_at_last_check = now


class _Field:
    """Expressions evaluated on states (d, n), as an array with one row each."""

    def __init__(self, sde: SDE, expressions: Any) -> None:
        self.function = numeric(sde.state, tuple(expressions))

    def __call__(self, x: np.ndarray, time: Times) -> np.ndarray:
        values = self.function(*x, time)
        result = np.empty((len(values), x.shape[1]))
        for row, value in zip(result, values, strict=True):
            row[:] = value
        return result


def _spread(x: np.ndarray) -> np.ndarray:
    spread = np.abs(x - x.mean(axis=1, keepdims=True)).mean(axis=1)
    return np.where(spread > 1e-12 * np.abs(x).mean(axis=1), spread, 0.0)


def _squared_local_rate(sde: SDE) -> sp.Expr:
    """About the squared spectral radius of the drift's Jacobian, whatever the units."""
    jacobian = with_real_symbols(sp.Matrix.jacobian, sp.Matrix(sde.drift), sp.Matrix(sde.state))
    jacobian = jacobian.replace(
        lambda e: isinstance(e, sp.DiracDelta | sp.Subs), lambda e: sp.S.Zero
    )
    jacobian = jacobian.replace(lambda e: isinstance(e, sp.Derivative), lambda e: sp.S.Zero)
    own = sum(jacobian[i, i] ** 2 for i in range(sde.dimension))
    pairs = permutations(range(sde.dimension), 2)
    return own + sum(sp.Abs(jacobian[i, j] * jacobian[j, i], evaluate=False) for i, j in pairs) / 2
