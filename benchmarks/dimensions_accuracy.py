"""Solves at the default tol in four and ten dimensions, against their truths and two baselines."""

import time
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from dimensions_cases import Chain, Draws, MomentMatched, Oscillator, Pair, Rotated
from replay import Study
from studies import Record

import bulktail as bt

POSTER, KICKED = Oscillator(), Oscillator(jump_share=1.0)
UNLIKE = [
    Oscillator(zeta=0.15, alpha=0.7, correlation=0.5, mean=(0.4, 0.0)),
    Oscillator(zeta=0.4, nu=1.1, g0=0.8, jump_share=0.5, rate=1.5),
    POSTER,
    Oscillator(zeta=0.1, nu=0.9, alpha=1.3, correlation=-0.3),
    Oscillator(alpha=0.5, g0=0.6, jump_share=1.0, rate=3.0),
]
CASES: dict[str, Callable[[], Pair | Rotated | Chain]] = {
    "pair": lambda: Pair((POSTER, POSTER), spring=0.5, shape=(48, 56)),
    "chain": lambda: Chain([POSTER] * 5, spring=0.7),
    "pair-jumps": lambda: Pair((KICKED, KICKED), spring=0.5),
    "rotated-10": lambda: Rotated(UNLIKE, seed=32),
    "rotated-4": lambda: Rotated(UNLIKE[:2], seed=31),
    # For the replay: their truths are quick to find.
    "brief-6": lambda: Rotated([POSTER] * 3, seed=32, times=(0.2,)),
    "brief-4": lambda: Rotated([POSTER] * 2, seed=31, times=(0.2,)),
}
_BUDGET = 4  # the pair with jumps needs more than the default
BANDWIDTHS = (0.12, 0.145, 0.175, 0.21)


@cache
def case_named(name: str) -> Pair | Rotated | Chain:
    return CASES[name]()


@cache
def kernel_error(name: str) -> float:
    """At t = 1, of a million paths and a kernel shaped as their covariance, at its best width."""
    case = case_named(name)
    points, density = (part[:2_000] for part in case.truth[1.0])
    (paths,) = case.sde.simulate(1_000_000, [1.0], seed=0)
    whiten = np.linalg.inv(np.linalg.cholesky(np.cov(paths.T)))
    centres, targets = (torch.tensor(x @ whiten.T).float() for x in (paths, points))
    sums = torch.zeros(len(BANDWIDTHS), len(points), dtype=torch.float64)
    for batch in centres.split(128):
        squares = torch.cdist(batch, targets).square_().clamp_(max=2.0)
        for total, width in zip(sums, BANDWIDTHS, strict=True):
            total += (squares * (-0.5 / width**2 / np.log(2))).exp2_().sum(0)
    volumes = (2 * np.pi * np.square(BANDWIDTHS)) ** 2 / np.linalg.det(whiten)
    estimates = sums.numpy() / (len(paths) * volumes[:, None])
    draws = Draws(points, density)
    errors = [draws.l1_distance(lambda _, values=values: values) for values in estimates]
    return min(errors)


def measure(case: str, seed: int) -> Record:
    truth = case_named(case)
    sde, end, began = truth.sde, truth.times[-1], time.process_time()
    try:
        law = bt.solve(sde, end, seed=seed, budget=_BUDGET, progress=False)
    except bt.ConvergenceError as failure:
        law = failure.law
    record: dict[str, Any] = {
        "cpu_seconds": round(time.process_time() - began),
        "units": len(law.network.at(end)),
        "megabytes": round(sum(a.nbytes for a in law.network.arrays().values()) / 1e6),
        "estimate": round(law.error, 5),
        "times": truth.times,
    }
    normal = MomentMatched(law)
    errors = [(truth.error(law, t), truth.error(normal, t)) for t in truth.times]
    record["errors"], record["gaussian_errors"] = np.round(errors, 5).T.tolist()
    if isinstance(truth, Pair):
        record["kernel_error"] = round(kernel_error(case), 4)
    if isinstance(truth, Rotated) and sde.dimension > 4:
        curves = [*truth.marginals(law, end, 4), truth.marginals(normal, end, 4)[2]]
        names = ("x", "true", "network", "gaussian")
        record["marginal"] = dict(zip(names, np.round(curves, 5).tolist(), strict=True))
    return record


TEN = [{"case": "rotated-10", "seed": 101}, {"case": "chain", "seed": 103}]
FOUR = [{"case": case, "seed": 102} for case in ("rotated-4", "pair", "pair-jumps")]
STUDIES = [
    Study(name, jobs, measure, replay=[{"case": brief, "seed": 0}], tolerance=0.1, floor=floor)
    for name, jobs, brief, floor in [
        # Rounding changes the particles' order, and so which of them gets which noise.
        ("dimensions_ten", TEN, "brief-6", 6e-3),
        ("dimensions_four", FOUR, "brief-4", 1e-3),
    ]
]

if __name__ == "__main__":
    for study in STUDIES:
        study.run()
