# %% [markdown]
# # Which tool, and how fast?
#
# **Given a problem, which tool should you reach for, and what does its accuracy cost?** This
# appendix opens with our advice. It then gives the evidence: the solvers' errors on many equations,
# and each feature's time beside its peers, with the cases that we lose. The runs are long, so they
# are stored.
#
# ## Which solver?
#
# - **The Galerkin method**, which is `bt.solve`'s default, is the tool for a new equation in a few
#   dimensions, with or without walls. It gives densities, tails and an estimate of its error, and
#   you choose no box.
# - **A solver written for your equation** is quicker. To a median error of $10^{-4}$ on Duffing
#   oscillators, the split-step Fourier method is about <data value="split_step">21</data> times as
#   fast ({numref}`duffing-speed`). It uses the fact that each part of this oscillator is exact in
#   Fourier space, and it must be told the box. If you will solve one equation a thousand times,
#   write that.
# - **Monte Carlo** wins for a mean or a probability to two digits, for a quantity that depends on
#   the whole path, and for a law with no density. Its cost hardly grows with the dimension. In
#   two it is poor at densities, and worse at rare events. In ten its marginals are nearly as good
#   as ours, and on a chaotic system better ({numref}`dimensions-race`).
# - **A PINN** takes far longer than the Galerkin method to reach a larger error
#   ({numref}`poster-errors`), and the poster's loses the tails ({numref}`poster-tails`).
#
# ## Which equation?
#
# {doc}`/notebooks/densities/equations` derives one equation for the density (pdf) and one for the
# characteristic function (chf). `equation="auto"` takes the chf when there are jumps and nothing in
# this table forbids it.
#
# | If the SDE has | Solve |
# |---|---|
# | A drift or a $bb^\top$ that is not a polynomial | The pdf, as we derive no chf equation |
# | A wall, or a jump coefficient that is not affine | The pdf, for the same reason |
# | A square-root diffusion | The pdf. The chf's equation does not know of the boundary |
# | Other jumps, and a PINN | {doc}`It depends </notebooks/densities/which_equation>` |
# | Anything else | Either. For the Galerkin method they are one least-squares problem |
#
# ## How accurate is the default?
#
# Each equation in {numref}`lattice-accuracy` is solved with no option set. The truth is a closed
# form, or a spectral or finite-volume solver that shares no code with ours.
# `benchmarks/densities_cases.py` has the parameters, and `make full ONLY=densities` repeats the
# study.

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
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scipy.stats as st
import sympy as sp

import bulktail as bt
from bulktail import book, style
from bulktail.book.rounding import scientific
from bulktail.densities import exact

style.use_style()
results = book.data_file("results")
study = pd.read_json(results / "densities_accuracy.json", precise_float=True)
assert study["error"].notna().all()
study["bound"] = study["tol"].fillna(2e-3)
drawn, tight = study["case"].str.startswith("Random"), study["tol"].notna()


def show_accuracy(rows, columns, name, caption):
    formats = {
        "tol": ("`tol`", ".0e"),
        "error": ("True error", ".1e"),
        "estimate": ("`law.error`", ".1e"),
        "tail_error": ("Tail error", ".2%"),
        "solve_seconds": ("Seconds", ".1f"),
    }
    labels = rows["case"].mask(rows["metric"] == "cdf", rows["case"] + " (cdf)")
    table = pd.DataFrame(index=pd.Index(labels, name="Equation"))
    for column in columns:
        title, form = formats[column]
        table[title] = ["" if pd.isna(value) else format(value, form) for value in rows[column]]
    numbers = rows.set_index("case")[["metric", *columns]]
    book.table(table, name=name, caption=caption, data=numbers, seed=0, study="densities_accuracy")


named = study[~drawn & ~tight]
show_accuracy(
    named,
    ["error", "estimate", "tail_error", "solve_seconds"],
    "lattice-accuracy",
    r"""The Galerkin method with its default settings, on equations whose law is known. The true
    error is the worst at six times from 1% to 100% of the horizon, or at the horizon alone for the
    last row. It is in $L^1$ for the density, or where marked the largest gap in the distribution
    function (cdf). `law.error` is the solver's own estimate of it. The tail error is the largest
    relative error of $P(X > x)$ at the horizon, down to $10^{-6}$ in one dimension and $10^{-5}$ in
    two. Verhulst's true error is that of its characteristic function against 2,000,000 exact draws,
    whose own noise is about $10^{-3}$. The times are CPU seconds.""",
)
book.quote(
    named=f"{len(named)}",
    drawn=f"{drawn.sum()}",
    worst_error=scientific(study.loc[~tight, "error"].max()),
    median_error=scientific(named["error"].median()),
    median_seconds=f"{named['solve_seconds'].median():.1f}",
)

