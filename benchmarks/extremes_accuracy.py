"""Measure both GANs on the six indices and on Burr laws. Run it again to resume.

Each fit's scores go to data/results/extremes_accuracy.json as soon as they exist. Scores made by
another version of the library's source are measured again.
"""

import hashlib
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp
from studies import LIBRARY, Record, resume, source_hash

import bulktail as bt
from bulktail.book import index_files
from bulktail.extremes.measures import joint_exceedance, mean_kendall_tau, mean_tail_index
from bulktail.extremes.simulated import burr_quantile, burr_sample

# No setting of the library was chosen on these seeds.
SEEDS = range(1000, 1005)
INDICES = "six indices"
SAMPLED = 1_000_000


class Burr(NamedTuple):
    gamma: float
    rho: tuple[float, ...]
    mu: float
    n: int = 10_000

    def __str__(self) -> str:
        return f"gamma {self.gamma}, rho {list(self.rho)}, mu {self.mu}, n {self.n}"


def fits() -> Iterator[tuple[str | Burr, str, int]]:
    main = [INDICES, *(Burr(gamma, (-1, -2), 2) for gamma in (0.1, 0.5, 0.9))]
    others = [
        Burr(0.1, (-2, -3), 1.1),
        Burr(0.9, (-1, -3), 10),
        Burr(0.5, (-1,), 1),
        Burr(0.5, (-0.5, -1), 2),
        Burr(0.5, (-1, -2), 2, n=2000),
    ]
    for model, cases in [("ev-gan", main + others), ("gan", [INDICES, Burr(0.5, (-1, -2), 2)])]:
        yield from ((case, model, seed) for case in cases for seed in SEEDS)


@cache
def index_losses() -> np.ndarray:
    return bt.joint_losses(bt.read_prices(index_files()).loc[:"2020-10-01"]).to_numpy()


def measure(case: str, model: str, seed: int) -> Record | None:
    burr = next((law for law, *_ in fits() if isinstance(law, Burr) and str(law) == case), None)
    if burr:
        # Every fit gets its own data, so that the spread includes the data's luck.
        data_seed = int(hashlib.sha256(f"{case} {seed}".encode()).hexdigest()[:8], 16)
        data = burr_sample(burr.n, burr.gamma, burr.rho, burr.mu, data_seed)
    else:
        try:
            data = index_losses()
        except FileNotFoundError as error:
            print(f"Skipped {case}: {error}")
            return None
    wall, cpu = time.perf_counter(), time.process_time()
    generator = bt.fit_generator(data, model, seed=seed, progress=False)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    sample = generator.sample(SAMPLED, seed=seed)
    scores = {
        "cpu_seconds": cpu,
        "wall_seconds": wall,
        "cdf_gap": ks_2samp(data, sample[:100_000], axis=0, method="asymp").statistic.max(),
        "largest_over_data": (sample.max(axis=0) / data.max(axis=0)).min(),
    }
    if data.shape[1] > 1:
        level = 0.99 if burr else 0.95
        scores["tau_gap"] = abs(mean_kendall_tau(sample[:20_000]) - mean_kendall_tau(data))
        scores["joint"] = joint_exceedance(sample, level)
        scores["joint_in_data"] = joint_exceedance(data, level)
    if burr:
        truth = burr_quantile(0.999, burr.gamma, burr.rho)
        for name, rows in [("error", sample), ("error_of_data", data)]:
            scores[name] = abs(np.log(np.quantile(rows, 0.999, axis=0) / truth)).max() / burr.gamma
    else:
        slopes = mean_tail_index(sample[: 1000 * len(data)], len(data))
        scores["error"] = abs(slopes - bt.tail_index(data)).mean()
    return {name: round(float(score), 4) for name, score in scores.items()}


def report(records: list[Record]) -> None:
    groups = pd.DataFrame(records).groupby(["model", "case"], sort=False)
    summary = groups.agg(
        median_error=("error", "median"),
        worst_error=("error", "max"),
        median_error_of_data=("error_of_data", "median"),
        worst_cdf_gap=("cdf_gap", "max"),
        worst_tau_gap=("tau_gap", "max"),
        joint=("joint", "median"),
        joint_in_data=("joint_in_data", "median"),
        least_largest_over_data=("largest_over_data", "min"),
        cpu_seconds=("cpu_seconds", "median"),
        wall_seconds=("wall_seconds", "median"),
    )
    print(summary.round(3).to_string())
    print("error: the slopes' mean gap, or the worse margin's |log error| at 99.9%, over gamma")


if __name__ == "__main__":
    # A new file format or figure changes no score.
    library = [
        file for file in LIBRARY.glob("extremes/**/*.py") if file.stem not in ("prices", "plots")
    ]
    jobs = [{"case": str(case), "model": model, "seed": seed} for case, model, seed in fits()]
    report(resume("extremes_accuracy", jobs, measure, source_hash([Path(__file__), *library])))
