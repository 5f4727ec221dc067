"""The evenly spaced values to which a column was rounded, and to which its draws are too."""

import math
from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from bulktail.extremes.margins.ties import UNEVEN, Runs

#: Of a step. It allows for the round-off of single precision.
_CLOSE = 1e-3
#: With more values than this, a step is too small to matter.
_FEWEST_VALUES, _MOST_VALUES = 3, 5000
_MOST_DECIMALS, _ROUND_OFF = 12, 1e-14


class Grid(NamedTuple):
    """The points origin + k step, rounded again to `decimals` unless that is NaN.

    So are whole degrees Fahrenheit that were stored as tenths of a degree Celsius.
    """

    origin: float
    step: float
    decimals: float
    #: The data's own form of any points that round-off has moved. Draws must equal the data.
    inexact: np.ndarray = np.empty(0)

    @classmethod
    def of(cls, runs: Runs) -> Grid | None:
        """The coarsest that holds every value, if some values tie or all are whole."""
        values = runs.values
        if runs.counts.max() > 1 and _FEWEST_VALUES <= len(values) <= _MOST_VALUES:
            grid = cls._closest(values)
            misses = abs(grid.nearest(values) - values)
            if misses.max() <= _CLOSE * grid.step:
                return grid._replace(inexact=values[misses > 0])
        return _WHOLE if (values == values.round()).all() else None

    @classmethod
    def saved(cls, arrays: Mapping[str, np.ndarray]) -> Grid | None:
        if "grid" in arrays:
            return cls._make([*arrays["grid"][:3].tolist(), arrays["grid"][3:]])
        # Format 1 knew only whole numbers.
        return _WHOLE if arrays.get("whole") else None

    @classmethod
    def _closest(cls, values: np.ndarray) -> Grid:
        gaps = np.diff(values)
        places = np.r_[0, np.round(gaps / gaps[gaps < UNEVEN * gaps.min()].mean()).cumsum()]
        step, decimals = np.ptp(values) / places[-1], _decimals(values, gaps.min())
        if math.isnan(decimals):
            return cls(values[0], step, decimals)
        # The second rounding has moved each end by up to half a digit.
        steps = step + np.arange(-40, 41) / 40 * 10**-decimals / places[-1]
        origins = values - steps[:, None] * places
        best = np.ptp(origins, axis=1).argmin()
        return cls((origins[best].min() + origins[best].max()) / 2, steps[best], decimals)

    def nearest(self, values: Any, library: ModuleType = np) -> Any:
        """Of an array, or with torch as the `library` of a tensor."""
        points = self.origin + ((values - self.origin) / self.step).round() * self.step
        if not math.isnan(self.decimals):
            points = points.round(decimals=int(self.decimals)) + 0.0  # which leaves no -0.0
        if not self.inexact.size:
            return points
        known = library.asarray(self.inexact, device=points.device, copy=True)
        own = known[library.searchsorted(known, points - self.step / 2).clip(max=len(known) - 1)]
        return library.where(abs(own - points) < self.step / 2, own, points)[()]

    def scaled(self, shift: float, factor: float) -> Grid:
        return Grid(shift + factor * self.origin, factor * self.step, math.nan)

    def edge(self, threshold: float, side: int) -> float:
        """Halfway to the first point above the threshold, or with a `side` of -1 below it."""
        if abs(threshold) > 2**52 * self.step:
            return threshold
        # In single precision 1.2 is a little more than 1.2, and yet not past it.
        forms = (self, self._replace(inexact=np.empty(0)))
        lead = min(side * (each.nearest(np.float64(threshold)) - threshold) for each in forms)
        is_past = lead > _ROUND_OFF * (abs(threshold) + self.step)
        place = round((threshold - self.origin) / self.step) + side * (0.5 - is_past)
        return self.origin + place * self.step


_WHOLE = Grid(0.0, 1.0, 0.0)


def _decimals(values: np.ndarray, gap: float) -> float:
    """How many the values have, if that leaves at most three digits to the least gap."""
    for decimals in range(np.clip(3 - math.ceil(math.log10(gap)), 0, _MOST_DECIMALS) + 1):
        if abs(values.round(decimals) - values).max() <= _CLOSE * min(gap, 10**-decimals):
            return decimals
    return math.nan