# %% [markdown]
# All <data value="named">20</data> meet the default `tol` of $2 \times 10^{-3}$. The median
# error is <data value="median_error">$5.9\times10^{-7}$</data>, and the median solve takes
# <data value="median_seconds">3.2</data> CPU seconds. A smaller `tol` is met too
# ({numref}`lattice-tight`).

# %% tags=["hide-input"]
show_accuracy(
    study[tight],
    ["tol", "error", "estimate", "solve_seconds"],
    "lattice-tight",
    """The Galerkin method when asked for a small tolerance `tol`: the density's true $L^1$ error,
    at the worst of six times, and the solver's own estimate of it, `law.error`.""",
)

# %% [markdown]
# ### Can the estimate be trusted?
#
# An error estimate matters most on an equation that its author never saw. So the study also draws
# <data value="drawn">30</data> at random: oscillators with random damping, stiffness, noise and
# start, and diffusions with a polynomial drift of degree 3 or 5.

# %% tags=["hide-input"]
assert (study["error"] <= study["bound"]).all()
assert (study["estimate"] >= study["error"] / 3).all()
assert (study["tail_error"].dropna() <= 0.1).all()
assert study.loc[~drawn, "tail_depth"].dropna().isin([1e-6, 1e-5]).all()
ratios = study["estimate"] / study["error"]
assert (ratios > 1).mean() > 0.9
book.quote(median_ratio=f"{ratios.median():.1f}", least_ratio=f"{ratios.min():.2f}")

fig, ax = plt.subplots(figsize=(5.6, 4))
line = np.array([study["error"].min() / 3, 1e-2])
ax.loglog(line, line, color=style.TRUTH, lw=0.8, label="estimate equals the error")
ax.loglog(line, line / 3, "--", color=style.GREY, lw=0.8, label="a third of the error")
for rows, marker, colour, label in [
    (~drawn, "o", style.OURS, "named equations"),
    (drawn, "x", style.VERMILION, "random equations"),
]:
    ax.loglog("error", "estimate", marker, data=study[rows], ms=5, color=colour, label=label)
ax.set(xlabel="true error", ylabel="estimated error", xlim=line, ylim=line)
ax.legend(loc="lower right")
book.figure(
    fig,
    "error-estimates",
    caption=f"""The Galerkin method's own error estimate, `law.error`, against its true error, in
    {len(study)} solves of equations in one and two dimensions. {drawn.sum()} of the equations were
    drawn at random. Above the solid line, the estimate errs on the safe side.""",
    alt="Points on log axes, nearly all above the diagonal, and none below a dashed line under it.",
    seed=0,
    study="densities_accuracy",
)

# %% [markdown]
# In {numref}`error-estimates` the estimate is <data value="median_ratio">11.0</data> times the
# true error in the median, and <data value="least_ratio">0.87</data> times at the least. It
# errs on the safe side because it is mostly the error of the coarser of two runs. A random
# polynomial's tail can fall so steeply that `sf` refuses a little before $10^{-6}$.
#
# One stored case is solved again here: the square-root process of {cite:t}`cox1985`, whose law is a
# scaled noncentral $\chi^2$.

# %%
v = sp.Symbol("v")
cir = bt.SDE([v], [2 * (0.04 - v)], [[0.3 * sp.sqrt(v)]], initial=[0.06])
law = book.cached(bt.solve, cir, t_max=1.0)
truth = exact.cox_ingersoll_ross(1.0, speed=2, level=0.04, noise=0.3, start=0.06)
grid = truth.ppf(st.norm.cdf(np.linspace(-6, 6, 4001)))
error = np.trapezoid(np.abs(law.pdf(grid, 1.0) - truth.pdf(grid)), grid)
assert error <= 2e-3
book.quote(cir_error=scientific(error), cir_estimate=scientific(law.error))

# %% [markdown]
# At $t = 1$ its true error is <data value="cir_error">$7.3\times10^{-8}$</data>. The estimate,
# which covers the earlier times too, is <data value="cir_estimate">$5.2\times10^{-6}$</data>.
#
# ### Does a law keep its promises?
#
# A law promises three things: an error below `law.error`, tail probabilities to 10% down to its
# floors, and moments to a few per cent unless it refuses them ({doc}`/book/densities`). To test
# these promises we draw hard equations whose laws are known exactly.
#
# Each is built from linear equations, whose drift or noise varies in time as a sine, a sigmoid, a
# switch, or a pulse as short as a millionth of the horizon. Jumps may be frequent and small,
# heavy-tailed, or as rare as one in 100,000 paths and up to 1,000 deviations long. Some equations
# are made nonlinear by Itô's formula, under $\exp$, $\sinh$ or the logistic map. A quarter are
# products of these and of linear oscillators, most of them rotated or sheared. Scales run from
# $10^{-6}$ to $10^6$, and horizons to 1,000 relaxation times.
#
# The truth comes from the exact characteristic function, and shares no code with the solvers.
# `make full ONLY=drawn` repeats the study.

