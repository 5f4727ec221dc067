"""How often the default generator's 90% intervals hold a portfolio's risk and a joint exceedance.

margins_accuracy.py does the same for one column's figures.
"""

import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.stats as st
from dependence_cases import family
from margins_cases import burr
from studies import LIBRARY, Record, resume, source_hash

import bulktail as bt

LEVEL, JOINT_LEVEL, SAMPLES = 0.99, 0.98, 34
# No setting of the library was chosen on these seeds.
FIRST_SEED = 7100
CASES = {
    "Gumbel copula, 2 Burr": ("Gumbel", [burr(0.4, -1), burr(0.3, -2)], 2000),
    "Student copula, 6 Student": ("Student", 2 * [st.t(3), st.t(5, scale=2), st.t(4)], 1000),
    "Gaussian copula, 2 others": ("Gaussian", [st.lognorm(0.8), st.genpareto(0.25)], 5000),
}


def draw(case: str, rows: int, rng: np.random.Generator) -> np.ndarray:
    copula, laws, _ = CASES[case]
    uniforms = family(copula, len(laws))(rows, rng)
    return np.column_stack([law.ppf(u) for law, u in zip(laws, uniforms.T, strict=True)])


@cache
def truth(case: str) -> tuple[list[float], dict[str, float]]:
    """The thresholds, and each figure from 5,000,000 rows."""
    rows = draw(case, 5_000_000, np.random.default_rng(0))
    thresholds = [law.ppf(JOINT_LEVEL) for law in CASES[case][1]]
    losses = rows.mean(axis=1)
    at_risk = np.quantile(losses, LEVEL)
    joint = (rows > thresholds).all(axis=1).mean()
    return thresholds, {"var": at_risk, "es": losses[losses > at_risk].mean(), "joint": joint}


def measure(case: str, seed: int) -> Record:
    thresholds, true = truth(case)
    data = draw(case, CASES[case][2], np.random.default_rng([seed, *case.encode()]))
    generator = bt.fit_generator(data, seed=seed, progress=False)
    record = {}
    for name, ask, argument in [
        ("var", generator.value_at_risk, LEVEL),
        ("es", generator.expected_shortfall, LEVEL),
        ("joint", generator.joint_exceedance, thresholds),
    ]:
        began = time.process_time()
        ends = ask(argument, confidence=0.9, seed=seed).iloc[0] / true[name]
        record[name] = ends.clip(upper=1e9).round(4).tolist()
        record[f"{name}_seconds"] = round(time.process_time() - began, 1)
    return record


if __name__ == "__main__":
    parts = ["margins/*.py", "dependence/*.py", "risk/*.py", "models/bulk_tail.py"]
    files = [Path(__file__), *(f for part in parts for f in LIBRARY.glob(f"extremes/{part}"))]
    jobs = [{"case": case, "seed": FIRST_SEED + k} for k in range(SAMPLES) for case in CASES]
    study = pd.DataFrame(resume("intervals_accuracy", jobs, measure, source_hash(files)))
    covered = study[["var", "es", "joint"]].map(lambda ends: ends[1] <= 1 <= ends[2])
    print(covered.groupby(study["case"]).mean(), covered.mean(), sep="\n")
