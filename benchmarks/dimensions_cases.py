"""Systems in many dimensions, each with a truth that owes nothing to the solver."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.stats as st
import sympy as sp
from scipy import fft
from scipy.linalg import block_diag

import bulktail as bt
from bulktail.densities.reference import GridLaw, spectral_oscillator

# Most of these fall between a solver's steps, wherever it puts them.
TIMES = (0.01, 0.07, 0.23, 0.47, 0.62, 0.81, 1.0)
_BIN_WIDTHS = (0.18, 0.35)  # of a displacement and a velocity: about a fifth of a deviation


@dataclass(frozen=True)
class Oscillator:
    """The poster's by default. `jump_share` of the noise's variance comes from normal jumps."""

    zeta: float = 0.25
    nu: float = 1.0
    alpha: float = 1.0
    g0: float = 1.0
    jump_share: float = 0.0
    rate: float = 2.0
    mean: tuple[float, float] = (0.0, 0.0)
    correlation: float = 0.8

    @property
    def start(self) -> Any:
        return st.multivariate_normal(self.mean, [[1, self.correlation], [self.correlation, 1]])

    @property
    def damping(self) -> float:
        return 2 * self.zeta * self.nu

    @property
    def noise(self) -> float:
        return float(np.sqrt(np.pi * self.g0 * (1 - self.jump_share)))

    @property
    def jump_deviation(self) -> float:
        return float(np.sqrt(np.pi * self.g0 * self.jump_share / self.rate))

    def force(self, x: Any) -> Any:
        return -(self.nu**2) * (x + self.alpha * x * x * x)

    def exponent(self, u: np.ndarray) -> np.ndarray:
        jumps = self.rate * np.expm1(-((self.jump_deviation * u) ** 2) / 2)
        return jumps - (self.noise * u) ** 2 / 2

    def laws(self, times: Sequence[float]) -> list[GridLaw]:
        """When it moves alone."""
        terms = self.force, self.damping, self.exponent, self.start.pdf
        return spectral_oscillator(*terms, times, (6.0, 20.0), (192, 256), dt=0.02)


def chain(oscillators: Sequence[Oscillator], spring: float, turn: Any = None) -> bt.SDE:
    """Neighbours joined by a `spring`. The state is `turn` times (x1, v1, x2, v2, ...)."""
    d = 2 * len(oscillators)
    turn = np.eye(d, dtype=int) if turn is None else turn
    state = sp.symbols(f"y1:{d + 1}")
    own = sp.Matrix(turn.T) * sp.Matrix(state)
    x, v, drift = own[::2], own[1::2], []
    for i, one in enumerate(oscillators):
        pull = sum(spring * (x[j] - x[i]) for j in (i - 1, i + 1) if 0 <= j < len(x))
        drift += [v[i], one.force(x[i]) - one.damping * v[i] + pull]
    pushed = list(zip(oscillators, turn.T[1::2], strict=True))
    noise = [one.noise * axis for one, axis in pushed if one.noise]
    jumps = [
        bt.Jumps(one.rate, st.norm(0, one.jump_deviation), axis.tolist())
        for one, axis in pushed
        if one.jump_share
    ]
    mean = np.concatenate([one.start.mean for one in oscillators])
    covariance = block_diag(*(one.start.cov for one in oscillators))
    return bt.SDE(
        state,
        sp.Matrix(turn) * sp.Matrix(drift),
        np.transpose(noise).tolist() if noise else None,
        jumps,
        initial=st.multivariate_normal(turn @ mean, turn @ covariance @ turn.T),
    )


class Draws(NamedTuple):
    """Points drawn from a true law, and its density there."""

    points: np.ndarray
    density: np.ndarray

    def l1_distance(self, pdf: Callable[[np.ndarray], np.ndarray]) -> float:
        """Of two densities with unit mass, it is twice the mass that either lacks."""
        return float(2 * np.maximum(1 - pdf(self.points) / self.density, 0).mean())


def drawn(axes: Sequence[np.ndarray], density: np.ndarray, n: int, seed: int) -> Draws:
    rng = np.random.default_rng(seed)
    mass = np.maximum(density.ravel(), 0).cumsum(dtype=float)
    nodes = np.searchsorted(mass, (rng.permutation(n) + rng.random(n)) / n * mass[-1])
    index = np.unravel_index(nodes, density.shape)
    points = np.stack([axis[i] for axis, i in zip(axes, index, strict=True)], axis=1)
    return Draws(points, density[index].astype(float))


@dataclass(frozen=True)
class Pair:
    """Two oscillators and a spring. The truth is split-step Fourier on a grid in 4-D."""

    oscillators: tuple[Oscillator, Oscillator]
    spring: float
    times: Sequence[float] = TIMES
    shape: tuple[int, int] = (64, 80)
    dt: float = 0.025

    @property
    def sde(self) -> bt.SDE:
        return chain(self.oscillators, self.spring)

    @property
    def axes(self) -> list[np.ndarray]:
        """The grid's, for a displacement and a velocity."""
        sizes = zip((4.2, 10.0), self.shape, strict=True)
        return [np.linspace(-w, w, n, endpoint=False) for w, n in sizes]

    def error(self, law: Any, time: float) -> float:
        return self.truth[time].l1_distance(lambda x: law.pdf(x, time))

    @cached_property
    def truth(self) -> dict[float, Draws]:
        return {time: drawn(axes, f, 10_000, seed=0) for time, axes, f in self.densities()}

    def densities(self) -> Iterator[tuple[float, list[np.ndarray], np.ndarray]]:
        """Each time, the grid's axes, and the density on it."""
        x, v = self.axes
        points = GridLaw(x, v, np.empty(0)).points
        density = np.multiply.outer(*(np.float32(o.start.pdf(points)) for o in self.oscillators))
        for time, duration in zip(self.times, np.diff(self.times, prepend=0), strict=True):
            density = self._advanced(density, x, v, duration)
            yield time, [x, v, x, v], density

    def _advanced(self, density: np.ndarray, x: np.ndarray, v: np.ndarray, span: float) -> Any:
        steps = int(np.ceil(span / self.dt))
        h = span / steps
        kx, kv = (2 * np.pi * fft.rfftfreq(len(a), a[1] - a[0]) for a in (x, v))
        ages, weights = np.polynomial.legendre.leggauss(4)

        def shear(f: np.ndarray, length: float) -> np.ndarray:
            phase = np.complex64(np.exp(-1j * length * np.outer(kx, v)))
            f = fft.irfft(fft.rfft(f, axis=0) * phase[:, :, None, None], len(x), axis=0)
            return fft.irfft(fft.rfft(f, axis=2) * phase, len(x), axis=2)

        def pushed(f: np.ndarray, one: Oscillator) -> np.ndarray:
            """The last axis is this oscillator's velocity. The two change places."""
            faded = np.outer(np.exp(-one.damping * h * (1 + ages) / 2), kv)
            force = one.force(x) + self.spring * (x[:, None] - x)
            exponent = weights @ one.exponent(faded) - 1j * force[..., None] * (weights @ faded)
            waves = np.exp(-1j * np.outer(v, kv * np.exp(-one.damping * h)) + 1j * kv * v[0])
            spectrum = (f.reshape(-1, len(v)) @ np.complex64(waves).view("f4")).view("c8")
            spectrum = spectrum.reshape(*f.shape[:3], -1)
            spectrum *= np.complex64(np.exp(h / 2 * exponent))[:, None]
            return fft.irfft(spectrum, len(v)).transpose(2, 3, 0, 1)

        for step in range(steps):
            density = shear(density, h if step else h / 2)
            density = pushed(pushed(density, self.oscillators[1]), self.oscillators[0])
        return shear(density, h / 2)


