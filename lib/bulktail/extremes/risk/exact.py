"""Risk figures of one column, by quadrature on its quantile function."""

import numpy as np
from scipy.special import ndtri, ndtri_exp

from bulktail.extremes.margins import Margin
from bulktail.extremes.risk.losses import Portfolio

_STEP = 0.005
_DEPTHS = np.arange(_STEP / 2, 37, _STEP)
_SCORES = -ndtri_exp(-_DEPTHS)
_CHANCES = np.exp(-_DEPTHS) * _STEP
_LAST_UNIT = round(1 / _STEP)


class ColumnLoss:
    """The law of one column's part in a portfolio's loss."""

    def __init__(self, margin: Margin, portfolio: Portfolio, column: int) -> None:
        self._margin, self._portfolio, self._column = margin, portfolio, column

    def quantile(self, levels: np.ndarray) -> np.ndarray:
        return self._at(ndtri(levels))

    def mean_excess(self, thresholds: np.ndarray) -> np.ndarray:
        """E max(loss - threshold, 0), which is infinite from a tail index of 1."""
        losses = self._at(_SCORES)
        earlier, last = losses[-1 - _LAST_UNIT], losses[-1]
        index = np.log(last / earlier) if earlier > 0 else 0.0
        if index >= 1 or last > 1e280:
            return np.full(len(thresholds), np.inf)
        excesses = np.maximum(losses - thresholds[:, None], 0)
        return excesses @ _CHANCES + excesses[:, -1] * np.exp(-_DEPTHS[-1]) / (1 - index)

    def _at(self, scores: np.ndarray) -> np.ndarray:
        values = self._margin.at_scores(self._portfolio.bad_side(self._column) * scores)
        return self._portfolio.parts(values, self._column)
