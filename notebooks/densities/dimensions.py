# %% [markdown]
# # Four dimensions and more
#
# **Two oscillators have four coordinates, and five have ten. Can we still find their law, and how
# would we know that it is right?** The poster of {cite:t}`uy2020` names an example in four
# dimensions but gives no parameters, so the examples here are ours, and none is a reproduction.
#
# Take {doc}`the poster's Duffing oscillator <poster>`, and join copies of it by springs of
# stiffness $\kappa$. Each has a displacement $X_i$ and a velocity $V_i$:
#
# $$
# \begin{aligned}
# dX_i = {}& V_i\,dt, \\
# dV_i = {}& -\big(X_i + X_i^3 + \tfrac12 V_i\big)\,dt \\
#   & + \kappa \sum_{j = i \pm 1} (X_j - X_i)\,dt \\
#   & + \sqrt{\pi}\,dB_i .
# \end{aligned}
# $$
#
# {doc}`The Galerkin method <duffing>` cannot follow us far. A lattice with 30 Gaussians an axis has
# 810,000 of them in four dimensions, and $6 \times 10^{14}$ in ten.
#
# ## An adaptive Gaussian mixture
#
# Most of that lattice lies where there is no mass, so we let the Gaussians move, as a Gaussian sum
# filter does {cite:p}`terejanu2011`. Each *component* has its own weight $w$, mean $m$ and
# covariance $\Sigma$, all of which depend on time:
#
# $$
# \tilde f(x, t) = \sum_k w_k\, N(x;\, m_k,\, \Sigma_k).
# $$
#
# This mixture is positive and has unit mass, and its marginals, moments and characteristic function
# are closed forms. It has no favourite axes. Under a drift $a$ and a noise $b$, one component alone
# would follow its moment equations,
#
# $$
# \begin{aligned}
# \dot m = {}& \mathbb{E}\,a, \\
# \dot \Sigma = {}& (\mathbb{E}\,\nabla a)\, \Sigma + \Sigma\, (\mathbb{E}\,\nabla a)^\top \\
#   & + \mathbb{E}\,b b^\top,
# \end{aligned}
# $$
#
# with means taken under the component. They are exact for a linear equation. But a cubic drift
# bends a cloud of paths, and a Gaussian cannot bend. So we refit after every short step. The noise
# only adds to each covariance. The drift carries the density along its flow $\Phi$ over the step,
# so the new density at any point is
#
# $$
# f(x) = \frac{f_{\text{old}}(y)}{|\det \nabla \Phi(y)|}, \qquad y = \Phi^{-1}(x).
# $$
#
# A few hundred components are fitted to such values by least squares. This serves up to four
# dimensions.
#
# ## Particles, by array-RQMC
#
# No affordable mixture covers ten dimensions. There we follow *particles*, which are paths of the
# stochastic equation itself, and smooth their marginals. Independent paths waste much of their
# number, because by chance a group of neighbours may all be pushed the same way. Array-RQMC
# {cite:p}`lecuyer2008`, a form of randomised quasi-Monte Carlo, prevents that. Every few steps
# it sorts the particles, and gives neighbours an even spread of values. Each path alone keeps
# its law, but their errors largely cancel. Nothing here is fitted to the residual of the density's
# equation.
#
# `network="free"` names both methods, and {doc}`/book/dimensions` has their details and limits.
#
# ## A small solve
#
# Here are two oscillators with $\kappa = 1/2$. No option is set.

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

style.use_style()
x1, v1, x2, v2 = state = sp.symbols("x1 v1 x2 v2")
sde = bt.SDE(
    state,
    drift=[v1, -x1 - x1**3 - v1 / 2 + (x2 - x1) / 2, v2, -x2 - x2**3 - v2 / 2 + (x1 - x2) / 2],
    diffusion=sp.sqrt(sp.pi) * sp.Matrix([[0, 0], [1, 0], [0, 0], [0, 1]]),
    initial=st.multivariate_normal(np.zeros(4), np.kron(np.eye(2), [[1, 0.8], [0.8, 1]])),
)
law = book.cached(bt.solve, sde, t_max=1.0)
book.quote(estimate=f"{law.error:.2g}")

