"""Choose a mixture by its evidence, and refit it to bootstrap samples."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bulktail.extremes.dependence import weights as layout
from bulktail.extremes.dependence.descent import Descent, Loss
from bulktail.extremes.dependence.likelihood import Blocks, Likelihood
from bulktail.extremes.dependence.scores import principal_axes, reweighted
from bulktail.runtime import progress_bar

_SIZES = (2, 4, 8)
_ROUNDS, _STEPS, _SETTLED = 8, 10, 0.3
_REFITS, _REFIT_STEPS = 20, 4
_CLUSTERING_ROWS, _CLUSTERING_STEPS = 3000, 40
_PRIOR_SPREAD, _USUAL_TAIL = 2.0, -2.0
#: The log likelihood that each weight must earn: between Akaike's price and Schwarz's.
_PRICE = 2.5


class Candidate(NamedTuple):
    """A fitted mixture. `cost` is the price of its weights, less its log posterior."""

    cost: float
    price: float
    descent: Descent
    prior: Tensor


def train(
    scores: np.ndarray,
    ties: np.ndarray,
    rng: np.random.Generator,
    device: torch.device,
    progress: bool,
) -> dict[str, np.ndarray]:
    """The weights and the basis, and how each bootstrap refit moved them."""
    count, rows = scores.shape
    root, axes = principal_axes(scores @ scores.T)
    basis = torch.as_tensor(root @ axes, device=device)
    likelihood_of = partial(Likelihood, Blocks.choose(count, rows, rng), ties)
    likelihood = likelihood_of(scores, np.ones(rows), basis)
    # With the full emphasis, a few far rows could pay for a component.
    judge = likelihood_of(scores, np.ones(rows), basis, emphasis=0.1)
    with progress_bar(3 + len(_SIZES) + _REFITS, "Fitting the dependence", progress) as bar:
        candidates = []
        for candidate in _candidates(likelihood, judge, scores, rng):
            candidates.append(candidate)
            bar.update()
        _, _, best, prior = min(candidates, key=lambda each: each.cost)
        order, inverse, moves, turns = scores.argsort(axis=1), best.inverse, [], []
        for _ in range(_REFITS):
            masses = rng.standard_exponential((rows,))
            others = reweighted(order, masses)
            turned = basis.new_tensor(principal_axes(others * masses @ others.T)[0] @ axes)
            loss = _posterior(likelihood_of(others, masses, turned), prior)
            # Each refit inherits the curvature that the others have learnt.
            refit = Descent(loss, best.weights, inverse)
            for _ in range(_REFIT_STEPS):
                refit.step()
            inverse = refit.inverse
            moves.append(refit.weights)
            turns.append(turned.float())
            bar.update()
    found = {
        "weights": best.weights,
        "basis": basis,
        "weights_moves": _centred(moves),
        "basis_moves": _centred(turns),
    }
    return {name: tensor.cpu().numpy() for name, tensor in found.items()}


def _candidates(
    likelihood: Likelihood, judge: Likelihood, scores: np.ndarray, rng: np.random.Generator
) -> Iterator[Candidate]:
    """A Gaussian, a Student and a skewed copula; then mixtures, for as long as they pay well."""
    fit = partial(_fit, likelihood, judge)
    start = layout.zeros(1, likelihood.basis)
    start[:, layout.TAIL] = layout.GAUSSIAN_TAIL
    yield (gaussian := fit(start, shocks=False, skews=False))
    if len(scores) == 1:
        return
    start = gaussian.descent.weights.clone()
    start[:, layout.TAIL] = _USUAL_TAIL
    yield (student := fit(start, skews=False))
    yield (skewed := fit(student.descent.weights))
    least = min(gaussian.cost, student.cost, skewed.cost)
    for size in _SIZES:
        yield (mixed := fit(_clustered(scores, likelihood.basis, size, rng), rival=least))
        if mixed.cost > least - mixed.price / 2:
            return
        least = mixed.cost


def _fit(
    likelihood: Likelihood,
    judge: Likelihood,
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
    # A copula is blind to each margin's scale and place, so those weights cost nothing.
    price = _PRICE * (float(free.sum()) - centre.shape[1] * min(len(start), 2))
    # The likelihood is far flatter in the tail and the skew than in the rest.
    skew *= 10
    free[:, layout.TAIL] *= 10
    descent = Descent(_posterior(likelihood, prior), start, len(start) * free.flatten().diag())
    for left in reversed(range(_ROUNDS)):
        before = descent.value
        for _ in range(_STEPS):
            descent.step()
        gain = likelihood.rows * float(before - descent.value)
        cost = likelihood.rows * float(_posterior(judge, prior)(descent.weights)) + price
        if gain < _SETTLED or cost - left * gain > rival:
            break
    return Candidate(cost if math.isfinite(cost) else math.inf, price, descent, prior)


def _centred(refits: list[Tensor]) -> Tensor:
    """What all the refits share is only the descent going on, not uncertainty."""
    stacked = torch.stack(refits)
    return stacked - stacked.mean(0)


def _posterior(likelihood: Likelihood, prior: Tensor) -> Loss:
    strength = 1 / (2 * _PRIOR_SPREAD**2 * likelihood.rows)
    return lambda weights: likelihood(weights) + strength * (weights - prior).square().sum()


def _clustered(scores: np.ndarray, basis: Tensor, size: int, rng: np.random.Generator) -> Tensor:
    """Starting weights: a Gaussian mixture, fitted by EM along the leading axes."""
    start = layout.zeros(size, basis)
    centre, _, shape = layout.parts(start)
    leading = basis[:, : centre.shape[1]]
    points = (leading / leading.square().sum(0)).T @ basis.new_tensor(scores[:, :_CLUSTERING_ROWS])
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
