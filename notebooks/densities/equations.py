# %% [markdown]
# # From an SDE to its equations
#
# **If the state of a system is random, what deterministic equation does its law obey?**
# There are two answers, one for the density and one for the characteristic function. Both
# follow from a single operator, so a computer can write them down. This chapter shows how, and
# what to do when one of the two does not exist.
#
# ## The generator
#
# Part I is about jump diffusions in $d$ dimensions, in Itô's sense:
#
# $$
# dX = a(X, t)\,dt + b(X, t)\,dB + \sum_r c_r(X_{t-}, t)\,dC_r .
# $$
#
# $B$ is a vector of Brownian motions. Each $C_r$ is a compound Poisson process, which jumps at
# rate $\lambda_r$ by independent amounts $Y_r$. For any smooth $g$, Itô's formula gives
# $\frac{d}{dt}\mathbb{E}\,g(X) = \mathbb{E}\,\mathcal{A}g(X)$, where
#
# $$
# \mathcal{A}g(x) = a \cdot \nabla g
#   + \tfrac12 \sum_{i,j} (b b^\top)_{ij}\, \partial_i \partial_j g
#   + \sum_r \lambda_r\, \mathbb{E}\big[g(x + c_r Y_r) - g(x)\big].
# $$
#
# As an example, take a particle in a double well, shaken by noise and kicked now and then.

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
import scipy.stats as st
import sympy as sp

import bulktail as bt
from bulktail import book, style

style.use_style()
x = sp.Symbol("x")
well = bt.SDE(
    state=[x],
    drift=[x - x**3],
    diffusion=[[sp.Rational(1, 2)]],
    jumps=[bt.Jumps(rate=1, size=st.expon(scale=0.6))],
    initial=[-1.0],
)

# %% [markdown]
# ## The density
#
# Write the mean as an integral against the density $f$, and integrate by parts until no
# derivative is left on $g$. This is the Fokker-Planck equation. The jumps leave a term that is
# not a derivative: mass leaves $x$ at rate $\lambda$, and arrives from wherever a jump of size
# $Y$ would have started.

# %%
well.pdf_equation()

# %% [markdown]
# ## The characteristic function
#
# Now take $g(x) = e^{iux}$, whose mean is the characteristic function (chf) $\varphi(u, t)$.
# Since $\mathbb{E}[X^k e^{iuX}] = (-i)^k \partial_u^k \varphi$, each power of $x$ in the
# coefficients becomes a derivative in $u$. The cubic drift gives a third derivative, and the
# jumps now only multiply $\varphi$.

# %%
well.chf_equation()

# %% [markdown]
# This equation closes only if $a$ and $bb^\top$ are polynomials and each $c_r$ is affine. A
# pendulum has none:

# %%
pendulum = bt.SDE([x], [-sp.sin(x)], [[1]], initial=[0.0])
try:
    pendulum.chf_equation()
except bt.NoSuchEquation as reason:
    print(reason)

# %% [markdown]
# ## The equation in $v$
#
# A network's output need not be positive, nor integrate to 1. {cite:t}`uy2020` therefore write
# $f = e^{-v}/c(t)$ with $c(t) = \int e^{-v}dx$, and train $v$. Without jumps, the Fokker-Planck
# equation becomes a nonlinear equation $\mathcal{M}[v] = 0$. For the pendulum:

# %%
pendulum.v_equation()

# %% [markdown]
# Here $c'/c = -\mathbb{E}_f[v_t]$, and $v$ is fixed only up to a function of time.
#
# ## Paths and law
#
# `simulate` draws paths, and `bt.solve` trains a network on one of the equations above. The two
# share nothing but the SDE, so each checks the other.

# %%
times = np.linspace(0, 4, 401)
paths = well.simulate(6, times, seed=0)[..., 0]
ends = well.simulate(200_000, [4.0], seed=1).ravel()
law = book.cached(bt.solve, well, t_max=4.0)

gap = st.kstest(ends, law.marginal(0, 4.0).cdf).statistic
assert gap < 0.006
book.trained(
    f"The law's cdf is within {gap:.4f} of that of the 200,000 paths. "
    "Chance alone gives about 0.002."
)

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, sharey=True, width_ratios=[3, 1.2])
left.plot(times, paths, linewidth=0.8)
left.set(xlabel="time $t$", ylabel="state $x$", ylim=(-2, 3.2))
grid = np.linspace(-2, 3.2, 300)
right.stairs(
    *np.histogram(ends, np.arange(-3, 8, 0.08), density=True),
    orientation="horizontal",
    fill=True,
    color="0.8",
    label="paths",
)
right.plot(law.pdf(grid, 4.0), grid, color=style.BLACK, label="network")
right.set(xlabel="density at $t = 4$")
right.legend(loc="upper right")
book.figure(
    fig,
    "well-paths",
    caption="""Six paths of a particle in a double well with upward kicks (left). Its density
    at $t = 4$, from the lattice network trained on the chf equation, over a histogram of
    200,000 paths (right).""",
    alt="""Paths start at -1 and jump to the well at +1. The density has a tall peak at +1 and
    a small one at -1, and follows the histogram.""",
)

# %% [markdown]
# The kicks are all upward, so by $t = 4$ they have moved most of the mass into the upper well.
# The next chapter says what the network is, and how accurate.
#
# ## Things to try
#
# - Make the kicks proportional to the state, with `coefficient=[x]`. What does the chf equation
#   need to know of $\varphi$ now, besides its values near $u$?
# - Add a periodic force, `sp.cos(2 * bt.t)`, to the drift.
