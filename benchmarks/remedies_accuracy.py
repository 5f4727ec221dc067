"""Measure each remedy and its plain counterpart on laws that are known. Run it again to resume."""

from pathlib import Path

import pandas as pd
from remedies_cases import CASES, CONTROLS, measure
from studies import LIBRARY, resume, source_hash

# No setting of the library was chosen on these seeds.
SEEDS = range(3000, 3006)
# "gan" takes any sign, but is here only as the counterpart of "ev-gan".
POSITIVE_ONLY = ["gan", "ev-gan", "extreme-vae"]
ANY_SIGN = [
    "preprocessed-gan",
    "pareto-gan",
    "tail-gan",
    "exceed-gan",
    "vae",
    "diffusion",
    "heavy-diffusion",
]


def source_files() -> list[Path]:
    """Only what decides these models' rows."""
    extremes = LIBRARY / "extremes"
    models = [name.replace("-", "_") for name in [*POSITIVE_ONLY, *ANY_SIGN]]
    return [
        Path(__file__).with_name("remedies_cases.py"),
        extremes / "corrections.py",
        extremes / "columns.py",
        *extremes.glob("networks/[!_]*.py"),
        *extremes.glob("training/[!_]*.py"),
        *(extremes / "models" / f"{name}.py" for name in models),
    ]


if __name__ == "__main__":
    jobs = [
        {"case": case, "model": model, "seed": seed}
        for seed in SEEDS
        for case, law in CASES.items()
        for model in ["true law", "data", *CONTROLS, *ANY_SIGN, *POSITIVE_ONLY]
        if (law.positive or model not in POSITIVE_ONLY)
        # Outside the range of its score, Tail-GAN refuses some samples.
        and (law.has_variance or model != "tail-gan")
    ]
    records = pd.DataFrame(resume("remedies_accuracy", jobs, measure, source_hash(source_files())))
    columns = ["quantile", "index", "portfolio", "quadrant", "joint", "cdf_gap", "cpu_seconds"]
    print(records.groupby(["case", "model"], sort=False)[columns].mean().round(3).to_string())
