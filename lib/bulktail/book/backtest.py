"""Forecasts of volatility, and the test of a value at risk on rows that it never saw."""

from typing import Any

import numpy as np
from arch import arch_model
from scipy.stats import betabinom, fisher_exact


def garch_filter(losses: np.ndarray, fitted_rows: int) -> tuple[float, np.ndarray]:
    """The mean loss, and the volatility of each row and of the next, from the rows before it.

    The model is GJR-GARCH(1, 1) with Student's errors, fitted to the first `fitted_rows`.
    """
    scale = losses[:fitted_rows].std()
    model = arch_model(-losses / scale, o=1, dist="t", rescale=False)
    fit = model.fit(last_obs=fitted_rows, disp="off", show_warning=False)
    if fit.convergence_flag:
        raise ArithmeticError(f"the GARCH fit failed: {fit.optimization_result.message}")
    later = fit.forecast(start=fitted_rows - 1).variance.to_numpy()[:, 0]
    volatility = np.r_[fit.conditional_volatility[:fitted_rows], np.sqrt(later)]
    return -fit.params["mu"] * scale, volatility * scale


def backtest(
    losses: np.ndarray,
    level: float,
    at_risk: float | np.ndarray,
    shortfall: float | np.ndarray,
    fitted_rows: int,
) -> dict[str, Any]:
    """How often `losses` passed a VaR fitted to other rows, by how much, and whether in runs."""
    breached = losses > at_risk
    count = int(breached.sum())
    # The beta law is the error of a quantile of the fitted rows, which a binomial would ignore.
    chance = betabinom(len(losses), (1 - level) * (fitted_rows + 1), level * (fitted_rows + 1))
    low, high = map(int, chance.interval(0.95))
    pairs = np.bincount(2 * breached[:-1] + breached[1:], minlength=4).reshape(2, 2)
    forecast = np.broadcast_to(shortfall, losses.shape)[breached].sum()
    return {
        "Breaches": count,
        "Expected": f"{low} to {high}",
        "Verdict": "too many" if count > high else "too few" if count < low else "fits",
        "Loss / ES": losses[breached].sum() / forecast if 0 < forecast < np.inf else np.nan,
        "Runs, p": fisher_exact(pairs, alternative="greater").pvalue,
    }
