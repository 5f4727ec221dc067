"""One loss and gradient of the poster's two Duffing networks, at their trained weights.

The density's loss leaves out c'/c, as all but the last steps of training do. 384 points are a step
of our training, and 50,000 one of the authors'.
"""

import timeit
from functools import partial

import numpy as np
import torch
from densities_races import race_source
from poster_accuracy import RUNS, saved
from races import Runner, race
from rivals.nested_autograd import Nested
from studies import Record

from bulktail.densities.mlp import Emphasis, Perceptron

POINTS = [384, 5_000, 50_000]


def gradient(name: str, kind: type[Perceptron], points: int, seed: int) -> Record:
    """The median step, on the number of threads that suits this method best."""
    loss, ours = RUNS[name]().loss, Perceptron.from_arrays(saved(name).arrays)
    layers = [layer.requires_grad_() for layer in ours.layers]
    (batch,) = loss.draw(ours, (1, points), np.random.default_rng(seed))
    network = kind(ours.box, layers, ours.gain)

    def step(network: Perceptron = network) -> tuple[float, torch.Tensor]:
        total = loss.total(network, batch, Emphasis(), effort=0)
        return total.item(), torch.cat([g.flatten() for g in torch.autograd.grad(total, layers)])

    seconds = {}
    for threads in sorted({1, torch.get_num_threads()}):
        torch.set_num_threads(threads)
        times = timeit.repeat(step, number=1, repeat=max(4, 40_000 // points))
        seconds[threads] = float(np.median(times[1:]))
    threads = min(seconds, key=seconds.get)

    # The other method must agree, to within what single precision leaves of a small residual.
    other = Nested if kind is Perceptron else Perceptron
    (value, slope), (their_value, their_slope) = step(), step(other(ours.box, layers, ours.gain))
    gaps = abs(value / their_value - 1), float((slope - their_slope).norm() / slope.norm())
    assert gaps[0] < 1e-3 and gaps[1] < 3e-2, gaps  # noqa: PT018
    return {
        "work_seconds": seconds[threads],
        "threads": threads,
        "loss": value,
        "loss_gap": gaps[0],
        "gradient_gap": gaps[1],
    }


RUNNERS = [
    Runner(work, method, partial(gradient, name, kind), POINTS, repeats=1)
    for work, name in {"Density, 6 x 50": "duffing_pdf", "Chf, 5 x 50": "duffing_chf"}.items()
    for method, kind in {"Taylor series": Perceptron, "Nested autograd": Nested}.items()
]

if __name__ == "__main__":
    race("gradient", RUNNERS, race_source(["gradient_speed", "rivals/nested_autograd"], ["mlp"]))
