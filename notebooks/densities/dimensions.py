# %% [markdown]
# # Four dimensions and more
#
# **Two oscillators have four coordinates, and five have ten. Can a network still give their law,
# and how would we know that it is right?** The poster of {cite:t}`uy2020` names an example in four
# dimensions but gives no parameters, so the examples here are ours, and none is a reproduction.
#
# Take the poster's Duffing oscillator, and join copies of it by springs of stiffness $k$:
#
# $$
# dX_i = V_i\,dt, \qquad
# dV_i = \Big[-X_i - X_i^3 - \tfrac12 V_i + k \sum_{j = i \pm 1} (X_j - X_i)\Big] dt
#        + \sqrt{\pi}\,dB_i .
# $$
#
# A lattice with 30 units an axis has 810,000 units in four dimensions and $6 \times 10^{14}$ in
# ten. So the units leave the lattice. In the **free network** each has its own weight, mean and
# covariance, all of which depend on time:
#
# $$
# f(x, t) = \sum_k w_k(t)\, N\big(x;\, m_k(t),\, P_k(t)\big).
# $$
#
# It is positive and has unit mass, and its marginals, moments and chf are closed forms. It has no
# favourite axes. Under a drift $a$ and a noise $b$, one unit alone would follow its moment
# equations,
#
# $$
# \dot m = \mathbb{E}\,a, \qquad
# \dot P = (\mathbb{E}\,\nabla a)\, P + P\, (\mathbb{E}\,\nabla a)^\top + \mathbb{E}\,b b^\top,
# $$
#
# with means taken under the unit. They are exact for a linear equation. A cubic drift bends a unit,
# and a Gaussian cannot bend. There are two remedies.
#
# - **Up to four dimensions, refit.** Over one short step the pdf equation can be solved at any
#   point, by following the drift back. A few hundred units are fitted to those values by least
#   squares, step after step.
# - **Above four, use many narrow units.** No affordable set of points covers ten dimensions. Tens
#   of thousands of units follow their moment equations, and each hands variance to its mean, by a
#   random draw, where it would otherwise grow wide enough to bend. This is a relative of Monte
#   Carlo, and its error also falls as one over the root of the number of units.
#
# {doc}`/book/dimensions` has the details and the limits.
#
# ## A small solve
#
# Here are two oscillators with $k = 1/2$. No option is set.

# %% tags=["setup", "remove-cell"]
# Installs the library where it is missing, as on Colab.
import glob
import importlib.util
import subprocess
import sys

if not importlib.util.find_spec("bulktail"):
    wheels = glob.glob("bulktail-*.whl")
    assert wheels, "Put the library's wheel here: `pip wheel --no-deps .` makes it in a clone"
    source = f"{wheels[0]}[notebooks]"
    subprocess.check_call([sys.executable, "-m", "pip", "install", source])
    importlib.invalidate_caches()

# %%
import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scipy.stats as st
import sympy as sp

import bulktail as bt
from bulktail import book, style

style.use_style()
x1, v1, x2, v2 = state = sp.symbols("x1 v1 x2 v2")
sde = bt.SDE(
    state,
    drift=[v1, -x1 - x1**3 - v1 / 2 + (x2 - x1) / 2, v2, -x2 - x2**3 - v2 / 2 + (x1 - x2) / 2],
    diffusion=sp.sqrt(sp.pi) * sp.Matrix([[0, 0], [1, 0], [0, 0], [0, 1]]),
    initial=st.multivariate_normal(np.zeros(4), np.kron(np.eye(2), [[1, 0.8], [0.8, 1]])),
)
law = book.cached(bt.solve, sde, t_max=1.0)
book.trained(f"The estimate of the joint L1 error is {law.error:.2g}.")

