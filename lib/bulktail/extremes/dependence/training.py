"""Choose a mixture by its evidence."""

import math
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bulktail.extremes.dependence import weights as layout
from bulktail.extremes.dependence.descent import Descent
from bulktail.extremes.dependence.likelihood import Likelihood
from bulktail.extremes.dependence.ranks import Ranks
from bulktail.extremes.inflation import variance_inflation

PRIOR_SPREAD = 2.0

_SIZES = (2, 4, 8)
MOST_CANDIDATES = 3 + len(_SIZES)
_MOST_STEPS, _ROUND = 80, 5
#: A descent ends once it promises, or two rounds have gained, so little log likelihood.
_LEAST_PROMISE, _LEAST_GAIN = 0.02, 0.3
#: A mixture is given up if so many rounds like its last would leave it behind its rival.
_FORESIGHT = 8
_CLUSTERING_ROWS, _CLUSTERING_STEPS = 3000, 40
_USUAL_TAIL = -2.0
#: The log likelihood that each weight must earn: between Akaike's price and Schwarz's.
_PRICE = 2.5
#: A single component's weights pay Occam's factor while that is less: about so many rows say as
#: much of a shock or a skew as its prior does.
_PRIOR_ROWS = 200
#: Fewer independent rows seldom reveal a shock, and without one far extremes never coincide.
_FEWEST_FOR_GAUSSIAN = 250
#: The columns whose products are tested for persistence.
_MOST_PERSISTENT = 4


class Candidate(NamedTuple):
    """A fitted mixture. `cost` is the price of its weights, less its log posterior."""

    cost: float
    price: float
    descent: Descent
    prior: Tensor

    def profit(self, rival: Candidate, inflation: float) -> float:
        """Its gain over a smaller rival, less the price, if so many rows are worth one."""
        extra = self.price - rival.price
        return (rival.cost - self.cost + extra) / inflation - extra


def train(
    ranks: Ranks, basis: Tensor, rng: np.random.Generator, on_candidate: Callable[[], object]
) -> tuple[Candidate, Candidate]:
    """The best of a Gaussian, a Student and a skewed copula, and of mixtures for as long as they
    pay well. Then the one to take intervals from: the next shock or skew may be there unseen.
    """
    likelihood = Likelihood.of(ranks, ranks.masses, basis)
    # With the full emphasis, a few far rows could pay for a component.
    judge = Likelihood.of(ranks, ranks.masses, basis, emphasis=0.1)
    fit = partial(_fit, ranks, likelihood, judge, on_candidate)
    start = layout.zeros(1, basis)
    start[:, layout.TAIL] = layout.GAUSSIAN_TAIL
    gaussian = fit(start, shocks=False, skews=False)
    if len(basis) == 1:
        return gaussian, gaussian
    start = gaussian.descent.weights.clone()
    start[:, layout.TAIL] = _USUAL_TAIL
    student = fit(start, skews=False)
    skewed = fit(student.descent.weights)
    best = gaussian if len(ranks.masses) / ranks.inflation >= _FEWEST_FOR_GAUSSIAN else student
    inflation = _inflation(ranks.filled.T)
    for larger in (student, skewed):
        best = larger if larger.profit(best, inflation) > 0 else best
    for size in _SIZES:
        mixed = fit(_clustered(ranks.filled, basis, size, rng), rival=best.cost)
        if (profit := mixed.profit(best, inflation)) > 0:
            best = mixed
        if not profit > mixed.price / 2:
            break
    return best, student if best is gaussian else skewed if best is student else best


def posterior(likelihood: Likelihood, prior: Tensor, weights: Tensor, rows: int) -> Tensor:
    """Minus its logarithm, for each row."""
    return likelihood(weights) + (weights - prior).square().sum() / (2 * PRIOR_SPREAD**2 * rows)


