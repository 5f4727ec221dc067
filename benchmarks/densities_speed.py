"""The poster's Duffing oscillator by each method, timed one after another on a quiet machine.

Needs the `peers` extra. Every run is in a new process, so that each pays for its own compilation.
"""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from densities_accuracy import SOURCE
from densities_cases import POSTER_START, duffing
from scipy.interpolate import RectBivariateSpline
from scipy.ndimage import gaussian_filter
from studies import Record, resume, source_hash

import bulktail as bt
from bulktail.densities.reference import GridLaw, spectral_oscillator

TIMES = [0.25, 0.5, 0.75, 1.0]
REPEATS = 3


def spectral(**grid: object) -> list[GridLaw]:
    def noise(u: np.ndarray) -> np.ndarray:
        return -np.pi * u**2 / 2

    return spectral_oscillator(lambda x: -x - x**3, 0.5, noise, POSTER_START.pdf, TIMES, **grid)


def errors_on_grid(laws: list[GridLaw]) -> list[float]:
    """A grid's error at its own nodes, which spares it any error of interpolation."""
    errors = []
    for law, truth in zip(laws, spectral(), strict=True):
        spline = RectBivariateSpline(truth.x1, truth.x2, truth.density, kx=5, ky=5)
        errors.append(law.l1_distance(lambda points, f=spline, g=law: f(g.x1, g.x2)))
    return errors


def network(tol: float | None, seed: int) -> Record:
    began = time.perf_counter()
    law = bt.solve(duffing().sde, 1.0, tol=tol, seed=seed, progress=False)
    seconds = time.perf_counter() - began
    pairs = zip(TIMES, spectral(), strict=True)
    errors = [truth.l1_distance(lambda x, t=t: law.pdf(x, t)) for t, truth in pairs]
    return {"solve_seconds": seconds, "errors": errors}


def py_pde(cells: int, seed: int) -> Record:
    import pde

    began = time.perf_counter()
    grid = pde.CartesianGrid([(-4.5, 4.5), (-12, 12)], cells)
    density = pde.ScalarField(grid, POSTER_START.pdf(grid.cell_coords))
    equation = pde.PDE(
        {"f": f"-y * d_dx(f) + (x + x**3 + y / 2) * d_dy(f) + f / 2 + {np.pi / 2} * d2_dy2(f)"},
        bc={"value": 0},
    )
    solver = pde.solvers.RungeKuttaSolver(equation, adaptive=True)
    stepper = solver.make_stepper(density, dt=1e-4)
    stepper(density.copy(), 0.0, 1e-6)
    compiled = time.perf_counter()
    laws = []
    for t in TIMES:
        stepper(density, t - 0.25, t)
        laws.append(GridLaw(*grid.axes_coords, density.data.copy()))
    seconds = time.perf_counter() - began
    return {
        "solve_seconds": seconds,
        "compile_seconds": compiled - began,
        "errors": errors_on_grid(laws),
    }


def monte_carlo(paths: int, seed: int) -> Record:
    """A binned kernel estimate, given for free the bandwidth that turns out best."""
    began = time.perf_counter()
    draws = duffing().sde.simulate(paths, TIMES, seed)
    seconds = time.perf_counter() - began
    errors = []
    for sample, truth in zip(draws, spectral(), strict=True):
        edges = [np.append(x, 2 * x[-1] - x[-2]) - (x[1] - x[0]) / 2 for x in (truth.x1, truth.x2)]
        heights = np.histogram2d(*sample.T, edges)[0] / (paths * truth.cell)
        smoothed = [gaussian_filter(heights, width) for width in np.geomspace(0.5, 5, 13)]
        errors.append(min(truth.l1_distance(lambda points, f=f: f) for f in smoothed))
    return {"solve_seconds": seconds, "errors": errors}


def split_step(cells: int, seed: int) -> Record:
    began = time.perf_counter()
    laws = spectral(half_widths=(5.0, 16.0), shape=(cells, cells), dt=2 / cells)
    return {"solve_seconds": time.perf_counter() - began, "errors": errors_on_grid(laws)}


METHODS = {
    "Lattice network": (network, [None, 2e-2, 1e-4]),
    "py-pde": (py_pde, [160, 320]),
    "Monte Carlo": (monte_carlo, [10_000, 100_000, 1_000_000]),
    "Split-step Fourier": (split_step, [32, 48, 64]),
}


def measure(method: str, setting: float | None, seed: int) -> Record:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(METHODS[method][0], setting, seed).result()


if __name__ == "__main__":
    jobs = [
        {"method": method, "setting": setting, "seed": seed}
        for method, (_, settings) in METHODS.items()
        for setting in settings
        for seed in range(REPEATS)
    ]
    resume("densities_speed", jobs, measure, f"{SOURCE}-{source_hash([Path(__file__)])}")
