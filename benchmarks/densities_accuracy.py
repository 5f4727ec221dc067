"""`bt.solve` on every case in one and two dimensions, against the truth."""

import time

import densities_cases as cases
import pandas as pd
from replay import Study
from studies import Record

import bulktail as bt

# Drawn equations that no setting of the solver was chosen on.
RANDOM = {
    **{f"Random Duffing {s}": lambda s=s: cases.random_duffing(s) for s in range(100, 110)},
    **{f"Random polynomial {s}": lambda s=s: cases.random_polynomial(s) for s in range(100, 120)},
}
TIGHT = {
    1e-5: [
        "Ornstein-Uhlenbeck",
        "Double well",
        "Cox-Ingersoll-Ross",
        "Merton",
        "Shot noise, exponential",
    ],
    1e-4: ["Duffing", "Duffing, Poisson noise", "Heston"],
}


def measure(case: str, tol: float | None, seed: int) -> Record:
    problem = (cases.CASES | RANDOM)[case]()
    began = time.process_time()
    try:
        options = {"tol": tol, "budget": 4} if tol else {}
        law = bt.solve(problem.sde, problem.t_max, seed=seed, progress=False, **options)
    except bt.ConvergenceError as refusal:
        return {"refused": str(refusal)}
    scores = {
        "solve_seconds": round(time.process_time() - began, 2),
        "equation": law.equation,
        "metric": law.metric,
        "estimate": law.error,
        "error": float(problem.worst_error(law)),
    }
    if problem.tail:
        depth = 1e-6 if law.dimension == 1 else 1e-5
        floor = law.marginal(0, problem.t_max).tail_floors[1]
        scores["tail_depth"] = depth if floor <= depth else 1.2 * floor
        scores["tail_error"] = problem.worst_tail_error(law, scores["tail_depth"])
    return scores


JOBS = [{"case": case, "tol": None, "seed": 0} for case in cases.CASES | RANDOM]
JOBS += [{"case": case, "tol": tol, "seed": 0} for tol in TIGHT for case in TIGHT[tol]]
REPLAYED = [
    {"case": case, "tol": None, "seed": 0}
    for case in ("Double well", "Merton", "Random Duffing 106")
]
STUDIES = [Study("densities_accuracy", JOBS, measure, replay=REPLAYED, tolerance=0.05, floor=5e-8)]

if __name__ == "__main__":
    table = pd.DataFrame(STUDIES[0].run())
    print(table.drop(columns=["commit", "versions", "date", "device", "seconds"]).to_string())