def _inflation(scores: np.ndarray) -> float:
    """How many rows say as much of the dependence as one independent row.

    Both the scores and their products must persist. A slow drift of the margins leaves the products
    free, and under a shared volatility alone a plainer form would err by more than the noise.
    """
    own = variance_inflation(scores)
    if own.max() == 1:
        return 1.0
    pairs = combinations(scores.T[own.argsort()[-_MOST_PERSISTENT:]], 2)
    products = np.column_stack([first * second for first, second in pairs])
    # Squared, since in a short record this estimate can be far too low.
    return float(min(own.max(), variance_inflation(products).max() ** 2))


def _fit(
    ranks: Ranks,
    likelihood: Likelihood,
    judge: Likelihood,
    on_candidate: Callable[[], object],
    start: Tensor,
    rival: float = math.inf,
    shocks: bool = True,
    skews: bool = True,
) -> Candidate:
    free, prior = torch.ones_like(start), torch.zeros_like(start)
    centre, skew, shape = layout.parts(free)
    shape.tril_()
    skew *= skews
    centre *= len(start) > 1
    free[:, layout.SHARE], free[:, layout.TAIL] = len(start) > 1, shocks
    free[:, layout.REST] = len(likelihood.basis) > layout.MOST_AXES
    prior[:, layout.TAIL] = _USUAL_TAIL if shocks else layout.GAUSSIAN_TAIL
    rows = len(ranks.masses)
    each = _PRICE if len(start) > 1 else min(_PRICE, math.log1p(rows / _PRIOR_ROWS) / 2)
    # A copula is blind to each margin's scale and place, so those weights cost nothing.
    price = each * (float(free.sum()) - centre.shape[1] * min(len(start), 2))
    # The likelihood is far flatter in the tail and the skew than in the rest.
    skew *= 10
    free[:, layout.TAIL] *= 10
    loss = partial(posterior, likelihood, prior, rows=rows)
    descent = Descent(loss, start, len(start) * free.flatten().diag())

    def cost() -> float:
        found = rows * float(posterior(judge, prior, descent.weights, rows)) + price
        return found if math.isfinite(found) else math.inf

    losses = [rows * float(descent.value)]
    for step in range(1, _MOST_STEPS + 1):
        descent.step()
        losses.append(rows * float(descent.value))
        if (promise := rows * float(descent.promise)) < _LEAST_PROMISE:
            break
        if step >= 2 * _ROUND and step % _ROUND == 0:
            reach = promise + _FORESIGHT * (losses[-1 - _ROUND] - losses[-1])
            if losses[-1 - 2 * _ROUND] - losses[-1] < _LEAST_GAIN or cost() - reach > rival:
                break
    on_candidate()
    return Candidate(cost(), price, descent, prior)


def _clustered(scores: np.ndarray, basis: Tensor, size: int, rng: np.random.Generator) -> Tensor:
    """Starting weights: a Gaussian mixture, fitted by EM along the leading axes."""
    start = layout.zeros(size, basis)
    centre, _, shape = layout.parts(start)
    leading = basis[:, : centre.shape[1]]
    scores = scores[:, rng.permutation(scores.shape[1])[:_CLUSTERING_ROWS]]
    points = (leading / leading.square().sum(0)).T @ basis.new_tensor(scores)
    unit = basis.new_tensor(np.eye(len(points)))
    seeds = points[:, rng.choice(points.shape[1], size, replace=False)].T
    logs = -(points - seeds[..., None]).square().sum(1)
    for _ in range(_CLUSTERING_STEPS):
        members = logs.softmax(0)
        counts = members.sum(1, keepdim=True) + 1
        means = members @ points.T / counts
        gaps = points - means[..., None]
        moments = (gaps * members[:, None] @ gaps.mT + unit) / counts[..., None]
        lower = torch.linalg.cholesky_ex(moments).L
        log_sizes = lower.diagonal(dim1=1, dim2=2).log()
        white = torch.linalg.solve_triangular(lower, unit, upper=False) @ gaps
        logs = counts.log() - log_sizes.sum(1, keepdim=True) - white.square().sum(1) / 2
    start[:, layout.SHARE] = (counts / counts.mean()).log()[:, 0]
    start[:, layout.TAIL] = _USUAL_TAIL
    centre += means
    shape += lower.tril(-1) + log_sizes.diag_embed()
    return start
