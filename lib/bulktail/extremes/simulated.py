"""The paper's simulated data: Burr margins joined by a Gumbel copula, with known quantiles."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bulktail.runtime import check_seed, whole_number


def burr_quantile(level: ArrayLike, gamma: float, rho: ArrayLike) -> np.ndarray:
    """The quantile of the Burr law with tail index `gamma` and second-order parameter `rho`."""
    return _burr_beyond(1 - np.asarray(level, dtype=float), gamma, rho)


def burr_sample(
    n: int, gamma: float, rho: Sequence[float], mu: float, seed: int | None = None
) -> np.ndarray:
    """`n` rows with a Burr margin for each `rho`. Every pair has Kendall's tau 1 - 1 / `mu`."""
    if not mu >= 1:
        raise ValueError(f"a Gumbel copula needs mu >= 1, not {mu!r}")
    n = whole_number("n", n)
    rng = np.random.default_rng(check_seed(seed))
    # Marshall and Olkin's construction, with the stable frailty (to the power 1 / mu) by Kanter's.
    alpha = 1 / mu
    angle, wait = rng.uniform(0, np.pi, (n, 1)), rng.exponential(size=(n, 1))
    frailty = np.sin(alpha * angle) ** alpha / np.sin(angle)
    frailty *= (np.sin((1 - alpha) * angle) / wait) ** (1 - alpha)
    minus_log_uniform = rng.exponential(size=(n, len(rho))) ** alpha / frailty
    return _burr_beyond(-np.expm1(-minus_log_uniform), gamma, rho)


def _burr_beyond(survival: np.ndarray, gamma: float, rho: ArrayLike) -> np.ndarray:
    second_order = np.asarray(rho, dtype=float)
    if not (gamma > 0 and (second_order < 0).all()):
        raise ValueError(f"a Burr law needs gamma > 0 and rho < 0, not {gamma!r} and {rho!r}")
    return np.expm1(second_order * np.log(survival)) ** (-gamma / second_order)