# %% tags=["hide-input"]
paths = sde.simulate(300_000, [1.0], seed=1)[0]
mean, cov, maps = law.mean(1.0), law.cov(1.0), []
fig, axes = plt.subplots(1, 2)
panels = [([0, 1], 5.5, "velocity $v_1$"), ([0, 2], 2.5, "displacement $x_2$")]
for ax, (pair, height, label) in zip(axes, panels, strict=True):
    edges = np.linspace(-2.5, 2.5, 41), np.linspace(-height, height, 41)
    simulated = np.histogram2d(*paths[:, pair].T, edges)[0] / len(paths)
    cell = np.diff(edges[0])[0] * np.diff(edges[1])[0]
    mesh = np.stack(np.meshgrid(*((e[1:] + e[:-1]) / 2 for e in edges), indexing="ij"), -1)
    mixture = law.marginal(pair, 1.0).pdf(mesh)
    gaussian = st.multivariate_normal(mean[pair], cov[np.ix_(pair, pair)]).pdf(mesh)
    assert np.abs(mixture * cell - simulated).sum() < np.abs(gaussian * cell - simulated).sum() / 2
    levels = mixture.max() * np.array([0.02, 0.15, 0.45, 0.8])
    bands = [(style.BASELINE, alpha) for alpha in (0.1, 0.2, 0.32, 0.45)]
    ax.contourf(*mesh.T, simulated.T / cell, [*levels, 1], colors=bands)
    ax.contour(*mesh.T, mixture.T, levels, colors=style.OURS, linewidths=1.3)
    ax.contour(*mesh.T, gaussian.T, levels, colors=style.VERMILION, linewidths=1, linestyles="--")
    ax.set(xlabel="displacement $x_1$", ylabel=label)
    columns = {"x1": mesh[..., 0], "y": mesh[..., 1], "mixture": mixture, "gaussian": gaussian}
    columns["monte_carlo"] = simulated / cell
    maps.append(pd.DataFrame({"y_axis": label} | {k: v.ravel() for k, v in columns.items()}))
book.figure(
    fig,
    "dimensions-marginals",
    caption="""Two marginal densities at $t = 1$ of two Duffing oscillators joined by a spring: the
    adaptive Gaussian mixture (solid lines), a histogram of 300,000 simulated paths (shaded bands),
    and the normal law with the same mean and covariance (dashed). The contours are at 2%, 15%, 45%
    and 80% of the mixture's peak.""",
    alt="Solid contours follow the squarish edges of shaded bands, which dashed ellipses miss.",
    data=pd.concat(maps, ignore_index=True),
    seed="0 and 1",
)

# %% [markdown]
# The stiffening spring squares the law off ({numref}`dimensions-marginals`). The mixture follows
# that, and one Gaussian cannot. The law's own estimate of its joint $L^1$ error is
# <data value="estimate">0.014</data>.
#
# ## Measured against the truth
#
# Paths cannot check a joint density in four dimensions to one per cent. The study in
# `benchmarks/dimensions_accuracy.py` uses three truths that share no code with the solver.
#
# - **Pair:** the equation above, and the same with each $\sqrt{\pi}\,dB_i$ replaced by jumps of
#   rate 2 and sizes $N(0, \pi/2)$. The truth is split-step Fourier on a grid in 4-D.
# - **Chain:** five oscillators with $\kappa = 0.7$, judged by the worst marginal. The truth is a
#   histogram of four million paths, whose own noise of about 0.002 counts as error.
# - **Rotated:** two or five unlike oscillators, some with jumps, and no springs. The solver sees
#   only the state multiplied by a random orthogonal matrix. The truth is the product of each
#   oscillator's spectral solution. In ten dimensions the error is the worst $L^1$ error along an
#   original axis.
#
# Rotation makes every coefficient depend on every coordinate, and the solver is not told of the
# independence that gives us the answer. The particles' sorting still gains most from it, so the
# chain is the harder test. No option was set in any solve.

