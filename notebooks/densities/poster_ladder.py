# %% [markdown]
# # From the poster's loss to a solver
#
# **Where does the poster's method fail, and what does each of our changes to it buy?**
# {doc}`The last chapter <poster>` met three failures.
#
# - With too few fixed points, a network fits the points and not the equation
#   ({numref}`poster-training`).
# - The loss is made mostly where there is little mass ({numref}`poster-residual`),
#   so it says little about the error.
# - Mass that leaves the box is lost, and the tails go with it ({numref}`poster-tails`).
#
# We now start from the loss, the layers, the box and the random start of {cite:t}`uy2020`, and make
# one change at a time. The last rung of this ladder is the training behind
# `bt.solve(..., network="mlp")`, which we then test on equations that played no part in its design.
#
# ## The ladder
#
# Every rung takes 4,000 steps of 256 points on the Duffing oscillator, and keeps the changes before
# it. The authors' own budget has over three thousand times as many points, so no rung is their
# method.
#
# **1. Fresh points.** A network cannot memorise points that keep changing, so we draw new uniform
# points as training goes on; {cite:t}`wu2023` compare such schemes. The optimiser is Adam
# {cite:p}`kingma2015`, with a learning rate that falls to 0. Scattered points cannot give $c'/c$,
# so we leave it out and aim at the solution whose $c$ is constant.
#
# **2. SOAP.** A PINN's loss has long, narrow valleys. Adam scales each weight's step separately,
# which helps only if a valley runs along that weight's axis. SOAP {cite:p}`vyas2025` first turns
# the axes. Let $G$ be the gradient in one layer's matrix of weights $W$, and let $P$ and $Q$ hold
# the eigenvectors of running means of $GG^\top$ and $G^\top G$. The step, at the learning rate
# $\eta$, is
#
# $$
# \Delta W = -\eta\,P\;\mathrm{Adam}(P^\top G\,Q)\;Q^\top .
# $$
#
# {cite:t}`wang2025` showed that it suits PINNs.
#
# **3. A scaled start.** A tanh unit is of use only near the place where it turns, so we start each
# unit of the first layer with its turn somewhere inside the box. For $v$, which exceeds 100 in the
# corners, we also multiply the output by 30.
#
# **4. Weights.** An early error is carried to all later times, so the initial term counts ten
# times, and early times are drawn more often, as are the sides of the box. For $v$, points fall up
# to 31 times as densely where the mass is.
#
# **5. A wider box.** For $v$ it is $[-5.5, 5.5] \times [-15, 15]$, which holds the arms of the
# density. Uniform points would be wasted in it. But {ref}`the bound on the error <pinn-bound>` says
# which loss we want, namely
#
# $$
# \int_0^1\!\!\int \tilde f\,\big|\mathcal M[v]\big|\,dx\,dt .
# $$
#
# So a large residual now counts by its size and not by its square, and the points are drawn from
# $\tilde f^{0.8}$, which is a little wider than the network's own density. A further term keeps
# mass off the sides. For the characteristic function (chf) the box is $[-12, 12] \times [-7, 7]$,
# and the points thin outward.
#
# `make full ONLY=poster_ladder` trains three seeds for each rung.

# %% tags=["setup", "remove-cell"]
# Installs the library where it is missing, as on Colab. A mere folder of its name has no origin.
import glob
import importlib.util
import subprocess
import sys

if not getattr(importlib.util.find_spec("bulktail"), "origin", None):
    wheels = [f"{name}[notebooks]" for name in glob.glob("bulktail-*-any.whl")]
    assert wheels, "Press 'Download the library' on this chapter's page; put the file here"
    subprocess.check_call([sys.executable, "-m", "pip", "install", wheels[0]])
    importlib.invalidate_caches()

# %% tags=["hide-input"]
import json

import matplotlib.pyplot as plt
import pandas as pd

from bulktail import book, style

style.use_style()


def stored(study):
    return json.loads(book.data_file(f"results/{study}_accuracy.json").read_text())


