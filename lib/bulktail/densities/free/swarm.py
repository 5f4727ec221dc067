"""Training above four dimensions: very many units, each on its own moment equations.

Those are exact only while a unit is narrow where the equation bends. So a unit that grows too wide
there hands variance to its mean, by a normal draw, which leaves the law unchanged. No Gaussian can
hold the skewness that the bend gives it. The swarm holds it instead: each unit's covariance is
tilted in step with its draw, by as much as makes the third cumulants right.
"""

from collections.abc import Callable

import numpy as np
import scipy.stats as st
import torch
from scipy.fft import dct
from torch import Tensor

from bulktail.densities.free.dynamics import Dynamics
from bulktail.densities.free.gaussians import Gaussians, pick, sobol
from bulktail.densities.free.network import Knot, Run
from bulktail.densities.free.plan import Plan
from bulktail.densities.free.scalars import Start

_BATCH = 1_024
_SLOW_MODES = 4  # of each direction's draws over time: these are low-discrepancy
_STEPS_A_KNOT = 2
_SIZE_AT_FULL_WIDTH = 500  # a larger swarm narrows its units, so that bias falls with noise
_MOST_WORK = 4e8  # steps times units times dimension squared


class Swarm:
    """One run with `size` units.

    The worst marginal is a mild measure of a law, so the `goal` is half of the tolerance.
    """

    first_size, size_step, goal, pace = 4_096, 4_096, 0.5, 1.0

    def __init__(
        self, dynamics: Dynamics, plan: Plan, size: int, tol: float, device: torch.device
    ) -> None:
        self.dynamics, self.plan, self.size, self.device = dynamics, plan, size, device
        self.sde, self.rng = dynamics.sde, dynamics.rng
        self.start = Start(self.sde.initial, tol, device)

    @staticmethod
    def most_units(steps: int, dimension: int) -> int:
        return int(_MOST_WORK / (steps * max(dimension, 8) ** 2))

    def run(self, times: np.ndarray, report: Callable[[float], None]) -> Run:
        gauges = self._gauges(times).to(self.device)
        steps, directions, d = gauges.shape
        covariances = torch.stack([self.plan.covariance(time) for time in times[1:]])
        spreads = covariances.to(gauges) @ gauges.mT
        # `lifts` turn a reading of the gauge into the likeliest offset of the state.
        lifts = spreads @ torch.linalg.pinv(gauges @ spreads, rtol=1e-8, hermitian=True)
        kept = sorted({*range(0, steps, _STEPS_A_KNOT), steps})
        uniforms = sobol(self.size, directions * (1 + _SLOW_MODES) + d, self.rng).to(self.device)
        batches = []
        for batch in uniforms.split(_BATCH):
            pairs = zip(self.start.parts, batch[:, -d:].T.contiguous(), strict=True)
            units = self.start.units([pick(part.weights, ranks) for part, ranks in pairs])
            units = units.weighted(torch.full_like(units.weights, 1 / self.size))
            draws = self._draws(batch[:, :-d], steps, directions)
            knots = [Knot.of(units, self.dynamics, 0.0, times[1], shared=True)]
            for k, (time, length) in enumerate(zip(times[:-1], np.diff(times), strict=True)):
                units = self._shaken(units, time + length / 4, length / 2)
                units, surprises = _narrowed(units, gauges[k], draws[k])
                units = self.dynamics.tilted(units, surprises @ lifts[k].T, time, length)
                units = self.dynamics.drifted(units, time, length)
                units = self._shaken(units, time + 0.75 * length, length / 2)
                if k + 1 in kept:
                    knots.append(Knot.of(units, self.dynamics, time + length, length, shared=True))
            batches.append([knot.packed(np.float16) for knot in knots])
            report(min(len(batches) * _BATCH / self.size, 1.0))
        return Run(times[kept].tolist(), list(zip(*batches, strict=True)))

    def _gauges(self, times: np.ndarray) -> Tensor:
        """(steps, directions, d), each turned to match the last so that a draw keeps its role."""
        gauges = [self.plan.gauge(time) for time in (times[1:] + times[:-1]) / 2]
        rank = max(len(gauge) for gauge in gauges)
        aligned: list[Tensor] = []
        for gauge, time in zip(gauges, times[1:], strict=True):
            gauge = torch.nn.functional.pad(gauge, (0, 0, 0, rank - len(gauge)))
            if aligned:
                overlap = aligned[-1] @ self.plan.covariance(time) @ gauge.T
                left, _, right = torch.linalg.svd(overlap)
                gauge = left @ right @ gauge
            aligned.append(gauge)
        # More units can each be narrower, since their sum is smooth anyway.
        return torch.stack(aligned) * (self.size / _SIZE_AT_FULL_WIDTH) ** (1 / 8)

    def _draws(self, uniforms: Tensor, steps: int, directions: int) -> Tensor:
        """Independent standard normals (steps, n, directions), even in what matters most."""
        n = len(uniforms)
        even = torch.special.ndtri(uniforms).reshape(n, 1 + _SLOW_MODES, directions).transpose(0, 1)
        cosines = dct(np.eye(steps - 1), axis=0, norm="ortho")
        modes = torch.from_numpy(cosines[:_SLOW_MODES]).to(even)
        later = torch.from_numpy(self.rng.standard_normal((steps - 1, n * directions))).to(even)
        later += modes.T @ (even[1:].flatten(1) - modes @ later)
        return torch.cat([even[:1], later.reshape(steps - 1, n, directions)])

    def _shaken(self, units: Gaussians, time: float, length: float) -> Gaussians:
        """After the noise and the jumps. A normal jump widens a unit, and any other moves it."""
        units = self.dynamics.diffused(units, time, length)
        for process, jumps in enumerate(self.sde.jumps):
            counts = st.poisson.ppf(self._strata(len(units)), jumps.rate * length)
            for count in range(int(counts.max())):
                hit = torch.from_numpy(np.flatnonzero(counts > count))
                law, ones = jumps.size.frozen, np.ones(len(hit))
                if jumps.size.is_normal and self.dynamics.levers[process].is_additive:
                    sizes = np.stack([law.mean() * ones, law.var() * ones])
                else:
                    sizes = np.stack([jumps.size.sample(len(hit), self.rng), 0 * ones])
                size, variance = torch.from_numpy(sizes).to(self.device)
                landed = self.dynamics.kicked(units[hit], process, time, size, variance)
                means = units.means.index_put((hit,), landed.means)
                units.covariances[hit] = landed.covariances
                units = Gaussians(units.weights, means, units.covariances)
        return units

    def _strata(self, n: int) -> np.ndarray:
        return (self.rng.permutation(n) + self.rng.uniform(1e-12, 1)) / n


def _narrowed(units: Gaussians, gauge: Tensor, draws: Tensor) -> tuple[Gaussians, Tensor]:
    """A Kalman update on an imagined reading of `gauge` times the state, with noise of variance 1.

    Also returns the reading's surprise, damped for a unit that is far wider than that noise.
    """
    reaches = gauge @ units.covariances
    factors = torch.linalg.cholesky_ex(reaches @ gauge.T + torch.eye(len(gauge)).to(gauge))[0]
    shifts = torch.linalg.solve_triangular(factors, reaches, upper=False)
    means = units.means + (draws[..., None] * shifts).sum(1)
    term = torch.linalg.solve_triangular(factors.mT, draws[..., None], upper=True)
    surprises = term.clone()
    for _ in range(2):
        term = term - torch.cholesky_solve(term, factors)
        surprises += term
    narrower = Gaussians(units.weights, means, units.covariances - shifts.mT @ shifts)
    return narrower, surprises[..., 0]