# %% tags=["hide-input"]
results = book.data_file("results")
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
        "Kernel": run.get("kernel_error", np.nan),
        "CPU seconds": run["cpu_seconds"],
    }
    for run in runs
).set_axis(pd.Index([names[run["case"]] for run in runs], name="Case"))
assert (study["`law.error`"] > study["Worst error"] / 3).all()
targets = np.where(study.index.str.contains("4-D"), 2e-2, 1e-2)
assert (study["Worst error"] <= targets).all()
assert all(3 * max(run["errors"]) < run.get("kernel_error", np.inf) for run in runs)
stored = {"seed": ", ".join(map(str, sorted(set(study["Seed"])))), "study": "dimensions_accuracy"}
shown = study[["Worst error", "`law.error`", "Kernel"]].map("{:.2g}".format).replace("nan", "")
book.table(
    shown.assign(Seconds=study["CPU seconds"].round().astype(int).to_numpy()),
    name="dimensions-accuracy",
    caption="""Systems of Duffing oscillators, by the adaptive Gaussian mixture in four dimensions
    and by particles in ten. Springs couple the pairs and the chain. The rotated oscillators are
    independent, and only their coordinates are mixed. Errors are in $L^1$: of the joint density in
    four dimensions, and of the worst marginal in ten. The worst error is over seven times from 0.01
    to 1, and `law.error` is the solver's own estimate of it. "Kernel" is the error of a kernel
    estimate from a million paths, at $t = 1$ alone and at the best of the bandwidths tried, which
    was chosen with the truth in hand. The times are on one thread.""",
    data=study,
    **stored,
)
in_four, ratios = study.index.str.contains("4-D"), study["`law.error`"] / study["Worst error"]
seconds = study["CPU seconds"].groupby("Case").median()
assert seconds["Pair with jumps, 4-D"] > seconds["Pair, 4-D"]
megabytes = np.array([run["megabytes"] for run in runs])[~in_four]
four_error = f"{study.loc[in_four, 'Worst error'].max():.2g}"
seeds = study.groupby("Case").size().min()
book.quote(
    four_error=four_error,
    ten_error=f"{study.loc[~in_four, 'Worst error'].max():.2g}",
    gain=f"{(study['Kernel'] / study['Worst error']).min():.1f}",
    least_ratio=f"{ratios.min():.2f}",
    most_ratio=f"{ratios.max():.2f}",
    pair_seconds=f"{seconds['Pair, 4-D']:.0f}",
    jumps_seconds=f"{seconds['Pair with jumps, 4-D']:.0f}",
    ten_megabytes=f"{megabytes.min():.0f} to {megabytes.max():.0f}",
    seeds="only one seed" if seeds == 1 else f"at least {seeds} seeds",
)
book.claim(
    "uy2020",
    "An example in four dimensions (poster, last line)",
    published="No parameters or results",
    ours=f"Our own 4-D cases: an $L^1$ error of {four_error} at most",
    verdict="source not available",
    why="It is in the article, which we could not obtain.",
    method="ours",
    seeds=1,
    exhibit="dimensions-accuracy",
)

# %% [markdown]
# We aim at an error of 0.02 in four dimensions and 0.01 in ten. The worst in
# {numref}`dimensions-accuracy` are <data value="four_error">0.014</data> and
# <data value="ten_error">0.005</data>, from <data value="seeds">only one seed</data> for
# each case. The solver's own estimate is from <data value="least_ratio">1.19</data> to
# <data value="most_ratio">2.96</data> times the true error. Most of these cases were also used
# to tune the solver, so an unseen one may do worse.

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, sharey=True, figsize=(7.5, 3.6))
markers, methods = dict(zip(names, "os^os", strict=True)), {}
for run in runs:
    name = names[run["case"]]
    ax = left if "4-D" in name else right
    look = {"marker": markers[run["case"]], "ms": 4, "mfc": "none", "lw": 1}
    for method, times, errors, colour, line in [
        ("mixture or particles", run["times"], run["errors"], style.OURS, "-"),
        ("one Gaussian", run["times"], run["gaussian_errors"], style.VERMILION, "--"),
        ("a million paths", [1.0], [run.get("kernel_error")], style.BASELINE, ""),
    ]:
        if errors[0] is not None:
            label = f"_{name}, seed {run['seed']}: {method}"
            ax.semilogy(times, errors, color=colour, ls=line, label=label, **look)
            methods[method] = plt.Line2D([], [], color=colour, ls=line, marker="" if line else "o")
for ax, target, label, size in (
    (left, 2e-2, "joint", "4-D"),
    (right, 1e-2, "worst marginal", "10-D"),
):
    ax.axhline(target, color=style.GREY, linewidth=0.8, zorder=0)
    ax.set(xlabel="time $t$", ylabel=f"{label} $L^1$ error", ylim=(2e-4, 1))
    keys = {
        name: plt.Line2D([], [], color=style.BLACK, ls="", marker=markers[case], ms=4, mfc="none")
        for case, name in names.items()
        if size in name
    }
    ax.legend(keys.values(), keys, loc="lower right")
fig.legend(methods.values(), methods, loc="outside upper center", ncols=3)
book.figure(
    fig,
    "dimensions-errors",
    caption="""True errors over time on systems of Duffing oscillators, which are coupled by
    springs (pair, chain) or independent in mixed coordinates (rotated). Solid: the adaptive
    Gaussian mixture in four dimensions (left), and particles in ten (right). Dashed: the normal law
    with the same mean and covariance. Lone markers at $t = 1$: a kernel estimate from a million
    paths. A marker's shape gives the case. The horizontal lines are our aims, 0.02 and 0.01.""",
    alt="The solvers' errors level off below two horizontal lines, far under one Gaussian's.",
    **stored,
)

# %% [markdown]
# On the pairs, the mixture is at least <data value="gain">6.8</data> times as accurate as a
# million paths ({numref}`dimensions-errors`). Jumps make it slower:
# <data value="jumps_seconds">358</data> CPU seconds, against
# <data value="pair_seconds">34</data>. With no Brownian motion, the paths that have not yet
# jumped are wound into thin sheets that nothing smooths.
#
# A rotated coordinate is a sum of many independent parts, so it is nearly normal, and a Gaussian
# would pass a test on it. The original axes are the severe test ({numref}`dimensions-rotated`).

