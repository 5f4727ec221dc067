# %% [markdown]
# # The Duffing oscillator
#
# **Can a network that never sees a sample learn the law of a nonlinear oscillator, and how
# would we know?** This is the main example of {cite:t}`uy2020`. We solve it from both of its
# equations with the library's default network, and judge the result against two methods that
# share nothing with it. The next chapter does the same with the authors' own network.
#
# ## The problem
#
# A mass on a hardening spring is driven by white noise. With displacement $X_1$ and velocity
# $X_2$,
#
# $$
# dX_1 = X_2\,dt, \qquad
# dX_2 = -\big[\nu^2 (X_1 + \alpha X_1^3) + 2\zeta\nu X_2\big]dt + \sqrt{\pi g_0}\,dB .
# $$
#
# The authors' poster takes $\zeta = 1/4$ and $\nu = \alpha = g_0 = 1$. At $t = 0$ the two
# coordinates are standard normal with correlation 0.8.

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
from bulktail.densities.reference import spectral_oscillator

style.use_style()
x1, x2 = sp.symbols("x1 x2")
start = st.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]])
sde = bt.SDE(
    state=[x1, x2],
    drift=[x2, -x1 - x1**3 - x2 / 2],
    diffusion=[[0], [sp.sqrt(sp.pi)]],
    initial=start,
)
sde.pdf_equation()

# %% [markdown]
# ## Two errata
#
# The text of the poster that we worked from differs from the derived equations in two places.
# We have not seen the article, and the slips may be those of a transcription.
#
# 1. It prints the drift with $+\alpha X_1^3$ in place of $-\nu^2 \alpha X_1^3$. That spring
#    softens, and its paths run off to infinity. The poster's own equation for $v$ has the right
#    sign.
# 2. Its chf equation has four wrong signs. The right equation is
#
# $$
# \varphi_t = (u_1 - 2\zeta\nu u_2)\,\varphi_{u_2} - \nu^2 u_2\,\varphi_{u_1}
#   + \nu^2\alpha u_2\,\varphi_{u_1u_1u_1} - \tfrac{\pi g_0}{2} u_2^2\,\varphi .
# $$
#
# The table sets the printed coefficients beside those that the library derives.

# %% tags=["hide-input"]
equation = sde.chf_equation()
phi = equation.lhs.expr
u1, u2, _ = phi.args
printed = {
    r"$\varphi_{u_2}$": (phi.diff(u2), u1 + u2 / 2),
    r"$\varphi_{u_1}$": (phi.diff(u1), u2),
    r"$\varphi_{u_1u_1u_1}$": (phi.diff(u1, 3), -u2),
    r"$\varphi$": (phi, sp.pi * u2**2 / 2),
}
rows = {
    name: [f"${sp.latex(c)}$" for c in (theirs, equation.rhs.coeff(term))]
    for name, (term, theirs) in printed.items()
}
book.table(pd.DataFrame(rows, ["Printed", "Derived"]).rename_axis("Coefficient of"))

# %% [markdown]
# ## The network
#
# The default network has one hidden layer of Gaussian units, set on a lattice:
#
# $$
# \tilde f(x, t) = \sum_{j,k} w_{jk}(t)\, g_j(x_1)\, h_k(x_2),
# $$
#
# where $g_j$ and $h_k$ are normal densities. Its Fourier transform is a sum of the same kind, so
# one set of weights serves both equations, and marginals, moments and samples have closed forms.
#
# Training runs forward in time. At each instant the rates $\dot w$ are those that minimise the
# squared residual of the chosen equation, over all $x$ or over all $u$. When the law outgrows the
# hidden layer, the units are laid out again: closer where the density is rough, and further out
# where mass arrives. Between two layouts this is a Galerkin method, and it converges as fast as
# one. `bt.solve` repeats the run with finer layouts until two agree, and reports their distance
# as `law.error`.

# %%
by_pdf = book.cached(bt.solve, sde, t_max=1.0)
by_chf = book.cached(bt.solve, sde, t_max=1.0, equation="chf")

# %% [markdown]
# ## Two independent checks
#
# The first is a split-step Fourier solver, written for this oscillator alone. The second is Monte
# Carlo, which is what the poster compares with.

