"""Train at finer and finer resolutions until two in a row agree."""

import numpy as np

from bulktail.densities.fit import Fit, OutOfReach, Problem
from bulktail.densities.lattice.chf_residual import ChfResidual
from bulktail.densities.lattice.layout import Resolution
from bulktail.densities.lattice.network import LatticeNetwork
from bulktail.densities.lattice.pdf_residual import PdfResidual
from bulktail.densities.lattice.start import Start
from bulktail.densities.lattice.trainer import MOST_WORK, Trainer
from bulktail.densities.quantiles import QuantileTable
from bulktail.densities.sde import SDE

MOST_DIMENSIONS = 4
_FINEST_GRAIN = 1e-11
# Once tol is met, tails are refined down to this multiple of it, while a run stays cheap.
_TAIL_OVER_TOL = {1: 5e-4, 2: 5e-3}
_TAIL_WORK = 5e11


def fit_lattice(problem: Problem) -> Fit:
    sde, tol = problem.sde, problem.tol
    if sde.dimension > MOST_DIMENSIONS:
        raise ValueError(
            f"the lattice network takes up to {MOST_DIMENSIONS} dimensions, not {sde.dimension}"
        )
    residual = ChfResidual(sde) if problem.equation == "chf" else PdfResidual(sde)
    metric = "cdf" if _keeps_a_step(sde) else "L1"
    spread = _early_spread(problem)
    work = 0.0

    def train(grain: float, most_work: float = MOST_WORK) -> LatticeNetwork:
        nonlocal work
        start = Start(sde.initial, spread, Resolution(grain))
        trainer = Trainer(sde, residual, start, problem.t_max, problem.device, most_work)
        network = trainer.run(lambda done: problem.report(done, f"grain {grain:.0e}"))
        work = trainer.work
        return network

    def compare(fine: LatticeNetwork, coarse: LatticeNetwork) -> Fit:
        gaps = [fine.at(t).distance(coarse.at(t), metric == "cdf") for t in problem.check_times]
        return Fit(fine, coarse, float(np.max([*gaps, fine.mass_defect()])), metric)

    # The L1 error is about ten grains. Above two dimensions a finer grain costs far more.
    grain, ratio = min(tol / 20, 1e-3), 10 if sde.dimension <= 2 else 4
    latest = train(grain)
    fit = Fit(latest, latest, np.inf, metric)
    while not fit.error <= tol:
        grain /= ratio
        try:
            if grain < _FINEST_GRAIN:
                raise OutOfReach("double precision allows no finer layout")
            previous, latest = latest, train(grain)
        except OutOfReach as obstacle:
            return Fit(fit.network, fit.check, fit.error, metric, str(obstacle))
        fit = compare(latest, previous)

    tail = tol * _TAIL_OVER_TOL.get(sde.dimension, np.inf)
    while grain > max(tail / 2000, 20 * _FINEST_GRAIN) and work < _TAIL_WORK / 2:
        if _tail_floor(fit) <= tail:
            break
        grain /= 20
        try:
            previous, latest = latest, train(grain, _TAIL_WORK)
        except OutOfReach:
            break
        fit = min(compare(latest, previous), fit, key=lambda candidate: candidate.error)
    return fit


def _keeps_a_step(sde: SDE) -> bool:
    """Whether a coordinate starts with a step in its density and has no noise of its own."""
    starts = enumerate(sde.initial.marginals)
    return any(law.has_step and not any(sde.diffusion[axis, :]) for axis, law in starts)


def _early_spread(problem: Problem) -> np.ndarray:
    lower, upper = np.quantile(problem.pilot[1] - problem.pilot[0], [0.25, 0.75], axis=0)
    spread = (upper - lower) / 1.35
    for x, law, width in zip(problem.sde.state, problem.sde.initial.marginals, spread, strict=True):
        if law.is_discrete and not width > 0:
            raise ValueError(
                f"{x} has no density: it starts at a point, and no Brownian motion spreads it. "
                "Give it a continuous initial law, or use sde.simulate"
            )
    return spread


def _tail_floor(fit: Fit) -> float:
    """The smallest probability that every marginal vouches for at the horizon."""
    ours, theirs = fit.network.at(fit.network.t_max), fit.check.at(fit.network.t_max)
    return max(
        max(QuantileTable(ours.marginal([axis])).floors(QuantileTable(theirs.marginal([axis]))))
        for axis in range(ours.dimension)
    )
