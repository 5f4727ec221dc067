"""The EV-GAN paper's protocol: score 200 checkpoints against the training data, and keep the best.

It serves to reproduce the paper's tables. A score that picked its own winner flatters it.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bulktail.extremes.isolation import isolated
from bulktail.extremes.measures import kendall_pseudo_observations
from bulktail.extremes.networks.shallow import ShallowNetwork
from bulktail.extremes.tables import Data, as_matrix
from bulktail.extremes.tails import log_qq
from bulktail.extremes.training.game import train

CHECKPOINTS, STEPS_BETWEEN = 200, 5
LEVELS = {"MSLE(0.90)": 0.9, "MSLE(0.95)": 0.95, "MSLE(0.99)": 0.99}
_VALUES_PER_CHUNK = 2**13


class Scoreboard:
    """`msle` and `ake` of many samples against one table, and the best sample by each score."""

    def __init__(self, data: Data) -> None:
        values, _ = as_matrix(data)
        self._tail_sizes = {name: len(log_qq(values, at)[0]) for name, at in LEVELS.items()}
        self._observed = self._summaries(values)
        self.scores: dict[str, list[float]] = {name: [] for name in self._observed}
        self.winners: dict[str, np.ndarray] = {}

    def add(self, sample: np.ndarray) -> None:
        for name, summary in self._summaries(sample).items():
            gaps = abs(summary - self._observed[name])
            score = float(np.mean(gaps if name == "AKE" else gaps**2))
            if score < min(self.scores[name], default=np.inf):
                self.winners[name] = sample
            self.scores[name].append(score)

    def best(self) -> dict[str, float]:
        return {name: min(scores) for name, scores in self.scores.items()}

    def mean(self) -> dict[str, float]:
        return {name: float(np.mean(scores)) for name, scores in self.scores.items()}

    def _summaries(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        logs = log_qq(rows, min(LEVELS.values()))[1]
        summaries = {name: logs[:size] for name, size in self._tail_sizes.items()}
        if rows.shape[1] > 1:
            summaries["AKE"] = np.sort(kendall_pseudo_observations(rows))
        return summaries


class Run(NamedTuple):
    """One training run. `network` is what `fit_generator` makes of it, with nothing selected."""

    network: ShallowNetwork
    #: The checkpoints on one draw of noise, which is how the authors' code scores them.
    same_noise: Scoreboard
    #: The checkpoints, each on its own draw; empty unless asked for.
    fresh_noise: Scoreboard


def score_samples(data: Data, samples: Iterable[np.ndarray]) -> Scoreboard:
    board = Scoreboard(data)
    for sample in samples:
        board.add(sample)
    return board


def score_checkpoints(
    data: Data, kind: type[ShallowNetwork], seed: int, fresh_noise: bool = False
) -> Run:
    """Train on the CPU as `fit_generator` does with this seed, scoring every fifth step."""
    values, layout = as_matrix(data)
    rng, scoring = np.random.default_rng(seed), np.random.default_rng([seed, 1])
    cpu = torch.device("cpu")

    def noise() -> list[tuple[Tensor, Tensor, Tensor]]:
        survival = torch.from_numpy(1 - scoring.random(values.shape)).float()
        chunks = survival.split(_VALUES_PER_CHUNK // values.shape[1])
        return [(chunk, *in_single.gain_and_fixed(chunk)) for chunk in chunks]

    def rows(current: ShallowNetwork, chunks: list[tuple[Tensor, Tensor, Tensor]]) -> np.ndarray:
        outputs = [current.combine(current.hidden(z), *untrained) for z, *untrained in chunks]
        return run.network.to_data(torch.cat(outputs).double()).numpy()

    @torch.no_grad()
    def watch(steps: int, current: ShallowNetwork) -> None:
        if steps % STEPS_BETWEEN == 0:
            run.same_noise.add(rows(current, kept))
            if fresh_noise:
                run.fresh_noise.add(rows(current, noise()))

    with isolated(cpu, gradients=True):
        run = Run(kind.untrained(values, layout, rng), Scoreboard(values), Scoreboard(values))
        in_single = run.network.on(cpu).float()
        kept = noise()
        train(run.network, values, rng, cpu, progress=False, watch=watch)
    return run
