"""Laws that only the studies and tests need, by methods that share nothing with the solver."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import integrate, sparse, special

from bulktail.densities.exact import Function, invert_chf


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
