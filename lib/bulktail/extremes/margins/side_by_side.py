"""All the margins' quantile functions in one table, for drawing on any device."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from bulktail.extremes.margins.grid import Grid
from bulktail.extremes.margins.margin import Margin

#: Normal scores are cut into so many cells a unit, and so many on either side of zero.
_CELLS_A_UNIT, _CELLS_A_SIDE = 128, 9 * 128
_EDGES = np.r_[-np.inf, np.arange(1 - _CELLS_A_SIDE, _CELLS_A_SIDE) / _CELLS_A_UNIT, np.inf]


class SideBySide(NamedTuple):
    """Each tensor has a row for each margin. Infinite knots pad the rows."""

    knots: Tensor
    values: Tensor
    slopes: Tensor
    #: The last knot before each cell. A search of all the knots would be half of a draw's time.
    guide: Tensor
    #: The halvings that find a score's knot from there.
    halvings: int
    grids: dict[int, Grid]

    @classmethod
    def of(cls, margins: Sequence[Margin]) -> Self:
        guide = np.array([np.searchsorted(each.scores, _EDGES).clip(1) - 1 for each in margins])
        halvings = int(np.diff(guide).max()).bit_length()
        table = np.zeros((3, len(margins), guide.max() + 2**halvings))
        table[0] = np.inf
        for m, margin in enumerate(margins):
            steps = np.diff(margin.scores)
            slopes = np.diff(margin.values) / np.where(steps > 0, steps, np.inf)
            table[:, m, : len(steps) + 1] = margin.scores, margin.values, np.r_[slopes, 0]
        grids = {m: margin.grid for m, margin in enumerate(margins) if margin.grid}
        return cls._make([*torch.from_numpy(table), torch.from_numpy(guide), halvings, grids])

    def on(self, device: torch.device) -> Self:
        names = ("knots", "values", "slopes", "guide")
        return self._replace(**{name: getattr(self, name).to(device) for name in names})

    def at_scores(self, scores: Tensor) -> Tensor:
        cells = (scores * _CELLS_A_UNIT).floor_().long().clamp_(-_CELLS_A_SIDE, _CELLS_A_SIDE - 1)
        knot = self.guide.gather(1, cells.add_(_CELLS_A_SIDE))
        for stride in (2**k for k in reversed(range(self.halvings))):
            knot.add_(scores > self.knots[:, stride:].gather(1, knot), alpha=stride)
        past = (scores - self.knots.gather(1, knot)).clamp_(min=0)
        values = self.values.gather(1, knot).addcmul_(past, self.slopes.gather(1, knot))
        for m, grid in self.grids.items():
            values[m] = grid.nearest(values[m], torch)
        return values
