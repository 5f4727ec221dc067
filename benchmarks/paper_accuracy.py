"""Tables 1 to 3 of the EV-GAN paper, under its protocol and without it. Run it again to resume.

Each fit's scores go to data/results/paper_accuracy.json, with the curves that figures 6, 8 and 9
need. The model "reference" is the true law or, for real data, resampling the days.
"""

import time
import zlib
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from studies import LIBRARY, Record, resume, source_hash

import bulktail as bt
from bulktail.book import index_files
from bulktail.extremes import log_qq
from bulktail.extremes.measures import kendall_lambda, kendall_tau
from bulktail.extremes.models import MODELS
from bulktail.extremes.protocol import CHECKPOINTS, Scoreboard, score_checkpoints, score_samples
from bulktail.extremes.simulated import burr_sample
from bulktail.extremes.tables import as_matrix

# No setting of the library was chosen on these seeds.
SEEDS = {1: [2000], 2: [2000], 3: [2000, 2001, 2002]}
UNSELECTED_SAMPLES = 20
MARKETS = {
    "NKX": ["NKX"],
    "Europe": ["AEX", "CAC"],
    "Asia": ["NKX", "KOSPI", "HSI"],
    "World": ["AEX", "CAC", "NKX", "KOSPI", "HSI", "NDQ"],
}
T = np.linspace(0, 1, 41) ** 2

# The files that decide what the two GANs learn, and how it is measured.
DECIDING = [
    LIBRARY / "extremes" / f"{name}.py"
    for name in (
        *("models/ev_gan", "models/gan", "networks/shallow", "corrections", "columns"),
        *(f"training/{part}" for part in ("adam", "bend", "discriminator", "game", "natural")),
        *("training/tail_noise", "simulated", "measures", "dominance"),
    )
]


def jobs() -> Iterator[Record]:
    grid = product((0.1, 0.5, 0.9), ([-1, -2], [-1, -3], [-2, -3]), (1.1, 2, 10))
    cases = [
        *({"table": 3, "market": market} for market in MARKETS),
        *({"table": 1, "gamma": gamma, "rho": rho, "mu": mu} for gamma, rho, mu in grid),
        *({"table": 2, "columns": 2**power} for power in range(2, 8)),
    ]
    for case in cases:
        for seed, model in product(SEEDS[case["table"]], ("gan", "ev-gan", "reference")):
            yield case | {"model": model, "seed": seed}


def market_losses(market: str) -> np.ndarray:
    """The market's joint losses, among the days on which all six indices have a return."""
    prices = bt.read_prices(index_files()).loc[:"2020-10-01"]
    return bt.joint_losses(prices.dropna().reindex(prices.index)[MARKETS[market]]).to_numpy()


def measure(table: int, model: str, seed: int, **case) -> Record | None:
    # Every case gets its own data and noise, which the three models share.
    seed = zlib.crc32(f"{case} {seed}".encode())
    rng = np.random.default_rng([seed, 2])
    if table == 3:
        try:
            data = market_losses(**case)
        except FileNotFoundError as error:
            print(f"Skipped {case}: {error}")
            return None
        references = (rng.choice(data, len(data)) for _ in range(CHECKPOINTS))
    else:
        law = case if table == 1 else {"gamma": 0.5, "rho": [-1] * case["columns"], "mu": 2}
        seeds = rng.integers(2**63, size=1 + CHECKPOINTS)
        references = (burr_sample(10_000, **law, seed=each) for each in seeds)
        data = next(references)

    began, extras = time.process_time(), {}
    if model == "reference":
        selected = unselected = score_samples(data, references)
    else:
        run = score_checkpoints(data, MODELS[model], seed, fresh_noise=table != 2)
        generator = bt.Generator(model, run.network, as_matrix(data)[1], seed, len(data))
        draws = rng.integers(2**63, size=UNSELECTED_SAMPLES)
        unselected = score_samples(data, (generator.sample(len(data), each) for each in draws))
        selected = run.same_noise
        if table == 1:
            extras["unselected_tau"] = round(kendall_tau(generator.sample(50_000, seed)), 4)
        if table != 2:
            extras["best_on_fresh_noise"] = rounded(run.fresh_noise.best())
    if table == 1:
        extras["tau"] = round(kendall_tau(selected.winners["AKE"]), 4)
        extras["data_tau"] = round(kendall_tau(data), 4)
    return {
        "best": rounded(selected.best()),
        "unselected": rounded(unselected.mean()),
        **extras,
        **({} if model == "reference" else curves(table, case, data, selected)),
        "rows": len(data),
        "cpu_seconds": round(time.process_time() - began, 1),
    }


def curves(table: int, case: Record, data: np.ndarray, selected: Scoreboard) -> Record:
    world = case.get("market") == "World"
    if table != 2 and not world:
        return {}
    samples = {"data": data} | {name: selected.winners[name] for name in ("AKE", "MSLE(0.95)")}
    kept = {"lambda": {k: kendall_lambda(x, T).round(4).tolist() for k, x in samples.items()}}
    if world:
        kept["largest_logs"] = log_qq(samples["MSLE(0.95)"])[1].T.round(4).tolist()
    return kept


def rounded(scores: dict[str, float]) -> dict[str, float]:
    return {name: float(f"{score:.4g}") for name, score in scores.items()}


if __name__ == "__main__":
    source = source_hash([Path(__file__), LIBRARY / "extremes" / "protocol.py", *DECIDING])
    resume("paper_accuracy", jobs(), measure, source)
