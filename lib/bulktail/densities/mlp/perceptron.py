"""A plain tanh network on a box of space and time."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bulktail.densities.mlp.leibniz import Powers, layout
from bulktail.densities.mlp.taylor import Scales, propagate


class Blended(NamedTuple):
    """Some derivatives; a weighted sum of others, which costs as one; values at plain points."""

    wanted: list[Tensor]
    total: Tensor | float
    plain: Tensor


class Perceptron:
    """`box` has a row (lower, upper) for each input, time last, and is mapped onto [-1, 1].

    Each of `layers` is a matrix of weights whose last row is the bias. The output is multiplied
    by `gain`; two outputs are the parts of one complex number.
    """

    def __init__(self, box: np.ndarray, layers: Sequence[Tensor], gain: float = 1.0) -> None:
        self.box, self.layers, self.gain = np.array(box, dtype=float), list(layers), gain
        self._centre = layers[0].new_tensor(self.box.mean(1))
        self._stretch = layers[0].new_tensor(2 / np.ptp(self.box, axis=1))

    @classmethod
    def random(
        cls,
        box: np.ndarray,
        hidden: Sequence[int],
        outputs: int,
        seed: int | None,
        gain: float = 1.0,
        sharpness: float | Sequence[float] = 1.0,
    ) -> "Perceptron":
        """Glorot's start, but each first unit turns inside the box, `sharpness` fast an input."""
        rng = np.random.default_rng(seed)
        first = rng.standard_normal((len(box), hidden[0])) * np.reshape(sharpness, (-1, 1))
        layers = [np.vstack([first, (first * rng.uniform(-1, 1, first.shape)).sum(0)])]
        for m, n in pairwise([*hidden, outputs]):
            layers.append(np.vstack([rng.normal(0, math.sqrt(2 / (m + n)), (m, n)), np.zeros(n)]))
        layers[-1] *= 0.01
        return cls(box, [torch.tensor(layer, dtype=torch.float32) for layer in layers], gain)

    def to(self, device: torch.device | str, dtype: torch.dtype) -> "Perceptron":
        """A copy."""
        layers = [layer.detach().to(device, dtype, copy=True) for layer in self.layers]
        return Perceptron(self.box, layers, self.gain)

    def __call__(self, points: Tensor) -> Tensor:
        values = (points.flatten(0, -2) - self._centre) * self._stretch
        for layer in self.layers[:-1]:
            values = torch.addmm(layer[-1], values, layer[:-1], beta=2, alpha=2).sigmoid() * 2 - 1
        last = self.layers[-1]
        return self._output(torch.addmm(last[-1], values, last[:-1])).reshape(points.shape[:-1])

    def derivatives(self, points: Tensor, wanted: Sequence[Powers]) -> list[Tensor]:
        """One tensor for each of `wanted`, which counts the differentiations in each input."""
        rows = points.flatten(0, -2)
        found = self.blended(rows, wanted, {}, rows[:0]).wanted
        return [derivative.view(points.shape[:-1]) for derivative in found]

    def blended(
        self,
        points: Tensor,
        wanted: Sequence[Powers],
        blend: Mapping[Powers, Tensor],
        plain: Tensor,
    ) -> Blended:
        """All that a loss needs, in one pass. `blend` has a real weight for each of `points`."""
        plan = layout(tuple(wanted), tuple(blend))
        weights = torch.stack(list(blend.values()), 1) if blend else points[:, :0]
        inputs = plain - self._centre, points - self._centre, weights
        scales = Scales(self._stretch[:, None], self.gain)
        values, *slices = propagate(self.layers, scales, plan, *inputs)
        derivatives = [slices[plan.terms.index(powers)] for powers in wanted]
        return Blended(derivatives, slices[-1] if blend else 0.0, values)

    def _output(self, values: Tensor) -> Tensor:
        values = values * self.gain
        return values[..., 0] if values.shape[-1] == 1 else torch.view_as_complex(values)

    def arrays(self) -> dict[str, np.ndarray]:
        layers = {f"layer.{i}": w.detach().cpu().numpy() for i, w in enumerate(self.layers)}
        return {"box": self.box, "gain": np.array([self.gain]), **layers}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Perceptron":
        depth = sum(name.startswith("layer.") for name in arrays)
        layers = [torch.tensor(arrays[f"layer.{i}"]) for i in range(depth)]
        return cls(arrays["box"], layers, float(arrays["gain"][0]))
