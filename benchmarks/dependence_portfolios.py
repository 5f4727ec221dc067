"""A portfolio's VaR and ES under a copula's far rows, with true or fitted margins.

Each column's drawn values are replaced by evenly spaced quantiles in the same order. That removes
most of the sampling noise, which an ES with tail index 0.5 would never average out.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from dependence_cases import CASES
from dependence_scores import draw, far_rows, observed, rows_drawn
from peers import PotMargin
from scipy.special import ndtri

from bulktail.extremes.margins import Margin
from bulktail.extremes.simulated import burr_quantile

Quantile = Callable[[np.ndarray], np.ndarray]

GAMMAS, LEVEL = (0.25, 0.5), 0.999
_TRUE_ROWS = 2_000_000


def risk(ranks: np.ndarray, rows: int, quantiles: list[Quantile]) -> np.ndarray:
    """VaR and ES of the columns' mean. `ranks` count from the top of `rows` rows."""
    losses, depths = np.zeros(len(ranks)), np.linspace(0, 18, 500)
    for own, quantile in zip(ranks.T, quantiles, strict=True):
        # The largest value stands for all that lies beyond it.
        beyond = np.trapezoid(quantile(1 - np.exp(-depths) / rows) * np.exp(-depths), depths)
        losses += np.where(own == 0, beyond, quantile(1 - (own + 0.5) / rows)) / len(quantiles)
    worst = np.sort(losses)[-round(rows * (1 - LEVEL)) - 1 :]
    return np.array([worst[:2].mean(), worst[1:].mean()])


def true_margins(gamma: float, columns: int) -> list[Quantile]:
    return [partial(burr_quantile, gamma=gamma, rho=-1 - m % 2) for m in range(columns)]


@cache
def true_ranks(case: str) -> np.ndarray:
    return far_rows(draw(CASES[case], _TRUE_ROWS, [0, 6]))


def fitted_margin(model: str, column: np.ndarray, rng: np.random.Generator) -> Quantile:
    if model == "vine":
        return PotMargin(column).quantile
    margin = Margin.fit(column, "a column", rng)
    return lambda levels: margin.at_scores(ndtri(levels))


def portfolio_errors(case: str, seed: int, model: str, ranks: np.ndarray) -> dict[str, float]:
    """Log errors: of the whole model, and of its copula alone under the true margins."""
    levels, rng, errors = observed(case, seed), np.random.default_rng([seed, 7]), {}
    rows = rows_drawn(levels.shape[1], model)
    for gamma in GAMMAS:
        true = true_margins(gamma, levels.shape[1])
        fitted = [fitted_margin(model, q(u), rng) for q, u in zip(true, levels.T, strict=True)]
        truth = risk(true_ranks(case), _TRUE_ROWS, true)
        for part, margins in [("", fitted), ("copula ", true)]:
            var, es = np.log(risk(ranks, rows, margins) / truth).round(5).tolist()
            errors |= {f"{part}VaR {gamma}": var, f"{part}ES {gamma}": es}
    return errors
