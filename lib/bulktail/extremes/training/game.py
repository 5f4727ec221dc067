"""The game itself: both players step at once, and the generator's last weights are averaged."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from bulktail.extremes.columns import closest_columns
from bulktail.extremes.training.adam import Adam
from bulktail.extremes.training.bend import BendCritic
from bulktail.extremes.training.discriminator import Discriminator
from bulktail.extremes.training.natural import inverse_metric, natural_step
from bulktail.extremes.training.tail_noise import TailNoise
from bulktail.runtime import progress_bar

if TYPE_CHECKING:
    from bulktail.extremes.networks.shallow import ShallowNetwork

STEPS = 1000
BATCH = 1024
_METRIC_EVERY, _METRIC_BATCHES = 40, 8
_COLUMNS_AT_ONCE = 16
_AVERAGED_SHARE = 0.3
_BEND_START = 1.6
_INNER_RATE, _OUTER_RATE = 1.5e-3, 0.1
_DIRECTION_RATE, _JUDGE_RATE = 0.01, 0.5


class Game:
    """A generator and its adversaries, in single precision on one device."""

    def __init__(
        self,
        network: ShallowNetwork,
        values: np.ndarray,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        rows, columns = values.shape
        real = network.compress(network.from_data(torch.from_numpy(values))).numpy()
        levels = knot_levels(rows, network.power_tail)
        self.network = copy.deepcopy(network).to(device, torch.float32)
        both_ends, pairs = not network.power_tail, _close_pairs(values)
        self.discriminator = Discriminator(real, levels, both_ends, pairs, rng).to(device)
        self.judges = [self.discriminator.ramp_weights, self.discriminator.hidden_weights]
        self.bend_critic = None
        if network.power_tail:
            self.bend_critic = BendCritic(columns, start=_BEND_START * (1 - levels[-1])).to(device)
            self.judges.append(self.bend_critic.weights)

        batches = STEPS + _METRIC_BATCHES
        self.noise = TailNoise(BATCH, columns, batches, both_ends, rng, device)
        self._batches = self._prepare(max(1, _COLUMNS_AT_ONCE // columns))
        passes = max(1, min(16, STEPS * BATCH // rows))
        shuffled = np.concatenate([rng.permutation(rows) for _ in range(passes)])
        size = min(BATCH, rows)
        whole = shuffled[: len(shuffled) // size * size]
        self.real_rows = torch.tensor(whole.reshape(-1, size), device=device)

        self.inner_steps = Adam([self.network.inner, self.network.bias], momentum=0.5)
        self.direction_steps = Adam([self.discriminator.directions], momentum=0.5, maximize=True)
        self.inverse_metric = self._measure(0)

    def step(self, index: int) -> None:
        network, directions = self.network, self.discriminator.directions
        survival, weights, *untrained = next(self._batches)
        generated = network.compress(network.combine(network.hidden(survival), *untrained))
        real_rows = self.real_rows[index % len(self.real_rows)]
        advantage = self.discriminator.advantage(real_rows, generated, weights)
        if self.bend_critic is not None:
            advantage = advantage + self.bend_critic.advantage(generated, weights)
        inner, bias, outer, of_directions, *of_judges = torch.autograd.grad(
            advantage, [network.inner, network.bias, network.outer, directions, *self.judges]
        )

        pace = min(1, (index + 1) / 50, 2 * (1 - index / STEPS) + 0.03)
        self.inner_steps.step([inner, bias], pace * _INNER_RATE)
        self.direction_steps.step([of_directions], _DIRECTION_RATE)
        with torch.no_grad():
            network.outer.sub_(natural_step(outer, self.inverse_metric), alpha=pace * _OUTER_RATE)
            # A judge's gradient is its best reply, which momentum would make it circle.
            for judge, best_reply in zip(self.judges, of_judges, strict=True):
                judge.add_(best_reply - judge, alpha=_JUDGE_RATE)
        if (index + 1) % _METRIC_EVERY == 0:
            self.inverse_metric = self._measure(index)

    def _prepare(self, count: int) -> Iterator[tuple[Tensor, ...]]:
        """Each step's noise, weights and untrained terms. Small batches are cheaper together."""
        for first in range(0, STEPS, count):
            survival, weights = self.noise.batch(first, count)
            parts = survival, weights, *self.network.gain_and_fixed(survival)
            yield from zip(*(part.split(BATCH) for part in parts), strict=True)

    def _measure(self, index: int) -> Tensor:
        survival, weights = self.noise.batch(index, _METRIC_BATCHES)
        scores = self.discriminator.scores
        return inverse_metric(self.network, scores, survival, weights / _METRIC_BATCHES)


def train(
    network: ShallowNetwork,
    values: np.ndarray,
    rng: np.random.Generator,
    device: torch.device,
    progress: bool,
    watch: Callable[[int, ShallowNetwork], None] | None = None,
) -> None:
    """Play the game, and leave in `network` the mean of its last weights. Nothing is selected.

    After each step, `watch` is shown the number of steps so far and the generator as it stands.
    """
    game = Game(network, values, rng, device)
    current = [weight.detach() for weight in game.network.parameters()]
    means = [torch.zeros_like(weight) for weight in current]
    first_averaged = round(STEPS * (1 - _AVERAGED_SHARE))
    with progress_bar(STEPS, "Training the generator", progress) as bar:
        for index in range(STEPS):
            game.step(index)
            if index >= first_averaged:
                for mean, weight in zip(means, current, strict=True):
                    mean.lerp_(weight, 1 / (index - first_averaged + 1))
            if watch is not None:
                watch(index + 1, game.network)
            bar.update()
    for kept, mean in zip(network.parameters(), means, strict=True):
        kept.detach().copy_(mean)


def knot_levels(rows: int, power_tail: bool) -> np.ndarray:
    """The probabilities at which the discriminator has a knot, halving towards each end.

    A model that extrapolates stops where enough rows remain to fix a slope. One that cannot is
    shown the tail for as long as eight rows remain.
    """
    resolved = int(np.clip(np.log2(rows / 8), 3, 10))
    upper = min(resolved, max(5, int(np.log2(rows / 300)))) if power_tail else resolved
    lower = min(resolved, 6) if power_tail else resolved
    return np.r_[
        0.5 ** np.arange(lower, 1, -1), 0.375, 0.5, 0.625, 1 - 0.5 ** np.arange(2, upper + 1)
    ]


def _close_pairs(values: np.ndarray) -> np.ndarray:
    neighbours = closest_columns(values)
    pairs = {(min(m, k), max(m, k)) for m, others in enumerate(neighbours) for k in others}
    return np.array(sorted(pairs), dtype=np.int64).reshape(-1, 2)