# %%
times = [0.25, 0.5, 0.75, 1.0]
spectral = spectral_oscillator(
    force=lambda y: -y - y**3,
    damping=0.5,
    noise_exponent=lambda u: -np.pi * u**2 / 2,
    initial_pdf=start.pdf,
    times=times,
)
paths = sde.simulate(500_000, times, seed=0)

# %% [markdown]
# ## The density

# %% tags=["hide-input"]
bins = np.linspace(-3.2, 3.2, 49), np.linspace(-6.4, 6.4, 49)
shades = {"vmin": 0, "vmax": 0.16, "cmap": "Blues", "rasterized": True}
fig, axes = plt.subplots(2, 4, figsize=(7.5, 4.6), sharex=True, sharey=True)
mesh = np.meshgrid(np.linspace(-3.2, 3.2, 161), np.linspace(-6.4, 6.4, 161), indexing="ij")
for (top, bottom), t, truth, draws in zip(axes.T, times, spectral, paths, strict=True):
    image = top.pcolormesh(*mesh, by_pdf.pdf(np.stack(mesh, -1), t), **shades)
    counts = np.histogram2d(*draws.T, bins)[0]
    cell = np.diff(bins[0])[0] * np.diff(bins[1])[0]
    bottom.pcolormesh(*bins, counts.T / (len(draws) * cell), **shades)
    levels = [0.001, 0.01, 0.04, 0.08]
    top.contour(*mesh, by_pdf.pdf(np.stack(mesh, -1), t), levels, colors="black", linewidths=1.1)
    for ax in top, bottom:
        ax.contour(
            truth.x1,
            truth.x2,
            truth.density.T,
            levels,
            colors=style.ORANGE,
            linewidths=1.1,
            linestyles="--",
        )
    top.set(title=f"$t = {t:g}$", xlim=(-3.2, 3.2), ylim=(-6.4, 6.4))
    bottom.set(xlabel="displacement $x_1$")
axes[0, 0].set_ylabel("Network\nvelocity $x_2$")
axes[1, 0].set_ylabel("Monte Carlo\nvelocity $x_2$")
fig.colorbar(image, ax=axes, label="density", shrink=0.7)
book.figure(
    fig,
    "duffing-density",
    caption="""The Duffing oscillator's density, as in the poster's figure P1. Top: the lattice
    network, trained on the Fokker-Planck equation, with its contours in black. Bottom: a histogram
    of 500,000 paths. The dashed orange contours, at 0.001, 0.01, 0.04 and 0.08, are the spectral
    solver's.""",
    alt="""Eight density maps. An elongated cloud turns clockwise and grows two spiral arms. The
    contours of the network and of the spectral solver lie on top of one another.""",
)

# %% [markdown]
# The spring pulls hardest on the outer parts of the cloud, so they turn fastest and trail into
# two arms, which the noise then blurs. The arms reach far: at $t = 0.5$ about $10^{-3}$ of the
# mass is outside the poster's box $[-4, 4] \times [-8, 8]$, and no solver confined to that box
# can be more accurate than this.
#
# ## The characteristic function
#
# The equation and the start are unchanged by $X \to -X$, so the chf is real.

# %% tags=["hide-input"]
u = np.linspace(-6, 6, 97)
frequencies = np.stack(np.meshgrid(u, u, indexing="ij"), -1)
chfs = {"Network": [], "Spectral": [], "Monte Carlo": []}
for t, truth, draws in zip(times, spectral, paths, strict=True):
    chfs["Network"].append(by_chf.chf(frequencies, t))
    chfs["Spectral"].append(truth.chf(u, u))
    waves = np.exp(1j * u * draws[:50_000, :, None].astype("float32"), dtype="complex64")
    chfs["Monte Carlo"].append(waves[:, 0].T @ waves[:, 1] / len(waves))

fig, axes = plt.subplots(3, 4, figsize=(7.5, 5.2), sharex=True, sharey=True)
scale = plt.matplotlib.colors.SymLogNorm(0.1, vmin=-1, vmax=1)
for row, (method, values) in zip(axes, chfs.items(), strict=True):
    for ax, chf in zip(row, values, strict=True):
        image = ax.pcolormesh(u, u, chf.real.T, cmap="RdBu", norm=scale, rasterized=True)
    row[0].set_ylabel(f"{method}\n$u_2$")
