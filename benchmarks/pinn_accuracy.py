"""`solve(network="mlp")` on equations that played no part in its design: bound and truth."""

import time

import numpy as np
import torch
from densities_cases import random_duffing, random_polynomial
from replay import Study, shortened
from studies import Record

import bulktail as bt
from bulktail.densities.solvers.pinn import solver

FAMILIES = {"oscillator": random_duffing, "well": random_polynomial}
JOBS = [
    {"family": family, "seed": seed, "equation": equation, "tol": tol}
    for family, seeds, equation, tol in [
        ("oscillator", [101, 102, 103, 104], "pdf", 0.005),
        ("well", [101, 102, 103, 104], "pdf", 0.02),
        ("well", [105, 106, 107, 108], "chf", 0.05),
        ("oscillator", [101], "chf", 0.1),
    ]
    for seed in seeds
]


def measure(family: str, seed: int, equation: str, tol: float, share: float = 1) -> Record:
    """`seed` draws the equation, and seeds the solver. The time is that of one thread."""
    torch.set_num_threads(1)
    case, began = FAMILIES[family](seed), time.process_time()
    try:
        with shortened(solver, "_SHORTEST_ROUND", share):
            options = {"equation": equation, "tol": tol, "seed": seed, "device": "cpu"}
            law = bt.solve(case.sde, case.t_max, network="mlp", **options)
    except bt.ConvergenceError as short:
        law = short.law
    found = {"cpu_seconds": time.process_time() - began, "steps": law.network.history.steps[-1]}
    floor = law.marginal(0, case.t_max).tail_floors[1]
    tail = case.worst_tail_error(law, 1.1 * floor) if case.tail else np.nan
    errors = {"bound": law.error, "error": case.worst_error(law)}
    return found | errors | {"tail_floor": floor, "tail_error": None if np.isnan(tail) else tail}


# With a tol so far out of reach, it gives up after one short round.
REPLAYED = [{"family": "well", "seed": 101, "equation": "pdf", "tol": 1e-6, "share": 0.06}]
STUDIES = [Study("pinn_accuracy", JOBS, measure, replay=REPLAYED, tolerance=0.05)]

if __name__ == "__main__":
    STUDIES[0].run()
