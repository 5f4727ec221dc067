# %% [markdown]
# # The poster's own method
#
# **Does the method of {cite:t}`uy2020` reach the losses that they publish, and how accurate is a
# network with such a loss?** Here their two networks for the oscillator of {doc}`duffing` are
# trained with their layers on their boxes, and their four figures are made again.
#
# ## Two losses
#
# A plain tanh network takes a point and a time. For the density it gives $v$, with
# $f = e^{-v} / c(t)$ and $c = \int e^{-v}dx$, so that $f$ is positive and has unit mass. The
# Fokker-Planck equation becomes $\mathcal M[v] = 0$:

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
import torch

import bulktail as bt
from bulktail import book, style
from bulktail.densities import mlp
from bulktail.densities.reference import spectral_oscillator
from bulktail.storage import read_model

style.use_style()
x1, x2 = sp.symbols("x1 x2")
start = st.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]])
sde = bt.SDE([x1, x2], [x2, -x1 - x1**3 - x2 / 2], [[0], [sp.sqrt(sp.pi)]], initial=start)
sde.v_equation()

# %% [markdown]
# For the characteristic function it gives $\varphi$ itself, whose equation we write as
# $\mathcal Q[\varphi] = 0$. With bars for means over points of a box, the losses are
#
# $$
# \mathcal L_v = \overline{\mathcal M[v]^2} + \overline{(v + \log f_0)^2}\big|_{t=0}, \qquad
# \mathcal L_\varphi = \overline{|\mathcal Q[\varphi]|^2}
#   + \overline{|\varphi - \varphi_0|^2}\big|_{t=0} + \overline{|\varphi - 1|^2}\big|_{u=0} .
# $$
#
# Both are read from the SDE's derived equations. The symbols also show that $-X$ has the same law
# as $X$, so the chf is real and one output is enough.

# %%
losses = {
    "pdf": mlp.PdfLoss(sde, box=[[-4, 4], [-8, 8], [0, 1]]),
    "chf": mlp.ChfLoss(sde, box=[[-6, 6], [-6, 6], [0, 1]]),
}
losses["chf"].outputs

# %% [markdown]
# ## Where our training departs from theirs
#
# The layers (six of 50 units for $v$, five of 50 for $\varphi$), the boxes and the losses that we
# report are the authors'. Like them, we train on the equation and the initial law alone. The way
# down is different:
#
# - They run Adam and then L-BFGS on fixed points. We run SOAP, which is Adam in a basis fitted to
#   each layer's gradients, on a few hundred fresh points a step.
# - While training, the initial and origin terms count ten times, and early times and the sides of
#   the box are drawn more often. For $v$, a point counts up to 31 times where the mass is.
# - The term $c'/c$ costs more than all the rest, and since $v$ is fixed only up to a function of
#   time, one solution has a constant $c$. We aim at that one, and bring the term in for the last
#   2% of the steps. It is in every loss that we report.
#
# ## The published losses
#
# `make full ONLY=poster` trains the networks. We load them, and measure the unweighted losses on
# 50,000 uniform points that training never saw. The published losses are at the training points.

# %%
results = Path("../../data/results")
saved = {name: read_model(results / f"poster_duffing_{name}.safetensors") for name in losses}
networks = {name: mlp.Perceptron.from_arrays(saved[name].arrays) for name in losses}

scores = pd.DataFrame({name: losses[name].measure(networks[name], seed=1) for name in losses})
scores.loc["total, as published"] = [0.013158, 5.3324e-5]
assert (scores.loc["total"] <= scores.loc["total, as published"]).all()
order = ["equation", "initial", "origin", "total", "total, as published"]
book.trained(scores.loc[order].map("{:.2e}".format).replace("nan", "").rename_axis("Term"))

# %% [markdown]
# ## The density
#
# The poster compares with Monte Carlo. We add the spectral solver of {doc}`duffing`, which is
# exact for our purposes.

# %%
times = [0.25, 0.5, 0.75, 1.0]
paths = sde.simulate(400_000, times, seed=0)
spectral = spectral_oscillator(
    lambda y: -y - y**3, 0.5, lambda u: -np.pi * u**2 / 2, start.pdf, times, dt=0.01
)
box = losses["pdf"].box[:-1]
by_pdf, by_chf = (mlp.MlpNetwork(networks[name], name, box) for name in losses)

# %% tags=["hide-input"]
mesh = [np.linspace(lower, upper, 101) for lower, upper in box]
bins = [side[::2] for side in mesh]
shades = {"vmin": 0, "vmax": 0.16, "cmap": "Blues", "rasterized": True}


