"""The likelihood of a mixture's copula, on small blocks of columns."""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from bulktail.extremes.dependence.mixture import look_up
from bulktail.extremes.dependence.weights import mixture_of

WIDEST_BLOCK = 4
_BLOCKS, _BLOCK_ROWS = 120, 20_000
_MOST_EMPHASIS = 15
#: A value counts half if it is tied with this share of its column.
_DOUBTFUL_TIE = 0.2
_KNOTS, _LAST_SCORE = 97, 4.8
_TABLE_KNOTS, _TABLE_DEPTH = 200, 16


class Blocks(NamedTuple):
    """The columns and the rows of each block. A narrow table is one block.

    The likelihood of a whole wide row would be spent on the many directions in which little
    happens, at the cost of the pairs and the sums that people ask about.
    """

    columns: np.ndarray
    rows: np.ndarray

    @classmethod
    def choose(cls, count: int, rows: int, rng: np.random.Generator) -> Self:
        if count <= WIDEST_BLOCK:
            return cls(np.arange(count)[None], np.arange(rows)[None])
        columns = np.array([rng.permutation(count)[:WIDEST_BLOCK] for _ in range(_BLOCKS)])
        total = max(rows, min(_BLOCK_ROWS, rows * count))
        return cls(columns, np.resize(np.arange(rows), (_BLOCKS, math.ceil(total / _BLOCKS))))

    def of(self, table: np.ndarray) -> np.ndarray:
        return table[self.columns[:, :, None], self.rows[:, None]]


class Likelihood:
    """Called on weights, it gives minus the log likelihood for each row, up to a constant.

    Rows count for more if they are far out, and for less if they are tied. Every copula has the
    same margins, so under a sum of one-column weights the true copula is still the best.
    """

    def __init__(
        self,
        blocks: Blocks,
        ties: np.ndarray,
        scores: np.ndarray,
        masses: np.ndarray,
        basis: Tensor,
        emphasis: float = 0.25,
    ) -> None:
        self.basis, self.rows = basis, len(masses)
        scores = blocks.of(scores)
        counts = (
            np.exp(emphasis * scores**2).clip(max=_MOST_EMPHASIS) * masses[blocks.rows[:, None]]
        )
        trust = 1 / (1 + blocks.of(ties) / _DOUBTFUL_TIE)
        shares = (counts * trust).sum(axis=1) / counts.sum()
        places = (scores / _LAST_SCORE + 1) * (_KNOTS - 1) / 2
        cells = places.astype(int).clip(0, _KNOTS - 2) + (_KNOTS - 1) * blocks.columns[..., None]
        each = np.broadcast_to(shares[:, None], cells.shape).ravel()
        totals = np.bincount(cells.ravel(), each, len(basis) * (_KNOTS - 1))
        self._cell_shares, self._shares = basis.new_tensor(totals), basis.new_tensor(shares)
        self._places = basis.new_tensor(places, dtype=torch.float32)
        self._columns = basis.new_tensor(blocks.columns, dtype=torch.int64)
        self._knots = basis.new_tensor(np.linspace(-_LAST_SCORE, _LAST_SCORE, _KNOTS))

    def __call__(self, weights: Tensor) -> Tensor:
        mixture = mixture_of(weights, self.basis)
        # Scores map to points by a broken line. With that line's own slopes this is a true
        # density, so the descent has little to gain from a coarse table.
        line = mixture.margins(_TABLE_KNOTS, _TABLE_DEPTH).points_at(self._knots)
        points = look_up(line.float()[self._columns.flatten()], self._places.flatten(0, 1))
        logs = mixture.log_density(self._columns, points.view_as(self._places))
        return -(self._shares * logs).sum() - self._cell_shares @ line.diff().log().flatten()
