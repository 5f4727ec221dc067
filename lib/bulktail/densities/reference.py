"""An independent check: split-step Fourier for x1'' = force(x1) - damping x1' + noise.

It shares no code with the solver, and reads no SDE. Each part of a step is exact in Fourier space.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft


@dataclass(frozen=True)
class GridLaw:
    """A density on the periodic grid `x1` by `x2`."""

    x1: np.ndarray
    x2: np.ndarray
    density: np.ndarray

    @property
    def points(self) -> np.ndarray:
        return np.stack(np.meshgrid(self.x1, self.x2, indexing="ij"), axis=-1)

    @property
    def cell(self) -> float:
        return float((self.x1[1] - self.x1[0]) * (self.x2[1] - self.x2[0]))

    def l1_distance(self, pdf: Callable[[np.ndarray], np.ndarray]) -> float:
        """The integral of |pdf - density|. Mass that `pdf` lacks on the grid counts as error."""
        values = pdf(self.points)
        elsewhere = max(1 - values.sum() * self.cell, 0.0)
        return float(np.abs(values - self.density).sum() * self.cell + elsewhere)

    def chf(self, u1: np.ndarray, u2: np.ndarray) -> np.ndarray:
        """The characteristic function on the grid `u1` by `u2`."""
        waves1, waves2 = np.exp(1j * np.outer(u1, self.x1)), np.exp(1j * np.outer(self.x2, u2))
        return waves1 @ self.density @ waves2 * self.cell


def spectral_oscillator(
    force: Callable[[np.ndarray], np.ndarray],
    damping: float,
    noise_exponent: Callable[[np.ndarray], np.ndarray],
    initial_pdf: Callable[[np.ndarray], np.ndarray],
    times: Sequence[float],
    half_widths: tuple[float, float] = (8.0, 24.0),
    shape: tuple[int, int] = (256, 384),
    dt: float = 0.005,
) -> list[GridLaw]:
    """The law at increasing `times`, with Richardson extrapolation from steps of dt and dt / 2.

    `noise_exponent(u)` is the log chf of the noise over one unit of time: -s^2 u^2 / 2 for s dB,
    and rate (E exp(iuY) - 1) for jumps. The box [-half_widths, half_widths] must hold the mass.
    """
    x1, x2 = (np.arange(-n / 2, n / 2) * 2 * w / n for w, n in zip(half_widths, shape, strict=True))
    k1, k2 = (2 * np.pi * fft.rfftfreq(len(x), x[1] - x[0]) for x in (x1, x2))

    def advance(density: np.ndarray, duration: float, steps: int) -> np.ndarray:
        h = duration / steps
        half_shear = np.exp(-0.5j * h * np.outer(k1, x2))
        # Damping shrinks x2, so the transform is taken at shrunken frequencies.
        shrunken = np.exp(-1j * np.outer(x2, k2 * np.exp(-damping * h)))
        transform = (shrunken * np.exp(1j * k2 * x2[0])).view(float)
        ages, weights = np.polynomial.legendre.leggauss(4)
        faded = np.outer(np.exp(-damping * h * (1 + ages) / 2), k2)
        exponent = noise_exponent(-faded) - 1j * force(x1)[:, None, None] * faded
        kick = np.exp(h / 2 * np.tensordot(weights, exponent, (0, 1)))
        for step in range(steps + 1):
            shear = half_shear if step in (0, steps) else half_shear**2
            density = fft.irfft(fft.rfft(density, axis=0) * shear, len(x1), axis=0)
            if step < steps:
                density = fft.irfft((density @ transform).view(complex) * kick, len(x2), axis=1)
        return density

    coarse = fine = initial_pdf(GridLaw(x1, x2, np.empty(0)).points)
    laws = []
    for duration in np.diff(times, prepend=0.0):
        if steps := int(np.ceil(duration / dt)):
            coarse, fine = advance(coarse, duration, steps), advance(fine, duration, 2 * steps)
        laws.append(GridLaw(x1, x2, (4 * fine - coarse) / 3))
    return laws