# %% tags=["hide-input"]
trials = pd.read_json(results / "drawn_accuracy.json", precise_float=True)
kinds = pd.cut(trials["dimension"], [0, 1, 2, 4, 10], labels=["1", "2", "3 or 4", "5 to 10"])
kinds = kinds.astype(str).mask(trials["family"] == "normal product", "Normal, 2 to 10")
broke = trials[["error_ratio", "tail_ratio", "moment_ratio"]] > 1
counts = pd.DataFrame(
    {
        "Drawn": 1,
        "Refused": trials["refused"].notna(),
        "Error broken": broke["error_ratio"],
        "Tail broken": broke["tail_ratio"],
        "Moment broken": broke["moment_ratio"],
        "Broke a promise": broke.any(axis=1),
    }
)
promises = counts.groupby(kinds.rename("Dimensions")).sum()
promises.loc["All"] = promises.sum()
longest = trials["solve_seconds"].groupby(kinds).max()
promises["Most seconds"] = [*longest, longest.max()]
book.table(
    promises.drop(columns=["Error broken", "Tail broken", "Moment broken"]),
    ".0f",
    data=promises,
    name="drawn-promises",
    caption="""`bt.solve` with no option set, on drawn equations with exact laws. A promise is
    broken if the true error, of the density, of a tail probability or of a moment, passes what the
    law vouched for at any of about five times. No setting of the solvers was chosen on these
    seeds. The times are from two machines, of which the slower takes twice as long as the budget
    supposes.""",
    seed=f"{trials['seed'].min()} to {trials['seed'].max()}",
    study="drawn_accuracy",
)
book.quote(
    trials=f"{len(trials):,}",
    refused=f"{counts['Refused'].mean():.1%}",
    hard_refused=f"{counts['Refused'][kinds.isin(['2', '3 or 4', '5 to 10'])].mean():.0%}",
    broken=f"{broke.any(axis=1).sum()}",
    worst_promise=f"{trials.filter(like='_ratio').max(axis=None):.2f}",
    moments_refused=f"{trials['moments_refused'].sum() / trials['moments_asked'].sum():.0%}",
)

# %% [markdown]
# Of <data value="trials">1,000</data> equations, <data value="refused">4.8%</data> are refused
# ({numref}`drawn-promises`). Nearly all of those have several dimensions and a law that is not
# normal, and of that kind <data value="hard_refused">29%</data> are refused. The number of laws
# that break a promise is <data value="broken">1</data>, and the worst error is
# <data value="worst_promise">1.08</data> times what was promised. The laws refuse
# <data value="moments_refused">8%</data> of the moments that we ask of them, some of which do
# not exist.
#
# ### Simulated paths
#
# `sde.simulate` makes one promise: a bias below the sampling error of 100,000 paths.
# {numref}`steps-bias` tests it where steps are hardest, as at a boundary or in a narrow well.

# %% tags=["hide-input"]
paths = pd.read_json(results / "steps_accuracy.json", precise_float=True).set_index("case")
biases = np.array([bias for case in paths["biases"] for bias in case.values()])
assert (paths["out_of_range"] == 0).all()
assert np.sqrt(np.mean(biases**2)) < 1.3 * paths["noise"].max()
bias_table = pd.DataFrame(
    {
        "Tuned on": np.where(paths["held_out"], "no", "yes"),
        "Worst bias": paths["worst_bias"],
        "CPU seconds": paths["cpu_seconds"],
    }
).rename_axis("Equation")
book.table(
    bias_table,
    ".1f",
    name="steps-bias",
    caption="""The bias of `sde.simulate` with its own steps, in standard errors of 100,000 paths:
    the worst of several means and probabilities with exact values. Each is measured on 400,000
    paths, and so is itself uncertain by 0.5. The times are for 100,000 paths.
    `benchmarks/steps_cases.py` has the equations.""",
    seed=f"0 to {paths['seed'].max()}",
    study="steps_accuracy",
)
book.quote(biases=f"{len(biases)}", rms_bias=f"{np.sqrt(np.mean(biases**2)):.2f}")

# %% [markdown]
# Over all <data value="biases">166</data> figures the root mean square is
# <data value="rms_bias">0.55</data>, where the study's own noise alone would give 0.5. No path
# leaves the range that its equation keeps to.
#
# ## The races
#
# `make speed` runs every race, and `ONLY=paths` picks one. We run **with no option set**, unless a
# curve shows other settings too. Both sides run in one go, one at a time, on two cores. A rival
# gets the best settings that we could find on other cases, which `benchmarks/rivals/` gives with
# their reasons, and its compilation is never counted. A table gives the median over five seeds, and
# the range. {numref}`speed-score` sums up, and says which cases were fixed before any tuning.


# %% tags=["hide-input"]
def stored(name):
    return pd.read_json(results / f"{name}_speed.json", precise_float=True)


