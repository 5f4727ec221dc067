"""Which columns move together, judged by their ranks."""

import numpy as np
from scipy.stats import rankdata

MOST_NEIGHBOURS = 5


def rank_correlations(values: np.ndarray) -> np.ndarray:
    return np.atleast_2d(np.corrcoef(rankdata(values, axis=0), rowvar=False))


def closest_columns(values: np.ndarray) -> np.ndarray:
    """For each column, the few others that move most with it."""
    correlations = rank_correlations(values)
    np.fill_diagonal(correlations, -np.inf)
    count = min(MOST_NEIGHBOURS, values.shape[1] - 1)
    return np.ascontiguousarray(np.argsort(-correlations, axis=1, kind="stable")[:, :count])
