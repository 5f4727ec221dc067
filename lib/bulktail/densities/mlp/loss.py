"""What the poster's two losses share: collocation points in a box, and means of squares."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bulktail.densities.mlp.perceptron import Perceptron

Batch = dict[str, Tensor]


@dataclass(frozen=True)
class Emphasis:
    """How a training loss departs from the poster's, which the defaults give.

    The initial term counts `start` times. A point counts up to 1 + `bulk` times where the law is.
    Times are uniform numbers to the power `early`, and a share of the points crowd the `edges`.
    """

    start: float = 1.0
    bulk: float = 0.0
    early: float = 1.0
    edges: float = 0.0


UNWEIGHTED = Emphasis()


class Loss(ABC):
    """`box` has a row (lower, upper) for each coordinate or frequency, and then one for time."""

    box: np.ndarray
    outputs: int

    @abstractmethod
    def arrays(
        self, shape: tuple[int, int], rng: np.random.Generator, emphasis: Emphasis
    ) -> dict[str, np.ndarray]:
        """Points and all that is known at them, for `shape` = (batches, points in each)."""

    @abstractmethod
    def terms(
        self, network: Perceptron, batch: Batch, emphasis: Emphasis, effort: int
    ) -> dict[str, Tensor]:
        """The loss, term by term. `effort` refines any integral in it, and 0 leaves that out."""

    def total(self, network: Perceptron, batch: Batch, emphasis: Emphasis, effort: int) -> Tensor:
        return torch.stack(list(self.terms(network, batch, emphasis, effort).values())).sum()

    def draw(
        self,
        network: Perceptron,
        shape: tuple[int, int],
        rng: np.random.Generator,
        emphasis: Emphasis = UNWEIGHTED,
    ) -> list[Batch]:
        """Batches on the network's device. Many are drawn at once, so no step waits for numpy."""
        like = network.layers[0]
        tensors = {
            name: torch.tensor(array).to(
                like.device, like.dtype.to_complex() if np.iscomplexobj(array) else like.dtype
            )
            for name, array in self.arrays(shape, rng, emphasis).items()
        }
        return [{name: whole[i] for name, whole in tensors.items()} for i in range(shape[0])]

    def measure(
        self, network: Perceptron, points: int = 50_000, seed: int | None = None
    ) -> dict[str, float]:
        """The poster's unweighted terms and their total on uniform points, in double precision."""
        network = network.to(network.layers[0].device, torch.float64)
        (batch,) = self.draw(network, (1, points), np.random.default_rng(seed))
        terms = self.terms(network, batch, UNWEIGHTED, effort=3)
        values = {name: float(term) for name, term in terms.items()}
        return {**values, "total": sum(values.values())}

    def collocation(
        self, shape: tuple[int, int], rng: np.random.Generator, emphasis: Emphasis
    ) -> tuple[np.ndarray, np.ndarray]:
        """Points for the equation, and a quarter as many at time 0."""
        batches, size = shape
        unit = rng.random((batches, size + size // 4, len(self.box)))
        crowded = rng.random(unit.shape[:2]) < emphasis.edges
        unit[crowded, :-1] = np.sin(np.pi / 2 * unit[crowded, :-1]) ** 2
        unit[..., -1] **= emphasis.early
        unit[:, size:, -1] = 0
        points = self.box[:, 0] + unit * np.ptp(self.box, axis=1)
        return points[:, :size], points[:, size:]