def short(number):
    rounded = float(f"{number:.2g}")
    return f"{rounded:,.10g}" if rounded >= 0.001 or rounded == 0 else scientific(number, 1)


def spread(values):
    middle, least, most = map(short, np.quantile(values, [0.5, 0, 1]))
    return middle if least == most else f"{middle} ({least} to {most})"


def origin(*names):
    return {"seed": "0 to 4", "study": " ".join(f"{name}_speed" for name in names)}


def curves(ax, runs, ours):
    """The median error against the median time of each setting. Our default is a star."""
    looks = iter([(style.VERMILION, "^-"), (style.BASELINE, "s--"), (style.PURPLE, "v-")])
    is_default = (runs["method"] == ours) & (
        runs["setting"].isna() | (runs["setting"] == "default")
    )
    for method, own in runs.groupby("method", sort=False):
        colour, line = (style.OURS, "o-") if method == ours else next(looks)
        points = own.groupby(own["setting"].map(str))[["work_seconds", "error"]].median()
        points = points.sort_values("work_seconds")
        ax.loglog(own["work_seconds"], own["error"], ".", ms=3, color=colour, alpha=0.4)
        ax.loglog(*points.T.to_numpy(), line, ms=4, color=colour, label=method)
    ax.plot(*runs.loc[is_default, ["work_seconds", "error"]].median(), "*", ms=13, color=style.OURS)
    ax.set(xlabel="seconds", xlim=(runs["work_seconds"].min() / 2, runs["work_seconds"].max() * 2))
    ax.xaxis.set_minor_formatter("")


scores = {}


def score(work, rival, ratios, aim=None, held_out=True):
    verdict = "" if aim is None else f"{aim}" + ", **missed**" * bool(np.median(ratios) < aim)
    scores[work, rival] = spread(ratios), verdict, "yes" if held_out else "no"
    return short(np.median(ratios))


def ratios_of(runs, rival, ours, by):
    """The rival's seconds over ours, for each seed."""
    seconds = runs.pivot_table("work_seconds", [*by, "seed"], "method", sort=False)
    return seconds[rival] / seconds[ours]


last = stored("duffing").iloc[-1]
print(f"Measured on a {last['device']}, on {last['date']:%Y-%m-%d}, with")
print(", ".join(f"{name} {version}" for name, version in last["versions"].items()))
names = ("deepxde", "cross", "passage", "paths", "generator")
print(", ".join(pd.concat([stored(name)["package"] for name in names]).dropna().unique()))

# %% [markdown]
# ### The Duffing oscillator
#
# Five oscillators were drawn at random, with their damping, stiffness, noise, start and horizon.
# Our time includes stating the equation, a second run and the check. The rivals are written for
# this one equation, and vouch for nothing. Finite differences of order 8 are told a box, and Monte
# Carlo is told its best kernel. The split-step Fourier method, also told a box, marks the limit.

# %% tags=["hide-input"]
duffing = stored("duffing").explode(["times", "errors"])
duffing = duffing.assign(
    work_seconds=duffing["times"].astype(float),
    error=duffing["errors"].astype(float),
    seed=duffing.groupby(level=0).cumcount(),
).reset_index(drop=True)
poster = stored("deepxde")
(pinn,) = poster.query("method == 'DeepXDE'").itertuples()
poster = poster.query("method == 'Galerkin'")

fig, ax = plt.subplots(figsize=(7.5, 3.6))
curves(ax, duffing, "bt.solve")
ax.set(ylabel="$L^1$ error")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
book.figure(
    fig,
    "duffing-speed",
    caption="""Error against time for the densities of five Duffing oscillators. The error is the
    worst $L^1$ error at four times. A large mark is one setting's median, and a dot is one
    oscillator. The star is `bt.solve` with no option set, and its other mark is `tol=0.1`.""",
    alt="""Curves on log axes. The Fourier solver lies furthest left, Monte Carlo highest, and the
    default solve lowest, at the end of the finite differences' curve.""",
    **origin("duffing"),
)
default = duffing[duffing["setting"] == "default"].set_index("seed")
assert (default["error"] < 1e-4).all()


def first_to(method, error):
    """The runs of the quickest setting whose median error is that small."""
    own = duffing[duffing["method"] == method]
    settings = [runs for _, runs in own.groupby(own["setting"].map(str), sort=False)]
    return next(runs for runs in settings if runs["error"].median() <= error).set_index("seed")


