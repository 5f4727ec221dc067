"""The right-hand side of an equation, acting on the amplitudes of one hidden layer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from bulktail.densities.units import Layer, along

Factor = Tensor | Callable[[float], Tensor] | None


@dataclass
class Term:
    """A factor at each node, which may change with time, then a matrix along some axes."""

    matrices: dict[int, Tensor]
    factor: Factor = None


class Residual(Protocol):
    """An equation for the law, able to say how it moves the amplitudes of any hidden layer."""

    def terms(self, layer: Layer) -> list[Term]: ...


class Operator:
    """The rate of the amplitudes that leaves the least mean squared residual."""

    def __init__(self, terms: Sequence[Term], shape: Sequence[int], device: torch.device) -> None:
        self.shape, self.device = tuple(shape), device
        self.terms = [
            Term(
                {axis: matrix.to(device) for axis, matrix in term.matrices.items()},
                term.factor.to(device) if isinstance(term.factor, Tensor) else term.factor,
            )
            for term in _merged(terms)
        ]
        self.is_autonomous = not any(callable(term.factor) for term in self.terms)
        lengths = sum(self.shape[axis] + 30 for term in self.terms for axis in term.matrices)
        # In multiplications, with an allowance for memory traffic and for each call's overhead.
        self.cost = lengths * torch.Size(shape).numel() + 3e5 * (len(self.terms) + 1)
        self._probe: Tensor | None = None

    def __call__(self, amplitudes: Tensor, time: float) -> Tensor:
        total = None
        for term in self.terms:
            factor = term.factor(time).to(self.device) if callable(term.factor) else term.factor
            part = amplitudes if factor is None else amplitudes * factor
            for axis, matrix in term.matrices.items():
                part = along(matrix, part, axis)
            total = part if total is None else total.add_(part)
        return torch.zeros_like(amplitudes) if total is None else total

    def spectral_radius(self, time: float) -> float:
        """By power iteration, which later calls continue."""
        repeats = 6
        if self._probe is None:
            noise = torch.Generator().manual_seed(0)
            self._probe = torch.randn(self.shape, generator=noise, dtype=torch.float64)
            self._probe, repeats = self._probe.to(self.device), 24
        growth = []
        for _ in range(repeats):
            image = self(self._probe, time)
            growth.append(image.norm() / self._probe.norm())
            self._probe = torch.where(growth[-1] > 0, image / growth[-1], self._probe)
        return float(torch.stack(growth[-2:]).max())


def _merged(terms: Sequence[Term]) -> list[Term]:
    """Sum the terms that are one plain matrix along the same axis."""
    plain: dict[int, Tensor] = {}
    others = []
    for term in terms:
        if term.factor is None and len(term.matrices) == 1:
            ((axis, matrix),) = term.matrices.items()
            plain[axis] = plain.get(axis, 0) + matrix
        else:
            others.append(term)
    return [Term({axis: matrix}) for axis, matrix in plain.items()] + others
