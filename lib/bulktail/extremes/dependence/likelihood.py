"""The likelihood of a mixture's copula, on small blocks of columns."""

import math

import numpy as np
import torch
from torch import Tensor

from bulktail.extremes.dependence.mixture import look_up
from bulktail.extremes.dependence.weights import mixture_of

WIDEST_BLOCK = 4
_BLOCKS, _BLOCK_ROWS = 120, 20_000
_KNOTS, _LAST_SCORE = 97, 4.8
_TABLE_KNOTS, _TABLE_DEPTH = 200, 16


def choose_blocks(count: int, rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The columns and the rows of each block. A narrow table is one block.

    The likelihood of a whole wide row would be spent on the many directions in which little
    happens, at the cost of the pairs and the sums that people ask about.
    """
    if count <= WIDEST_BLOCK:
        return np.arange(count)[None], np.arange(rows)[None]
    columns = np.array([rng.permutation(count)[:WIDEST_BLOCK] for _ in range(_BLOCKS)])
    total = max(rows, min(_BLOCK_ROWS, rows * count))
    return columns, np.resize(np.arange(rows), (_BLOCKS, math.ceil(total / _BLOCKS)))


class Likelihood:
    """Called on weights, it gives minus the log likelihood for each row, up to a constant."""

    def __init__(
        self,
        scores: np.ndarray,
        masses: np.ndarray,
        blocks: tuple[np.ndarray, np.ndarray],
        basis: Tensor,
    ) -> None:
        columns, rows = blocks
        self.basis, self.rows = basis, len(masses)
        self._columns = torch.as_tensor(columns, device=basis.device)
        self._masses = basis.new_tensor(masses[rows] / masses[rows].sum())
        self._knots = basis.new_tensor(np.linspace(-_LAST_SCORE, _LAST_SCORE, _KNOTS))
        self.scores = basis.new_tensor(scores[columns[:, :, None], rows[:, None]])
        self._places = ((self.scores / _LAST_SCORE + 1) * (_KNOTS - 1) / 2).flatten(0, 1)
        cells = self._places.long().clamp(0, _KNOTS - 2)
        self._cell_masses = basis.new_zeros(len(cells), _KNOTS - 1).scatter_add(
            1, cells, self._masses.repeat_interleave(columns.shape[1], dim=0)
        )

    def __call__(self, weights: Tensor) -> Tensor:
        mixture = mixture_of(weights, self.basis)
        # Scores map to points by a broken line. With that line's own slopes this is a true
        # density, so the descent can gain nothing from a coarse table.
        line = mixture.margins(_TABLE_KNOTS, _TABLE_DEPTH).points_at(self._knots)
        line = line[self._columns.flatten()]
        points = look_up(line, self._places).view_as(self.scores)
        fit = (self._masses * mixture.log_density(self._columns, points)).sum()
        return -fit - (self._cell_masses * line.diff().log()).sum()
