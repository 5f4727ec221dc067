"""Measure both GANs on the six indices and on Burr laws. Run it again to resume.

Each fit's scores go to data/results/extremes_accuracy.json as soon as they exist. Scores made by
another version of the library's source are measured again.
"""

import hashlib
import json
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

import bulktail as bt
from bulktail.book import index_files
from bulktail.book.pipeline.status import describe_run
from bulktail.extremes.measures import joint_exceedance, mean_kendall_tau, mean_tail_index
from bulktail.extremes.simulated import burr_quantile, burr_sample
from bulktail.storage import write_atomically

RESULTS = Path(__file__).resolve().parents[1] / "data" / "results" / "extremes_accuracy.json"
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


def measure(case: str | Burr, model: str, seed: int) -> dict[str, Any]:
    if isinstance(case, Burr):
        # Every fit gets its own data, so that the spread includes the data's luck.
        data_seed = int(hashlib.sha256(f"{case} {seed}".encode()).hexdigest()[:8], 16)
        data = burr_sample(case.n, case.gamma, case.rho, case.mu, data_seed)
    else:
        data = index_losses()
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
        level = 0.99 if isinstance(case, Burr) else 0.95
        scores["tau_gap"] = abs(mean_kendall_tau(sample[:20_000]) - mean_kendall_tau(data))
        scores["joint"] = joint_exceedance(sample, level)
        scores["joint_in_data"] = joint_exceedance(data, level)
    if isinstance(case, Burr):
        truth = burr_quantile(0.999, case.gamma, case.rho)
        for name, rows in [("error", sample), ("error_of_data", data)]:
            scores[name] = abs(np.log(np.quantile(rows, 0.999, axis=0) / truth)).max() / case.gamma
    else:
        slopes = mean_tail_index(sample[: 1000 * len(data)], len(data))
        scores["error"] = abs(slopes - bt.tail_index(data)).mean()
    return {name: round(float(score), 4) for name, score in scores.items()} | describe_run(wall)


def source_hash() -> str:
    library = sorted(Path(bt.extremes.__file__).parent.rglob("*.py"))
    # A new file format or figure changes no score.
    files = [Path(__file__), *(file for file in library if file.stem not in ("prices", "plots"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def report(records: list[dict[str, Any]]) -> None:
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


def main() -> None:
    source = source_hash()
    saved = json.loads(RESULTS.read_text()) if RESULTS.exists() else []
    records = {(each["case"], each["model"], each["seed"]): each for each in saved}
    for case, model, seed in fits():
        key = (str(case), model, seed)
        if records.get(key, {}).get("source") == source:
            continue
        try:
            scores = measure(case, model, seed)
        except FileNotFoundError as error:
            print(f"Skipped {key}: {error}")
            continue
        records[key] = {"case": str(case), "model": model, "seed": seed, "source": source} | scores
        lines = ",\n".join(json.dumps(each) for each in records.values())
        RESULTS.parent.mkdir(exist_ok=True)
        write_atomically(RESULTS, f"[\n{lines}\n]\n".encode())
    report([each for each in records.values() if each["source"] == source])


if __name__ == "__main__":
    main()