@dataclass(frozen=True)
class Rotated:
    """Independent oscillators, seen along random axes. The truth is the product of their laws."""

    oscillators: Sequence[Oscillator]
    seed: int
    times: Sequence[float] = TIMES

    @cached_property
    def turn(self) -> np.ndarray:
        return st.ortho_group.rvs(2 * len(self.oscillators), random_state=self.seed)

    @property
    def sde(self) -> bt.SDE:
        return chain(self.oscillators, 0, self.turn)

    @cached_property
    def truth(self) -> dict[float, Sequence[GridLaw]]:
        laws = {one: one.laws(self.times) for one in set(self.oscillators)}
        return {t: [laws[one][k] for one in self.oscillators] for k, t in enumerate(self.times)}

    def error(self, law: Any, time: float) -> float:
        """The joint L1 up to four dimensions, and above that the worst along an original axis."""
        if len(self.turn) > 4:
            return max(self.axis_errors(law, time))
        parts = [drawn([g.x1, g.x2], g.density, 10_000, i) for i, g in enumerate(self.truth[time])]
        points = np.hstack([part.points for part in parts]) @ self.turn.T
        draws = Draws(points, np.prod([part.density for part in parts], axis=0))
        return draws.l1_distance(lambda x: law.pdf(x, time))

    def marginals(self, law: Any, time: float, axis: int) -> tuple[np.ndarray, ...]:
        """Points on an original axis, the true density there, and the law's, from its chf."""
        grid = self.truth[time][axis // 2]
        x, true = (grid.x1, grid.x2)[axis % 2], grid.density.sum(1 - axis % 2)
        u = 2 * np.pi * fft.rfftfreq(len(x), x[1] - x[0])[: len(x) // 3]
        spectrum = np.conj(law.chf(np.outer(u, self.turn[:, axis]), time)) * np.exp(1j * u * x[0])
        return x, true * grid.cell / (x[1] - x[0]), fft.irfft(spectrum, len(x)) / (x[1] - x[0])

    def axis_errors(self, law: Any, time: float) -> list[float]:
        curves = (self.marginals(law, time, axis) for axis in range(len(self.turn)))
        return [float(np.abs(ours - true).sum() * (x[1] - x[0])) for x, true, ours in curves]


@dataclass(frozen=True)
class Chain:
    """The truth is a histogram of paths from a leapfrog scheme that reads no SDE.

    Its own noise, about 2e-3 with four million paths, counts against the law.
    """

    oscillators: Sequence[Oscillator]
    spring: float
    times: Sequence[float] = TIMES
    paths: int = 4_000_000
    dt: float = 0.025

    @property
    def sde(self) -> bt.SDE:
        return chain(self.oscillators, self.spring)

    def error(self, law: Any, time: float) -> float:
        errors = []
        for axis, shares in enumerate(self.truth[time]):
            cdf = law.marginal(axis, time).cdf(_BIN_WIDTHS[axis % 2] * np.arange(-31, 32))
            errors.append(np.abs(np.diff(cdf, prepend=0, append=1) - shares).sum())
        return float(max(errors))

    @cached_property
    def truth(self) -> dict[float, np.ndarray]:
        rng, n = np.random.default_rng(0), 20_000
        counts = np.zeros((len(self.times), len(self.oscillators), 2, 64))
        for _ in range(self.paths // n):
            state = np.float32([one.start.rvs(n, rng).T for one in self.oscillators])
            for k, duration in enumerate(np.diff(self.times, prepend=0)):
                steps = int(np.ceil(duration / self.dt))
                for _ in range(steps):
                    self._step(state[:, 0], state[:, 1], float(duration / steps), rng)
                bins = np.clip(state / np.float32(_BIN_WIDTHS)[:, None] + 32, 0, 63).astype(int)
                counts[k] += np.apply_along_axis(np.bincount, 2, bins, minlength=64)
        shares = counts.reshape(len(self.times), -1, 64) / (self.paths // n * n)
        return dict(zip(self.times, shares, strict=True))

    def _step(self, x: np.ndarray, v: np.ndarray, h: float, rng: np.random.Generator) -> None:
        x += h / 2 * v
        pull = self.spring * np.diff(x, 2, axis=0, prepend=x[:1], append=x[-1:])
        for i, one in enumerate(self.oscillators):
            push = one.noise * h**0.5 * rng.standard_normal(x.shape[1], np.float32)
            if one.jump_share:
                hit = rng.integers(x.shape[1], size=rng.poisson(one.rate * h * x.shape[1]))
                np.add.at(push, hit, rng.normal(0, one.jump_deviation, len(hit)))
            fade = float(np.exp(-one.damping * h / 2))
            v[i] = fade * (fade * v[i] + h * (one.force(x[i]) + pull[i]) + push)
        x += h / 2 * v


class Ring(ABC):
    """Like sites in a circle, which all have one law. So each path serves the truth once a site.

    Arrays are (coordinates of a site, sites, ...). The truth is at t = 1, from paths that read no
    SDE: Runge-Kutta steps, with the noise shared out between them by Simpson's rule.
    """

    sites: int
    start: Any
    noises: Sequence[float]
    paths: int
    steps: int
    is_even = False

    @abstractmethod
    def drift(self, x: np.ndarray) -> np.ndarray: ...

    @property
    def sde(self) -> bt.SDE:
        state = sp.symbols(f"y1:{self.sites * len(self.noises) + 1}")
        drift = self.drift(np.reshape(state, (self.sites, -1)).T).T.ravel()
        noise = np.diag(np.tile(self.noises, self.sites))
        start = st.multivariate_normal(
            np.tile(self.start.mean, self.sites), np.kron(np.eye(self.sites), self.start.cov)
        )
        return bt.SDE(state, list(drift), noise[:, noise.any(0)].tolist(), initial=start)

    @cached_property
    def truth(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each coordinate, the edges of bins a sixth of a deviation wide, and their masses."""
        rng, n = np.random.default_rng(0), 4_096
        first = self._ends(n, rng)
        centres, widths = first.mean(1) * (not self.is_even), first.std(1) / 6
        counts = np.zeros((len(first), 96))
        for _ in range(self.paths // n):
            bins = ((self._ends(n, rng) - centres[:, None]) / widths[:, None] + 48).clip(0, 95)
            counts += [np.bincount(row, minlength=96) for row in bins.astype(int)]
        counts += self.is_even * counts[:, ::-1]
        edges = centres[:, None] + widths[:, None] * np.arange(-48.0, 49.0)
        return list(zip(edges, counts / counts.sum(1, keepdims=True), strict=True)) * self.sites

    def error(self, law: Any, time: float) -> float:
        """The worst marginal's. The truth's own noise counts against the law."""
        assert time == 1
        return max(
            float(np.abs(np.diff(law.marginal(axis, time).cdf(edges)) - masses).sum())
            for axis, (edges, masses) in enumerate(self.truth)
        )

    def _ends(self, n: int, rng: np.random.Generator) -> np.ndarray:
        z = rng.standard_normal((len(self.noises), self.sites * n))
        x = np.float32(np.linalg.cholesky(self.start.cov) @ z + self.start.mean[:, None])
        x, h = x.reshape(len(z), self.sites, n), 1 / self.steps
        shares = np.r_[1, np.resize([4, 2], self.steps - 1), 1] * h / 3
        for step, share in enumerate(shares.tolist()):
            if step:
                k1 = self.drift(x)
                k2 = self.drift(x + h / 2 * k1)
                k3 = self.drift(x + h / 2 * k2)
                x += h / 6 * (k1 + 2 * (k2 + k3) + self.drift(x + h * k3))
            for row, noise in zip(x, self.noises, strict=True):
                if noise:
                    row += noise * share**0.5 * rng.standard_normal(row.shape, np.float32)
        return x.reshape(len(x), -1)


class ClosedChain(Ring):
    """Five like oscillators, each joined to two others by a `spring`."""

    sites, paths, steps, is_even = 5, 6_000_000, 20, True

    def __init__(self, oscillator: Oscillator, spring: float) -> None:
        self.oscillator, self.spring = oscillator, spring
        self.start, self.noises = oscillator.start, (0.0, oscillator.noise)

    def drift(self, x: np.ndarray) -> np.ndarray:
        (x, v), one = x, self.oscillator
        pull = self.spring * (np.roll(x, 1, 0) + np.roll(x, -1, 0) - 2 * x)
        return np.stack([v, one.force(x) - one.damping * v + pull])


class Lorenz96(Ring):
    """Lorenz's model of the weather round a latitude, with a Brownian motion at each site."""

    paths, steps = 2_500_000, 32

    def __init__(
        self, sites: int, forcing: float, noise: float, start: tuple[float, float]
    ) -> None:
        self.sites, self.forcing, self.noises = sites, forcing, (noise,)
        self.start = st.multivariate_normal([start[0]], [[start[1] ** 2]])

    def drift(self, x: np.ndarray) -> np.ndarray:
        return (np.roll(x, -1, 1) - np.roll(x, 2, 1)) * np.roll(x, 1, 1) - x + self.forcing


def geometric_motions(volatilities: Sequence[float], correlation: float, rate: float) -> bt.SDE:
    """Prices that start at 100. Each is lognormal."""
    state, d = sp.symbols(f"s1:{len(volatilities) + 1}"), len(volatilities)
    factor = np.linalg.cholesky(correlation + (1 - correlation) * np.eye(d))
    noise = sp.diag(*state) * sp.Matrix(np.array(volatilities)[:, None] * factor)
    return bt.SDE(state, [rate * s for s in state], noise, initial=[100] * d)


# The race's cases were fixed before the solvers were last tuned. Tune on others.
HELD_OUT: dict[str, Pair | Ring] = {
    "4-D, unlike oscillators": Pair(
        (
            Oscillator(zeta=0.2, alpha=0.8, correlation=0.6, mean=(0.3, 0.0)),
            Oscillator(zeta=0.35, nu=1.1, g0=0.9, correlation=0.3),
        ),
        spring=0.4,
        times=(1.0,),
        shape=(48, 56),
    ),
    "4-D, stiff spring": Pair(
        (Oscillator(zeta=0.3, alpha=0.6, g0=0.8, correlation=0.5),) * 2,
        spring=1.0,
        times=(1.0,),
        shape=(48, 56),
    ),
    "10-D chain": ClosedChain(Oscillator(zeta=0.2, alpha=0.8, g0=0.9, correlation=0.6), 0.6),
    "Lorenz-96": Lorenz96(10, forcing=8.0, noise=1.0, start=(0.0, 1.0)),
}
VOLATILITIES, CORRELATION, RATE = (0.15, 0.2, 0.25, 0.3, 0.35, 0.4), 0.5, 0.03


class MomentMatched:
    """The baseline: at each time, the normal law with the mean and covariance of `law`.

    They are those of its draws, since a law at the edge of its `tol` may refuse a covariance.
    """

    def __init__(self, law: bt.Law) -> None:
        @cache
        def moments(time: float) -> tuple[np.ndarray, np.ndarray]:
            draws = law.sample(500_000, time, seed=0)
            return draws.mean(axis=0), np.cov(draws.T)

        self.moments = moments

    def pdf(self, x: np.ndarray, time: float) -> np.ndarray:
        return st.multivariate_normal(*self.moments(time)).pdf(x)

    def chf(self, u: np.ndarray, time: float) -> np.ndarray:
        mean, covariance = self.moments(time)
        return np.exp(1j * u @ mean - (u @ covariance * u).sum(-1) / 2)

    def marginal(self, axis: int, time: float) -> Any:
        mean, covariance = self.moments(time)
        return st.norm(mean[axis], np.sqrt(covariance[axis, axis]))
