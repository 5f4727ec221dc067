"""A column's quantile function, as a table against the normal score of the probability."""

import copy
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.special import expit, gammaincinv, logit, ndtr, ndtri, ndtri_exp

from bulktail.extremes.inflation import LEVELS
from bulktail.extremes.margins.ends import SIDES
from bulktail.extremes.margins.grid import Grid
from bulktail.extremes.margins.regression import DEEPEST
from bulktail.extremes.margins.serial import fit_in_time

_INFLUENTIAL_SHARE, _RANKED_DEPTH = 0.2, 2.0
_LARGEST = 1e300
_DEPTHS = np.r_[np.arange(0.04, 12, 0.04), np.arange(12, DEEPEST, 0.1)]


def tail_influences(scores: np.ndarray) -> np.ndarray:
    """How much a row with each normal score weighs in the lower tail's fit, and in the upper's."""
    depths = np.log(_INFLUENTIAL_SHARE / ndtr(-abs(scores))).clip(min=0)
    return np.array([depths * (sign * scores > 0) for sign in SIDES.values()])


class Margin:
    """The bulk interpolates the data between `levels` and `values`. A tail continues either end."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.arrays = dict(arrays)
        self.grid = Grid.saved(arrays)
        self._tabulate(arrays["levels"], {side: self._tail(side, slice(1))[0] for side in SIDES})
        self.index = self._index(0)

    @classmethod
    def fit(cls, column: np.ndarray, name: str, rng: np.random.Generator) -> Margin:
        """`column` is in order of time."""
        return cls(fit_in_time(column, name, rng))

    @property
    def persistent(self) -> bool:
        """Whether its rows were found to depend on their neighbours."""
        return "inflation" in self.arrays

    def at_scores(self, scores: np.ndarray) -> np.ndarray:
        values = np.interp(scores, self.scores, self.values)
        return self.grid.nearest(values) if self.grid else values

    def off_grid(self, above: float, below: float) -> tuple[float, float]:
        """Thresholds for the same event, above < X < below, that no rounding moves X across."""
        return (
            (self.grid.edge(above, 1), self.grid.edge(below, -1)) if self.grid else (above, below)
        )

    def scores_between(self, above: float, below: float) -> tuple[float, float]:
        """The ends of the normal scores at which above < X < below."""
        above, below = self.off_grid(above, below)
        low = _last_score(above, self.values, self.scores)
        return low, -_last_score(-below, -self.values[::-1], -self.scores[::-1])

    def scaled(self, shift: float, factor: float) -> Margin:
        """The law of shift + factor X, for factor > 0. Take any replicate first, then scale it."""
        other = copy.copy(self)
        other.values = shift + factor * self.values
        other.grid = self.grid and self.grid.scaled(shift, factor)
        return other

    def resampled(self, replicate: int, rng: np.random.Generator) -> Margin:
        """A Bayesian bootstrap of the bulk, with the tails of one stored posterior draw."""
        return self._replicate(rng.gamma(self._counts), dict.fromkeys(SIDES, replicate))

    def reweighted(
        self, scores: np.ndarray, multipliers: np.ndarray, rng: np.random.Generator
    ) -> Margin:
        """`resampled`, steered by standard normal bootstrap multipliers of rows with these scores.

        Columns that share their rows then err together, as their fits to one sample do.
        """
        cells = np.searchsorted(ndtri(self.arrays["levels"]), scores)
        sums, rows = (np.bincount(cells, each, len(self._counts)) for each in (multipliers, None))
        by_cell = np.where(rows, sums / np.sqrt(rows.clip(1)), rng.standard_normal(len(rows)))
        masses = np.where(self._counts > 0, gammaincinv(self._counts, ndtr(by_cell)), 0)
        draws = {}
        for side, influence in zip(SIDES, tail_influences(scores), strict=True):
            order = self._lightest_first[side]
            level = ndtr(influence @ multipliers / np.linalg.norm(influence))
            draws[side] = order[min(int(level * len(order)), len(order) - 1)]
        return self._replicate(masses, draws)

    def _replicate(self, masses: np.ndarray, draws: Mapping[str, int]) -> Margin:
        """The margin with these masses between its knots, and these draws of its tails."""
        for end, side in [(0, "lower"), (-1, "upper")]:
            if f"{side}.masses" in self.arrays:
                masses[end] = self._counts[end] * self.arrays[f"{side}.masses"][draws[side]]
        masses = masses.cumsum()
        other = copy.copy(self)
        tails = {side: curves[draws[side] % len(curves)] for side, curves in self._draws.items()}
        other._tabulate(self._widened(masses[:-1] / masses[-1]), tails)
        other.index = self._index(1 + draws["upper"])
        return other

    def _widened(self, levels: np.ndarray) -> np.ndarray:
        """Levels that err as those of independent rows do, made to err as the data's do."""
        if not self.persistent:
            return levels
        fitted, drawn = logit(np.clip([self.arrays["levels"], levels], 1e-17, 1 - 1e-16))
        odds = fitted + self._widening * (drawn - fitted)
        return expit(np.sort(odds.clip(*np.sort(odds[[0, -1]]))))

    @cached_property
    def _widening(self) -> np.ndarray:
        """At each knot, the root of the variance inflation."""
        return np.sqrt(np.interp(self.arrays["levels"], LEVELS, self.arrays["inflation"]))

    @cached_property
    def _counts(self) -> np.ndarray:
        return self.arrays["rows"] * np.diff(np.r_[0, self.arrays["levels"], 1])

    @cached_property
    def _lightest_first(self) -> dict[str, np.ndarray]:
        """Each tail's draws, in order of their quantile at one probability."""
        orders = {side: np.zeros(1, dtype=int) for side in SIDES}
        for side, curves in self._draws.items():
            if curves.size:
                depths = _RANKED_DEPTH + np.log(self.arrays[f"{side}.masses"])
                far = [np.interp(d, _DEPTHS, c) for d, c in zip(depths, curves, strict=True)]
                orders[side] = np.argsort(SIDES[side] * np.array(far))
        return orders

    @cached_property
    def _draws(self) -> dict[str, np.ndarray]:
        return {side: self._tail(side, slice(1, None)) for side in SIDES}

    def _index(self, curve: int) -> float:
        """The upper tail's index: NaN at a cap, and where that tail runs into zero."""
        if "upper.index" not in self.arrays or self.arrays["upper.nears_zero"]:
            return np.nan
        return float(self.arrays["upper.index"][curve])

    def _tail(self, side: str, curves: slice) -> np.ndarray:
        """Values from the bulk outwards, a row for each curve. A cap has none."""
        if f"{side}.depths" not in self.arrays:
            return np.empty((1, 0))
        depths = self.arrays[f"{side}.depths"]
        log_excess = self.arrays[f"{side}.log_excess"][curves]
        # Before the first knot, the excess is in proportion to the depth.
        knots = np.log(np.r_[depths[0] / 1e3, depths])
        log_excess = np.c_[log_excess[:, 0] - np.log(1e3), log_excess].astype(float)
        wanted = np.minimum(np.log(_DEPTHS), knots[-1])
        log_excess = PchipInterpolator(knots, log_excess, axis=1)(wanted)
        excess = np.exp(np.minimum(log_excess, np.log(_LARGEST)))
        start = self.arrays["values"][-1 if side == "upper" else 0]
        if self.arrays[f"{side}.nears_zero"]:
            sign, grid = -SIDES[side], self.grid
            least = abs(grid.edge(0, sign)) + grid.step / 2 if grid else 1 / _LARGEST
            return sign * np.maximum(abs(start) * np.exp(-excess), least)
        return start + SIDES[side] * excess

    def _tabulate(self, levels: np.ndarray, tails: Mapping[str, np.ndarray]) -> None:
        lower, upper = tails["lower"], tails["upper"]
        levels = levels.clip(1e-17, 1 - 1e-16)
        below = ndtri_exp(np.log(levels[0]) - _DEPTHS[: len(lower)])
        above = -ndtri_exp(np.log1p(-levels[-1]) - _DEPTHS[: len(upper)])
        self.scores = np.r_[below[::-1], ndtri(levels), above]
        self.values = np.maximum.accumulate(np.r_[lower[::-1], self.arrays["values"], upper])


def _last_score(threshold: float, values: np.ndarray, scores: np.ndarray) -> float:
    """The score past which a quantile function is above `threshold`."""
    after = np.searchsorted(values, threshold, side="right")
    if after in (0, len(values)):
        return np.inf if after else -np.inf
    return float(np.interp(threshold, values[after - 1 : after + 1], scores[after - 1 : after + 1]))
