# %% [markdown]
# # Pdf or chf? Network, grid or Monte Carlo?
#
# **Given an SDE and a question about it, which tool should you reach for?** This chapter sets
# the default network against the truth on many equations, and says when another tool is better.
# The runs are long, so they are stored: `make full ONLY=densities` repeats them.
#
# ## Which equation?
#
# | If the SDE has | Solve | Because |
# |---|---|---|
# | A drift or diffusion that is not polynomial | pdf | The chf has no closed equation |
# | A square-root diffusion | pdf | The chf's equation does not know of the boundary |
# | Jumps whose coefficient is not affine | pdf | The chf has no closed equation |
# | Other jumps, and a tanh network | chf | The jump term needs no integral over $x$ |
# | Anything else | Either | For the lattice network, they are one least-squares problem |
#
# `equation="auto"` takes the chf when there are jumps and nothing in this table forbids it.
#
# ## How accurate is the default?
#
# Each equation below is solved with no option set. The truth is a closed form, or a spectral or
# finite-volume solver that shares no code with the network; `benchmarks/densities_cases.py` has
# the parameters. The error is the worst at six times from $T/100$ to $T$, or at $T$ alone for the
# stationary case. The tail error is the largest relative error of `sf` at $T$, down to $10^{-6}$
# in one dimension and $10^{-5}$ in two.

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

# %% tags=["hide-input"]
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scipy.stats as st
import sympy as sp

import bulktail as bt
from bulktail import book, style
from bulktail.densities import exact

style.use_style()
results = Path("../../data/results")
study = pd.read_json(results / "densities_accuracy.json", precise_float=True)
assert study["error"].notna().all()
study["bound"] = study["tol"].fillna(2e-3)
drawn, tight = study["case"].str.startswith("Random"), study["tol"].notna()


def shown(rows, columns):
    formats = {
        "tol": ("`tol`", ".0e"),
        "metric": ("Metric", "s"),
        "error": ("True error", ".1e"),
        "estimate": ("`law.error`", ".1e"),
        "tail_error": ("Tail error", ".1%"),
        "solve_seconds": ("CPU seconds", ".1f"),
    }
    table = pd.DataFrame(index=pd.Index(rows["case"], name="Equation"))
    for column in columns:
        title, form = formats[column]
        table[title] = ["" if pd.isna(value) else format(value, form) for value in rows[column]]
    return table


columns = ["metric", "error", "estimate", "tail_error", "solve_seconds"]
book.table(shown(study[~drawn & ~tight], columns))

# %% [markdown]
# Verhulst's "true error" is that of its chf against 2,000,000 exact draws, whose own noise is
# about $10^{-3}$. A smaller `tol` is met too:

# %% tags=["hide-input"]
book.table(shown(study[tight], ["tol", "error", "estimate", "solve_seconds"]))

# %% [markdown]
# ## Can the estimate be trusted?
#
# An error estimate matters most on an equation that its author never saw. So the study also
# draws 30 at random: oscillators with random damping, stiffness, noise and start, and polynomial
# diffusions of degree 3 or 5.

# %% tags=["hide-input"]
assert (study["error"] <= study["bound"]).all()
assert (study["estimate"] >= study["error"] / 3).all()
assert (study["tail_error"].dropna() <= 0.1).all()
assert study.loc[~drawn, "tail_depth"].dropna().isin([1e-6, 1e-5]).all()

fig, ax = plt.subplots(figsize=(5.2, 3.8))
line = np.array([1e-8, 1e-2])
ax.fill_between(line, 1e-9, line / 3, color="0.9", label="estimate under a third of the error")
ax.loglog(line, line, color=style.GREY, linewidth=0.8)
ax.loglog(*study.loc[~drawn, ["error", "estimate"]].T.to_numpy(), "o", label="named equations")
ax.loglog(*study.loc[drawn, ["error", "estimate"]].T.to_numpy(), "x", label="random equations")
ax.set(xlabel="true error", ylabel="law.error", xlim=line, ylim=(1e-7, 1e-2))
ax.legend(loc="lower right", frameon=True, framealpha=1)
book.figure(
    fig,
    "error-estimates",
    caption="""The lattice network's own error estimate against its true error, one point a
    solve. On the grey line the two are equal.""",
    alt="Points on log axes, nearly all above the diagonal and none in the shaded region below.",
)

# %% [markdown]
# The estimate errs on the safe side, because it is mostly the error of the coarser of two runs.
# A random polynomial's tail can fall so steeply that `sf` refuses a little before $10^{-6}$.
# One stored row is made again here, from nothing:

# %%
v = sp.Symbol("v")
cir = bt.SDE([v], [2 * (0.04 - v)], [[0.3 * sp.sqrt(v)]], initial=[0.06])
law = book.cached(bt.solve, cir, t_max=1.0)
truth = exact.cox_ingersoll_ross(1.0, speed=2, level=0.04, noise=0.3, start=0.06)
grid = truth.ppf(st.norm.cdf(np.linspace(-6, 6, 4001)))
error = np.trapezoid(np.abs(law.pdf(grid, 1.0) - truth.pdf(grid)), grid)
assert error <= 2e-3
book.trained(f"Cox-Ingersoll-Ross at $t = 1$: true error {error:.1e}, estimate {law.error:.1e}.")

# %% [markdown]
# ## Where a classical method wins
#
# {numref}`duffing-speed` times the network and its rivals on the Duffing oscillator.
#
# - **A solver written for your equation** beats the network, here by a factor of about a
#   hundred. The split-step method uses the fact that each part of this oscillator is
#   exact in Fourier space, and it needs to be told the box. If you will solve one equation a
#   thousand times, write that.
# - **Monte Carlo** wins for a mean or a probability to two digits, for anything that depends on
#   the whole path, such as a first passage, and for a law with no density. Its cost hardly grows
#   with the dimension. It is poor at densities, and worse at rare events: $10^{-6}$ to within 10%
#   takes $10^8$ paths.
# - **A general grid solver**, once compiled, gives two digits sooner. It is also the tool for
#   reflecting or absorbing walls, which `bt.solve` does not have.
# - **The lattice network** is the tool for a new equation in a few dimensions, when you want
#   densities, tails and an error estimate without choosing a box. Its accuracy is that of the
#   classical Galerkin method that it contains. The poster's deep network ({doc}`poster`) takes far
#   longer to reach a larger error.
#
# ## Things to try
#
# - Time `bt.solve` on your own equation at `tol=2e-2` and at `tol=1e-4`.
# - How many paths does `simulate` need to match the network's `sf` at $10^{-3}$ to within 10%?