differences, fourier = (first_to(m, 1e-4) for m in ("Finite differences", "Split-step Fourier"))
work = "Duffing, to a median error of $10^{-4}$"
score(work, "finite differences", differences["work_seconds"] / default["work_seconds"], 2)
score(work, "split-step Fourier", fourier["work_seconds"] / default["work_seconds"])
book.quote(
    drawn_seconds=spread(default["work_seconds"]),
    drawn_error=scientific(default["error"].max()),
    differences_seconds=short(differences["work_seconds"].median()),
    differences_error=scientific(differences["error"].max()),
    split_step=short((default["work_seconds"] / fourier["work_seconds"]).median()),
    duffing_seconds=short(poster["work_seconds"].median()),
    poster_error=scientific(poster["error"].max()),
    deepxde_seconds=short(pinn.work_seconds),
    deepxde_error=short(pinn.error),
)

# %% [markdown]
# The default takes <data value="drawn_seconds">1.9 (0.67 to 7.4)</data> seconds, and its worst
# error is <data value="drawn_error">$9.1\times10^{-7}$</data>. The finest finite differences
# take <data value="differences_seconds">1.2</data> seconds, and their worst error is
# <data value="differences_error">$1.6\times10^{-3}$</data>. So `solve` is the surer tool, but
# no quicker, and where three digits are enough it is much the slower ({numref}`duffing-speed`).
#
# On the poster's own oscillator the default takes <data value="duffing_seconds">2.8</data> seconds,
# for an error of <data value="poster_error">$1.8\times10^{-6}$</data>. One run of a PINN in DeepXDE
# {cite:p}`lu2021` reaches <data value="deepxde_error">0.099</data> in
# <data value="deepxde_seconds">170</data> seconds.
#
# ### Three dimensions and more
#
# fpcross {cite:p}`chertkov2021` solves the Fokker-Planck equation in tensor-train form. We race it
# once, on a cubic drift in three dimensions, since its own examples stay normal and flatter us.

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.6, 3))
curves(ax, stored("cross"), "bt.solve")
ax.set(ylabel="$L^1$ error")
ax.legend()
book.figure(
    fig,
    "fpcross-speed",
    caption="""The $L^1$ error of a joint density in three dimensions against time, for `bt.solve`
    and for the tensor-train solver fpcross. Each point is one run, and the star is our default.""",
    alt="Two curves on log axes. Ours lies to the left of that of fpcross.",
    seed=0,
    study="cross_speed",
)

# %% [markdown]
# Above that, the rival is Monte Carlo with a kernel estimate, given the time that `bt.solve` took.
# It is told the best order and width of its kernel, finds the law at the last time alone, and
# checks nothing. `solve` takes an adaptive Gaussian mixture in four dimensions, and particles by
# array-RQMC in ten ({doc}`/notebooks/densities/dimensions`).

# %% tags=["hide-input"]
dimensions = stored("dimensions")
motions = dimensions[dimensions["rival_error"].isna()]
dimensions = dimensions.drop(motions.index).eval("ratio = rival_error / error")
titles = {"work_seconds": "Seconds", "error": "Our error", "rival_error": "Monte Carlo's"}
by_work = dimensions.groupby("work", sort=False)
book.table(
    by_work[list(titles)].agg(spread).rename(columns=titles).rename_axis("System"),
    name="dimensions-race",
    caption="""The $L^1$ error at $t = 1$ of `bt.solve`, and of Monte Carlo in the same time. It is
    the joint density's for two pairs of coupled Duffing oscillators (4-D), and the worst marginal's
    for a closed chain of five and for Lorenz's model of 1996 on ten sites. In ten dimensions the
    truth is a long simulation, whose noise both errors hold.""",
    data=dimensions[["work", "seed", *titles, "paths"]],
    **origin("dimensions"),
)
aims = {"4-D": 4, "10-D chain": 3, "Lorenz-96": 2}
four, chain, lorenz = (
    score(f"{work}, error in equal time", "Monte Carlo", by_work.get_group(work)["ratio"], aim)
    for work, aim in aims.items()
)
book.quote(four=four, chain=chain, lorenz=lorenz, motions=spread(motions["work_seconds"]))

# %% [markdown]
# Monte Carlo's error is <data value="four">1.6</data> times ours in four dimensions,
# <data value="chain">1.3</data> times on the chain, and <data value="lorenz">0.42</data> times on
# Lorenz's chaotic system, where sorting the paths gains nothing. Six correlated geometric Brownian
# motions take <data value="motions">11 (11 to 12)</data> seconds.

# %% [markdown]
# ### First passage
#
# {numref}`passage-accuracy` takes the Galerkin method on B-splines
# ({doc}`/notebooks/densities/first_passage`) through standard problems of several fields. Each has
# a formula, or an equation of its own that was solved in two ways, or else a long simulation. They
# include the neuron's mean firing time of {cite:t}`siegert1951`, the escape from a well of
# {cite:t}`kramers1940`, and the jump diffusion of {cite:t}`kou2003`, whose paths can leap over a
# wall. The model of {cite:t}`heston1993` has the parameters of {cite:t}`fang2008` and of
# {cite:t}`andersen2008`, with which its variance reaches 0.

