"""Laws known in closed form or by a method that shares nothing with the solver."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.stats as st
from scipy import fft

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