for top, bottom, t in zip(axes[0], axes[-1], times, strict=True):
    top.set_title(f"$t = {t:g}$")
    bottom.set_xlabel("$u_1$")
fig.colorbar(image, ax=axes, label=r"$\varphi(u, t)$", shrink=0.6, format="%g")
book.figure(
    fig,
    "duffing-chf",
    caption="""The Duffing oscillator's chf, as in the poster's figure P3: from the lattice
    network trained on the chf equation, from the spectral solver, and from 50,000 paths. The
    colour scale is linear between -0.1 and 0.1, and logarithmic beyond.""",
    alt="""Three rows of four maps that look alike: a central positive peak, flanked along u1 by
    negative and positive lobes.""",
)

# %% [markdown]
# ## One marginal, four ways

# %% tags=["hide-input"]
truth, draws = spectral[2], paths[2, :, 0]
exact = truth.density.sum(axis=1) * (truth.x2[1] - truth.x2[0])
edges = np.arange(-3.5, 3.55, 0.1)
heights = np.histogram(draws, edges)[0] / (len(draws) * 0.1)
seen = np.abs(truth.x1) < 3.4
fig, axes = plt.subplots(1, 2)
for ax, yscale in zip(axes, ["linear", "log"], strict=True):
    ax.stairs(heights, edges, fill=True, color="0.85", label="Monte Carlo")
    for law, line in (by_pdf, "-"), (by_chf, "--"):
        density = law.marginal(0, 0.75).pdf(truth.x1[seen])
        ax.plot(truth.x1[seen], density, line, label=f"{law.equation} equation")
    ax.plot(truth.x1[seen][::3], exact[seen][::3], "k.", markersize=3, label="spectral")
    ax.set(xlabel="displacement $x_1$", ylabel="density", yscale=yscale)
axes[1].set_ylim(1e-6, 1)
axes[1].legend(loc="lower center", frameon=True, framealpha=1, edgecolor="none")
book.figure(
    fig,
    "duffing-marginal",
    caption="""The density of the displacement at $t = 0.75$, as in the poster's figure P4: from
    the lattice network trained on each equation, from the spectral solver, and from 500,000
    paths. The right panel has a logarithmic scale.""",
    alt="""A bell curve with two shallow peaks, on which all four methods agree. On the log scale
    the networks follow the spectral solver into tails where the histogram is ragged.""",
)

# %% [markdown]
# The two networks agree for a reason. By Parseval's identity the squared residual over all $x$
# equals that over all $u$, so the two equations pull the same weights the same way.
#
# ## How accurate?
#
# The $L^1$ error is $\int |\tilde f - f|\,dx$, which is twice the largest error in the
# probability of any event. We ask for $10^{-3}$ from the density equation, and for a chf within
# $2 \times 10^{-3}$ on $[-6, 6]^2$ from the other.

# %%
errors = pd.DataFrame(index=pd.Index(times, name="$t$"))
errors["$L^1$ error, pdf equation"] = [
    truth.l1_distance(lambda x, t=t: by_pdf.pdf(x, t))
    for t, truth in zip(times, spectral, strict=True)
]
for name in "Network", "Monte Carlo":
    gaps = np.abs(np.subtract(chfs[name], chfs["Spectral"]))
    errors[f"Largest chf error, {name}"] = gaps.max(axis=(1, 2))

assert errors.iloc[:, 0].max() <= 1e-3
assert errors.iloc[:, 1].max() <= 2e-3
book.trained(errors, ".1e")
book.trained(f"The first law's own estimate, `law.error`, is {by_pdf.error:.1e}.")

# %% [markdown]
# The errors are far below the default `tol` of $2 \times 10^{-3}$, because `bt.solve` goes on
# refining, while that is cheap, until it can vouch for tail probabilities of $10^{-5}$.
# {doc}`choosing` has the run times, and the errors on other equations.
#
# ## Things to try
#
# - Double $\nu$. The arms wind tighter: how does the run time change?
# - Start from the point `initial=[1, 0]`, and draw `law.pdf` at $t = 0.02$.
