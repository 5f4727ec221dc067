"""A trained perceptron as a law: its density on a mesh, held by a lattice of Gaussian units."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from bulktail.densities.mixture import Mixture
from bulktail.densities.mlp.chf_loss import chf_at
from bulktail.densities.mlp.perceptron import Perceptron
from bulktail.densities.units import Units, along_each

_UNITS_AN_AXIS = {1: 256, 2: 96}
_FREQUENCIES_AN_AXIS = {1: 1025, 2: 161}


def on_mesh(perceptron: Perceptron, axes: Sequence[np.ndarray], time: float) -> Tensor:
    """The inputs at one time, on the product of one list of points an axis."""
    mesh = np.stack(np.meshgrid(*axes, [time], indexing="ij"), axis=-1)
    return perceptron.layers[0].new_tensor(mesh[..., 0, :])


class MlpNetwork:
    """`perceptron` gives v or the chf, as `equation` is "pdf" or "chf".

    `extent` has a row (lower, upper) for each coordinate, between which the mass lies.
    """

    kind: ClassVar[str] = "mlp"

    def __init__(self, perceptron: Perceptron, equation: str, extent: ArrayLike) -> None:
        self.perceptron, self.equation = perceptron.to("cpu", torch.float64), equation
        self.extent = np.array(extent, dtype=float)

    @property
    def t_max(self) -> float:
        return float(self.perceptron.box[-1, 1])

    @property
    def dimension(self) -> int:
        return len(self.extent)

    def chf(self, axes: Sequence[np.ndarray], time: float) -> np.ndarray:
        """The outputs of a network trained on the chf, on a mesh of frequencies in its box."""
        return chf_at(self.perceptron, on_mesh(self.perceptron, axes, time)).numpy()

    def density(self, axes: Sequence[np.ndarray], time: float) -> np.ndarray:
        """The density on an even mesh that covers `extent`. That of v is 0 outside its box."""
        if self.equation == "pdf":
            points, box = on_mesh(self.perceptron, axes, time), torch.tensor(self.perceptron.box)
            inside = (points.clamp(*box.T) - points).abs().le(1e-9 * box.diff().T).all(-1)
            v = torch.full(inside.shape, torch.inf, dtype=points.dtype)
            v[inside] = self.perceptron(points[inside])
            cell = np.prod([x[1] - x[0] for x in axes])
            return v.flatten().neg().softmax(0).reshape(v.shape).numpy() / cell
        count = _FREQUENCIES_AN_AXIS[self.dimension]
        frequencies = [np.linspace(-top, top, count) for top in self.perceptron.box[:-1, 1]]
        waves = [
            torch.tensor(np.exp(-1j * np.outer(x, u)) * (u[1] - u[0]) / (2 * np.pi))
            for x, u in zip(axes, frequencies, strict=True)
        ]
        return along_each(waves, torch.tensor(self.chf(frequencies, time) + 0j)).real.numpy()

    def at(self, time: float) -> Mixture:
        layer, axes, fits = zip(*self._lattice, strict=True)
        weights = along_each(list(fits), torch.tensor(self.density(axes, time)))
        return Mixture(layer, weights / weights.sum())

    @cached_property
    def _lattice(self) -> list[tuple[Units, np.ndarray, Tensor]]:
        """For each axis: units, a mesh, and the least-squares map from that mesh to weights."""
        parts = []
        for lower, upper in self.extent:
            centres, gap = np.linspace(lower, upper, _UNITS_AN_AXIS[self.dimension], retstep=True)
            units = Units(centres, np.full_like(centres, gap))
            x = units.subdivided(2, margin=0)
            parts.append((units, x, torch.linalg.pinv(units(torch.tensor(x)))))
        return parts

    def arrays(self) -> dict[str, np.ndarray]:
        return {**self.perceptron.arrays(), f"{self.equation}.extent": self.extent}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "MlpNetwork":
        equation = "pdf" if "pdf.extent" in arrays else "chf"
        return cls(Perceptron.from_arrays(arrays), equation, arrays[f"{equation}.extent"])
