"""Every case of first passage against its truth, and Rice's approximation against the exact law.

The references by simulation come first, since the other two studies read them.
"""

import time
from contextlib import suppress

import numpy as np
import passage_paths
import torch
from passage_cases import CASES, OSCILLATORS, oscillator, simulated
from replay import Study
from scipy.integrate import cumulative_simpson
from scipy.stats import norm
from studies import Record

import bulktail as bt

LOADS = ["Duffing, Gaussian noise", "Duffing, Poisson noise"]
# What the library raises when it will not vouch for an answer.
REFUSALS = bt.ConvergenceError, ValueError


def measure(case: str) -> Record:
    """The seconds are those of one thread, from the symbols to the answer."""
    torch.set_num_threads(1)
    problem, began = CASES[case], time.process_time()
    try:
        law = bt.solve(problem.state(), problem.t_max, tol=problem.tol, progress=False)
        answer, found = problem.read(law), {"estimate": law.error, "tol": law.tol}
    except REFUSALS as refusal:
        answer, found = None, {"refused": str(refusal)}
    found["cpu_seconds"] = time.process_time() - began
    found["error"] = None if answer is None else problem.error(answer)
    if np.ndim(problem.truth()) == 0:
        found |= {"truth": float(problem.truth()), "answer": answer and float(answer)}
    return {"kind": problem.kind, "metric": problem.metric, "aim": problem.aim} | found


def by_level(case: str, count: int | None = None, tol: float | None = None) -> Record:
    """The chance of failure at each level of the paths: exact at the end, and Rice's over time.

    Either is None where the law refuses it.
    """
    terms, levels = OSCILLATORS[case], simulated(case)["levels"][:count]
    # Paths that start near a wall cross in a short burst, so the early times are closer.
    times = terms["t_max"] * np.linspace(0, 1, 101) ** 2

    def solved(level: float) -> bt.Law:
        sde = oscillator(case, **terms | {"level": level}).state()
        return bt.solve(sde, times[-1], tol=tol, progress=False)

    unwalled, exact, rice = solved(np.inf), dict.fromkeys(levels), dict.fromkeys(levels)
    for level in levels:
        # The law is symmetric, and the displacement starts as a standard normal.
        with suppress(*REFUSALS):
            rates = [unwalled.upcrossing_rate(level, t) for t in times]
            crossings = 2 * cumulative_simpson(rates, x=times, initial=0)
            rice[level] = (1 - (1 - 2 * norm.sf(level)) * np.exp(-crossings)).round(9).tolist()
        with suppress(*REFUSALS):
            exact[level] = solved(level).exit_time().probability
    return {"levels": levels, "exact": list(exact.values()), "rice": list(rice.values())}


STUDIES = [
    Study(
        "passage_paths",
        passage_paths.JOBS,
        passage_paths.measure,
        replay=[passage_paths.JOBS[0] | {"paths": 10**4}],
    ),
    Study(
        "passage_accuracy",
        [{"case": case} for case in CASES],
        measure,
        replay=[{"case": case} for case in ("Decision", "Up-and-out at 130, in price")],
        tolerance=0.05,
        floor=1e-9,
    ),
    Study(
        "passage_levels",
        [{"case": case} for case in LOADS],
        by_level,
        replay=[{"case": LOADS[0], "count": 1, "tol": 0.02}],
    ),
]

if __name__ == "__main__":
    for study in STUDIES:
        study.run()