def panels(rows, xlabel, ylabel, height):
    """A row of axes for each label, and a column for each time."""
    fig, axes = plt.subplots(
        len(rows), 4, figsize=(7.5, height), sharex=True, sharey=True, squeeze=False
    )
    for ax, row in zip(axes[:, 0], rows, strict=True):
        ax.set_ylabel(f"{row}\n{ylabel}".strip())
    for top, bottom, t in zip(axes[0], axes[-1], times, strict=True):
        top.set_title(f"$t = {t:g}$")
        bottom.set_xlabel(xlabel)
    return fig, axes


fig, axes = panels(["Tanh network", "Monte Carlo"], "displacement $x_1$", "velocity $x_2$", 4.4)
for (top, bottom), t, draws in zip(axes.T, times, paths, strict=True):
    image = top.pcolormesh(*mesh, by_pdf.density(mesh, t).T, **shades)
    bottom.pcolormesh(*bins, np.histogram2d(*draws.T, bins, density=True)[0].T, **shades)
fig.colorbar(image, ax=axes, label="density", shrink=0.7)
book.figure(
    fig,
    "poster-density",
    caption="""Reproduction of the poster's density figure (P1). Top: the tanh network of six
    layers, trained on the equation in $v$. Bottom: a histogram of 400,000 paths.""",
    alt="Two rows of four density maps that look alike. A tilted cloud turns and grows two arms.",
)

# %% [markdown]
# Where does the loss come from? The poster finds its residual large only where there is no mass.

# %% tags=["hide-input"]
grid = np.stack(np.meshgrid(*mesh, times, indexing="ij"), -1)
residuals = losses["pdf"].residual(networks["pdf"].to("cpu", torch.float64), grid.reshape(-1, 3))
residuals = np.abs(residuals).reshape(grid.shape[:-1])
densities = np.stack([by_pdf.density(mesh, t) for t in times], -1)

fig, axes = panels([""], "displacement $x_1$", "velocity $x_2$", 2.7)
for ax, residual, density in zip(axes[0], residuals.T, densities.T, strict=True):
    image = ax.pcolormesh(*mesh, residual, vmin=0, vmax=0.2, cmap="Oranges", rasterized=True)
    ax.contour(*mesh, density, [1e-3], colors=style.BLUE, linewidths=1)
fig.colorbar(image, ax=axes, label=r"$|\mathcal{M}[v]|$", extend="max")
book.figure(
    fig,
    "poster-residual",
    caption=r"""Reproduction of the poster's residual map (P2): $|\mathcal M[v]|$ for the tanh
    network trained on the equation in $v$. Its density exceeds 0.001 inside the blue line.""",
    alt="Four maps, pale inside the blue contour and streaked with orange near the box's sides.",
)
inside, outside = (
    np.sqrt(np.mean(residuals[m] ** 2)) for m in (densities > 1e-3, densities <= 1e-3)
)
assert outside > 2 * inside
book.trained(f"The root mean square is {inside:.3f} inside the line and {outside:.3f} outside.")

# %% [markdown]
# We find the same, though our weights favour that outcome. Near the corners, single terms of
# $\mathcal M[v]$ exceed a thousand, and they must cancel.
#
# ## The characteristic function

# %% tags=["hide-input"]
u = np.linspace(-6, 6, 121)
chfs = np.array([by_chf.chf([u, u], t) for t in times])
chf_errors = np.abs(chfs - [truth.chf(u, u) for truth in spectral])

fig, axes = panels(["Tanh network", "Monte Carlo", "Network's error"], "$u_1$", "$u_2$", 5.2)
scale = plt.matplotlib.colors.SymLogNorm(0.1, vmin=-1, vmax=1)
for column, chf, error, draws in zip(axes.T, chfs, chf_errors, paths, strict=True):
    waves = np.exp(1j * (u * draws[:50_000, :, None]).astype("float32"))
    sampled = (waves[:, 0].T @ waves[:, 1]).real / len(waves)
    for ax, values in zip(column, [chf, sampled], strict=False):
        image = ax.pcolormesh(u, u, values.T, cmap="RdBu", norm=scale, rasterized=True)
    gaps = column[2].pcolormesh(
        u, u, error.T, vmin=0, vmax=chf_errors.max(), cmap="Oranges", rasterized=True
    )
fig.colorbar(image, ax=axes[:2], label=r"$\varphi(u, t)$", format="%g")
fig.colorbar(gaps, ax=axes[2], label="absolute error", aspect=10)
book.figure(
    fig,
    "poster-chf",
    caption="""Reproduction of the poster's chf figure (P3). Top: the tanh network of five layers,
    trained on the chf equation. Middle: 50,000 paths. Their colours are linear between -0.1 and
    0.1, and logarithmic beyond. Bottom, our addition: the network's distance from the spectral
    solver.""",
    alt="""Two rows of four maps that look alike, with a central peak and lobes along u1. A third
    row shows errors that are largest at the left and right sides.""",
)

