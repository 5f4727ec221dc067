"""Copulas whose answers are known.

A sampler takes a number of rows and a numpy generator, and returns exactly uniform margins.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtr, stdtr

from bulktail.extremes.simulated import burr_sample

Sampler = Callable[[int, np.random.Generator], np.ndarray]

#: The correlation at which an elliptical copula has Kendall's tau 0.5.
RHO = 0.5**0.5


def equal(columns: int, rho: float = RHO) -> np.ndarray:
    return rho + (1 - rho) * np.eye(columns)


def elliptical(correlation: np.ndarray, freedom: float | None, rows, rng) -> np.ndarray:
    normal = rng.standard_normal((rows, len(correlation))) @ np.linalg.cholesky(correlation).T
    if freedom is None:
        return ndtr(normal)
    return stdtr(freedom, normal * np.sqrt(freedom / rng.chisquare(freedom, (rows, 1))))


def gumbel(columns: int, mu: float, rows, rng) -> np.ndarray:
    odds = burr_sample(rows, 1, [-1] * columns, mu, int(rng.integers(2**63)))
    return odds / (1 + odds)


def clayton(columns: int, theta: float, rows, rng) -> np.ndarray:
    frailty = rng.gamma(1 / theta, size=(rows, 1))
    return (1 + rng.exponential(size=(rows, columns)) / frailty) ** (-1 / theta)


def frank(columns: int, theta: float, rows, rng) -> np.ndarray:
    frailty = rng.logseries(-np.expm1(-theta), (rows, 1))
    decay = np.exp(-rng.exponential(size=(rows, columns)) / frailty)
    return -np.log1p(np.expm1(-theta) * decay) / theta


def mixed(first: Sampler, second: Sampler, rows, rng) -> np.ndarray:
    return np.where(rng.random((rows, 1)) < 0.7, first(rows, rng), second(rows, rng))


def max_linear(weights: list[list[float]], rows, rng) -> np.ndarray:
    """Each column is the largest of some shocks, with weights that sum to one."""
    shocks = 1 / rng.exponential(size=(rows, 1, len(weights[0])))
    return np.exp(-1 / (shocks * weights).max(axis=2))


def khoudraji(rows, rng) -> np.ndarray:
    """A Gumbel and a Clayton copula, each with its own share of each column."""
    shares = np.array([0.9, 0.4])
    return np.maximum(
        gumbel(2, 4, rows, rng) ** (1 / shares), clayton(2, 3, rows, rng) ** (1 / (1 - shares))
    )


def clusters(centres: np.ndarray, width: float, rows, rng) -> np.ndarray:
    """Equal round clouds about `centres`."""
    points = centres[rng.integers(len(centres), size=rows)]
    points = points + width * rng.standard_normal(points.shape)
    return sum(ndtr((points - centre) / width) for centre in centres) / len(centres)


def switching(rows, rng) -> np.ndarray:
    """The first column sets the correlation of the others, which a simplified vine cannot say."""
    first, second, noise = rng.standard_normal((3, rows))
    rho = 0.9 * np.tanh(first + 0.5)
    return ndtr(np.column_stack([first, second, rho * second + np.sqrt(1 - rho**2) * noise]))


def family(name: str, columns: int) -> Sampler:
    """A copula in which every pair has Kendall's tau 0.5."""
    return {
        "Gumbel": partial(gumbel, columns, 2),
        "Student": partial(elliptical, equal(columns), 4),
        "Gaussian": partial(elliptical, equal(columns), None),
        "Clayton": partial(clayton, columns, 2),
        "Frank": partial(frank, columns, 5.7363),
    }[name]


_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_CORNERS = np.array([[0, 0, 0], [3, 1, -2], [1, 4, 2], [4, 3, 3]])

#: Dependences that no vine family has.
UNUSUAL: dict[str, Sampler] = {
    "Ring": partial(clusters, np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), 0.15),
    "Cross": partial(
        mixed, partial(elliptical, equal(2, 0.9), 4), partial(elliptical, equal(2, -0.9), 4)
    ),
    "Two regimes": partial(mixed, partial(elliptical, equal(2, 0.2), None), partial(gumbel, 2, 4)),
    "Khoudraji": khoudraji,
    "Clusters": partial(clusters, _CORNERS, 0.7),
    "Max-linear": partial(max_linear, [[0.6, 0.4, 0, 0], [0.3, 0.1, 0.6, 0], [0, 0.3, 0.3, 0.4]]),
    "Switching": switching,
}


def groups(rows, rng) -> np.ndarray:
    """Three independent groups of four columns, each with its own shock and its own tails."""
    return np.hstack([family(name, 4)(rows, rng) for name in ("Gumbel", "Clayton", "Student")])


def _uneven(columns: int) -> np.ndarray:
    """Correlations of both signs, from more factors than the mixture has free axes."""
    loadings = np.random.default_rng(0).standard_normal((columns, 8))
    covariance = loadings @ loadings.T + np.eye(columns)
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))


#: Named "<family> <columns>".
FAMILIES = {
    f"{name} {columns}": family(name, columns)
    for columns in (2, 6, 16, 64)
    for name in ("Gumbel", "Student", "Gaussian")
}
OTHERS: dict[str, Sampler] = {
    "Clayton": family("Clayton", 2),
    "Frank": family("Frank", 2),
    "Uneven Student": partial(elliptical, _uneven(10), 4),
    "Groups": groups,
}
CASES = FAMILIES | UNUSUAL | OTHERS
