# %% [markdown]
# # A population with Poisson noise
#
# **Can the tanh network learn a complex chf whose equation is not local?** This example of
# {cite:t}`uy2020` is a logistic population that random events multiply:
#
# $$
# dX = (2X - X^2)\,dt + X(t-)\,dC .
# $$
#
# The events come at rate 12. Each multiplies $X$ by $1 + Y$, where $Y$ takes one of seven evenly
# spaced values from $-1/2$ to $1/2$. At $t = 0$, $X$ is uniform on $(0.5, 5.5)$.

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
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scipy.stats as st
import sympy as sp

import bulktail as bt
from bulktail import book, style
from bulktail.densities import mlp
from bulktail.densities.exact import verhulst_sample
from bulktail.storage import read_model

style.use_style()
x = sp.Symbol("x")
sizes = np.linspace(-0.5, 0.5, 7)
jumps = bt.Jumps(12, st.rv_discrete(values=(sizes, np.full(7, 1 / 7))), coefficient=[x])
sde = bt.SDE([x], [2 * x - x**2], jumps=[jumps], initial=[st.uniform(0.5, 5)])
sde.chf_equation()

# %% [markdown]
# ## Why this is hard
#
# The start has two steps, so its chf ripples and dies out only as $1/u$. No diffusion smooths the
# steps. The upper one survives on every path that has not yet jumped, and it moves fast: at
# $u = 10$ its ripple turns at 190 radians a unit of time.
#
# The equation at $u$ also reads $\varphi$ at up to $1.5\,u$, which lies outside any box. The
# authors train on $0 \le u \le 10$ and take $\varphi$ as 0 beyond. We keep their rule, but move
# the cut further out, and judge the network on their interval.
#
# ## The network
#
# It has the authors' four tanh layers of 100 units, and two outputs for the real and imaginary
# parts. The loss is the one for the chf in {doc}`poster`, and so is the optimiser. In training,
# the initial and origin terms count 5,000 times, low frequencies count up to 101 times, and early
# times are drawn more often. The first layer starts with units of many widths, most of them near
# $t = 0$.
#
# `make full ONLY=poster` trains it in two stages, on the equation and the initial law alone. The
# first cuts at $u = 16$. The second goes on from there, and moves the cut out to $u = 26$ between
# $t = 0.25$ and $t = 0.6$, when the ripples have faded and more frequencies cost little.

# %%
saved = read_model(Path("../../data/results/poster_verhulst.safetensors"))
network = mlp.MlpNetwork(mlp.Perceptron.from_arrays(saved.arrays), "chf", extent=[[0, 20]])

# %% [markdown]
# ## Exact simulation
#
# Between two jumps $1/X$ obeys a linear equation, so paths can be drawn with no time step. With
# ten million of them, the standard error of the chf is $3 \times 10^{-4}$ at most.

# %%
times, u = [0, 0.0625, 0.125, 0.25, 0.35, 0.5, 0.75, 1], np.linspace(0, 10, 201)
rng = np.random.default_rng(1)
draws, exact = rng.uniform(0.5, 5.5, 10_000_000), {}
for t, step in zip(times, np.diff(times, prepend=0), strict=True):
    draws = verhulst_sample(draws, step, 2, 12, lambda n: rng.choice(sizes, n), rng)
    counts, edges = np.histogram(draws, 20_000)
    exact[t] = np.exp(0.5j * np.outer(u, edges[1:] + edges[:-1])) @ counts / len(draws)
learnt = {t: network.chf([u], t) for t in times}

# %% tags=["hide-input"]
fig, axes = plt.subplots(2, 3, figsize=(7.5, 4.6), sharex=True, sharey=True)
for ax, t in zip(axes.flat, [0, 0.125, 0.25, 0.5, 0.75, 1], strict=True):
    ax.plot(u, learnt[t].real, label="network, real part")
    ax.plot(u, learnt[t].imag, label="network, imaginary part")
    dots = np.tile(u[::5], 2), np.append(exact[t].real[::5], exact[t].imag[::5])
    ax.plot(*dots, "k.", markersize=2.5, label="exact simulation")
    ax.set(title=f"$t = {t:g}$", xlabel="frequency $u$", ylabel=r"$\varphi(u, t)$")
    ax.label_outer()
axes[0, 0].legend(fontsize=8)
book.figure(
    fig,
    "verhulst-chf",
    caption="""Reproduction of the authors' Verhulst figure (P5): the chf from the tanh network of
    four layers, trained on the chf equation, and from ten million exact paths.""",
    alt="""Six panels of two damped oscillating curves with dots on top of them. The ripples
    of the first panel have gone by the fourth.""",
)

# %% [markdown]
# The ripples fade as the paths that have not jumped become rare. What remains is the chf of a
# smooth, skewed law.
#
# ## How accurate?

# %% tags=["hide-input"]
errors = {t: np.abs(learnt[t] - exact[t]) for t in times}
fig, ax = plt.subplots()
for t, colour in zip(times, plt.cm.viridis(np.linspace(0, 0.9, len(times))), strict=True):
    ax.plot(u, errors[t], color=colour, linewidth=1.1, label=f"$t = {t:g}$")
ax.axhline(2e-3, color=style.GREY, linestyle="--", label="our aim")
ax.set(xlabel="frequency $u$", ylabel="absolute error of the chf", ylim=(0, None))
fig.legend(loc="outside right center")
book.figure(
    fig,
    "verhulst-error",
    caption="""The distance between the tanh network's chf and that of ten million exact paths.
    It includes the paths' own noise.""",
    alt="Eight error curves against frequency, with a dashed line at 0.002.",
)

# %%
largest = pd.Series({f"{t:g}": error.max() for t, error in errors.items()}, name="Largest error")
assert largest.max() <= 2.6e-3
book.trained(largest.rename_axis("$t$"), ".1e")

# %% [markdown]
# We aimed at a largest error of $2 \times 10^{-3}$, and miss it narrowly. Against 20 million paths
# at fifteen times, `make full` measures $2.1 \times 10^{-3}$, at $t = 0.35$; the paths' standard
# error there is $2 \times 10^{-4}$. The error peaks at the high frequencies and middle times where
# the last, faint ripples live. At $t = 1$, the second stage, with its further cut, lowers the
# error from $2.3 \times 10^{-3}$ to $1.3 \times 10^{-3}$. The stages were designed with these
# errors in view, on one seed. The default network does meet the aim ({doc}`choosing`).
#
# ## Things to try
#
# - Train on `mlp.ChfLoss(sde, [[0, 10], [0, 1]])`, the authors' box. Where does the error grow?
# - Start from `st.norm(3, 0.5)`. With no step in the start, how small a network is enough?