# %% tags=["hide-input"]
rotated = next(run for run in runs if "marginal" in run)
curves = pd.DataFrame(rotated["marginal"])
curves = curves[curves["x"].abs() < 3]
fig, (left, right) = plt.subplots(1, 2)
left.plot(curves["x"], curves["true"], color=style.TRUTH, alpha=0.15, lw=6, label="spectral")
for column, line, colour, label in [
    ("network", "-", style.OURS, "particles"),
    ("gaussian", "--", style.VERMILION, "one Gaussian"),
]:
    left.plot(curves["x"], curves[column], line, color=colour, label=label)
    right.plot(curves["x"], curves[column] - curves["true"], line, color=colour, label=label)
left.set(xlabel="displacement of the third oscillator", ylabel="density", ylim=(None, 0.66))
right.set(xlabel="displacement of the third oscillator", ylabel="density minus the spectral one")
left.legend(loc="upper left")
book.figure(
    fig,
    "dimensions-rotated",
    caption="""Five independent Duffing oscillators, solved in ten randomly rotated coordinates: the
    density at $t = 1$ along an original axis that the solver was not told. The curves are from the
    particles, the normal law with their mean and covariance, and a spectral solution for that
    oscillator alone. The right panel shows the errors.""",
    alt="The particles' curve lies on a flat-topped true density. The Gaussian is too peaked.",
    seed=rotated["seed"],
    study="dimensions_accuracy",
)

# %% [markdown]
# (pinn-four-dimensions)=
# ## A PINN in four dimensions
#
# A PINN needs no lattice, which is the authors' reason for using one. We give it the pair of
# oscillators, with {doc}`our training <poster_ladder>`, four layers of 64 units and 4,000 steps of
# 384 points (`make full ONLY=poster_pair`).


# %% tags=["hide-input"]
def ends(values):
    return f"{min(values):.2g} to {max(values):.2g}"


def spread(values):
    return f"{np.median(values):.2g} ({ends(values)})"


pair = pd.read_json(results / "poster_pair_accuracy.json", precise_float=True)
pair = pair.set_index("equation")[["joint", "marginal"]]
book.table(
    pair.map(spread).set_axis(["Joint density", "Worst marginal"], axis=1).rename_axis("Equation"),
    name="pinn-pair",
    caption="""Two coupled Duffing oscillators, in four dimensions: $L^1$ errors of a
    physics-informed network under our training, against a spectral solver, at the worse of
    $t = 0.5$ and 1. The median and the range over three seeds.""",
    data=pair.explode(["joint", "marginal"]),
    seed="1 to 3",
    study="poster_pair_accuracy",
)
assert 5 * max(pair.loc["pdf", "joint"]) < min(pair.loc["chf", "joint"])
book.quote(pair_pdf=ends(pair.loc["pdf", "joint"]), pair_chf=ends(pair.loc["chf", "joint"]))

# %% [markdown]
# The density's equation reaches a joint error of <data value="pair_pdf">0.021 to 0.025</data>
# ({numref}`pinn-pair`), about twice the mixture's. The chf's gives
# <data value="pair_chf">0.34 to 0.36</data>, which is of no use. Its density comes from an
# inversion over four axes of frequencies, which gathers the network's error from the whole box, and
# drops whatever lies beyond it.
#
# ## What this does not show
#
# In ten dimensions only marginals are checked, and the joint density is not vouched for. Array-RQMC
# gains least along a direction that mixes many sources of noise, where it is about as good as plain
# paths. {doc}`/notebooks/closing/speed` races the two at equal time. Nor do the mixture and the
# particles reach far tails. They refuse probabilities below about half of `law.error`, where the
# Galerkin method in one or two dimensions goes to $10^{-5}$ and beyond.
#
# ## Exercises
#
# **1.** Drop the cubic terms. How many components does the law need now?
#
# ```{dropdown} Solution
# One. A linear drift with additive noise keeps a normal law normal, and the moment equations are
# then exact. This is why a linear equation is no test of a sum of Gaussians.
# ```
#
# **2.** In $d$ dimensions, the error of a kernel estimate from $n$ paths falls as $n^{-2/(d+4)}$.
# How many more paths divide it by three when $d = 4$, and when $d = 10$?
#
# ```{dropdown} Solution
# The factor is $3^{(d+4)/2}$: 81 in four dimensions, and 2,187 in ten.
# ```
#
# **3.** Find the law of the spring's extension $X_1 - X_2$ of the two oscillators from the
# mixture's components.
#
# ```{dropdown} Solution
# A linear function $e^\top X$ of a normal vector is normal. With $e = (1, 0, -1, 0)$, the extension
# has the density $\sum_k w_k\, N(e^\top m_k,\, e^\top \Sigma_k e)$. No integral is needed.
# ```