# %% tags=["hide-input"]
paths = sde.simulate(300_000, [1.0], seed=1)[0]
mean, cov = law.mean(1.0), law.cov(1.0)
fig, axes = plt.subplots(1, 2)
panels = [([0, 1], 5.5, "velocity $v_1$"), ([0, 2], 2.5, "displacement $x_2$")]
for ax, (pair, height, label) in zip(axes, panels, strict=True):
    edges = np.linspace(-2.5, 2.5, 41), np.linspace(-height, height, 41)
    simulated = np.histogram2d(*paths[:, pair].T, edges)[0] / len(paths)
    cell = np.diff(edges[0])[0] * np.diff(edges[1])[0]
    mesh = np.stack(np.meshgrid(*((e[1:] + e[:-1]) / 2 for e in edges), indexing="ij"), -1)
    network = law.marginal(pair, 1.0).pdf(mesh)
    gaussian = st.multivariate_normal(mean[pair], cov[np.ix_(pair, pair)]).pdf(mesh)
    assert np.abs(network * cell - simulated).sum() < np.abs(gaussian * cell - simulated).sum() / 2
    levels = network.max() * np.array([0.02, 0.15, 0.45, 0.8])
    ax.contourf(*mesh.T, simulated.T / cell, [*levels, 1], colors=["0.93", "0.85", "0.76", "0.66"])
    ax.contour(*mesh.T, network.T, levels, colors=style.BLUE, linewidths=1.3)
    ax.contour(*mesh.T, gaussian.T, levels, colors=style.ORANGE, linewidths=1, linestyles="--")
    ax.set(xlabel="displacement $x_1$", ylabel=label)
book.figure(
    fig,
    "dimensions-marginals",
    caption="""Two marginal densities of the coupled oscillators at $t = 1$, at the same four
    levels: the free network (blue lines), a histogram of 300,000 simulated paths
    (grey bands), and the Gaussian with the same mean and covariance (dashed).""",
    alt="Blue contours follow the squarish edges of grey bands, which dashed ellipses miss.",
)

# %% [markdown]
# The stiffening spring squares the law off. The network follows that, and a Gaussian cannot.
#
# ## Measured against the truth
#
# Paths cannot check a joint density in four dimensions to one per cent. The study in
# `benchmarks/dimensions_accuracy.py` uses three truths that share no code with the solver.
#
# - **Pair:** the equation above, and the same with each $\sqrt{\pi}\,dB_i$ replaced by jumps of
#   rate 2 and sizes $N(0, \pi/2)$. The truth is split-step Fourier on a grid in 4-D.
# - **Chain:** five oscillators with $k = 0.7$, judged by the worst marginal. The truth is a
#   histogram of four million paths, whose own noise of about 0.002 counts as error.
# - **Rotated:** two or five unlike oscillators, some with jumps, and no springs. The solver sees
#   only $Y = QX$ for a random orthogonal $Q$. The truth is the product of each oscillator's
#   spectral solution. In ten dimensions the error is the worst L1 along an original axis.
#
# Rotation makes every coefficient depend on every coordinate, so the solver can gain nothing from
# the independence that gives us the answer. No option was set in any solve.

# %% tags=["hide-input"]
results = Path("../../data/results")
runs = [
    r for d in ("four", "ten") for r in json.loads((results / f"dimensions_{d}.json").read_text())
]
names = {
    "pair": "Pair, 4-D",
    "pair-jumps": "Pair with jumps, 4-D",
    "rotated-4": "Rotated, 4-D",
    "chain": "Chain, 10-D",
    "rotated-10": "Rotated, 10-D",
}
runs.sort(key=lambda run: list(names).index(run["case"]))
study = pd.DataFrame(
    {
        "Seed": run["seed"],
        "Worst error": max(run["errors"]),
        "`law.error`": run["estimate"],
        "Gaussian": max(run["gaussian_errors"]),
        "$10^6$ paths": f"{run['kernel_error']:.4f}" if "kernel_error" in run else "",
        "CPU seconds": run["cpu_seconds"],
    }
    for run in runs
).set_axis(pd.Index([names[run["case"]] for run in runs], name="Case"))
assert (study["`law.error`"] > study["Worst error"] / 3).all()
targets = np.where(study.index.str.contains("4-D"), 2e-2, 1e-2)
assert (study["Worst error"] <= targets).all()
assert all(3 * max(run["errors"]) < run.get("kernel_error", np.inf) for run in runs)
book.table(study, ".4f")

