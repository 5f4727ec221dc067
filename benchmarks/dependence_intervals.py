"""The copula's 90% interval for a joint exceedance, by quadrature.

For an elliptical copula a sampled probability is as noisy as the fit, and would hide the coverage.
"""

import numpy as np
import scipy.stats as st
import torch
from dependence_cases import RHO
from dependence_scores import LEVEL, fit, observed
from scipy.special import ndtri

from bulktail.extremes.dependence import Copula

_REPLICATES = 59
_EDGES = torch.linspace(float(ndtri(LEVEL)), 5.5, 81, dtype=torch.float64)


def true_joint(family: str) -> float:
    if family == "Gumbel":
        return 1 - 2 * LEVEL + LEVEL**2**0.5
    # The first column passes its point; given its value, the second is Student again.
    freedom = 4 if family == "Student" else 1e6
    bar = st.t.ppf(LEVEL, freedom)

    def second_passes(first: float) -> float:
        scale = np.sqrt((1 - RHO**2) * (freedom + first**2) / (freedom + 1))
        return st.t.sf((bar - RHO * first) / scale, freedom + 1)

    return st.t(freedom).expect(second_passes, lb=bar)


def fitted_joint(copula: Copula) -> float:
    """The probability that the first two columns both pass their 99% points."""
    edges = copula.mixture.margins(1024, 25).points_at(_EDGES)[:2]
    points = torch.cartesian_prod(*(edges[:, 1:] + edges[:, :-1]) / 2).T
    logs = copula.mixture.log_density(torch.tensor([[0, 1]]), points[None])[0]
    return float(logs.exp() @ torch.outer(*edges.diff()).flatten())


def measure_interval(case: str, seed: int) -> dict[str, float]:
    """The estimate and its ends, as multiples of the truth."""
    copula, rng = fit(case, seed, "ours", observed(case, seed))[1], np.random.default_rng([seed, 4])
    others = [fitted_joint(copula.resampled(rng)) for _ in range(_REPLICATES)]
    found = np.r_[fitted_joint(copula), np.quantile(others, [0.05, 0.95], method="weibull")]
    ratios = (found / true_joint(case.split()[0])).round(5).tolist()
    return dict(zip(["estimate", "low", "high"], ratios, strict=True))
