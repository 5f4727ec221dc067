"""The small networks for a tail's log slope, log dy/dt, and the prior over them.

Each is a fixed shape, a constant and a few units of the depth t. Every unit is bounded and levels
off, as in EV-GAN, so the slope tends to a limit: the tail index, where y is a logarithm.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri_exp, stdtrit

Curve = Callable[[np.ndarray], np.ndarray]

_SHAPES = ("straight", "normal", "Weibull", "Gumbel", "Burr", "Student", "inverse gamma", "free")
_BODIES = ("exact", "bent", "hinged", "wandering")

# Log prior odds, with a row for each kind of reading. They were fitted to the error in a far
# quantile on the development laws of benchmarks/margins_cases.py, and rounded.
_SHAPE_ODDS = np.array(
    [
        [1, -1, -1, 3, 2, -2, 0, -1],
        [0, 1, 0, -1, -2, 0, -1, 0],
        [0, -2, -1, -2, 3, 1, 2, -2],
        [2, 0, 1, 2, -2, 0, -1, 2],
        [-1, -1, -1, 0, -1, 1, 2, 3],
        [0, 0, 0, 3, -1, -3, 0, 0],
    ]
)
_BODY_ODDS = np.array(
    [[4, -2, 0, -2], [1, -1, -1, -2], [-2, 1, 1, -2], [4, -1, 2, -2], [0, 3, 0, -1], [0, 2, -2, -1]]
)


class Networks(NamedTuple):
    """Network i gives `shape[i] + weights @ units[i]`. A priori its weights are standard normal."""

    shape: np.ndarray  # (networks, cells)
    units: np.ndarray  # (networks, units, cells)
    log_prior: np.ndarray  # (networks, kinds of reading)
    vanishes: np.ndarray  # (networks,), whether the slope tends to 0


@lru_cache(maxsize=16)
def networks(edges: tuple[float, ...]) -> Networks:
    """Every network, on the cells between these increasing depths."""
    t = np.array(edges)
    depth = (t[1:] + t[:-1]) / 2 - t[0]
    shapes, bodies = _shapes(t, depth), _bodies(depth)
    level = np.full_like(depth, 30.0)
    members = []
    for (i, name), (j, body) in product(enumerate(_SHAPES), enumerate(_BODIES)):
        odds = _SHAPE_ODDS[:, i] + _BODY_ODDS[:, j] - np.log(len(shapes[name]) * len(bodies[body]))
        for (shape, *own), units in product(shapes[name], bodies[body]):
            padding = [0 * depth] * (7 - len(own) - len(units))
            members.append(
                (shape, [level, *own, *units, *padding], odds, name in ("normal", "Weibull"))
            )
    return Networks(*(np.array(part) for part in zip(*members, strict=True)))


def _shapes(t: np.ndarray, depth: np.ndarray) -> dict[str, list[list[np.ndarray]]]:
    """How the slope may approach its limit: for each choice a fixed part, then its units."""

    def log_slope(curve: Curve) -> np.ndarray:
        return np.log(np.diff(curve(t)) / np.diff(t))

    def family(curve: Callable[..., np.ndarray], values: np.ndarray) -> list[list[np.ndarray]]:
        """One unit moves the family's parameter, and so fills the gaps of its grid."""
        step = (values[1] / values[0]) ** 0.25
        slopes = [[log_slope(partial(curve, v * step**k)) for k in (0, 1, -1)] for v in values]
        return [[middle, above - below] for middle, above, below in slopes]

    def student(freedom: float, t: np.ndarray) -> np.ndarray:
        return np.arcsinh(stdtrit(freedom, np.exp(-t)) / stdtrit(freedom, 0.1))

    flat = 0 * depth
    return {
        "straight": [[flat]],
        "normal": [[log_slope(lambda t: -ndtri_exp(-t))]],
        "Weibull": [[log_slope(np.log)]],
        "Gumbel": [[log_slope(lambda t: -np.log(-np.log1p(-np.exp(-t))))]],
        "Burr": family(lambda r, t: np.log(np.expm1(r * t)) / r, np.geomspace(0.25, 4, 7)),
        "Student": family(student, np.geomspace(1, 16, 6)),
        "inverse gamma": family(
            lambda a, t: -np.log(gammaincinv(a, np.exp(-t))), np.geomspace(1, 9, 4)
        ),
        "free": [[flat, 0.6 * np.exp(-r * depth), 0.3 * np.exp(-2 * r * depth)] for r in (0.5, 1)],
    }


def _bodies(depth: np.ndarray) -> dict[str, list[list[np.ndarray]]]:
    """How the data may depart from a shape: a little, freely up to some depth, or at any depth."""
    return {
        "exact": [[]],
        "bent": [[0.1 * np.exp(-rate * depth) for rate in (1, 2, 4)]],
        "hinged": [
            [0.4 * np.maximum(last * share - depth, 0) for share in (0.2, 0.4, 0.6, 0.8, 1)]
            for last in (0.6, 1.4, 2.8, 4.3)
        ],
        "wandering": [[0.15 * np.clip(depth - start, 0, 1.5) for start in (0, 1.5, 3, 4.5, 6)]],
    }