# %% tags=["hide-input"]
cases = pd.read_json(results / "passage_accuracy.json", precise_float=True)
cases["met"] = cases["error"] <= cases["aim"]
kinds = cases.groupby("kind", sort=False).agg(
    metric=("metric", "first"),
    aim=("aim", "max"),
    worst=("error", "max"),
    cases=("case", "size"),
    met=("met", "sum"),
    seconds=("cpu_seconds", "max"),
)
units = kinds["metric"].replace({"L1": "$L^1$", "intervals": "half-widths"})
book.table(
    pd.DataFrame(
        {
            "Aim": kinds["aim"].map(short),
            "Worst": kinds["worst"].map(short),
            "Aim met": [f"{row.met} of {row.cases}" for row in kinds.itertuples()],
            "Seconds": kinds["seconds"].map(short),
        }
    ).set_axis(pd.Index(kinds.index + " (" + units + ")", name="Problem (error)")),
    name="passage-accuracy",
    caption="""The error of `solve` on problems of first passage, natural boundaries and stationary
    laws. A decision's error is that of its exit densities, and an oscillator's is in half-widths of
    the 99% interval of $10^7$ paths. In three dimensions it is that of the variances, against
    $10^6$ paths. A row gives its loosest aim, and the most seconds that a case took on one thread.
    The CSV has every case.""",
    data=cases[["case", "kind", "metric", "aim", "truth", "error", "estimate", "cpu_seconds"]],
    seed=0,
    study="passage_accuracy",
)
book.quote(
    passage_cases=f"{len(cases)}",
    passage_met=f"{cases['met'].sum()}",
    passage_refused=f"{cases['error'].isna().sum()}",
    rarest=scientific(cases.loc[cases["met"], "truth"].min(), 1),
)

# %% [markdown]
# Of <data value="passage_cases">60</data> cases, <data value="passage_met">59</data> meet their aim
# and <data value="passage_refused">0</data> are refused. The smallest probability among the former
# is <data value="rarest">$1\times10^{-8}$</data>.
#
# Each field has its own tool. {numref}`passage-races` sets `solve` beside PyDDM
# {cite:p}`shinn2020`, QuantLib's finite differences, and a compiled simulator. Our time includes
# reading the symbols, choosing a grid and checking the result. Where a formula exists, it beats any
# solver.

# %% tags=["hide-input"]
passage = stored("passage")
assert passage["error"].notna().all()
fig, axes = plt.subplots(2, 3, figsize=(7.5, 5.4))
for ax, (work, runs) in zip(axes.flat, passage.groupby("work", sort=False), strict=True):
    curves(ax, runs, "bulktail")
    ax.set_title(work, fontsize="medium")
    ax.legend(fontsize="x-small")
    ax.yaxis.set_minor_formatter("")
fig.supylabel("error", fontsize="medium")
book.figure(
    fig,
    "passage-races",
    caption="""Error against time in first passage, for `solve` with no option set (the star) and
    for each field's own tool on several grids. A dot is one equation, and a large mark the median
    of five. A decision's error is in $L^1$, an option's is relative, and the oscillator's is in
    half-widths of the 99% interval of $10^7$ paths. All but the oscillator were drawn at
    random.""",
    alt="Six panels on log axes. The star is mostly below the rivals' curves, and to their right.",
    **origin("passage"),
)

# %% [markdown]
# ### One step of the poster's networks
#
# The loss holds derivatives of the network. We carry them forward through the layers as Taylor
# series {cite:p}`griewank2008`, where the usual way nests one backward pass inside another. Both
# give the same loss and gradient. The series pay for the chf, whose equation has a third
# derivative, and not for the density.

# %% tags=["hide-input"]
steps = stored("gradient").pivot_table("work_seconds", ["work", "setting"], "method", sort=False)
steps = (1000 * steps).rename_axis(["Network", "points"])
steps["Ratio"] = steps["Nested autograd"] / steps["Taylor series"]
book.table(
    steps.map(short),
    name="gradient-race",
    caption="""Milliseconds on two cores for one loss and gradient of Uy and Grigoriu's networks,
    with derivatives carried forward as Taylor series or found by nested autograd.""",
    data=steps,
    seed=0,
    study="gradient_speed",
)
assert steps.loc["Density, 6 x 50", "Ratio"].mean() < 1.2 < steps.loc["Chf, 5 x 50", "Ratio"].mean()

# %% [markdown]
# ### Paths
#
# `simulate` chooses its own steps. The peer is torchsde {cite:p}`li2020`, with its quickest scheme
# and the fewest steps that reach our weak error. Quasi-random normals keep most sampling noise out
# of that error. torchsde may miss it by twice the noise that is left, which can be several times
# the error itself. Its number of steps is extrapolated from its errors at 12 and 24.