runs = pd.DataFrame(
    {
        "equation": rung["network"].removeprefix("duffing_"),
        "rung": rung["rung"],
        "loss": run["loss"]["total"],
        "error": max(run["error_by_time"].values()),
    }
    for rung in stored("poster_ladder")
    for run in rung["runs"]
)
rungs, published = list(runs["rung"].unique()), {"pdf": 0.013158, "chf": 5.3324e-5}

fig, axes = plt.subplots(1, 2, sharey=True)
looks = {"pdf": (style.SOURCE, "o", "-"), "chf": (style.VERMILION, "x", "--")}
for equation, (colour, marker, line) in looks.items():
    own = runs[runs["equation"] == equation]
    for ax, score in zip(axes, ["loss", "error"], strict=True):
        look = {"color": colour, "label": f"{equation} equation"}
        ax.semilogx(own[score], own["rung"].map(rungs.index), marker, ms=4, **look)
        medians = own.groupby("rung", sort=False)[score].median()
        ax.plot(medians, range(len(rungs)), line, c=colour, lw=0.8, label=f"_{equation}, median")
    axes[0].axvline(published[equation], color=colour, ls=":", label=f"_{equation}, published")
axes[0].set(yticks=range(len(rungs)), yticklabels=rungs, xlabel="the poster's unweighted loss")
axes[0].set_xticks([1e-4, 1e-2, 1, 1e2])
axes[0].invert_yaxis()
axes[1].set(xlabel="true error")
fig.legend(*axes[1].get_legend_handles_labels(), loc="outside upper center", ncols=2)
book.figure(
    fig,
    "poster-ladder",
    caption=r"""The Duffing oscillator's networks after 4,000 steps, as our changes to the training
    are added from top to bottom, for three seeds. Left: the loss on the authors' box; the dotted
    lines are the published losses. Right: the $L^1$ error of the density (pdf), or the largest
    error of the characteristic function (chf) on $[-6, 6]^2$, at the worst of four times.""",
    alt="Two panels with five rows of markers. The errors fall from row to row, the losses do not.",
    seed="1 to 3",
    study="poster_ladder_accuracy",
)

# %% tags=["remove-cell"]
by_rung = runs.groupby(["equation", "rung"], sort=False)
error, loss = by_rung["error"].median(), by_rung["loss"].median()
pdf_gains, chf_gains = (error[name].shift() / error[name] for name in ("pdf", "chf"))
assert pdf_gains.idxmax() == "wider box"
assert 0.8 < pdf_gains["scaled start"] < 1.25
assert chf_gains.idxmax() == "SOAP"
assert chf_gains[["weights", "wider box"]].between(0.75, 1.35).all()
assert loss["pdf"].idxmax() == error["pdf"].idxmin()
assert loss["chf", "scaled start"] < published["chf"]


def falls(medians, equation, rung):
    before = medians[equation, rungs[rungs.index(rung) - 1]]
    return " to ".join(f"{float(f'{x:.2g}'):,g}" for x in (before, medians[equation, rung]))


book.quote(
    soap=falls(error, "chf", "SOAP"),
    start=falls(error, "chf", "scaled start"),
    start_loss=falls(loss, "pdf", "scaled start"),
    weights=falls(error, "pdf", "weights"),
    box=falls(error, "pdf", "wider box"),
    box_loss=falls(loss, "pdf", "wider box"),
)

# %% [markdown]
# {numref}`poster-ladder` tells a different story for each network. The figures below are medians,
# and {numref}`poster-optimisers` has their ranges.
#
# - **For the chf, the optimiser is nearly everything.** SOAP takes the error from
#   <data value="soap">0.33 to 0.043</data>, and the scaled start from
#   <data value="start">0.043 to 0.017</data>. That rung is already below the published loss. The
#   last two buy nothing that three seeds can show on this square; the solver needs the wider box to
#   invert the chf.
# - **For the density, where the points fall is nearly everything.** The scaled start takes the loss
#   from <data value="start_loss">300 to 0.75</data>, but leaves the error where it was.
#   Weights take the error from <data value="weights">0.4 to 0.1</data>,
#   and the last rung from <data value="box">0.1 to 0.0032</data>.
# - **The best density has the worst loss.** The last rung takes the poster's loss from
#   <data value="box_loss">1.2 to 1,800</data>. That loss is made where there is almost no mass, and
#   our training no longer looks there.
#
# ## The PINN as a solver
#
# The last rung lowers very nearly the bound on its own error. So `solve` can train until that bound
# meets `tol`, and needs no other solution to tell it when to stop. We draw random Duffing
# oscillators in two dimensions, and random polynomial wells in one, with seeds that were not used
# in the design. `make full ONLY=pinn` solves them, and compares each law with a grid solver's.

