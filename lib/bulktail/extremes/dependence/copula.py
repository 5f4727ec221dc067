"""The copula of a mixture of noncentral Student laws, as normal scores."""

import copy
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy.special import gammainccinv, gammaincinv, ndtr
from torch import Tensor

from bulktail.extremes.dependence.mixture import Margins, Mixture, look_up
from bulktail.extremes.dependence.stress import SHOCK_GRID, Stress
from bulktail.extremes.dependence.weights import TAIL, mixture_of

_TABLE_KNOTS, _REPLICATE_KNOTS, _TABLE_DEPTH = 2048, 512, 32
_SHOCK_SCORES = np.linspace(0, 8, 257)
#: No refit shows the error of the mixture's form. One component's joint tail misses Gumbel's by as
#: much as this change in the logarithm of its freedom would make.
_FORM_ERROR = 0.3
_CPU = torch.device("cpu")


class Copula:
    """Column m is `signs[m]` times the normal score of the mixture's column `source[m]`.

    `refits` gives any arrays that `arrays` lacks and that only an interval or a file needs.
    """

    #: In a replicate, how much heavier the same bootstrap sample makes each column's lower and
    #: upper tail, in standard deviations. A file from before these were kept has none.
    tail_errors: np.ndarray | None = None
    _knots = _TABLE_KNOTS

    def __init__(
        self,
        arrays: Mapping[str, np.ndarray],
        device: torch.device = _CPU,
        refits: Callable[[], dict[str, np.ndarray]] = dict,
    ) -> None:
        self._arrays, self._device, self._refits = dict(arrays), device, refits
        self._stress: Stress | None = None

    @property
    def dimension(self) -> int:
        return len(self._arrays["source"])

    @cached_property
    def mixture(self) -> Mixture:
        return mixture_of(self._tensor("weights"), self._tensor("basis"))

    def arrays(self) -> dict[str, np.ndarray]:
        return self._arrays | self._refits()

    def on(self, device: torch.device) -> Self:
        if device == self._device:
            return self
        other = type(self)(self._arrays, device, self._refits)
        other._stress, other._knots = self._stress, self._knots
        return other

    def stressed(self, column: int, low: float, high: float) -> Self:
        """The copula given that this column's score is between `low` and `high`."""
        source = self._arrays["source"][column]
        scores = np.sort(self._arrays["signs"][column] * np.array([low, high]))
        points = self.margins.points_at(self.mixture.root.new_tensor(scores))[source].cpu().numpy()
        shocks = self._shocks(slice(None), self.mixture.root.new_tensor(SHOCK_GRID)).cpu().numpy()
        other = copy.copy(self)
        other._stress = Stress.of(self.mixture, shocks, source, points)
        return other

    def draw(self, rows: int, rng: np.random.Generator) -> Tensor:
        """Rows with standard normal margins. Every replicate takes the same numbers from `rng`."""
        mixture = self.mixture
        picks, normals = rng.random(rows), rng.standard_normal((rows, mixture.root.shape[1] + 1))
        if self._stress:
            components = torch.from_numpy(self._stress.tilt(picks, normals, rng)).to(self._device)
        else:
            shares = mixture.log_shares.exp().cumsum(0)
            components = torch.bucketize(shares.new_tensor(picks), shares[:-1])
        noise = torch.from_numpy(normals).to(self._device)
        if len(mixture.root) == 1:
            points = self._component(0, noise)
        else:
            points = noise.new_empty(mixture.root.shape[1], rows)
            for k in range(len(mixture.root)):
                members = (components == k).nonzero()[:, 0]
                points.index_copy_(1, members, self._component(k, noise.index_select(0, members)))
        scores = self.margins.scores_at(points).index_select(0, self._tensor("source"))
        return scores.mul_(self._tensor("signs")[:, None]).T

    def resampled(self, rng: np.random.Generator) -> Self:
        """A draw from the normal law that has the mean and the spread of the bootstrap refits."""
        arrays = self.arrays()
        refits = len(arrays["weights_moves"])
        mix = rng.standard_normal(refits)
        # Student's scale allows for a spread that is itself estimated.
        scaled = mix / np.sqrt(rng.chisquare(refits - 1))
        moved = {
            name: arrays.get(f"refitted_{name}", arrays[name])
            + np.tensordot(scaled, arrays[f"{name}_moves"], 1)
            for name in ("weights", "basis")
        }
        moved["weights"][:, TAIL] += _FORM_ERROR * rng.standard_normal()
        other = type(self)(arrays | moved, self._device)
        other._knots = _REPLICATE_KNOTS
        if "tail_moves" in arrays:
            errors = np.tensordot(mix, arrays["tail_moves"], 1)[arrays["source"]]
            other.tail_errors = np.where(arrays["signs"][:, None] > 0, errors, errors[:, ::-1])
        return other

    @cached_property
    def margins(self) -> Margins:
        return self.mixture.margins(self._knots, _TABLE_DEPTH)

    def _component(self, k: int, noise: Tensor) -> Tensor:
        """A column of points for each row of `noise`, whose first number sets the shock."""
        _, _, centre, skew, root = (part[k] for part in self.mixture)
        points = torch.addmm(skew[:, None], root, noise[:, 1:].T)
        return points.mul_(self._shocks(slice(k, k + 1), noise[:, 0])).add_(
            (centre - skew)[:, None]
        )

    def _shocks(self, components: slice, scores: Tensor) -> Tensor:
        """A row for each of these components: its shocks at these normal scores."""
        tables = self._log_shocks[components]
        places = scores / _SHOCK_SCORES[1] + (len(_SHOCK_SCORES) - 1)
        return look_up(tables, places.expand(len(tables), -1)).exp_()

    @cached_property
    def _log_shocks(self) -> Tensor:
        """Each component's shock against its normal score: a rejection sampler would not do, as
        it takes other random numbers once the freedom changes.
        """
        half, rarity = self.mixture.freedom.cpu().numpy()[:, None] / 2, ndtr(-_SHOCK_SCORES)
        gammas = np.c_[gammainccinv(half, rarity[:0:-1]), gammaincinv(half, rarity)]
        return self.mixture.root.new_tensor(np.log(half / gammas) / 2)

    def _tensor(self, name: str) -> Tensor:
        return torch.tensor(self._arrays[name], device=self._device)
