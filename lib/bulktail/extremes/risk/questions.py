"""The risk methods of a `Generator`: their arguments, and the form of their answers."""

from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bulktail.extremes.dynamics import Garch, forecast
from bulktail.extremes.model import Model, RowLaw
from bulktail.extremes.persistence import Persistence
from bulktail.extremes.record import Record
from bulktail.extremes.risk.answers import Figure
from bulktail.extremes.risk.estimator import Estimator, Evidence, Statistic
from bulktail.extremes.risk.events import Event
from bulktail.extremes.risk.exact import Exact
from bulktail.extremes.risk.levels import checked_levels, loss_levels
from bulktail.extremes.risk.loss_laws import INDEX_RARITY
from bulktail.extremes.risk.losses import ByColumn, Portfolio, by_column, kind_of_rows
from bulktail.extremes.risk.return_levels import ReturnLevels
from bulktail.extremes.risk.sampled import Sampled
from bulktail.extremes.tables import Layout
from bulktail.extremes.tails import check_confidence, one_per_column, with_interval
from bulktail.runtime import Device, whole_number


class RiskQuestions:
    """Each method returns its figure. With `confidence`, such as 0.9, it returns a DataFrame of
    `estimate`, `low` and `high`: a bootstrap interval that includes the fit's uncertainty.

    With `horizon`, a figure is of each column's total over so many rows, and `of` says how rows
    add up: "returns" are compounded, and "losses" and "log returns" are summed.
    """

    network: Model
    rows: int
    device: Device
    garch: Garch | None
    _layout: Layout
    _record: Record
    #: Of the rows that the model was fitted to. A file of format version 1 has none.
    _persistence: Persistence | None

    def tail_index(self, *, confidence: float | None = None, seed: int = 0) -> Any:
        """The index of each column's upper tail: above 0 for a power, below 0 for a bounded one."""
        estimator = self._estimator(self._law(), 1, INDEX_RARITY, seed)
        figures = self._answer(methodcaller("tail_indices"), estimator, confidence)
        if confidence is None:
            return one_per_column(figures[0], self._layout)
        return with_interval(figures, self._columns)

    def quantile(
        self,
        level: ArrayLike,
        *,
        horizon: int = 1,
        of: str | None = None,
        confidence: float | None = None,
        seed: int = 0,
    ) -> Any:
        """Each column's quantile at a level, or a row of them for each of a list of levels."""
        levels = checked_levels(level)
        rarity = np.minimum(levels, 1 - levels).min()
        estimator = self._estimator(self._law(horizon, of), 1, rarity, seed)
        figures = self._answer(methodcaller("quantiles", levels), estimator, confidence)
        return self._by_column(figures, _level_index(levels), np.ndim(level) > 0, "quantile")

    def return_level(
        self,
        period: ArrayLike,
        *,
        per_year: float | None = None,
        side: str | None = None,
        confidence: float | None = None,
        seed: int = 0,
    ) -> Any:
        """Each column's level that is passed in a year with probability 1 / `period`.

        `per_year` rows make a year: 1 for annual maxima. Dates give it. `side` is "upper" or
        "lower", and must be given if any value is negative. Clusters of extremes are allowed for.
        """
        if self.garch:
            raise ValueError(
                "with dynamics, figures are for the next rows, but a return level is for the long "
                "run: fit again without dynamics, and it will allow for clustered extremes"
            )
        asked = ReturnLevels.checked(
            period, per_year, side, self._layout, self._record, self._persistence
        )
        estimator = self._estimator(self._law(), 1, asked.rarity, seed)
        rng = np.random.default_rng([seed, 2])
        figures = self._answer(
            lambda each: asked.figures(each, None if each is estimator else rng),
            estimator,
            confidence,
        )
        periods = pd.Index(asked.periods, name="period")
        return self._by_column(figures, periods, np.ndim(period) > 0, "return level")

    def value_at_risk(
        self,
        level: ArrayLike,
        weights: ByColumn | None = None,
        *,
        of: str | None = None,
        horizon: int = 1,
        confidence: float | None = None,
        seed: int = 0,
    ) -> Any:
        """The `level` quantile of a portfolio's loss.

        `of` says what the rows are, and must be given if any is negative. For "losses", the loss
        is their weighted sum, and the weights are 1 unless given. For "returns" and "log
        returns", it is minus the weighted sum of the simple returns, in equal shares unless given.
        """
        return self._portfolio("value_at_risk", level, weights, of, horizon, confidence, seed)

    def expected_shortfall(
        self,
        level: ArrayLike,
        weights: ByColumn | None = None,
        *,
        of: str | None = None,
        horizon: int = 1,
        confidence: float | None = None,
        seed: int = 0,
    ) -> Any:
        """The mean of `value_at_risk` over the levels beyond `level`: inf where it is infinite."""
        return self._portfolio("expected_shortfall", level, weights, of, horizon, confidence, seed)

    def probability(
        self,
        *,
        above: ByColumn | None = None,
        below: ByColumn | None = None,
        horizon: int = 1,
        of: str | None = None,
        confidence: float | None = None,
        seed: int = 0,
    ) -> Any:
        """The probability that, in one row, all the columns named are past their thresholds.

        `above` and `below` map some columns to thresholds in the data's units. Both are strict.
        """
        law = self._law(horizon, of)
        event = Event.checked(above, below, self._layout, law)
        if not event.watched.size:
            raise ValueError("name an event, such as below={'CAC': -0.05}, with above= or below=")
        estimator = self._estimator(law, len(event.watched), event, seed)
        figures = self._answer(methodcaller("probability", event), estimator, confidence).clip(0, 1)
        if confidence is None:
            return float(figures[0, 0])
        return with_interval(figures, ["probability"])

    def joint_exceedance(
        self, thresholds: ByColumn, *, confidence: float | None = None, seed: int = 0
    ) -> Any:
        """`probability(above=thresholds)`."""
        bars = by_column("thresholds", thresholds, self._layout, self.network.dimension, -np.inf)
        answer = self.probability(above=bars, confidence=confidence, seed=seed)
        return answer if confidence is None else answer.set_axis(["exceedance"])

    def _portfolio(
        self,
        measure: str,
        level: ArrayLike,
        weights: ByColumn | None,
        of: str | None,
        horizon: int,
        confidence: float | None,
        seed: int,
    ) -> Any:
        levels, horizon = loss_levels(level), whole_number("horizon", horizon, 1)
        portfolio = Portfolio.checked(weights, of, self._layout, self._record, horizon)
        law = self._law(horizon, portfolio.of, portfolio.held)
        estimator = self._estimator(law, len(portfolio.held), 1 - levels.max(), seed)
        figures = self._answer(methodcaller(measure, portfolio, levels), estimator, confidence)
        about = f"{measure.replace('_', ' ')} of {portfolio.describe(self._layout)}"
        if self.garch or horizon > 1:
            span = f"{horizon} rows" if horizon > 1 else "row"
            about += f", over {'the next ' if self.garch else ''}{span}"
        if confidence is not None:
            return with_interval(figures, _level_index(levels)).rename_axis(columns=about)
        if np.ndim(level):
            return pd.Series(figures[0], _level_index(levels), name=about)
        return Figure(figures[0, 0], about)

    def _law(
        self, horizon: int = 1, of: str | None = None, columns: np.ndarray | None = None
    ) -> RowLaw:
        """The law of a total over `horizon` rows, if it is sound for these columns."""
        horizon = whole_number("horizon", horizon, 1)
        columns = np.arange(self.network.dimension) if columns is None else columns
        if horizon > 1 or of is not None:
            of = kind_of_rows(of, columns, self._layout, self._record, horizon)
        if horizon > 1:
            self._check_that_rows_add_up(columns)
        return forecast(self.network, self.garch, horizon, compound=of == "returns")

    def _check_that_rows_add_up(self, columns: np.ndarray) -> None:
        if self._persistence is None:
            raise ValueError(
                "horizon needs to know whether rows depend on one another, which this saved "
                "generator does not record: fit it again"
            )
        persistent = columns[self._persistence.inflation[columns] > 1]
        if persistent.size and not self.garch:
            raise ValueError(
                f"the rows of {self._layout.column(persistent[0])} depend on their neighbours, so "
                "a sum of independent rows would misstate the risk. For returns, fit with "
                "dynamics='garch'; for other data, fit the totals over so many rows themselves. "
                "If you hold the rows to be independent, fit them shuffled and without dates"
            )

    def _estimator(self, law: RowLaw, joined: int, rarity: float | Event, seed: int) -> Estimator:
        """For a figure that rests on `joined` columns at a time."""
        seed = whole_number("seed", seed)
        if law.margins and joined == 1:
            return Exact(law, seed)
        return Sampled.sized(law, rarity, seed, self.device)

    def _answer(
        self, statistic: Statistic, estimator: Estimator, confidence: float | None
    ) -> np.ndarray:
        """A row of estimates, and with `confidence` the rows of low and high ends."""
        check_confidence(confidence)
        centre = statistic(estimator)
        if confidence is None:
            return centre[None]
        inflation = 1.0 if self._persistence is None else float(self._persistence.inflation.max())
        evidence = Evidence(self.rows, inflation)
        return np.r_[[centre], estimator.interval(statistic, centre, evidence, confidence)]

    def _by_column(self, figures: np.ndarray, asked: pd.Index, listed: bool, name: str) -> Any:
        """The form of an answer that has a figure for each thing `asked` and each column."""
        if len(figures) > 1:
            pairs = [(each, column) for each in asked for column in self._columns]
            index = pd.MultiIndex.from_tuples(pairs, names=[asked.name, "column"])
            return with_interval(figures, index if listed else self._columns)
        if not listed:
            return one_per_column(figures[0], self._layout, name)
        table = self._layout.wrap(figures[0].reshape(len(asked), -1))
        return table if self._layout.labels is None else table.set_axis(asked)

    @property
    def _columns(self) -> pd.Index:
        labels = self._layout.labels
        return pd.RangeIndex(self.network.dimension) if labels is None else labels


def _level_index(levels: np.ndarray) -> pd.Index:
    return pd.Index(levels, name="level")
