"""The poster's method behind `solve`: train in rounds until the lattice network agrees."""

from dataclasses import replace
from typing import cast

import numpy as np

from bulktail.densities.fit import Fit, OutOfReach, Problem
from bulktail.densities.lattice.refine import fit_lattice
from bulktail.densities.mixture import Mixture
from bulktail.densities.mlp import domain
from bulktail.densities.mlp.chf_loss import ChfLoss
from bulktail.densities.mlp.loss import Emphasis, Loss
from bulktail.densities.mlp.network import MlpNetwork
from bulktail.densities.mlp.perceptron import Perceptron
from bulktail.densities.mlp.training import Schedule, train
from bulktail.densities.mlp.walled_loss import WalledPdfLoss

# Steps and peak learning rate. Each round starts from the weights of the last.
_ROUNDS = [(1_000, 1e-2), (3_000, 4e-3), (9_000, 2e-3), (27_000, 1e-3)]
# Training stops once tol would need every later round to divide the error by more than this.
_BEST_GAIN = 6
_FINEST_CHECK = 2e-5
_HIDDEN = {1: [32] * 3, 2: [48] * 4}


def fit_mlp(problem: Problem) -> Fit:
    domain.check_suited(problem.sde, problem.equation)
    extent = domain.state_box(problem.pilot)
    loss, perceptron, emphasis = _set_up(problem, extent)
    check_tol = max(problem.tol / 4, _FINEST_CHECK)
    check = fit_lattice(replace(problem, tol=check_tol, report=lambda *_: None))
    if not check.error < max(problem.tol, check_tol):
        raise OutOfReach(f"the lattice network cannot check it to tol: {check.obstacle}")
    truths = [(time, cast(Mixture, check.network.at(time))) for time in problem.check_times]

    best, done = None, 0
    for left, (steps, rate) in zip(reversed(range(len(_ROUNDS))), _ROUNDS, strict=True):

        def report(fraction: float, steps: int = steps) -> None:
            problem.report(fraction, f"a round of {steps:,} steps")

        schedule = Schedule(steps, 128 * problem.sde.dimension, rate, emphasis)
        perceptron, _ = train(
            perceptron, loss, schedule, problem.seed, problem.device, None, report
        )
        network, done = MlpNetwork(perceptron, problem.equation, extent), done + steps
        error = check.error + float(np.max([network.at(t).distance(law) for t, law in truths]))
        if not np.isfinite(error):
            break
        if best is None or error < best.error:
            best = Fit(network, check.network, error, "L1")
        if not problem.tol < best.error <= problem.tol * _BEST_GAIN**left:
            break
    if best is None:
        raise OutOfReach("the tanh network's training diverged")
    obstacle = f'the tanh network gains too slowly after {done:,} steps; use network="auto"'
    return best if best.error <= problem.tol else replace(best, obstacle=obstacle)


def _set_up(problem: Problem, extent: np.ndarray) -> tuple[Loss, Perceptron, Emphasis]:
    sde, times = problem.sde, [0, problem.t_max]
    loss: Loss
    if problem.equation == "pdf":
        loss = WalledPdfLoss(sde, np.vstack([extent, times]))
        gain, sharpness, bulk = 5.0, 1.5, 1e6
    else:
        loss = ChfLoss(sde, np.vstack([domain.frequency_box(problem.pilot), times]))
        gain, sharpness, bulk = 1.0, 2.0, 10.0
    hidden = _HIDDEN[sde.dimension]
    start = Perceptron.random(loss.box, hidden, loss.outputs, problem.seed, gain, sharpness)
    # A residual is a rate, so the initial term is weighed in the same units.
    return loss, start, Emphasis(start=30 / problem.t_max**2, bulk=bulk, early=1.5, edges=0.2)
