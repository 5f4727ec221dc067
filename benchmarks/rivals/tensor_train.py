"""fpcross: Chebyshev grids in tensor-train form, with a cross approximation at each time step.

It takes only equal, independent noise on every axis, so the cases have that. It is told a box and
the drift's derivatives, keeps no history, and is judged at the last time alone.
"""

import time

from cross_cases import Case
from studies import Record


def fpcross(case: Case, setting: tuple[int, int, float], seed: int) -> Record:
    """`setting` is the nodes an axis, the time steps and the accuracy of each truncation."""
    from fpcross import Equation, FPCross

    class Problem(Equation):
        def f(self, x, t):
            return case.drift(x)

        def f1(self, x, t):
            return case.slopes(x)

    nodes, steps, accuracy = setting
    began = time.perf_counter()
    problem = Problem(case.dimension, accuracy)
    problem.set_grid(nodes, -case.half_width, case.half_width)
    problem.set_grid_time(steps, case.t_max)
    problem.set_coef_pdf(case.first_variance)
    problem.init()
    solver = FPCross(problem, with_log=False)
    solver.solve()
    return {"work_seconds": time.perf_counter() - began, **case.errors(solver.get)}
