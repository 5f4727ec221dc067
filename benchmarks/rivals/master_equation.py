"""fplanck on the Duffing oscillator: hops between cells, and the exponential of their matrix.

It needs noise along every axis, and the displacement has none. It is given a negligible amount,
and the force that makes each cell's mean velocity exact, which is the upwind scheme. That is of
order 1, so the grid has four times more cells along the displacement. The box is py-pde's.
Building the matrix, a loop in Python, is counted as compilation.
"""

import time

import numpy as np
from duffing_cases import POSTER, TIMES, error_on_grid
from rivals.finite_differences import HALF_WIDTHS
from scipy.constants import Boltzmann
from studies import Record

from bulktail.densities.reference import GridLaw

_DIFFUSIONS = np.array([1e-6, POSTER.noise**2 / 2])
_ASPECT = 4


def fplanck(cells: int, seed: int) -> Record:
    from fplanck import fokker_planck

    # fplanck 0.2.2 calls this name, which NumPy 2 dropped.
    np.product = np.prod  # noqa: NPY003, NPY201
    extent = 2 * np.array(HALF_WIDTHS)
    steps = extent / [cells, cells // _ASPECT]

    def force(x: np.ndarray, v: np.ndarray) -> np.ndarray:
        scale = (2 * _DIFFUSIONS / steps)[:, None, None]
        return scale * np.arcsinh(np.stack([v, POSTER.force(x) - POSTER.damping * v]) / scale)

    began = time.perf_counter()
    solver = fokker_planck(
        temperature=_DIFFUSIONS / Boltzmann, drag=1, extent=extent, resolution=steps, force=force
    )
    built = time.perf_counter()
    _, masses = solver.propagate_interval(
        lambda *x: POSTER.start.pdf(np.stack(x, -1)), TIMES[-1], Nsteps=len(TIMES) + 1
    )
    return {
        "work_seconds": time.perf_counter() - built,
        "compile_seconds": built - began,
        "error": error_on_grid([GridLaw(*solver.axes, m / steps.prod()) for m in masses[1:]]),
    }
