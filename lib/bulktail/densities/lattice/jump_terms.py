"""Where jumps carry each unit's mass: the integral term that both equations share."""

import numpy as np
import torch
from torch import Tensor

from bulktail.densities.equations import JumpMean, size_symbols
from bulktail.densities.lattice.operators import Term
from bulktail.densities.sde import SDE
from bulktail.densities.units import Layer, Units, gaussian


class Arrivals:
    """An equation's term `rate * mean`, whose jumps move each x by (offset + slope x) Y.

    By Parseval's identity its least-squares matrix is the same for the density and for the chf,
    and in the state space it needs no chf of Y, which scipy does not provide.
    """

    def __init__(self, sde: SDE, rate: float, mean: JumpMean) -> None:
        jumps = sde.jumps[size_symbols(sde).index(mean.args[1])]
        self.rate, self.size = rate, jumps.size
        self.moves: dict[int, tuple[float, float]] = {}
        for axis, (x, coefficient) in enumerate(zip(sde.state, jumps.coefficient, strict=True)):
            slope = coefficient.diff(x)
            if coefficient.free_symbols - {x} or not slope.is_number:
                raise ValueError(
                    f"solve needs each jump coefficient to be a + b times its own coordinate, but "
                    f"that of {x} is {coefficient}. sde.simulate takes any coefficient"
                )
            if not coefficient.is_zero:
                self.moves[axis] = float(coefficient.subs(x, 0)), float(slope)

    def terms(self, layer: Layer) -> list[Term]:
        edges = [_size_edges(layer[axis], *move) for axis, move in self.moves.items()]
        sizes, probabilities = map(torch.tensor, self.size.quadrature(np.concatenate(edges)))
        matter = probabilities > 1e-14
        sizes, rates = sizes[matter].double(), self.rate * probabilities[matter].double()
        if len(self.moves) == 1:
            ((axis, move),) = self.moves.items()
            units = layer[axis]
            chunk = max(1, 2**17 // len(units) ** 2)
            pairs = zip(sizes.split(chunk), rates.split(chunk), strict=True)
            total = sum(torch.tensordot(r, _landings(units, *move, y), 1) for y, r in pairs)
            return [Term({axis: units.in_basis(torch.as_tensor(total))})]
        landings = {
            axis: layer[axis].in_basis(_landings(layer[axis], *move, sizes))
            for axis, move in self.moves.items()
        }
        return [
            Term({axis: matrices[i] for axis, matrices in landings.items()}, rate)
            for i, rate in enumerate(rates)
        ]


def _landings(units: Units, offset: float, slope: float, sizes: Tensor) -> Tensor:
    """For each size, the overlap of every unit (rows) with every unit after the jump."""
    sizes = sizes[:, None, None]
    centres = units.centres + (offset + slope * units.centres) * sizes
    variances = units.variances * (1 + slope * sizes) ** 2 if slope else units.variances
    return gaussian(units.centres[:, None] - centres, units.variances[:, None] + variances)


def _size_edges(units: Units, offset: float, slope: float) -> np.ndarray:
    """Jump sizes close enough together that every overlap is smooth between them."""
    centres, variances = units.centres.numpy(), units.variances.numpy()
    lever = offset + slope * centres
    moving = lever != 0
    sizes = (centres[:, None] - centres[moving]) / lever[moving]
    widths = np.sqrt(variances[:, None] + variances[moving] * (1 + slope * sizes) ** 2)
    # Rounding to powers of two makes most of the N^2 candidates coincide.
    grain = 2.0 ** np.floor(np.log2(2 * widths / np.abs(lever[moving])))
    below = np.floor(sizes / grain) * grain
    return np.unique([below, below + grain])