# %% [markdown]
# The worst error is over seven times from 0.01 to 1. "Gaussian" is that of the normal law with the
# network's mean and covariance. "$10^6$ paths" is that of a kernel estimate at $t = 1$ alone, at
# the best of four bandwidths, chosen with the truth in hand. The times are on one thread.

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, sharey=True)
colours = dict(zip(names, plt.rcParams["axes.prop_cycle"].by_key()["color"], strict=False))
for run in runs:
    name, colour = names[run["case"]], colours[run["case"]]
    ax = left if "4-D" in name else right
    label = None if name in ax.get_legend_handles_labels()[1] else name
    ax.semilogy(run["times"], run["errors"], ".-", color=colour, label=label)
    ax.semilogy(run["times"], run["gaussian_errors"], "--", color=colour, linewidth=1)
    if "kernel_error" in run:
        ax.semilogy(1.0, run["kernel_error"], "x", color=colour)
for ax, target, label in (left, 2e-2, "joint"), (right, 1e-2, "worst marginal's"):
    ax.axhline(target, color=style.GREY, linewidth=0.8, zorder=0)
    ax.set(xlabel="time $t$", ylabel=f"{label} L1 error", ylim=(3e-4, 1))
    ax.legend(loc="lower right")
book.figure(
    fig,
    "dimensions-errors",
    caption="""True errors over time of the free network (solid), of the
    moment-matched Gaussian (dashed), and of a kernel estimate from a million paths (crosses).
    The grey lines are at 0.02 and 0.01.""",
    alt="The network's errors level off at or below the grey lines, far under the Gaussian's.",
)

# %% [markdown]
# In four dimensions the network is more than three times as accurate as a million paths. We aim
# at 0.02 there and at 0.01 in ten, and every case meets that. The pair with jumps is the hardest
# and by far the slowest: with no Brownian motion, the paths that have not yet jumped are wound into
# thin sheets that nothing smooths. Each case has one seed, so the spread between seeds is
# unmeasured. Only the rotated case in ten dimensions played no part in tuning the solver.
#
# A rotated coordinate is a sum of many independent parts, so it is nearly normal, and a Gaussian
# would pass a test on it. The original axes are the severe test.

# %% tags=["hide-input"]
curves = pd.DataFrame(next(run["marginal"] for run in runs if "marginal" in run))
curves = curves[curves["x"].abs() < 3]
fig, (left, right) = plt.subplots(1, 2)
left.plot(curves["x"], curves["true"], color="0.85", linewidth=6, label="spectral")
for column, line, label in ("network", "-", "free network"), ("gaussian", "--", "Gaussian"):
    left.plot(curves["x"], curves[column], line, label=label)
    right.plot(curves["x"], curves[column] - curves["true"], line)
left.set(xlabel="displacement of the third oscillator", ylabel="density", ylim=(None, 0.66))
right.set(xlabel="displacement of the third oscillator", ylabel="density minus the spectral one")
left.legend(loc="upper left")
book.figure(
    fig,
    "dimensions-rotated",
    caption="""The ten-dimensional rotated case at $t = 1$, along an original axis that the solver
    was not told: the free network, the moment-matched Gaussian, and the spectral solution for
    that oscillator alone.""",
    alt="The network lies on a flat-topped true density. The Gaussian is too peaked.",
)

# %% [markdown]
# ## What this does not show
#
# In ten dimensions only marginals are checked, and the joint density is not vouched for. If one
# marginal is all that you need, a histogram of simulated paths is as good and quicker: the chain's
# truth is one. Nor does the free network reach far tails. It refuses probabilities below half of
# `law.error`, where the lattice network in one or two dimensions goes to $10^{-5}$ and beyond.
#
# ## Things to try
#
# - Drop the cubic terms. How many units does `len(law.network.at(1.0))` count now, and why?
# - Start both oscillators at the point $(1, 0)$. How early can `law.pdf` be asked?
# - Stiffen the spring, and watch the correlation of $X_1$ and $X_2$ in `law.cov(t)`.
