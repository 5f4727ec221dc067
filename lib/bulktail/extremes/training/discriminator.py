"""The discriminator: a score that is high on the data and low on generated rows."""

import numpy as np
import torch
from scipy.special import ndtr, ndtri
from torch import Tensor, nn

HIDDEN_UNITS = 64
_HIDDEN_WEIGHT = 0.1
_PAIR_WEIGHT = 4.0
_LEAST_STRETCH = 0.2
_PAIR_LEVELS = 1 - 0.5 ** np.arange(2, 6)


class Discriminator(nn.Module):
    """Reads each column as a normal score, then judges the margins, the pairs and the whole row.

    The three judges end in linear weights, scaled so that the penalty is half their squared norm.
    """

    knots: Tensor
    lows: Tensor
    highs: Tensor
    slopes: Tensor
    first_score: Tensor
    margin_gains: Tensor
    pairs: Tensor
    pair_knots: Tensor
    pair_widths: Tensor
    pair_gains: Tensor
    whitening: Tensor
    offsets: Tensor
    hidden_gains: Tensor
    real_scores: Tensor
    real_means: Tensor

    def __init__(
        self,
        real: np.ndarray,
        levels: np.ndarray,
        both_ends: bool,
        pairs: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        """`levels` are the probabilities at which each margin of `real` gets a knot."""
        super().__init__()
        columns = real.shape[1]
        margin_gains = _ramp_gains(np.r_[0, levels], both_ends)
        self._keep(**_normal_score_map(real, levels), margin_gains=margin_gains)
        pair_knots = ndtri(_PAIR_LEVELS)
        share = _PAIR_WEIGHT * columns / (2 * max(len(pairs), 1))
        self._keep(
            pairs=pairs.T,
            pair_knots=pair_knots[:, None],
            pair_widths=np.r_[np.diff(pair_knots), np.inf][:, None],
            pair_gains=np.sqrt(share) * _ramp_gains(_PAIR_LEVELS, both_ends=False),
        )
        chunks = torch.from_numpy(real).float().split(8192)
        scores = torch.cat([self.scores(chunk) for chunk in chunks]).numpy()
        totals = [self._features(chunk, torch.ones_like(chunk[:, 0]))[1] for chunk in chunks]
        means = torch.stack(totals).double().sum(0).numpy() / len(real)

        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(scores, rowvar=False)))
        whitening = axes / np.sqrt(variances + 0.05) @ axes.T
        offsets = np.tile(np.linspace(1, -2, HIDDEN_UNITS // 2), 2)
        self._keep(
            real_scores=scores,
            real_means=means,
            whitening=whitening,
            offsets=offsets,
            hidden_gains=np.sqrt(_HIDDEN_WEIGHT) * ndtr(offsets) ** -0.25,
        )
        # Half of the hidden units start in any direction, half along portfolios of the columns.
        shape = (columns, HIDDEN_UNITS // 2)
        portfolios = np.linalg.solve(whitening, rng.exponential(size=shape))
        self.directions = nn.Parameter(_single(np.c_[rng.normal(size=shape), portfolios]))
        self.ramp_weights = nn.Parameter(_single(np.zeros_like(means)))
        self.hidden_weights = nn.Parameter(_single(np.zeros(HIDDEN_UNITS)))

    def scores(self, rows: Tensor) -> Tensor:
        """Each value's normal score under the data's law, interpolated between the knots."""
        return self.first_score + self._ramps(rows).sum(1).T

    def advantage(self, real_rows: Tensor, generated: Tensor, weights: Tensor) -> Tensor:
        """The mean score of the data less that of weighted generated rows.

        The ramps see all of the data, through its means; the hidden layer sees `real_rows` of it.
        """
        weights = weights / weights.sum()
        scores, means = self._features(generated, weights)
        inner = self.whitening @ nn.functional.normalize(self.directions, dim=0)
        real = self.real_scores.index_select(0, real_rows)
        on_real = _relu_means(real, real.new_full((len(real),), 1 / len(real)), inner, self.offsets)
        on_generated = _relu_means(scores, weights, inner, self.offsets)
        by_hidden = ((on_real - on_generated) * self.hidden_gains) @ self.hidden_weights
        return (self.real_means - means) @ self.ramp_weights + by_hidden

    def _ramps(self, rows: Tensor) -> Tensor:
        """Of shape (columns, ramps, rows): torch is quick only along a long last axis."""
        return (rows.T.contiguous()[:, None] - self.knots).clamp(
            self.lows, self.highs
        ) * self.slopes

    def _features(self, rows: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The rows' normal scores, and the weighted sums of the margins' and the pairs' ramps."""
        ramps = self._ramps(rows)
        scores = self.first_score[:, None] + ramps.sum(1)
        bands = (scores[:, None] - self.pair_knots).relu().clamp(max=self.pair_widths)
        first, second = (bands.index_select(0, side) for side in self.pairs)
        # The smaller is high only when both are extreme. Taking off part of their sum keeps the
        # generator from buying joint extremes with heavier margins.
        joint = torch.minimum(first, second) - (first + second) / 4
        sums = [ramps @ weights * self.margin_gains, joint @ weights * self.pair_gains]
        return scores.T, torch.cat([part.flatten() for part in sums])

    def _keep(self, **arrays: np.ndarray) -> None:
        for name, array in arrays.items():
            whole = array.dtype.kind == "i"
            self.register_buffer(name, torch.from_numpy(array.copy()) if whole else _single(array))


def _relu_means(rows: Tensor, weights: Tensor, inner: Tensor, offsets: Tensor) -> Tensor:
    """`weights @ (rows @ inner + offsets).relu()`, with the same gradient, but quicker.

    A unit is linear on the rows that wake it, so those rows can be summed first.
    """
    awake = torch.addmm(offsets, rows.detach(), inner.detach()).gt_(0)
    return ((rows.T * weights) @ awake * inner).sum(0) + weights @ awake * offsets


def _single(array: np.ndarray) -> Tensor:
    return torch.tensor(array, dtype=torch.float32, device="cpu")


def _normal_score_map(real: np.ndarray, levels: np.ndarray) -> dict[str, np.ndarray]:
    """Ramps whose sum takes each quantile to its normal score. The two outermost have no end."""
    scores = ndtri(levels)
    knots = np.quantile(real, levels, axis=0).T
    widths = np.diff(knots)
    # Beyond the outer knots the slope is the one that gives the data a normal's mean excess.
    below = np.maximum(knots[:, 0] - real, 0).mean(axis=0) / _normal_excess(-scores[0])
    above = np.maximum(real - knots[:, -1], 0).mean(axis=0) / _normal_excess(scores[-1])
    stretch = np.c_[below, widths / np.diff(scores), above]
    # Where values crowd together, as at a hard lower end, an exact slope would swamp the others.
    low, high = np.quantile(real, [0.25, 0.75], axis=0)
    slopes = 1 / np.maximum(stretch, _LEAST_STRETCH * (high - low)[:, None])
    below_median = (slopes[:, 1:-1] * widths)[:, levels[1:] <= 0.5].sum(axis=1)
    zero, endless = np.zeros((len(knots), 1)), np.full((len(knots), 1), np.inf)
    return {
        "knots": np.c_[knots[:, :1], knots][..., None],
        "lows": np.c_[-endless, np.zeros_like(knots)][..., None],
        "highs": np.c_[zero, widths, endless][..., None],
        "slopes": slopes[..., None],
        "first_score": -below_median,
    }


def _normal_excess(score: float) -> float:
    return np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi) - score * ndtr(-score)


def _ramp_gains(starts: np.ndarray, both_ends: bool) -> np.ndarray:
    """Gains that turn a ramp's error into a squared displacement, counted more in the tail."""
    mass = np.diff(np.r_[starts, 1])
    middle = starts + mass / 2
    beyond = np.minimum(middle, 1 - middle) if both_ends else 1 - middle
    return np.sqrt(np.maximum(beyond, 0.03) ** -0.5 / mass)
