# %% [markdown]
# # Shot noise
#
# **With jumps, which equation should one solve?** {cite:t}`uy2020` choose the chf, and give
# shot noise as their reason. It has an exact solution, so we can test the argument.
#
# ## Two equations
#
# A quantity decays at rate $\rho$, and rises by $Y$ at the times of a Poisson process of rate
# $\lambda$:
#
# $$
# dX = -\rho X\,dt + dC .
# $$
#
# We take $\rho = 1$, $\lambda = 3$, exponential sizes of mean $m = 1/2$, and a normal start.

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
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scipy.stats as st
import sympy as sp

import bulktail as bt
from bulktail import book, style
from bulktail.densities import exact

style.use_style()
x = sp.Symbol("x")
rate, mean_size, spread = 3, 0.5, 0.3
sde = bt.SDE(
    state=[x],
    drift=[-x],
    jumps=[bt.Jumps(rate, st.expon(scale=mean_size))],
    initial=[st.norm(0, spread)],
)
sde.chf_equation()

# %% [markdown]
# This is a first-order equation, and the method of characteristics solves it:
#
# $$
# \varphi(u, t) = \varphi_0(u e^{-\rho t})
#   \left(\frac{1 - i m u e^{-\rho t}}{1 - i m u}\right)^{\lambda/\rho}.
# $$
#
# The density's equation holds the mean of $f(x - Y)$. Expanding that in powers of $Y$ gives a
# differential equation, but one of infinite order:
#
# $$
# f_t = \rho\,(x f)_x + \lambda \sum_{k \ge 1} \frac{(-1)^k\,\mathbb{E}Y^k}{k!}\,\partial_x^k f .
# $$
#
# ## The network, through the chf

# %%
law = book.cached(bt.solve, sde, t_max=2.0, equation="chf")

grid = np.linspace(-8, 40, 2**14)


def true_density(t):
    chf = exact.shot_noise_chf
    return exact.invert_chf(lambda u: chf(u, t, 1, rate, mean_size, spread), grid)


def l1_error(density, t):
    return np.trapezoid(np.abs(density - true_density(t)), grid)


worst = max(l1_error(law.pdf(grid, t), t) for t in np.linspace(0.02, 2, 34))
assert worst <= 2e-3
book.trained(f"The largest $L^1$ error over 34 times up to $t = 2$ is {worst:.1e}.")

# %% [markdown]
# ## Cutting the series short
#
# What if we keep $K$ terms? No numerical method is to blame for what follows, because the cut
# equation can also be solved exactly. Here $\mathbb{E}Y^k / k! = m^k$, and
#
# $$
# \log \varphi_K(u, t) = \log \varphi_0(u e^{-\rho t})
#   + \frac{\lambda}{\rho} \sum_{k=1}^{K} \frac{(i m u)^k}{k}\,\big(1 - e^{-k\rho t}\big).
# $$


# %%
def cut_chf(u, t, terms):
    k = np.arange(1, terms + 1)[:, None]
    series = (1j * mean_size * u) ** k / k * (1 - np.exp(-k * t))
    return np.exp(rate * series.sum(0) - (spread * u * np.exp(-t)) ** 2 / 2)


cut = {K: exact.invert_chf(lambda u, K=K: cut_chf(u, 1, K), grid) for K in (2, 3, 6, 7)}
summary = {
    f"$K = {K}$": {"$L^1$ error": l1_error(f, 1), "Lowest density": min(f.min().round(3), 0) + 0.0}
    for K, f in cut.items()
}
book.table(pd.DataFrame(summary))

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2)
shown = (grid > -2) & (grid < 4.5)
left.fill_between(grid[shown], true_density(1)[shown], color="0.85", label="exact")
left.plot(grid[shown], law.pdf(grid[shown], 1), color=style.BLACK, label="network")
colours = {2: style.BLUE, 3: style.ORANGE, 4: style.VERMILION, 6: style.GREEN, 8: style.PURPLE}
for K in 2, 3, 6:
    left.plot(grid[shown], cut[K][shown], color=colours[K], linewidth=1, label=f"$K = {K}$")
