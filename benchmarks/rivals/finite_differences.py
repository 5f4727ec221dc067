"""py-pde on the Duffing oscillator: central differences of order 2, compiled by numba.

It is given a tight box, [-3.8, 3.8] x [-10.5, 10.5], which leaves out a mass of 1e-4, and square
grids, which erred least among the shapes tried. Its Runge-Kutta steps are fixed at the limit of
stability: the error is all spatial, so adaptive steps only add work and compilation.
"""

import math
import time

import numpy as np
from duffing_cases import POSTER, TIMES, error_on_grid
from studies import Record

from bulktail.densities.reference import GridLaw

HALF_WIDTHS = (3.8, 10.5)
_STABLE_RADIUS = 2.7


def py_pde(cells: int, seed: int) -> Record:
    import pde

    began = time.perf_counter()
    grid = pde.CartesianGrid([(-w, w) for w in HALF_WIDTHS], cells)
    density = pde.ScalarField(grid, POSTER.start.pdf(grid.cell_coords))
    equation = pde.PDE(
        {"f": f"-y * d_dx(f) + (x + x**3 + y / 2) * d_dy(f) + f / 2 + {np.pi / 2} * d2_dy2(f)"},
        bc={"value": 0},
    )
    (x, y), (dx, dy) = HALF_WIDTHS, grid.discretization
    fastest = max(y / dx + (x + x**3 + y / 2) / dy, math.hypot(2 * np.pi / dy**2, y / dx))
    dt = TIMES[0] / math.ceil(TIMES[0] * fastest / _STABLE_RADIUS)
    solver = pde.solvers.RungeKuttaSolver(equation, backend="numba", adaptive=False)
    stepper = solver.make_stepper(density, dt=dt)
    stepper(density.copy(), 0.0, dt)
    compiled, laws = time.perf_counter(), []
    for t in TIMES:
        stepper(density, t - TIMES[0], t)
        laws.append(GridLaw(*grid.axes_coords, density.data.copy()))
    return {
        "work_seconds": time.perf_counter() - compiled,
        "compile_seconds": compiled - began,
        "error": error_on_grid(laws),
    }
