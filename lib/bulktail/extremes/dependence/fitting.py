"""Fit the copula to a table's ranks."""

import copy
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from bulktail.extremes.dependence.blocks import FEWEST_SHARED_ROWS
from bulktail.extremes.dependence.copula import Copula
from bulktail.extremes.dependence.ranks import Ranks, scarcity, unit_diagonal
from bulktail.extremes.dependence.refits import refit
from bulktail.extremes.dependence.scores import distinct_columns, principal_axes
from bulktail.extremes.dependence.training import MOST_CANDIDATES, Candidate, train
from bulktail.extremes.isolation import isolated
from bulktail.extremes.tables import Layout
from bulktail.runtime import progress_bar

MOST_ROWS = 30_000

_UNLABELLED = Layout(None, flat=False)
#: The chunks of rows that each matching draws. The second undoes the noise of the first.
_MATCHING_CHUNKS, _MATCHING_ROWS = (2, 15), 10_000


def fit_copula(
    values: np.ndarray,
    rng: np.random.Generator,
    device: torch.device,
    progress: bool,
    layout: Layout = _UNLABELLED,
) -> Copula:
    """Rows are in order of time, with NaN where a column has no value."""
    values, masses = _thinned(_joinable(values, layout), rng)
    kept, source, signs = distinct_columns(values)
    ranks = Ranks(values[:, kept].T, masses, rng)
    root, axes = principal_axes(ranks.correlations(masses))
    basis = torch.as_tensor(root @ axes, device=device)
    target = principal_axes(ranks.correlations(masses, blurred=False))[0]
    with progress_bar(MOST_CANDIDATES, "Fitting the dependence", progress) as bar:
        best, wider = train(ranks, basis, rng, bar.update)
    # The refits may come at any time, so they keep the random state as it is now.
    state, seed = copy.deepcopy(rng), rng.spawn(1)[0].integers(2**63)

    def matched(fitted: Candidate) -> dict[str, np.ndarray]:
        rows = min(len(ranks.masses) + 1000, _MATCHING_ROWS)
        return _matched(fitted, basis, target, rows, np.random.default_rng(seed))

    def refits() -> dict[str, np.ndarray]:
        with isolated(device, gradients=True):
            moves = refit(wider, ranks, basis, axes, copy.deepcopy(state))
            centre = {} if wider is best else matched(wider)
        return moves | {f"refitted_{name}": array for name, array in centre.items()}

    return Copula(matched(best) | {"source": source, "signs": signs}, device, _Deferred(refits))


class _Deferred:
    """Arrays that are worked out once, when they are first asked for or pickled."""

    def __init__(self, work: Callable[[], dict[str, np.ndarray]]) -> None:
        self._work = work

    def __call__(self) -> dict[str, np.ndarray]:
        arrays = self._work()
        self._work = partial(dict, arrays)
        return arrays

    def __reduce__(self) -> tuple:
        return partial, (dict, self())


def _joinable(values: np.ndarray, layout: Layout) -> np.ndarray:
    """The rows that say something of the dependence, if every pair has enough of them."""
    present = ~np.isnan(values)
    if present.all():
        return values
    shared = 1.0 * present.T @ present
    np.fill_diagonal(shared, np.inf)
    if (fewest := shared.min()) < FEWEST_SHARED_ROWS:
        first, second = map(layout.column, divmod(int(shared.argmin()), len(shared)))
        raise ValueError(
            f"{first} and {second} have values together in only {fewest:.0f} rows, and their "
            f"dependence needs {FEWEST_SHARED_ROWS}: leave one of them out, or fit each apart"
        )
    return values[present.sum(axis=1) >= min(2, len(shared))]


def _thinned(values: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """About `MOST_ROWS` rows at most, sparing pairs that have few; and how many each stands for."""
    if len(values) <= MOST_ROWS:
        return values, np.ones(len(values))
    needs = scarcity(~np.isnan(values).T)
    chances = np.minimum(MOST_ROWS * needs / needs.sum(), 1)
    kept = rng.random(len(values)) < chances
    return values[kept], 1 / chances[kept]


def _matched(
    fitted: Candidate, basis: torch.Tensor, root: np.ndarray, rows: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """The weights, and the basis sheared towards the correlations that have this root. The
    likelihood knows them less well: it looks to the tails, and sees each pair of a wide table in
    only a few rows.
    """
    arrays = {"weights": fitted.descent.weights.cpu().numpy(), "basis": basis.cpu().numpy()}
    unfolded = {"source": np.arange(len(basis)), "signs": np.ones(len(basis))}
    for count in _MATCHING_CHUNKS:
        copula = Copula(arrays | unfolded, basis.device)
        chunks = (copula.draw(rows, rng) for _ in range(count))
        drawn = torch.stack([chunk.T @ chunk for chunk in chunks]).sum(0).cpu().numpy()
        shear = root @ np.linalg.inv(principal_axes(unit_diagonal(drawn))[0])
        scale = copula.margins.scale.cpu().numpy()
        arrays["basis"] = scale * shear / scale.T @ arrays["basis"]
    return arrays
