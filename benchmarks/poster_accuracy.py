"""Train the poster's three networks at full size, and measure them. Run it again to resume."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from densities_cases import POSTER_START, duffing, verhulst
from studies import LIBRARY, RESULTS, Record, resume, source_hash

from bulktail.densities.exact import verhulst_sample
from bulktail.densities.mlp import (
    ChfLoss,
    Emphasis,
    MlpNetwork,
    PdfLoss,
    Perceptron,
    Schedule,
    train,
    train_adam_lbfgs,
)
from bulktail.densities.mlp.loss import Loss
from bulktail.densities.reference import spectral_oscillator
from bulktail.runtime import progress_bar
from bulktail.storage import SavedModel, read_model, write_model

CHECKPOINTS = RESULTS.parents[1] / "build" / "checkpoints"
SEED, FRESH_SEED = 0, 1
VERHULST_FREQUENCIES = np.linspace(0, 10, 201)
_ONLY_FOR_SOLVE = {"domain", "fitter", "walled_loss"}
_TRAINING = [f for f in LIBRARY.glob("densities/mlp/*.py") if f.stem not in _ONLY_FOR_SOLVE]
SOURCE = source_hash([Path(__file__), *_TRAINING])


def saved(name: str) -> SavedModel:
    return read_model(RESULTS / f"poster_{name}.safetensors")


@dataclass(frozen=True)
class Run:
    loss: Loss
    hidden: list[int]
    gain: float
    sharpness: float | list[float]
    schedule: Schedule

    def start(self) -> Perceptron:
        box, outputs = self.loss.box, self.loss.outputs
        return Perceptron.random(box, self.hidden, outputs, SEED, self.gain, self.sharpness)


class WaveRun(Run):
    """For a chf with fast early ripples: first units of many widths, most turning near t = 0."""

    def start(self) -> Perceptron:
        network, rng = super().start(), np.random.default_rng([SEED, 2])
        slopes = network.layers[0][:-1].numpy() / 4 ** rng.random(self.hidden[0])
        centres = 2 * rng.random(slopes.shape) ** np.array([[1.5], [4]]) - 1
        first = np.vstack([slopes, -(slopes * centres).sum(0)])
        network.layers[0] = torch.tensor(first, dtype=torch.float32)
        network.layers[1:-1] = [1.5 * layer for layer in network.layers[1:-1]]
        return network


RUNS: dict[str, Callable[[], Run]] = {
    "verhulst": lambda: WaveRun(
        ChfLoss(verhulst().sde, [[0, 18], [0, 1]]),
        [100] * 4,
        0.3,
        [10.0, 6.0],
        Schedule(72_000, 128, 3e-3, Emphasis(start=5000, bulk=100, early=2.2, edges=0.3)),
    ),
    "duffing_pdf": lambda: Run(
        PdfLoss(duffing().sde, [[-4, 4], [-8, 8], [0, 1]]),
        [50] * 6,
        30.0,
        0.4,
        Schedule(160_000, 384, 3.5e-3, Emphasis(start=10, bulk=30, early=1.2, edges=0.5)),
    ),
    "duffing_chf": lambda: Run(
        ChfLoss(duffing().sde, [[-6, 6], [-6, 6], [0, 1]]),
        [50] * 5,
        1.0,
        1.5,
        Schedule(12_000, 256, 4e-3, Emphasis(start=10, early=1.2, edges=0.3)),
    ),
}


def duffing_errors(network: Perceptron, equation: str) -> dict[float, float]:
    """The L1 error of the density, or the largest error of the chf on its box."""
    times, u = [0.25, 0.5, 0.75, 1.0], np.linspace(-6, 6, 121)
    truths = spectral_oscillator(
        lambda y: -y - y**3, 0.5, lambda k: -np.pi * k**2 / 2, POSTER_START.pdf, times
    )
    law, errors = MlpNetwork(network, equation, [[-4, 4], [-8, 8]]), {}
    for t, truth in zip(times, truths, strict=True):
        if equation == "pdf":
            gaps = np.abs(law.density([truth.x1, truth.x2], t) - truth.density)
            errors[t] = float(gaps.sum() * truth.cell)
        else:
            errors[t] = float(np.abs(law.chf([u, u], t) - truth.chf(u, u)).max())
    return errors


@cache
def verhulst_chfs() -> dict[float, np.ndarray]:
    """From 20 million exact draws."""
    times = [0, 0.01, 0.03, 0.06, 0.125, 0.18, 0.25, 0.3, 0.35, 0.42, 0.5, 0.62, 0.75, 0.87, 1]
    sizes, rng = np.linspace(-0.5, 0.5, 7), np.random.default_rng(SEED)
    x, chfs = rng.uniform(0.5, 5.5, 20_000_000), {}
    for t, step in zip(times, np.diff(times, prepend=0), strict=True):
        x = verhulst_sample(x, step, 2, 12, lambda n: rng.choice(sizes, n), rng)
        counts, edges = np.histogram(x, 20_000)
        waves = np.exp(0.5j * np.outer(VERHULST_FREQUENCIES, edges[1:] + edges[:-1]))
        chfs[t] = waves @ counts / len(x)
    return chfs


def verhulst_errors(network: Perceptron) -> dict[float, float]:
    law = MlpNetwork(network, "chf", [[0, 20]])
    return {
        t: float(np.abs(law.chf([VERHULST_FREQUENCIES], t) - truth).max())
        for t, truth in verhulst_chfs().items()
    }


def measure_network(network: str, seed: int) -> Record:
    run, checkpoint = RUNS[network](), CHECKPOINTS / f"poster_{network}_{SOURCE}.safetensors"
    CHECKPOINTS.mkdir(parents=True, exist_ok=True)
    with progress_bar(1.0, f"Training {network}") as bar:
        trained, seconds = train(
            run.start(),
            run.loss,
            run.schedule,
            seed,
            checkpoint=checkpoint,
            report=lambda fraction: bar.update(fraction - bar.n),
        )
    path = RESULTS / f"poster_{network}.safetensors"
    write_model(path, "perceptron", trained.arrays(), {"seed": seed, "source": SOURCE})
    example, _, equation = network.partition("_")
    errors = duffing_errors(trained, equation) if example == "duffing" else verhulst_errors(trained)
    loss = run.loss.measure(trained, seed=FRESH_SEED)
    checkpoint.unlink()
    return {"loss": loss, "error_by_time": errors, "training_seconds": seconds}


def measure_optimiser(optimiser: str, seed: int) -> Record:
    """From one start, on the unweighted chf loss, for about the same time each."""
    run = RUNS["duffing_chf"]()
    if optimiser == "SOAP":
        short = replace(run.schedule, steps=4_000, emphasis=Emphasis())
        trained, seconds = train(run.start(), run.loss, short, seed)
    else:
        trained, seconds = train_adam_lbfgs(run.start(), run.loss, 2_000, 300, 600, seed)
    return {"loss": run.loss.measure(trained, seed=FRESH_SEED), "training_seconds": seconds}


if __name__ == "__main__":
    optimisers = [{"optimiser": name, "seed": SEED} for name in ("SOAP", "Adam then L-BFGS")]
    resume("poster_optimisers", optimisers, measure_optimiser, SOURCE, alone=True)
    networks = [{"network": name, "seed": SEED} for name in RUNS]
    resume("poster_accuracy", networks, measure_network, SOURCE, alone=True)
