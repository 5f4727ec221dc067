# %% [markdown]
# # Which equation should a PINN be given?
#
# **With jumps, does a PINN learn more from the density's equation or from the chf's?** This is the
# question of {cite:t}`uy2020`. They prefer the characteristic function (chf), since they write the
# density's equation as an infinite series. {doc}`shot_noise` showed that it can be kept as an
# integral instead. {doc}`The Galerkin method <duffing>` cannot settle the matter, because for it
# the two equations are one least-squares problem. For a PINN they are two.
#
# ## The jump term in each
#
# Let jumps of size $Y$ come at rate $\lambda$. They add $\lambda\,(\mathbb E f(x - Y) - f(x))$ to
# $f_t$. With $f = e^{-v}/c$, the residual of {doc}`pinn` therefore gains the term
#
# $$
# \lambda \big( \mathbb E\, e^{\,v(x) - v(x - Y)} - 1 \big).
# $$
#
# Each collocation point needs the network at every node of a quadrature for $Y$. In the chf's
# equation the same jumps add only
#
# $$
# \lambda \big( \mathbb E\, e^{iuY} - 1 \big)\, \varphi(u),
# $$
#
# a known factor times the value already in hand. If a jump multiplies the state, as in
# {doc}`verhulst`, both equations look elsewhere: at $x / (1 + Y)$, and at $u\,(1 + Y)$.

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

# %%
import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scipy.stats as st
import sympy as sp

import bulktail as bt
from bulktail import book, style
from bulktail.residuals.chf import ChfLoss
from bulktail.residuals.pdf import PdfLoss

style.use_style()
x = sp.Symbol("x")
shots = bt.SDE([x], [-x], jumps=[bt.Jumps(3, st.expon(scale=0.5))], initial=[st.norm(0, 0.3)])
point = np.array([[1.0, 0.5]])
for loss in PdfLoss(shots, [[-2, 11], [0, 2]]), ChfLoss(shots, [[0, 40], [0, 2]]):
    places = loss.known(point, starts=point)["sources"].shape[1]
    print(f"The jump term of {type(loss).__name__} reads the network at {places} place(s).")

# %% [markdown]
# ## The experiment
#
# We take four equations. *Light* shot noise is the one above, up to $t = 2$, and *heavy* shot noise
# has Pareto sizes of exponent 1.5 instead. The others are {doc}`Verhulst's population <verhulst>`
# and {doc}`the Duffing oscillator under blows <forcing>` at rate 2.
#
# | Case | Box of states | Box of frequencies |
# |---|---|---|
# | Shot noise, light | $[-2, 11]$ | $[0, 40]$ |
# | Shot noise, heavy | $[-2, 100]$ | $[0, 25]$ |
# | Verhulst | $[-0.5, 16]$ | $[0, 25]$ |
# | Duffing | $\pm 5.5$ by $\pm 15$ | $\pm 16$ by $\pm 10$ |
#
# Both equations get our training ({doc}`poster_ladder`), the same layers (3 $\times$ 32 in one
# dimension, 4 $\times$ 48 in two), and 3,000 steps of 128 points, from each of ten seeds. The
# truths are closed forms, exact paths and a spectral solver. `make full ONLY=jumps` runs it all.
# In one dimension the frequencies start at 0, as the authors' do; `solve` uses a symmetric box,
# which is safer with a nonlinear drift.
#
# - The error in the **bulk** is the $L^1$ error of the density, the worst at four times. A chf
#   gives its density by Fourier inversion. A run **fails** if that error is above 0.1.
# - In the **tail**, we take a point that the last coordinate passes with a known small probability
#   at the last time, and divide the network's probability by the true one.

# %% tags=["hide-input"]
results = book.data_file("results")
study, costs = (
    pd.read_json(results / f"jumps_{name}.json").set_index(["case", "equation"])
    for name in ("accuracy", "speed")
)
cases = list(study.index.unique("case"))
bulk = study["bulk"].map(np.array)
# The heavy law's 0.001 point lies beyond its box, so its deepest level is 0.01.
levels = study["tails"].map(lambda tails: min(tails, key=float))
ratios = pd.Series({key: np.array(study["tails"][key][levels[key]]) for key in study.index})
tail = (ratios - 1).map(np.abs)
seconds = costs["cpu_seconds"].map(np.median)
typical, typical_tail = bulk.map(np.median).unstack(), tail.map(np.median).unstack()
in_bulk, in_tail = ((each["chf"] < each["pdf"]).sum() for each in (typical, typical_tail))

fig, axes = plt.subplots(1, 2, figsize=(7.5, 3.2), sharey=True)
looks = {"pdf": (-0.14, style.SOURCE, "o"), "chf": (0.14, style.VERMILION, "x")}
for ax, errors in zip(axes, (bulk, tail), strict=True):
    for equation, (shift, colour, marker) in looks.items():
        values = np.concatenate([errors[case, equation] for case in cases])
        rows = np.repeat(np.arange(len(cases)), 10) + shift
        ax.semilogx(values, rows, marker, color=colour, ms=4, label=f"{equation} equation")
