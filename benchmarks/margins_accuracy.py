"""The default generator's far quantile beside POT's, and how often its intervals cover."""

from pathlib import Path

import numpy as np
import pandas as pd
from margins_cases import CASES, sizes
from peers import PotMargin
from studies import LIBRARY, Record, resume, source_hash

import bulktail as bt

SAMPLES, SAMPLES_WITH_INTERVALS = 200, 60
# No setting of the library was chosen on this seed.
SEED = 7000


def measure(case: str, rows: int, samples: int = SAMPLES) -> Record:
    law, index = CASES[case].law, CASES[case].index
    levels = np.array([0.99, 1 - 0.1 / rows])
    truth = law.isf(1 - levels)
    # Each case has its own samples, so that their errors are independent.
    rng = np.random.default_rng([SEED, rows, *case.encode()])
    far, indices, covered = [], [], []
    for seed in range(samples):
        data = law.rvs(rows, random_state=rng)
        generator = bt.fit_generator(data, seed=seed, progress=False)
        far.append([generator.quantile(levels[1]), PotMargin(data).quantile(levels)[1]])
        indices.append(generator.tail_index())
        if seed < SAMPLES_WITH_INTERVALS:
            ends = pd.concat(
                [generator.quantile(levels, confidence=0.9), generator.tail_index(confidence=0.9)]
            )
            wanted = np.r_[truth, index]
            covered.append((ends["low"] <= wanted) & (wanted <= ends["high"]))
    squares = np.log(np.array(far) / truth[1]) ** 2
    ours, pot = np.sqrt(squares.mean(axis=0))
    log_ratio = (squares / squares.mean(axis=0)) @ [0.5, -0.5]
    return {
        "group": CASES[case].group,
        "error": ours,
        "pot_error": pot,
        "log_ratio_deviation": log_ratio.std(ddof=1) / np.sqrt(samples),
        "true_index": index,
        "index": np.quantile(indices, [0.05, 0.5, 0.95]).round(4).tolist(),
        **dict(
            zip(["cover_99", "cover_far", "cover_index"], np.mean(covered, axis=0), strict=True)
        ),
    }


if __name__ == "__main__":
    here = Path(__file__)
    files = [here, here.with_name("margins_cases.py"), here.with_name("peers.py")]
    source = source_hash([*files, *LIBRARY.glob("extremes/margins/*.py")])
    jobs = [{"case": name, "rows": rows} for name, case in CASES.items() for rows in sizes(case)]
    study = pd.DataFrame(resume("margins_accuracy", jobs, measure, source))
    ratios = np.log(study["error"] / study["pot_error"]).groupby(study["group"], sort=False)
    print("Our error over POT's", np.exp(ratios.agg(["mean", "max"])).round(2), sep="\n")
    print(study.filter(like="cover").describe().round(2))
