"""Numbers by which a generator's rows are compared with data."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy.stats import kendalltau

from bulktail.extremes.tables import Data, as_matrix
from bulktail.extremes.tails import one_per_column, tail_index
from bulktail.runtime import whole_number


def mean_tail_index(sample: Data, size: int, method: str = "qq", level: float = 0.95) -> Any:
    """`tail_index` averaged over consecutive samples of `size` rows.

    Its bias depends on the sample's size, so this is what to set beside data of that size.
    """
    values, layout = as_matrix(sample, "sample")
    if len(values) % whole_number("size", size, minimum=1):
        raise ValueError(f"{len(values)} rows are not a whole number of samples of {size}")
    side_by_side = np.hstack(np.split(values, len(values) // size))
    indices = tail_index(side_by_side, method, level).reshape(-1, values.shape[1])
    return one_per_column(indices.mean(axis=0), layout)


def mean_kendall_tau(data: Data) -> float:
    """Kendall's tau, averaged over the pairs of columns."""
    return float(np.mean([kendalltau(*pair).statistic for pair in _pairs(as_matrix(data)[0])]))


def joint_exceedance(data: Data, level: float) -> float:
    """The chance that a column passes its `level` quantile when another does, over all pairs."""
    values, _ = as_matrix(data)
    passes = values > np.quantile(values, level, axis=0)
    if not passes.any():
        raise ValueError(f"no value passes its column's {level} quantile: lower the level")
    return float(np.mean([(a & b).mean() for a, b in _pairs(passes)]) / passes.mean())


def _pairs(values: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    if values.shape[1] < 2:
        raise ValueError("a measure of dependence needs at least 2 columns")
    return list(combinations(values.T, 2))