axes[0].axvline(0.1, color=style.GREY, ls=":", label="_failure")
axes[0].set(yticks=range(len(cases)), yticklabels=cases, xlabel="$L^1$ error of the density")
axes[0].invert_yaxis()
axes[1].set(xlabel="relative error of a tail probability")
fig.legend(*axes[1].get_legend_handles_labels(), loc="outside upper center", ncols=2)
book.figure(
    fig,
    "jumps-errors",
    caption=f"""A physics-informed network under our training, given the equation of the density
    (pdf) or of the characteristic function (chf), for four SDEs with jumps. Each marker is one of
    ten seeds. Left: the error in the bulk; a run right of the dotted line has failed. Right: the
    error in a tail probability of 0.001, or of 0.01 for the heavy jumps. The chf has the lower
    median error in {in_bulk} of {len(cases)} cases in the bulk, and in {in_tail} in the tail.""",
    alt="Two panels with four rows of circles and crosses on logarithmic axes.",
    seed="0 to 9",
    study="jumps_accuracy",
)


# %% tags=["hide-input"]
def spread(values):
    quantiles = (float(f"{x:.2g}") for x in np.quantile(values, [0.5, 0, 1]))
    return "{:,g} ({:,g} to {:,g})".format(*quantiles)


failures = bulk.map(lambda errors: int((~(errors <= 0.1)).sum()))
table = pd.DataFrame(
    {
        "Bulk error": bulk.map(spread),
        "Tail, over the truth": ratios.map(spread),
        "Failures": failures,
        "Seconds": seconds.round().astype(int),
    }
).loc[study.index]
book.table(
    table.rename_axis(["Case", "equation"]),
    name="jumps-comparison",
    caption="""The two equations of an SDE with jumps, each given to a physics-informed network
    under our training: the median and the range over ten seeds. The time is that of one network
    on one thread, scaled up from 100 steps. The tail probability is 0.001, or 0.01 for the heavy
    jumps.""",
    seed="0 to 9",
    study="jumps_accuracy",
)

# %% tags=["remove-cell"]
light, heavy, verhulst, duffing = cases
wins = {
    equation: [case for case in cases if bulk[case, equation].max() < bulk[case, other].min()]
    for equation, other in [("pdf", "chf"), ("chf", "pdf")]
}
assert wins == {"pdf": [duffing], "chf": [heavy, verhulst]}
assert typical.loc[light, "pdf"] < typical.loc[light, "chf"]
assert failures[failures > 0].to_dict() == {(heavy, "pdf"): 10}
assert list(typical_tail.index[typical_tail["chf"] < typical_tail["pdf"]]) == [heavy]
negative = ratios.map(lambda each: int((each < 0).sum())).unstack()
assert not negative["pdf"].any()
slower = (seconds.unstack()["pdf"] / seconds.unstack()["chf"]).drop(verhulst)


def both(medians, case, first, second):
    return f"{medians.loc[case, first]:.2g} against {medians.loc[case, second]:.2g}"


book.quote(
    light=both(typical, light, "pdf", "chf"),
    duffing=both(typical, duffing, "pdf", "chf"),
    verhulst=both(typical, verhulst, "chf", "pdf"),
    heavy=both(typical, heavy, "chf", "pdf"),
    light_tail=both(typical_tail, light, "pdf", "chf"),
    negative=f"{negative['chf'].sum()} of the {10 * len(cases)}",
    slower=f"{slower.min():.1f} to {slower.max():.1f}",
)
book.claim(
    "uy2020",
    "With jumps, a network does better on the chf's equation than on the density's",
    published="An argument, from the density's infinite series",
    ours=f"""In the bulk, the chf has the lower median error in
    {in_bulk} of {len(cases)} cases; in the tail, in {in_tail}""",
    verdict="not tested",
    why="The authors train no network on the jump integral. Both of these have our training.",
    method="ours",
    seeds=10,
    exhibit="jumps-errors",
)