# %% tags=["hide-input"]
solved = pd.DataFrame(stored("pinn"))
assert (solved["error"] < solved["bound"]).all()
fig, ax = plt.subplots(figsize=(5.6, 3.6))
ax.loglog([2e-4, 1], [2e-4, 1], color=style.TRUTH, lw=0.8, label="bound equals the error")
cases = solved.groupby(["family", "equation"], sort=False)
for ((family, equation), own), marker in zip(cases, "osx^", strict=True):
    look = {"color": looks[equation][0], "mfc": "none", "label": f"{family}s, {equation} equation"}
    ax.loglog(own["error"], own["bound"], marker, **look)
ax.set(xlabel="true $L^1$ error", ylabel="bound from the residual")
ax.legend(loc="lower right")
book.figure(
    fig,
    "pinn-bound-errors",
    caption="""The physics-informed neural network as a solver, in thirteen random runs: the
    bound that it takes from its own residual, against its true error. It was trained on the
    equation of the density (pdf) or of the characteristic function (chf).""",
    alt="Thirteen markers above a diagonal on log axes. Those of the chf lie up to the right.",
    seed="101 to 108",
    study="pinn_accuracy",
)
oscillators = solved.query("family == 'oscillator' and equation == 'pdf'")
wells = solved.query("family == 'well' and equation == 'chf'")
assert solved.query("family == 'oscillator'").eval("bound <= tol").all()


def ends(values, digits=".2g"):
    return f"{min(values):{digits}} to {max(values):{digits}}"


book.quote(
    seconds=ends(oscillators["cpu_seconds"], ".0f"),
    true_errors=ends(oscillators["error"]),
    refused=f"{(wells['bound'] > wells['tol']).sum()} of the {len(wells)}",
)

# %% [markdown]
# The bound is above the true error for every equation in {numref}`pinn-bound-errors`, and usually
# well above, since it adds up residuals that in truth partly cancel. {numref}`pinn-bounds` lists
# the runs. Asked for 0.005, the oscillators take <data value="seconds">62 to 235</data> seconds,
# and their true errors are <data value="true_errors">0.00052 to 0.00093</data>.
#
# The chf's equation does badly on the wells. A drift of degree $k$ gives it a $k$th derivative in
# $u$, on a box with no boundary conditions. The bound sees this, and on
# <data value="refused">4 of the 4</data> wells `solve` raises a `ConvergenceError`. On the one
# oscillator that it was given, it meets a `tol` of 0.1.
#
# So the ladder gives a PINN that is accurate in the bulk and knows its own error. But that error is
# absolute. A bound of 0.005 says nothing of a probability of $10^{-5}$, so `solve` refuses to give
# one from a PINN. And each equation costs minutes of training.
# {doc}`The next chapter <duffing>` does better on both counts.
#
# ## Exercises
#
# **1.** The last rung draws its points from $\tilde f^{0.8}$. If $\tilde f$ is normal with
# deviation $\sigma$, how wide is that? Why not draw from $\tilde f$ itself, as the bound suggests?
#
# ```{dropdown} Solution
# A power $p$ of a normal density is normal with deviation $\sigma / \sqrt p$, here $1.12\,\sigma$.
# The points follow the *network's* density, so a region that it has wrongly emptied gets none, and
# the mistake is never seen. A wider law leaves some points there: four deviations out, it has over
# four times the density.
# ```
#
# **2.** The first rung leaves out $c'/c$. Why is there still a $v$ whose residual is zero?
#
# ```{dropdown} Solution
# Take $v = -\log f$ for the true density. Then $c = \int e^{-v} dx = 1$ at every time, so
# $c'/c = 0$. Keeping the term admits every $v + g(t)$ as well, which all give the same density.
# ```
