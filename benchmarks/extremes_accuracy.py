"""Measure both GANs on the six indices and on Burr laws. Run it again to resume.

Each fit's scores go to data/results/extremes_accuracy.json as soon as they exist. Scores made by
another version of the two models' source are measured again. The chapters burr and six_indices
show them.
"""

import hashlib
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from paper_accuracy import DECIDING
from scipy.stats import ks_2samp
from studies import Record, resume, source_hash

import bulktail as bt
from bulktail.book import index_files
from bulktail.extremes.measures import joint_exceedance, kendall_tau, mean_tail_index
from bulktail.extremes.simulated import burr_quantile, burr_sample

# No setting of the library was chosen on these seeds.
SEEDS = range(1000, 1005)
INDICES = "six indices"
SAMPLED = 1_000_000
LEVELS = (0.5, 0.99, 0.999, 0.99999)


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
    for model, cases in [("ev-gan", main + others), ("gan", main)]:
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
    began = time.process_time()
    generator = bt.fit_generator(data, model, seed=seed, progress=False)
    cpu = time.process_time() - began
    sample = generator.sample(SAMPLED, seed=seed)
    scores = {
        "cpu_seconds": cpu,
        "cdf_gap": ks_2samp(data, sample[:100_000], axis=0, method="asymp").statistic.max(),
        "largest_over_data": (sample.max(axis=0) / data.max(axis=0)).min(),
    }
    if data.shape[1] > 1:
        level = 0.99 if burr else 0.95
        scores["tau_gap"] = abs(kendall_tau(sample[:20_000]) - kendall_tau(data))
        scores["joint"] = joint_exceedance(sample, level)
        scores["joint_in_data"] = joint_exceedance(data, level)
    if burr:
        for suffix, rows in [("", sample), ("_of_data", data)]:
            scores |= {name + suffix: score for name, score in against_truth(rows, burr).items()}
    else:
        scores["slopes"] = mean_tail_index(sample[: 1000 * len(data)], len(data))
        scores["error"] = abs(scores["slopes"] - bt.tail_index(data)).mean()
        scores["median_loss"] = np.median(sample, axis=0).mean()
        scores["tau"] = kendall_tau(sample[:20_000])
        scores["reach"] = np.median(sample[: 500 * len(data)].max(axis=0) / data.max(axis=0))
    return {name: np.round(score, 5).tolist() for name, score in scores.items()}


def against_truth(rows: np.ndarray, burr: Burr) -> Record:
    truth = burr_quantile(np.c_[list(LEVELS)], burr.gamma, burr.rho)
    errors = abs(np.log(np.quantile(rows, LEVELS, axis=0) / truth)).max(axis=1) / burr.gamma
    scores = {"errors": errors, "error": errors[LEVELS.index(0.999)]}
    if rows.shape[1] > 1:
        joint = [joint_exceedance(rows, level) for level in (0.99, 0.999)]
        scores["dependence"] = [kendall_tau(rows[:50_000]), *joint]
    return scores


if __name__ == "__main__":
    jobs = [{"case": str(case), "model": model, "seed": seed} for case, model, seed in fits()]
    resume("extremes_accuracy", jobs, measure, source_hash([Path(__file__), *DECIDING]))
