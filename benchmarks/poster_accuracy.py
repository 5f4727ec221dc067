"""Train the poster's three networks at full size, and measure them. Run it again to resume.

With the names of networks as arguments, it only trains those.
"""

import hashlib
import inspect
import json
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch
from densities_cases import POSTER_START, duffing, verhulst
from studies import RESULTS

from bulktail.book.pipeline.status import describe_run
from bulktail.densities.exact import verhulst_sample
from bulktail.densities.mlp import loss, perceptron, residual, soap, taylor, training
from bulktail.densities.mlp.adam_lbfgs import train_adam_lbfgs
from bulktail.densities.mlp.chf_loss import ChfLoss
from bulktail.densities.mlp.loss import Emphasis, Loss
from bulktail.densities.mlp.network import MlpNetwork
from bulktail.densities.mlp.opening_loss import OpeningChfLoss
from bulktail.densities.mlp.pdf_loss import PdfLoss
from bulktail.densities.mlp.perceptron import Perceptron
from bulktail.densities.mlp.training import Schedule, train
from bulktail.densities.reference import spectral_oscillator
from bulktail.runtime import progress_bar
from bulktail.storage import SavedModel, read_model, write_atomically, write_model

CHECKPOINTS = RESULTS.parents[1] / "build" / "checkpoints"
SEED, FRESH_SEED = 0, 1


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

    def identity(self) -> dict[str, Any]:
        """The settings, and a hash of the code that trains."""
        shared = [loss, perceptron, residual, soap, taylor, training]
        source = "".join(map(inspect.getsource, [*shared, inspect.getmodule(self.loss)]))
        return {
            "seed": SEED,
            "source": hashlib.sha256(source.encode()).hexdigest()[:16],
            "box": self.loss.box.tolist(),
            "hidden": self.hidden,
            "gain": self.gain,
            "sharpness": self.sharpness,
            **asdict(self.schedule),
        }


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


class SecondRun(Run):
    """Goes on from the first Verhulst network, with its input rescaled to a longer box."""

    def start(self) -> Perceptron:
        network = Perceptron.from_arrays(saved("verhulst_first").arrays)
        ratio, first = float(self.loss.box[0, 1] / network.box[0, 1]), network.layers[0]
        first[-1] += (ratio - 1) * first[0]
        first[0] *= ratio
        return Perceptron(self.loss.box, network.layers, network.gain)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"after": RUNS["verhulst_first"]().identity()}


RUNS: dict[str, Callable[[], Run]] = {
    "duffing_pdf": lambda: Run(
        PdfLoss(duffing().sde, [[-4, 4], [-8, 8], [0, 1]]),
        [50] * 6,
        30.0,
        0.4,
        Schedule(80_000, 384, 3.5e-3, Emphasis(start=10, bulk=30, early=1.2, edges=0.5)),
    ),
    "duffing_chf": lambda: Run(
        ChfLoss(duffing().sde, [[-6, 6], [-6, 6], [0, 1]]),
        [50] * 5,
        1.0,
        1.5,
        Schedule(12_000, 256, 4e-3, Emphasis(start=10, early=1.2, edges=0.3)),
    ),
    "verhulst_first": lambda: WaveRun(
        ChfLoss(verhulst().sde, [[0, 16], [0, 1]]),
        [100] * 4,
        0.3,
        [9.0, 6.0],
        Schedule(36_000, 128, 3e-3, Emphasis(start=5000, bulk=100, early=2.2, edges=0.3)),
    ),
    "verhulst": lambda: SecondRun(
        OpeningChfLoss(verhulst().sde, [[0, 26], [0, 1]], 16 / 26, (0.25, 0.6)),
        [100] * 4,
        0.3,
        [9.0, 6.0],
        Schedule(40_000, 128, 1.2e-3, Emphasis(start=5000, bulk=100, early=1.6, edges=0.2)),
    ),
}