# %% [markdown]
# ## The answer
#
# Neither equation wins everywhere ({numref}`jumps-errors`, {numref}`jumps-comparison`). The figures
# below are medians.
#
# - **If the law is smooth and fits in a box, give it the density's equation.** In the bulk it has
#   <data value="light">0.0085 against 0.013</data> for light shot noise, where the seeds overlap,
#   and <data value="duffing">0.023 against 0.057</data> for the oscillator, where they do not.
# - **If the jumps are heavy, give it the chf's.** Its error is
#   <data value="heavy">0.061 against 0.24</data>, and the density's equation fails on every seed.
#   No box of states holds a power law, and one wide enough to try leaves the bulk a sliver of it.
#   In the chf a heavy tail is only a cusp at $u = 0$.
# - **If the start has steps, give it the chf's too.** For Verhulst's uniform start it has
#   <data value="verhulst">0.02 against 0.034</data>. There $v$ is infinite on one side of a step,
#   which no tanh network can follow. `solve` refuses such a start, so this takes
#   {doc}`a box of your own </book/mlp>`.
# - **For a small probability, do not trust the chf.** Its relative error is the larger in every
#   case but the heavy one, and <data value="negative">13 of the 40</data> chf networks give a
#   *negative* probability. Fourier inversion spreads an absolute error evenly over the states, and
#   in the tail that is as large as the answer. An error in $v$ is a relative error of the density.
#   For light shot noise the density's equation is off by
#   <data value="light_tail">0.15 against 0.72</data>.
# - **The integral is affordable.** Where jumps add to the state, a step on the density's equation
#   takes <data value="slower">1.4 to 2.4</data> times as long as one on the chf's.
#
# These are short runs, on one box for each equation. They rank the equations at a budget of under a
# minute, and do not say what either could reach in an hour. {ref}`pinn-four-dimensions` sets the
# two side by side in four dimensions.
#
# ## Without jumps, run by run
#
# These tables give the runs behind {doc}`poster` and {doc}`poster_ladder`, each of which gave a
# network the one equation and then the other. {numref}`poster-recipe` has the authors' own recipe,
# {numref}`poster-optimisers` our ladder of changes to it, and {numref}`pinn-bounds` the solver at
# the top of that ladder.


# %% tags=["hide-input"]
def stored(name):
    return json.loads((results / f"{name}_accuracy.json").read_text())


recipe = pd.DataFrame(
    {
        "Equation": run["network"].removeprefix("duffing_"),
        "points": run["points"],
        "seed": run["seed"],
        "Loss": run["curve"][-1][1],
        "At fresh points": run["loss"]["total"],
        "True error": max(run["error_by_time"].values()),
    }
    for run in stored("poster")
    if run["network"] != "verhulst"
)
book.table(
    recipe.set_index(["Equation", "points", "seed"]),
    ".1e",
    name="poster-recipe",
    caption="""The tanh networks for the Duffing oscillator's density (pdf) and characteristic
    function (chf), by the authors' recipe. They have 50,000 points, and publish the losses 1.3e-02
    and 5.3e-05. The true error is the density's in $L^1$, or the chf's largest, at the worst of
    four times.""",
    data=recipe,
    source="The two losses on the poster of {cite:t}`uy2020`",
    seed=", ".join(map(str, recipe["seed"].unique())),
    study="poster_accuracy",
)

rungs = pd.DataFrame(
    {
        "Equation": rung["network"].removeprefix("duffing_"),
        "rung": rung["rung"],
        "Loss": run["loss"]["total"],
        "True error": max(run["error_by_time"].values()),
    }
    for rung in stored("poster_ladder")
    for run in rung["runs"]
)
book.table(
    rungs.groupby(["Equation", "rung"], sort=False).agg(spread),
    name="poster-optimisers",
    caption="""The Duffing oscillator's networks after 4,000 steps, as our changes to the training
    are added one at a time: the median and the range over three seeds. The loss is unweighted, on
    50,000 fresh points of the authors' box.""",
    data=rungs,
    seed="1 to 3",
    study="poster_ladder_accuracy",
)

solved = pd.DataFrame(stored("pinn"))
labels = [f"{row.family.capitalize()} {row.seed}, {row.equation}" for row in solved.itertuples()]
shown = solved[["tol", "bound", "error"]].set_axis(["`tol`", "Bound", "True error"], axis=1)
shown["Seconds"] = solved["cpu_seconds"].round().astype(int)
book.table(
    shown.set_axis(pd.Index(labels, name="Case, equation")),
    ".2g",
    name="pinn-bounds",
    caption="""The physics-informed network as a solver, on random equations: the bound that it
    takes from its own residual, beside its true $L^1$ error. Each row is one run on one thread. A
    case's number seeds both its equation and its training.""",
    data=solved[["family", "seed", "equation", "tol", "steps", "cpu_seconds", "bound", "error"]],
    seed="101 to 108",
    study="pinn_accuracy",
)

# %% [markdown]
# ## Exercises
#
# **1.** A chf network is wrong by $\varepsilon$ at most, for $|u| \le U$. How wrong can that make
# the density that it gives?
#
# ```{dropdown} Solution
# The inversion is $f(x) = \frac1{2\pi} \int e^{-iux} \varphi(u)\,du$, so the error is at most
# $\varepsilon U / \pi$, at every $x$ alike. With $\varepsilon = 10^{-4}$ and $U = 40$, a density
# below $10^{-3}$ may be lost.
# ```
#
# **2.** Pareto sizes of exponent 1.5 come at rate 3, and decay at rate 1. About how much of the law
# lies beyond the box's side at $x = 100$, at $t = 2$? Does that explain the failure?
#
# ```{dropdown} Solution
# A far value comes from one large jump. One of age $s$ is still above $x$ with probability
# $(x e^{s})^{-1.5}$, so the mass is near $3 \int_0^2 (x e^s)^{-1.5} ds = 1.9\,x^{-1.5}$, or 0.002.
# That is a fifth of the tail probability of 0.01, but far too little to explain the error in the
# bulk.
# ```