# %% tags=["hide-input"]
runs = stored("paths")
ratios = ratios_of(runs, "torchsde", "simulate", ["work", "setting"])
table = ratios.groupby(["work", "setting"], sort=False).agg(spread).unstack(sort=False)
rivals = runs.query("method == 'torchsde'").groupby("work").first()
book.table(
    table.rename(columns="{:,} paths".format)
    .assign(torchsde=rivals["scheme"] + rivals["steps"].map(", {:.0f} steps".format))
    .rename_axis(index="Equation", columns=None),
    name="paths-race",
    caption="""torchsde's time over that of `simulate` with its own steps, at like weak errors. Both
    are timed after a first call, which costs `simulate` about a tenth of a second.""",
    data=ratios.rename("ratio").reset_index(),
    **origin("paths"),
)
for count, own in ratios.groupby("setting"):
    score(f"{count:,} paths of six equations", "torchsde", own, 2)

# %% [markdown]
# ### Generators
#
# The paper's game is raced against the code of {cite:t}`allouche2022`, at the same settings. Its
# networks are so small that a step's cost is mostly torch's overhead, which a stack of seeds pays
# once. `training="paper"` trains a stack of nine.

# %% tags=["hide-input"]
game = stored("game").pivot(index=["work", "seed"], columns=["method", "setting"])["work_seconds"]
gains = game["Ours"].rdiv(game["The authors' code", 1], axis=0).astype(float)
book.table(
    gains.groupby("work").agg(spread).T.rename_axis(index="Seeds at once", columns=None),
    name="game-race",
    caption="""The authors' CPU time for 300 steps of EV-GAN's game, over ours for each seed, on one
    thread. Ours includes scoring the checkpoints, which their code leaves out.""",
    data=gains,
    **origin("game"),
)
score("The paper's game, one seed", "the authors' code", gains[1])
book.quote(game=score("The paper's game, each of nine seeds", "the authors' code", gains[9], 20))

# %% [markdown]
# In that stack a seed trains <data value="game">17</data> times as fast as with their code
# ({numref}`game-race`).
#
# Our own training of EV-GAN changes the game ({doc}`/notebooks/extremes/ladder`). Its rival is the
# paper's game at the best of 60 settings, which `benchmarks/evgan_tuning.py` chose on other laws.

# %% tags=["hide-input"]
evgan = stored("evgan")
fig, ax = plt.subplots(figsize=(5.6, 3.2))
curves(ax, evgan, "Our EV-GAN")
ax.axhline(evgan["error_of_data"].median(), color=style.GREY, ls=":", label="The data themselves")
ax.set(xlabel="CPU seconds", ylabel="error")
ax.legend()
book.figure(
    fig,
    "evgan-race",
    caption="""Error against time for EV-GAN on 10,000 pairs from each of five Burr laws. The error
    is the root-mean-square log error of the quantiles at 90%, 99% and 99.9%, over the tail index.
    A dot is one law, and a large mark is the median. The rival plays 300 to 4,000 steps.""",
    alt="On log axes, a star lies near the data's own error, and the rival's curve well above it.",
    **origin("evgan"),
)
errors = evgan.groupby(["method", "setting"], dropna=False)["error"].median()
assert errors["Our EV-GAN"].item() < errors["The paper's game, tuned"].min()

# %% [markdown]
# The default generator is fitted to a table, and then draws a million rows. Its peer has
# generalised Pareto margins, fitted to the peaks over a threshold (POT), and a vine copula
# {cite:p}`aas2009` from pyvinecopulib. The vine has its quickest estimator, both cores, and one
# tree. With two columns that holds the true family, but with 16 it is too few, and more are slower.

# %% tags=["hide-input"]
generators = stored("generator")
titles = {"work_seconds": "Seconds", "error": "Error"}
table = generators.groupby(["work", "method"], sort=False)[list(titles)].agg(spread)
book.table(
    table.rename(columns=titles).rename_axis(["Copula", "method"]),
    name="generator-race",
    caption="""A fit to $n$ rows of $D$ columns, then a million draws, by the default generator and
    by Pareto margins (POT) with a vine. The error is the relative error of the chance that two
    columns both pass their 99% points. The wide vine draws an eighth of the rows, and its time is
    scaled up.""",
    data=generators[["work", "method", "seed", *titles, "draw_seconds"]],
    **origin("generator"),
)
ratios = ratios_of(generators, "POT and vine", "Default generator", ["work"])
for work, own in ratios.groupby("work", sort=False):
    score(f"Generator: {work}", "POT and vine", own, 2, held_out=False)
errors = generators.pivot_table("error", "work", "method", "median")
closer = errors["POT and vine"] < errors["Default generator"]
assert closer.equals(errors.index.to_series().str.contains("D = 2,"))