def train_if_stale(name: str) -> None:
    run, path = RUNS[name](), RESULTS / f"poster_{name}.safetensors"
    identity = run.identity()
    if path.exists() and read_model(path).settings["identity"] == identity:
        return
    CHECKPOINTS.mkdir(parents=True, exist_ok=True)
    key = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    checkpoint = CHECKPOINTS / f"poster_{name}_{key}.safetensors"
    with progress_bar(1.0, f"Training {name}") as bar:
        network, seconds = train(
            run.start(),
            run.loss,
            run.schedule,
            SEED,
            checkpoint=checkpoint,
            report=lambda fraction: bar.update(fraction - bar.n),
        )
    settings = {"identity": identity, **describe_run(seconds)}
    write_model(path, "perceptron", network.arrays(), settings)
    checkpoint.unlink()


def duffing_errors(networks: dict[str, Perceptron]) -> dict[str, dict[float, float]]:
    """The L1 error of the density, and the largest error of the chf on its box."""
    times, u = [0.25, 0.5, 0.75, 1.0], np.linspace(-6, 6, 121)
    laws = spectral_oscillator(
        lambda y: -y - y**3, 0.5, lambda k: -np.pi * k**2 / 2, POSTER_START.pdf, times
    )
    box = networks["duffing_pdf"].box[:-1]
    by_pdf, by_chf = (MlpNetwork(networks[f"duffing_{e}"], e, box) for e in ("pdf", "chf"))
    errors: dict[str, dict[float, float]] = {"duffing_pdf": {}, "duffing_chf": {}}
    for t, law in zip(times, laws, strict=True):
        density = by_pdf.density([law.x1, law.x2], t)
        errors["duffing_pdf"][t] = float(np.abs(density - law.density).sum() * law.cell)
        errors["duffing_chf"][t] = float(np.abs(by_chf.chf([u, u], t) - law.chf(u, u)).max())
    return errors


def verhulst_errors(networks: dict[str, Perceptron]) -> dict[str, dict[float, float]]:
    """The largest error of the chf on [0, 10], against 20 million exact draws."""
    times = [0, 0.01, 0.03, 0.06, 0.125, 0.18, 0.25, 0.3, 0.35, 0.42, 0.5, 0.62, 0.75, 0.87, 1]
    u, sizes, rng = np.linspace(0, 10, 201), np.linspace(-0.5, 0.5, 7), np.random.default_rng(SEED)
    errors: dict[str, dict[float, float]] = {"verhulst_first": {}, "verhulst": {}}
    x = rng.uniform(0.5, 5.5, 20_000_000)
    for t, step in zip(times, np.diff(times, prepend=0), strict=True):
        x = verhulst_sample(x, step, 2, 12, lambda n: rng.choice(sizes, n), rng)
        counts, edges = np.histogram(x, 20_000)
        truth = np.exp(0.5j * np.outer(u, edges[1:] + edges[:-1])) @ counts / len(x)
        for name, by_time in errors.items():
            law = MlpNetwork(networks[name], "chf", [[0, 20]])
            by_time[t] = float(np.abs(law.chf([u], t) - truth).max())
    return errors


def compare_optimisers() -> list[dict[str, Any]]:
    """Both optimisers from one start, on the unweighted chf loss, for about half a minute each."""
    run = RUNS["duffing_chf"]()
    short = replace(run.schedule, steps=4_000, emphasis=Emphasis())
    results = {
        "SOAP": train(run.start(), run.loss, short, SEED),
        "Adam then L-BFGS": train_adam_lbfgs(run.start(), run.loss, 2_000, 300, 600, SEED),
    }
    return [
        {"optimiser": name, "seconds": seconds, **run.loss.measure(network, seed=FRESH_SEED)}
        for name, (network, seconds) in results.items()
    ]


def write_table() -> None:
    began = time.process_time()
    networks = {name: Perceptron.from_arrays(saved(name).arrays) for name in RUNS}
    errors = duffing_errors(networks) | verhulst_errors(networks)
    table = {
        name: {
            "loss": RUNS[name]().loss.measure(network, seed=FRESH_SEED),
            "error by time": errors[name],
            "training": saved(name).settings,
        }
        for name, network in networks.items()
    }
    content = {"networks": table, "optimisers": compare_optimisers(), "fresh seed": FRESH_SEED}
    text = json.dumps(content | describe_run(time.process_time() - began), indent=1)
    write_atomically(RESULTS / "poster_accuracy.json", f"{text}\n".encode())


if __name__ == "__main__":
    for chosen in sys.argv[1:] or RUNS:
        train_if_stale(chosen)
    if not sys.argv[1:]:
        write_table()