left.set(xlabel="state $x$", ylabel="density at $t = 1$")
left.legend()
u = np.linspace(0, 4, 400)
truth = exact.shot_noise_chf(u, 1, 1, rate, mean_size, spread)
right.semilogy(u, np.abs(truth), color="0.85", linewidth=6, label="exact")
right.semilogy(u, np.abs(law.chf(u, 1)), color=style.BLACK, label="network")
for K in 2, 4, 6, 8:
    right.semilogy(u, np.abs(cut_chf(u, 1, K)), color=colours[K], linewidth=1, label=f"$K = {K}$")
right.axvline(1 / mean_size, color=style.GREY, linestyle=":")
right.set(xlabel="frequency $u$", ylabel=r"$|\varphi(u, 1)|$", ylim=(1e-2, 1e1))
right.legend(loc="lower left", labelspacing=0.2)
book.figure(
    fig,
    "shot-noise-series",
    caption="""Shot noise at $t = 1$: the exact law, the lattice network trained on the chf
    equation, and exact solutions of the density's series cut after $K$ terms. Left: densities.
    Right: the modulus of the chf, with the series' radius of convergence dotted.""",
    alt="""The network follows the skewed exact density, while the cut series give a bell curve
    or curves that dip below zero. Beyond frequency 2 their chfs collapse or blow up.""",
)

# %% [markdown]
# Two terms give a normal law with the right mean and variance. Three give negative densities.
# With four, five, eight or nine, $|\varphi_K|$ grows without bound and there is no density at
# all. More terms cannot help: the series converges only for $|u| < 1/m$, and much of the law's
# shape lies at higher frequencies. By Pawula's theorem, no cut beyond $K = 2$ keeps every density
# positive.
#
# The fault is the series', and not the density equation's. Left as a mean over $Y$, the jump term
# is harmless, and `equation="pdf"` solves it in that form.
#
# ## Sizes with no variance
#
# With Pareto sizes of exponent 1.5 the series cannot even be written, since $\mathbb{E}Y^2$ is
# infinite. Start from 0 as well. The law then has an atom, the paths that have not jumped yet, and
# a power-law tail.

# %%
heavy = bt.SDE([x], [-x], jumps=[bt.Jumps(rate, st.pareto(1.5))], initial=[0.0])
outcome = book.cached(bt.solve, heavy, t_max=2.0).marginal(0, 2.0)

near, far = np.geomspace(0.1, 100, 60), np.geomspace(110, 1.1e4, 40)
levels = np.concatenate([near, far])
truth = np.concatenate([exact.pareto_shot_noise_sf(p, 2, rate, 1.5) for p in (near, far)])
miss = np.abs(outcome.sf(levels) / truth - 1).max()
assert miss < 0.1
book.trained(
    f"The atom's mass is {outcome.cdf(0):.5f}, against $e^{{-6}} = {np.exp(-6):.5f}$. "
    f"Down to a probability of {truth[-1]:.1e}, `sf` is within {miss:.2%} of the truth."
)

# %% tags=["hide-input"]
draws = np.sort(heavy.simulate(100_000, [2.0], seed=0).ravel())
ranks = np.unique(np.geomspace(1, 99_000, 70).astype(int))
fig, ax = plt.subplots(figsize=(5.2, 3.2))
ax.loglog(levels, truth, color="0.85", linewidth=6, label="exact")
ax.loglog(levels, outcome.sf(levels), color=style.BLACK, label="network")
ax.loglog(draws[-ranks], ranks / len(draws), ".", markersize=4, label="100,000 paths")
ax.set(xlabel="level $x$", ylabel="$P(X > x)$ at $t = 2$")
ax.legend()
book.figure(
    fig,
    "shot-noise-pareto",
    caption="""The tail of shot noise with Pareto sizes: the lattice network trained on the chf
    equation, the exact compound Poisson sum, and Monte Carlo.""",
    alt="""A survival function on log axes that becomes a straight line. The network follows it
    to one in a million, while the simulated points scatter and end at one in 100,000.""",
)

# %% [markdown]
# The gaps between units grow in proportion to $x$, so each decade of the tail costs the same few
# units. The law also knows what it cannot say:

# %%
try:
    outcome.var()
except ValueError as reason:
    print(reason)

# %% [markdown]
# ## Things to try
#
# - Solve the first equation with `equation="pdf"`, and compare the two laws.
# - Make the jumps ten times as frequent and ten times as small. How good is $K = 2$ now?