# %% [markdown]
# With two columns the vine is the more accurate in every case ({numref}`generator-race`), since it
# has the true family among its few. With 16 the generator is. {doc}`/notebooks/extremes/dependence`
# compares the two over more laws and seeds.
#
# ### The score
#
# {numref}`speed-score` has the races that come down to one ratio. The aim is what we set ourselves
# beforehand. Three others are curves. In first passage we reach smaller errors than the grids, but
# a coarse grid or a formula is far quicker ({numref}`passage-races`). We are ahead of fpcross
# ({numref}`fpcross-speed`) and of the paper's tuned game ({numref}`evgan-race`).

# %% tags=["hide-input"]
table = pd.DataFrame(scores.values(), list(scores), ["Ratio", "Aim", "Cases fixed first"])
book.table(
    table.set_axis(pd.Index([f"{work}, against {rival}" for work, rival in scores], name="Work")),
    name="speed-score",
    caption="""Our defaults beside each rival on two cores: its time over ours, or where the row
    says so its error over ours. Above 1, we win. A ratio is the median over seeds, with the range.
    A row whose cases were not fixed before the tuning may flatter us. The generator's rows are
    times alone, at unequal errors.""",
    **origin("duffing", "dimensions", "paths", "game", "generator"),
)

# %% [markdown]
# ## Every call
#
# `solve` is timed in {numref}`lattice-accuracy`, and the other calls here.
# Each cell of {numref}`call-times` gives a size, in points, rows or columns, and its time. The last
# column is the most that any size made the process grow, beyond the call's input and output; memory
# that earlier calls had freed is not counted. The laws are small ones.
# Up to five calls are timed, and the table has their median. The CSV has the first call too, which
# is the one that pays for a copula's bootstrap refits.

# %% tags=["hide-input"]
calls = stored("calls")
laws = {"lattice law": "Galerkin", "atoms law": "atoms", "free law": "mixture", "mlp law": "PINN"}
laws |= {"spline law": "splines", "swarm law": "particles"}
calls["call"] = calls["call"].replace(laws, regex=True)
calls["cell"] = [
    (f"{size:,}: " if size > 1 else "") + (f"{short(1000 * s)} ms" if s < 1 else f"{short(s)} s")
    for size, s in zip(calls["size"], calls["work_seconds"], strict=True)
]
groups = calls.groupby("call", sort=False)
table = calls.assign(place=groups.cumcount()).pivot(index="call", columns="place", values="cell")
table = table.loc[calls["call"].unique()].fillna("")
table.columns = ["Small", "Larger", "Largest"]
book.table(
    table.assign(MB=groups["megabytes"].max()).rename_axis("Call"),
    name="call-times",
    caption="""The time of each public call on two cores, at up to three sizes of input, and the
    most memory that it took beyond its input and output.""",
    data=calls[["call", "size", "work_seconds", "first_seconds", "megabytes"]],
    seed=0,
    study="calls_speed",
)

# %% [markdown]
# The absolute Kendall error, `ake`, counts the rows below each row. With two columns that is a
# sort. With more, its time grows as the square of the rows, 64 comparisons to a machine word, but
# its memory only in proportion.
#
# ## On a GPU
#
# **The GPU path is unmeasured.** No figure in this book comes from one. Tests check that tensors
# stay on their device and, where there is a GPU, that the adversarial trainer runs on it. Some work
# is on the CPU in any case: the default generator's margins, the jumps of a path, and the planning
# of `simulate`'s own steps. Those steps, and the mixture's in four dimensions, wait for the
# CPU each time.
#
# {doc}`/book/status` gives the time and device of each chapter, and {doc}`/book/contributing` says
# how to spread a study over a cluster.
#
# ## Exercises
#
# **1.** Why does Monte Carlo's error in {numref}`duffing-speed` fall so slowly with its time?
#
# ```{dropdown} Solution
# A Gaussian kernel estimate in $d$ dimensions has error $n^{-2/(d+4)}$ at its best bandwidth.
# With $d = 2$, ten times the paths divide it by only $10^{1/3}$, which is 2.15.
# No kernel can beat $10^{1/2}$.
# ```
#
# **2.** How much longer do finite differences of order 2 need for a tenth of the error? And those
# of order 8?
#
# ```{dropdown} Solution
# At order $p$ they need $10^{1/p}$ times the cells along each of two axes. Stability then asks for
# between $10^{1/p}$ and $10^{2/p}$ times the steps. That is 30 to 100 times the work at order 2,
# and about 3 times at order 8.
# ```
#
# **3.** Which equation does `equation="auto"` take for $dX = -\sin X\,dt + dC$, for
# $dX = -X\,dt + X\,dC$, and for $dX = (1 - X)\,dt + \sqrt{X}\,dB + dC$?
#
# ```{dropdown} Solution
# The pdf for the first, since the library derives the chf's equation only for a polynomial drift.
# The chf for the second, since it has jumps, and their coefficient is affine. The pdf for the
# third: $bb^\top = X$ is a polynomial, so the chf's equation closes, but it does not know of the
# boundary at 0.
# ```
