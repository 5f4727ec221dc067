"""Sample paths of weak order 2, with exact jump times: where each step begins and ends."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise, permutations
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp
import torch

from bulktail.densities import limits
from bulktail.densities.paths.arrays import Arrays, Tensors
from bulktail.densities.paths.splitting import Splitting
from bulktail.densities.sde.symbolic import forcing_rate, switching_times, with_real_symbols
from bulktail.runtime import Device, check_seed, pick_device, whole_number

if TYPE_CHECKING:
    from bulktail.densities.sde import SDE

Times = np.ndarray | float
# From starts (d, n) to their states at increasing times.
_Follow = Callable[[Splitting, np.ndarray, np.ndarray], Iterator[np.ndarray]]

_BATCHES_A_SHARE = 4  # of the paths that one thread takes
_WATCHED = 512  # paths whose spread sets the step
_STEP_FRACTION = 0.05  # of the ensemble's time scale
_STIFF_FRACTION = 0.5  # of one path's own time scale
_PACE_STEPS = 5_000  # over which the steps still to come are foreseen


class ExplosionError(ArithmeticError):
    """Paths reach infinity, or leave the region where the coefficients are defined."""


def simulate(
    sde: SDE, n: int, times: Any, seed: int | None, dt: float | None, device: Device
) -> np.ndarray:
    n = whole_number("n", n, minimum=1)
    times = np.atleast_1d(np.asarray(times, dtype=float))
    if times.ndim != 1 or not times.size or not np.all(np.isfinite(times) & (times >= 0)):
        raise ValueError(f"times must be a list of finite times, 0 or more, not {times.tolist()}")
    if dt is not None and not 0 < dt < np.inf:
        raise ValueError(f"dt must be a positive number, not {dt!r}")
    horizon = float(times.max())
    _check_size(sde, n, len(times), horizon, dt)
    rng, device = np.random.default_rng(check_seed(seed)), pick_device(device)
    on_cpu = device.type == "cpu"
    if dt is not None and not sde.jumps:
        return even_paths(sde, Arrays(rng) if on_cpu else Tensors(rng, device), n, times, dt)
    if not on_cpu:
        raise ValueError('paths on a GPU all take the same steps: give dt and no jumps, or "cpu"')
    settings = sde, rng, horizon, dt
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


def even_paths(sde: SDE, arrays: Arrays, n: int, times: np.ndarray, dt: float) -> np.ndarray:
    """With no jumps, all paths share their steps, and nothing is read back between two `times`."""

    def follow(splitting: Splitting, x: np.ndarray, ends: np.ndarray) -> Iterator[np.ndarray]:
        state = arrays.load(x)
        for start, end in pairwise([0.0, *ends.tolist()]):
            if steps := math.ceil((end - start) / dt * (1 - 1e-12)):
                state = splitting.steps(state, start, (end - start) / steps, steps)
            yield _finite(arrays.unload(state), end, dt)

    # Each share has its own noise, so the result does not depend on the number of threads.
    result, share = np.empty((len(times), n, sde.dimension)), _BATCHES_A_SHARE * arrays.batch
    shares = np.split(result, range(share, n, share), axis=1)
    splittings = [Splitting(sde, arrays.spawn()) for _ in shares]
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        list(threads.map(partial(_fill, follow, times), splittings, shares))
    return result


def _paths(scheme: _Scheme, n: int, times: np.ndarray) -> np.ndarray:
    result = np.empty((len(times), n, scheme.sde.dimension))
    _fill(lambda _, x, ends: map(_Ensemble(scheme, x).run_until, ends), times, scheme, result)
    return result


def _fill(follow: _Follow, times: np.ndarray, splitting: Splitting, result: np.ndarray) -> None:
    sde, batch, order = splitting.sde, splitting.arrays.batch, np.argsort(times)
    # A step can end just below 0 where the process cannot.
    floors = np.where(sde.stays_positive, 0.0, -np.inf)
    for part in np.split(result, range(batch, result.shape[1], batch), axis=1):
        starts = sde.initial.sample(part.shape[1], splitting.arrays.rng)
        with np.errstate(all="ignore"):
            for k, states in zip(order, follow(splitting, starts, times[order]), strict=True):
                for x, floor, column in zip(states, floors, part[k].T, strict=True):
                    np.maximum(x, floor, out=column)


def _finite(x: np.ndarray, time: float, dt: float | None) -> np.ndarray:
    if not np.isfinite(x).all():
        advice = "" if dt is None else f", or dt = {dt} is too long for it"
        raise ExplosionError(
            f"paths stop being finite before t = {time:.4g}: the SDE explodes, or leaves "
            f"the region where its coefficients are defined{advice}"
        )
    return x


class _Scheme(Splitting):
    """Adds the jumps, and the rates that set the length of a step."""

    def __init__(
        self, sde: SDE, rng: np.random.Generator, horizon: float, dt: float | None
    ) -> None:
        super().__init__(sde, Arrays(rng))
        self.rng, self.horizon, self.dt = rng, horizon, dt
        self.kicks = [self.arrays.field(sde.state, jumps.coefficient) for jumps in sde.jumps]
        self.rates = np.array([jumps.rate for jumps in sde.jumps])
        self.stiffness = self.arrays.field(sde.state, [_squared_local_rate(sde)])
        self.forcing = forcing_rate(sde.coefficients, horizon) if horizon > 0 else 0.0
        self.switches = switching_times(sde.coefficients if dt is None else [], horizon)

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

    def __init__(self, scheme: _Scheme, x: np.ndarray) -> None:
        self.scheme, self.x = scheme, x
        self.next_jump = scheme.waiting_times(x.shape[1])
        self.time = 0.0
        self.last_step = 0.0
        self.lone_steps, self.time_at_last_check = 0, 0.0

    def run_until(self, end: float) -> np.ndarray:
        switches = self.scheme.switches
        while self.time < end:
            stop = switches[switches > self.time].min(initial=end)
            steps_left = np.ceil((stop - self.time) / self._step_length(end) * (1 - 1e-12))
            self._advance(self.time + (stop - self.time) / steps_left if steps_left > 1 else stop)
        return self.x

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
            # One length for all is the usual case, and a number is cheaper than an array.
            x = scheme.steps(x, time, (end if stop.min() == end else stop) - time)
            hit = np.flatnonzero(stop == next_jump)
            if hit.size:
                x[:, hit] = scheme.jump(x[:, hit], stop[hit])
                self.next_jump[index[hit]] += scheme.waiting_times(hit.size)
            _finite(x, end, scheme.dt)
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
