"""Each risk figure of a model: exact where it rests on one known margin, and otherwise sampled."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import ndtri

from bulktail.extremes.model import Model
from bulktail.extremes.risk.exact import ColumnLoss
from bulktail.extremes.risk.losses import Portfolio
from bulktail.extremes.tails import tail_index

#: Without known margins, a tail index is Hill's estimate beyond this probability.
INDEX_RARITY = 1e-3


class Experiment(NamedTuple):
    """A model, and the rows to draw from it. One seed gives every replicate the same noise."""

    model: Model
    rows: int
    seed: int
    device: torch.device

    def chunks(self) -> Iterator[np.ndarray]:
        return self.model.chunks(self.rows, np.random.default_rng(self.seed), self.device)

    def sample(self) -> np.ndarray:
        return np.concatenate(list(self.chunks()))


def quantiles(levels: np.ndarray, run: Experiment) -> np.ndarray:
    if run.model.margins:
        return np.array([margin.at_scores(ndtri(levels)) for margin in run.model.margins]).T.ravel()
    return np.quantile(run.sample(), levels, axis=0).ravel()


def tail_indices(run: Experiment) -> np.ndarray:
    if run.model.margins:
        return np.array([margin.index for margin in run.model.margins])
    return _hill(run.sample())


def exceedance(thresholds: np.ndarray, run: Experiment) -> np.ndarray:
    watched = np.flatnonzero(thresholds > -np.inf)
    if run.model.margins and len(watched) == 1:
        return np.array([run.model.margins[watched[0]].survival(thresholds[watched[0]])])
    return np.array(
        [sum((chunk > thresholds).all(axis=1).sum() for chunk in run.chunks()) / run.rows]
    )


def value_at_risk(portfolio: Portfolio, levels: np.ndarray, run: Experiment) -> np.ndarray:
    columns = _column_losses(portfolio, run.model)
    if len(columns) == 1:
        return columns[0].quantile(levels)
    losses = np.concatenate([parts.sum(axis=1) for parts in _parts(portfolio, run)])
    return np.quantile(losses, levels, method="inverted_cdf")


def expected_shortfall(portfolio: Portfolio, levels: np.ndarray, run: Experiment) -> np.ndarray:
    """VaR + E max(loss - VaR, 0) / (1 - level), which is right for a law with atoms too."""
    columns = _column_losses(portfolio, run.model)
    if len(columns) == 1:
        at_risk = columns[0].quantile(levels)
        return at_risk + columns[0].mean_excess(at_risk) / (1 - levels)
    if columns:
        # The few largest values would make a sampled mean erratic. Each column's excess over a
        # far quantile has a known mean, so that is taken in place of the sample's own.
        far = np.array([1 - min((1 - levels.max()) / 2, 30 / run.rows)])
        caps = np.concatenate([column.quantile(far) for column in columns])
        correction = sum(c.mean_excess(caps[[m]])[0] for m, c in enumerate(columns))
        sums = []
        for parts in _parts(portfolio, run):
            sums.append(parts.sum(axis=1))
            correction -= np.maximum(parts - caps, 0).sum() / run.rows
    else:
        parts = np.concatenate(list(_parts(portfolio, run)))
        sums, correction = [parts.sum(axis=1)], np.inf if (_hill(parts) >= 1).any() else 0
    losses = np.concatenate(sums)
    at_risk = np.quantile(losses, levels, method="inverted_cdf")
    excess = np.array([np.maximum(losses - each, 0).mean() for each in at_risk]) + correction
    return at_risk + np.maximum(excess, 0) / (1 - levels)


def _column_losses(portfolio: Portfolio, model: Model) -> list[ColumnLoss]:
    if not model.margins:
        return []
    return [ColumnLoss(model.margins[m], portfolio, m) for m in portfolio.held]


def _parts(portfolio: Portfolio, run: Experiment) -> Iterator[np.ndarray]:
    return (portfolio.parts(chunk[:, portfolio.held], portfolio.held) for chunk in run.chunks())


def _hill(sample: np.ndarray) -> np.ndarray:
    """NaN for a column whose largest values are not positive."""
    indices = np.full(sample.shape[1], np.nan)
    positive = (sample > 0).mean(axis=0) > 2 * INDEX_RARITY
    if positive.any():
        indices[positive] = tail_index(sample[:, positive], "hill", 1 - INDEX_RARITY)
    return indices
