"""What an SDE's symbols alone say about each coordinate: its moments, and a bound below."""

import numpy as np
import sympy as sp

from bulktail.densities.sde import SDE
from bulktail.densities.snapshot import Coordinate
from bulktail.densities.symbolic import t


def describe_coordinates(sde: SDE) -> list[Coordinate]:
    return [
        Coordinate(x.name, None if np.isinf(order) else int(order), 0.0 if positive else None)
        for x, order, positive in zip(
            sde.state, _finite_moments(sde), sde.stays_positive, strict=True
        )
    ]


def _finite_moments(sde: SDE) -> list[float]:
    """A heavy tail passes from a start or a jump size to every coordinate that it drives."""
    orders = [law.finite_moments for law in sde.initial.marginals]
    for _ in sde.state:
        for i in range(sde.dimension):
            kicks = [jumps for jumps in sde.jumps if not jumps.coefficient[i].is_zero]
            inputs = sp.Tuple(
                sde.drift[i], *sde.diffusion[i, :], *(j.coefficient[i] for j in kicks)
            )
            drivers = [orders[sde.state.index(x)] for x in inputs.free_symbols - {t}]
            orders[i] = min([orders[i], *drivers, *(j.size.finite_moments for j in kicks)])
    return orders
