"""What a few simulated paths decide: the time steps, and where the equation is far from linear."""

import math

import numpy as np
import torch
from torch import Tensor

from bulktail.densities.fit import FIRST_VOUCHED, OutOfReach, Problem
from bulktail.densities.free.dynamics import Dynamics, Field
from bulktail.densities.free.gaussians import Gaussians, cholesky
from bulktail.densities.sde.symbolic import forcing_rate

_PATHS = 2_048
_STEP_FRACTION = 0.45  # of the time in which the law changes shape
_LEAST_STEPS, _MOST_STEPS = 16, 1_000
_NEGLIGIBLE = 0.02  # a direction that bends less is left alone
_PROBE = 0.3  # deviations: differences this wide also see a kink


class Plan:
    def __init__(self, problem: Problem, dynamics: Dynamics) -> None:
        sde, self.t_max = problem.sde, problem.t_max
        self.dynamics = dynamics
        self.starts_at_a_point = any(law.is_discrete for law in sde.initial.marginals)
        if sde.initial.covariance is not None:
            spread = np.sqrt(np.diag(sde.initial.covariance)) + 1e-300
            correlation = sde.initial.covariance / spread / spread[:, None]
            self.starts_at_a_point |= bool(np.linalg.eigvalsh(correlation)[0] < 1e-9)
        fractions = np.r_[np.geomspace(FIRST_VOUCHED / 4, 0.1, 8)[:-1], np.linspace(0.1, 1, 19)]
        self.times = self.t_max * fractions
        paths = sde.simulate(_PATHS, self.times, int(dynamics.rng.integers(2**32)))
        self.clouds = [_bulk(torch.from_numpy(x)) for x in paths]
        self.reach = 100 * torch.from_numpy(
            np.ptp(np.quantile(paths, [0.01, 0.99], axis=1), (0, 1))
        )
        self._forcing = forcing_rate(sde.coefficients, self.t_max)
        self._rates = np.array([self._rate(k) for k in range(len(self.times))])

    def steps(self, pace: float) -> np.ndarray:
        """Times from 0 to t_max. `pace` multiplies the length of every step."""
        x = np.r_[0, np.geomspace(self.times[0], self.t_max, 400)]
        rates = np.exp(np.interp(np.log(x[1:]), np.log(self.times), np.log(self._rates)))
        # Steps start short, so that a network can grow before its first knots are blended.
        rates = np.maximum(rates, 0.5 / np.maximum(x[1:], FIRST_VOUCHED * self.t_max / 2))
        counts = np.diff(x) * rates / (_STEP_FRACTION * pace)
        if self.starts_at_a_point:
            counts[0] = 1 / pace
        counts = np.r_[0, counts.cumsum()]
        if not counts[-1] <= _MOST_STEPS:
            raise OutOfReach(
                f"the free network would need {counts[-1]:,.0f} time steps, and takes up to "
                f"{_MOST_STEPS:,}: the equation is stiff, or t_max is long"
            )
        return np.interp(np.linspace(0, counts[-1], math.ceil(counts[-1]) + 1), counts, x)

    def gauge(self, time: float) -> Tensor:
        """A matrix G: a unit with covariance P is nearly linear when G P G^T is small."""
        k = self._nearest(time)
        bends = self._slopes(self.dynamics.drift, k)
        strength = _power(_mean_square(bends - bends.mean(0)) * self.t_max**2, 0.25, most=1.5)
        # Noise that depends on the state errs at first order in P, so it counts for more.
        spreading = _mean_square(self._slopes(self.dynamics.noise, k))
        for jumps, lever in zip(self.dynamics.sde.jumps, self.dynamics.levers, strict=True):
            size = np.abs(jumps.size.tail_points(0.16)).max()
            spreading += jumps.rate * size**2 * _mean_square(self._slopes(lever, k))
        strength += 4 * _power(10 * spreading * self.t_max, 0.5, most=1)
        values, vectors = torch.linalg.eigh(strength)
        whiten = torch.linalg.inv(self.clouds[k][1])
        bent = values > _NEGLIGIBLE
        return (vectors[:, bent] * values[bent].sqrt()).flip(1).T @ whiten

    def covariance(self, time: float) -> Tensor:
        factor = self.clouds[self._nearest(time)][1]
        return factor @ factor.T

    def _nearest(self, time: float) -> int:
        return int(np.abs(np.log(self.times / time)).argmin())

    def _slopes(self, field: Field, k: int) -> Tensor:
        """The Jacobians of each of a field's columns at the paths, in the cloud's own units."""
        x, factor = self.clouds[k]
        slopes = field.slopes(x[:512].T, _PROBE * factor, self.times[k]) / _PROBE
        slopes = slopes.nan_to_num(0.0, 0.0, 0.0).unflatten(1, (len(factor), -1))
        return torch.linalg.solve_triangular(factor, slopes.flatten(2), upper=False).reshape(
            len(slopes), -1, len(factor)
        )

    def _rate(self, k: int) -> float:
        """How fast the law changes, for the fastest of its reasons."""
        (x, factor), time = self.clouds[k], self.times[k]
        whiten = torch.linalg.inv(factor)
        square = _mean_square(self._slopes(self.dynamics.drift, k))
        turning = max(float(torch.linalg.eigvalsh(square)[-1].sqrt()), self._forcing)
        # A law that travels many times its own width must be placed all the more exactly.
        speed = float((whiten @ self.dynamics.drift(x.T, time).nanmean(1)).norm())
        whole = Gaussians(x.new_ones(1), x.mean(0, keepdim=True), (factor @ factor.T)[None])
        diffusion = self.dynamics.diffusion(whole, time)[0].nan_to_num(0.0, 0.0, 0.0)
        return max(
            turning,
            (speed * turning**2) ** (1 / 3),
            float(torch.linalg.eigvalsh(whiten @ diffusion @ whiten.T)[-1]),
            2 * sum(jumps.rate for jumps in self.dynamics.sde.jumps),
            2 / time if self.starts_at_a_point else 0.0,
            _LEAST_STEPS * _STEP_FRACTION / self.t_max,
        )


def _bulk(x: Tensor) -> tuple[Tensor, Tensor]:
    """The paths without their wildest hundredth, and a factor of their covariance."""
    offsets = (x - x.median(0).values).abs()
    wildness = (offsets / (offsets.quantile(0.9, dim=0) + 1e-300)).amax(1)
    x = x[wildness <= wildness.quantile(0.99)]
    covariance = torch.atleast_2d(x.T.cov())
    # The ridge keeps a law that is nearly flat from asking for endless steps.
    return x, cholesky(covariance + 0.01 * covariance.diag().diag())


def _mean_square(jacobians: Tensor) -> Tensor:
    return (jacobians.mT @ jacobians).mean(0)


def _power(matrix: Tensor, exponent: float, most: float) -> Tensor:
    values, vectors = torch.linalg.eigh(matrix)
    return (vectors * values.clamp(min=0).pow(exponent).clamp(max=most)) @ vectors.T
