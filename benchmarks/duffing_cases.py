"""The poster's Duffing oscillator as the races judge it: the worst L1 error at four times."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from densities_cases import POSTER_START
from dimensions_cases import Oscillator
from scipy.interpolate import RectBivariateSpline

from bulktail.densities.reference import GridLaw, spectral_oscillator

TIMES = (0.25, 0.5, 0.75, 1.0)
POSTER = Oscillator()


def spectral(**grid: Any) -> list[GridLaw]:
    terms = POSTER.force, POSTER.damping, POSTER.exponent, POSTER_START.pdf
    return spectral_oscillator(*terms, TIMES, **grid)


@cache
def truth() -> list[GridLaw]:
    return spectral()


def error_of(pdf: Callable[[np.ndarray, float], np.ndarray]) -> float:
    pairs = zip(TIMES, truth(), strict=True)
    return max(true.l1_distance(lambda x, t=t: pdf(x, t)) for t, true in pairs)


def error_on_grid(laws: Sequence[GridLaw]) -> float:
    """At a grid's own nodes, which spares it any error of interpolation, plus the mass outside."""
    errors = []
    for law, true in zip(laws, truth(), strict=True):
        values = RectBivariateSpline(true.x1, true.x2, true.density, kx=5, ky=5)(law.x1, law.x2)
        errors.append(law.l1_distance(lambda _, values=values: values))
    return float(np.max(errors))