# %% [markdown]
# ## One marginal from both equations
#
# The chf network gives a density by Fourier inversion over its box.

# %% tags=["hide-input"]
truth = spectral[2]
exact = truth.density.sum(1) * (truth.x2[1] - truth.x2[0])
wide = [mesh[0], np.linspace(-12, 12, 121)]
fig, (left, right) = plt.subplots(1, 2)
left.hist(paths[2, :, 0], bins[0], density=True, color="0.85", label="Monte Carlo")
seen = np.abs(truth.x1) <= 4
for network, line in (by_pdf, "-"), (by_chf, "--"):
    marginal = np.trapezoid(network.density([truth.x1[seen], wide[1]], 0.75), wide[1])
    left.plot(truth.x1[seen], marginal, line, label=f"{network.equation} equation")
    right.plot(truth.x1[seen], marginal - exact[seen], line)
left.set(xlabel="displacement $x_1$", ylabel="density", ylim=(None, 0.56))
right.set(xlabel="displacement $x_1$", ylabel="network minus spectral solver")
left.legend(loc="upper left")
book.figure(
    fig,
    "poster-marginal",
    caption="""Reproduction of the poster's marginal figure (P4): the density of $X_1$ at
    $t = 0.75$ from the two tanh networks, over a histogram of 400,000 paths. Right, our addition:
    each network's error.""",
    alt="Two curves with a shallow dip on a histogram, and beside them two small wavy errors.",
)

# %% [markdown]
# The two agree. The ripple in the chf network's marginal comes from cutting the inversion off at
# $|u_1| = 6$, and it takes that marginal slightly below zero in the tails.
#
# ## A small loss is not a small error

# %%
errors = pd.DataFrame(index=pd.Index(map(str, times), name="$t$"))
errors["$L^1$ error of the density"] = [
    np.abs(by_pdf.density([truth.x1, truth.x2], t) - truth.density).sum() * truth.cell
    for t, truth in zip(times, spectral, strict=True)
]
errors["Largest chf error"] = chf_errors.max(axis=(1, 2))
inner = np.abs(u) <= 3
errors["The same on $[-3, 3]^2$"] = chf_errors[:, inner][:, :, inner].max(axis=(1, 2))
assert (errors.max() <= [4e-3, 1e-2, 4e-3]).all()
book.trained(errors, ".1e")

# %% [markdown]
# The chf's loss is a thousand times smaller than that of $v$, yet both networks are wrong by a
# few parts in a thousand. The two losses are in different units, and neither sees what the box
# leaves out. About $10^{-3}$ of the mass leaves the box of $v$, and renormalising doubles that in
# $L^1$. The chf has not died out at $|u_1| = 6$, no boundary condition says what flows in there,
# and that is where its error is largest. The default network of {doc}`duffing` has no box, and is
# more accurate in seconds than these are after minutes.
#
# ## A slice, trained now
#
# The optimiser is what makes these losses cheap. Here is the chf network after a few seconds,
# followed by a comparison that `make full` stored: both optimisers from the same weights, on the
# unweighted loss. The authors' own schedule is far longer than this one.

# %%
fresh = mlp.Perceptron.random(losses["chf"].box, [50] * 5, outputs=1, seed=0, sharpness=1.5)
sliced, seconds = mlp.train(fresh, losses["chf"], mlp.Schedule(steps=600), seed=0)
loss = losses["chf"].measure(sliced, 10_000, seed=1)["total"]
assert loss < 1e-2
book.trained(f"600 steps of SOAP reach a loss of {loss:.1e} in {seconds:.0f} CPU seconds.")

# %% tags=["hide-input"]
study = json.loads((results / "poster_optimisers.json").read_text())
race = pd.json_normalize(study).set_index("optimiser").rename_axis("Optimiser")
race = race[["training_seconds", "loss.total"]]
book.table(race.set_axis(["CPU seconds", "Loss"], axis=1), ".2g")

# %% [markdown]
# ## Things to try
#
# - `bt.solve(sde, 1, network="mlp", tol=0.05)` runs this method on a box of its own choosing, and
#   checks the result. {doc}`/book/mlp` says what it takes.
# - Widen the chf's box to $|u_1| \le 9$, and watch the error on $[-6, 6]^2$.
# - Train with `mlp.train_adam_lbfgs`, and compare its loss at its own points with `measure`.
