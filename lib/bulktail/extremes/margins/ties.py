"""Repeated values: which are atoms of the law, and which only show rounding."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_ndtr, ndtri

_FEWEST_IN_ATOM, _NEIGHBOURS = 5, 12
_SPIKE_SHARE, _SPIKE_HEIGHT, _COARSE = 0.02, 3, 8
_CHANCE_OF_CAP, _REACH = 0.003, 6
#: Gaps within this factor are one step of a grid, which a change of unit may have rounded again.
UNEVEN = 1.9
_ROUND_OFF = 1e-11


class Runs(NamedTuple):
    """A sorted column, as its distinct values and how often each occurs."""

    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, column: np.ndarray) -> Self:
        """Values that only round-off parts, such as 0.3 and 0.1 + 0.2, are one."""
        values, counts = np.unique(column, return_counts=True)
        noise = _ROUND_OFF * np.minimum(abs(values), np.ptp(np.quantile(values, [0.25, 0.75])))
        firsts = np.flatnonzero(np.diff(values, prepend=-np.inf) > noise)
        return cls(values[firsts], np.add.reduceat(counts, firsts))

    def mirrored(self) -> Runs:
        return Runs(-self.values[::-1], self.counts[::-1])

    def spikes(self) -> np.ndarray:
        """The values that stand apart from any continuous law. No tail is fitted through them."""
        counts, gaps = self.counts, np.diff(self.values)
        if 2 < len(counts) < _COARSE and gaps.max() < UNEVEN * gaps.min():
            return np.zeros(len(counts), dtype=bool)
        padded = np.r_[0, counts, 0]
        tall = counts > _SPIKE_HEIGHT * np.maximum(padded[:-2], padded[2:])
        common = counts >= min(_SPIKE_SHARE * counts.sum(), _SPIKE_HEIGHT * np.sort(counts)[-2] + 1)
        return tall & common & (counts >= _FEWEST_IN_ATOM)

    def ends_at_cap(self, inflation: float) -> bool:
        """Whether the largest value is a limit, such as a cap on claims or the top of a scale.

        It is if so many rows would hardly all have stopped there, had the tail gone on.
        """
        if self.counts[-1] < _FEWEST_IN_ATOM or len(self.counts) == 2:
            return bool(self.counts[-1] >= _FEWEST_IN_ATOM)
        # On a rounded normal law, each value covers the same step in the normal score.
        passed = self.counts[:0:-1].cumsum()
        steps = min(np.searchsorted(passed, _REACH * passed[0]), len(passed) - 1)
        start, before = -ndtri(passed[[0, steps]] / self.counts.sum())
        end = start + (start - before) / steps
        stopping = -np.expm1(log_ndtr(-end) - log_ndtr(-start))
        others = self.counts[-1] / self._clump(inflation) - 1
        return bool(others * np.log(stopping) < np.log(_CHANCE_OF_CAP))

    def untied(self) -> np.ndarray:
        """Every row, with each run spread over the values that would round to it.

        The spread is even in the normal score: even in the value, a last run would look bounded.
        """
        half_gaps = np.diff(self.values) / 2
        below, above = np.r_[half_gaps[0], half_gaps], np.r_[half_gaps, half_gaps[-1]]
        # A run does not reach across a void.
        below, above = np.minimum(below, 3 * above), np.minimum(above, 3 * below)
        rows = self.counts.sum()
        edges = ndtri(np.r_[0.25, self.counts.cumsum()[:-1], rows - 0.25] / rows)
        run = np.repeat(np.arange(len(self.counts)), self.counts)
        place = (ndtri((np.arange(rows) + 0.5) / rows) - edges[run]) / np.diff(edges)[run]
        shift = place * (below + above)[run] - below[run]
        return self.values[run] + np.where(self.counts[run] > 1, shift, 0)

    def _clump(self, inflation: float) -> float:
        """How many rows arrive at a value together: the dispersion of the neighbours' counts.

        Heaping on round numbers raises it, and so do rows that repeat.
        """
        if len(self.counts) < _NEIGHBOURS + 2:
            return inflation
        counts, gaps = self.counts[-_NEIGHBOURS - 2 :], np.diff(self.values[-_NEIGHBOURS - 2 :])
        adjacent, own = gaps < UNEVEN * gaps.min(), counts[1:-1]
        outer = np.r_[own[1:], own[-1]]
        expected = (counts[:-2] * adjacent[:-1] + outer * adjacent[1:]) / 2
        dispersion = np.average((own - expected) ** 2 / (own + expected / 2), weights=own)
        # Poisson counts reach 2 by chance. Dependence makes no ties among values not rounded.
        return max(
            dispersion if dispersion > 2 else 1, min(inflation, np.average(own, weights=own))
        )
