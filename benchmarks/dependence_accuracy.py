"""Measure the default generator's copula and a vine on the same samples. Run it again to resume."""

from pathlib import Path

import numpy as np
import pandas as pd
from dependence_cases import CASES, FAMILIES, OTHERS
from dependence_intervals import measure_interval
from dependence_portfolios import portfolio_errors
from dependence_scores import far_rows, measure
from studies import LIBRARY, RESULTS, resume, source_hash

# No setting of the library was chosen on these seeds.
SEEDS = range(3000, 3020)
PORTFOLIOS = [case for case in FAMILIES if int(case.split()[1]) <= 6]
HERE = Path(__file__).parent
SHARED = [HERE / "dependence_cases.py", HERE / "dependence_scores.py"]
FAR_ROWS = RESULTS.parents[1] / "build" / "dependence"


def source_files(model: str) -> list[Path]:
    return [*SHARED, *(LIBRARY.glob("extremes/dependence/*.py") if model == "ours" else [])]


def samples(case: str, model: str) -> int:
    """A wide vine is too slow for every seed, and the true law only shows the scores' own noise."""
    if model == "true law":
        return 2
    if model == "vine" and case in FAMILIES:
        return {"16": 2, "64": 1}.get(case.split()[1], len(SEEDS))
    return 5 if case in OTHERS else len(SEEDS)


def far_rows_file(case: str, seed: int, model: str) -> Path:
    return FAR_ROWS / source_hash(source_files(model)) / f"{model} {case} {seed}.npy"


def measure_and_keep(case: str, seed: int, model: str) -> dict:
    """The portfolios' study reads the far rows, so that a change of margins refits no copula."""

    def keep(levels: np.ndarray) -> None:
        path = far_rows_file(case, seed, model)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, far_rows(levels))

    return measure(case, seed, model, keep if case in PORTFOLIOS else None)


def jobs(model: str) -> list[dict]:
    return [
        {"case": case, "seed": seed, "model": model}
        for number, seed in enumerate(SEEDS)
        for case in CASES
        if number < samples(case, model)
    ]


def measure_portfolio(case: str, seed: int, model: str) -> dict:
    if not (path := far_rows_file(case, seed, model)).exists():
        measure_and_keep(case, seed, model)
    return portfolio_errors(case, seed, model, np.load(path))


def resume_portfolios(wanted: list[dict]) -> list[dict]:
    own = [HERE / "dependence_portfolios.py", HERE / "peers.py"]
    files = [*source_files("ours"), *own, *LIBRARY.glob("extremes/margins/*.py")]
    return resume("dependence_portfolios", wanted, measure_portfolio, source_hash(files))


def resume_intervals() -> list[dict]:
    wanted = [{"case": case, "seed": seed} for seed in SEEDS for case in PORTFOLIOS]
    source = source_hash([*source_files("ours"), HERE / "dependence_intervals.py"])
    return resume("dependence_intervals", wanted, measure_interval, source)


STUDIES = {"ours": "dependence_accuracy", "vine": "dependence_vine", "true law": "dependence_noise"}

if __name__ == "__main__":
    records = [
        record
        for model, name in STUDIES.items()
        for record in resume(name, jobs(model), measure_and_keep, source_hash(source_files(model)))
    ]
    resume_portfolios([job for job in jobs("ours") + jobs("vine") if job["case"] in PORTFOLIOS])
    resume_intervals()
    columns = ["tau", "joint", "cells", "covered", "fit_seconds", "million_rows_seconds"]
    means = pd.DataFrame(records).groupby(["case", "model"])[columns].mean()
    print(means.round(3).to_string())
