"""Laws known in closed form or by a method that shares nothing with the solver."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.stats as st
from scipy import fft, integrate, sparse, special

Function = Callable[[np.ndarray], np.ndarray]


def shot_noise_chf(
    u: np.ndarray, t: float, decay: float, rate: float, mean_size: float, start_deviation: float
) -> np.ndarray:
    """Of dX = -decay X dt + dC with exponential sizes, from a centred normal."""
    faded = u * np.exp(-decay * t)
    jumps = ((1 - 1j * mean_size * faded) / (1 - 1j * mean_size * u)) ** (rate / decay)
    return np.exp(-((start_deviation * faded) ** 2) / 2) * jumps


def invert_chf(chf: Function, x: np.ndarray) -> np.ndarray:
    """The density on an even grid `x` that holds the mass and resolves it."""
    step = x[1] - x[0]
    u = 2 * np.pi * fft.rfftfreq(len(x), step)
    return fft.irfft(np.conj(chf(u)) * np.exp(1j * u * x[0]), len(x)) / step


def pareto_shot_noise_sf(x: np.ndarray, t: float, rate: float, exponent: float) -> np.ndarray:
    """P(X > x) for dX = -X dt + dC from 0, with Pareto sizes above 1.

    X is a compound Poisson sum of faded sizes, added up by FFT on a grid out to the largest x.
    """
    cells = 2**20
    step = 4 * np.max(x) / cells
    edges = (np.arange(cells) + 0.5) * step
    unfaded = np.clip(-np.log(edges), 0, t)
    beyond = edges**-exponent * (np.exp(-exponent * unfaded) - np.exp(-exponent * t)) / exponent
    masses = -np.diff((unfaded + beyond) / t, prepend=1.0)
    # Tilting keeps sums beyond the grid from wrapping around.
    tilt = np.exp(-16 * np.arange(cells) / cells)
    sums = fft.irfft(np.exp(rate * t * (fft.rfft(masses * tilt) - 1)), cells) / tilt
    return np.where(x < 0, 1.0, np.interp(x, edges, 1 - np.cumsum(sums)))


def cox_ingersoll_ross(t: float, speed: float, level: float, noise: float, start: float) -> Any:
    """The frozen scipy law of dV = speed (level - V) dt + noise sqrt(V) dB."""
    scale = noise**2 * -np.expm1(-speed * t) / (4 * speed)
    return st.ncx2(4 * speed * level / noise**2, start * np.exp(-speed * t) / scale, scale=scale)


def heston_pdf(
    x: np.ndarray,
    v: np.ndarray,
    t: float,
    speed: float,
    level: float,
    noise: float,
    correlation: float,
    start: float,
) -> np.ndarray:
    """The joint density of (X, V) from (0, start), on an even grid `x` by positive `v`."""
    order, s2 = 2 * speed * level / noise**2 - 1, noise**2

    def slice_chf(u: np.ndarray, v: float) -> np.ndarray:
        # Given V's path X is normal, and the integral of V given its ends has a known transform.
        cost = u**2 * (1 - correlation**2) / 2 - 1j * u * (correlation * speed / noise - 0.5)
        d = np.sqrt(speed**2 + 2 * s2 * cost)
        log_rate = np.log(2 * d / s2) - d * t / 2 - np.log(-np.expm1(-d * t))
        log_z = log_rate + np.log(2 * np.sqrt(v * start))
        z = np.exp(log_z)
        exponent = (
            1j * u * correlation / noise * (v - start - speed * level * t)
            + (speed**2 * level * t + (start - v) * speed - (start + v) * d / np.tanh(d * t / 2))
            / s2
            + order * (log_z - np.log(z) + np.log(v / start) / 2)
        )
        return np.exp(exponent + log_rate + np.abs(z.real)) * special.ive(order, z)

    return np.stack([invert_chf(partial(slice_chf, v=vi), x) for vi in v], axis=1)


def finite_volume_pdf(
    x: np.ndarray, times: Sequence[float], drift: Function, variance: Function, start: Function
) -> np.ndarray:
    """A diffusion's density at increasing `times`, on an even grid with closed ends.

    Scharfetter and Gummel's fluxes, with Richardson extrapolation from half the spacing.
    """

    def on_grid(x: np.ndarray) -> np.ndarray:
        h, faces, spread = x[1] - x[0], (x[1:] + x[:-1]) / 2, variance(x) + 0 * x
        peclet = 2 * h * drift(faces) / variance(faces)
        up = spread[:-1] / (2 * h**2 * special.exprel(-peclet))
        down = spread[1:] / (2 * h**2 * special.exprel(peclet))
        leaving = np.append(up, 0) + np.append(0, down)
        rates = sparse.diags([up, -leaving, down], [-1, 0, 1], format="csc")
        span, first = (0, times[-1]), start(x)
        options = {"t_eval": times, "jac": rates, "rtol": 1e-9, "atol": 1e-12}
        return integrate.solve_ivp(lambda _, f: rates @ f, span, first, "BDF", **options).y.T

    return (4 * on_grid(np.linspace(x[0], x[-1], 2 * len(x) - 1))[:, ::2] - on_grid(x)) / 3


def verhulst_sample(
    start: np.ndarray, t: float, growth: float, rate: float, size: Any, rng: np.random.Generator
) -> np.ndarray:
    """Exact draws of dX = (growth X - X^2) dt + X dC: between jumps, 1 / X is linear."""
    inverse, left = 1 / start, np.full(len(start), float(t))
    running = np.arange(len(start))
    while running.size:
        wait = np.minimum(rng.exponential(1 / rate, running.size), left[running])
        inverse[running] = 1 / growth + (inverse[running] - 1 / growth) * np.exp(-growth * wait)
        left[running] -= wait
        running = running[left[running] > 0]
        inverse[running] /= 1 + size(running.size)
    return 1 / inverse
