# %% [markdown]
# # Extremes that come together
#
# A portfolio is ruined by losses that arrive on the same day. Can one model learn, from ranks
# alone, how often columns are extreme together, whichever tail they share and however many they
# are?
#
# The default generator learns each column's law ({doc}`margins`) apart from the *copula*, the joint
# law of their ranks. We set its copula beside the practitioner's: a vine from `pyvinecopulib`,
# which builds a joint law from a copula for each pair of columns.
#
# ## One shock for all columns
#
# Multiply a normal vector $Z$ by a random shock $S$, and its columns are large together whenever
# $S$ is. Add a direction $\beta$, and large shocks favour one tail:
#
# $$
# X = \mu + S\,(\beta + L Z), \qquad \nu / S^2 \sim \chi^2_\nu .
# $$
#
# This is a noncentral Student law. With $\beta = 0$ its copula is Student's, and as $\nu$ grows it
# becomes Gaussian. Our copula is that of a mixture of 1, 2, 4 or 8 such laws, each with its own
# $\mu$, $\beta$, $L$ and $\nu$. A table of the mixture's own margins turns each drawn value into a
# rank, so the copula leaves the columns' laws as they were.
#
# The fit is by likelihood, on the normal scores $z$ of the ranks.
#
# - **Ties** are put in order by a Gibbs sampler, given the other columns. A random order would
#   dilute the dependence.
# - **Far values count for more:** $e^{z^2/4}$ times, and at most 15. Otherwise the components are
#   spent on the bulk.
# - **A wide table** is seen four columns at a time, and its components differ along six principal
#   axes. So the number of weights does not grow with the width.
# - **The size is earned.** We try a Gaussian, a Student and a skewed law, then larger mixtures.
#   Each weight must add 2.5 to the log likelihood.
# - **A last shear** matches the correlations of the scores, which the weighted likelihood knows
#   less well.
# - **Twenty short refits** to bootstrap samples are stored. Random combinations of them give
#   intervals, with no new fit.
#
# ## Two tails of one copula
#
# Under Gumbel's copula with Kendall's tau 0.5, large values come together and small ones
# hardly do. We fit 10,000 pairs, and ask how often one column is among its most extreme $p$ when
# the other is. The exact answers are $p^{\sqrt 2 - 1}$ below and
# $\left(2p - 1 + (1 - p)^{\sqrt 2}\right) / p$ above.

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
import pyvinecopulib as pv
from arch.data import nasdaq, sp500

import bulktail as bt
from bulktail import book, style
from bulktail.extremes.measures import joint_exceedance
from bulktail.extremes.simulated import burr_sample

style.use_style()
COLOURS = {"Default generator": style.BLUE, "Vine": style.ORANGE}


def both_models(data, rows, **controls):
    generator = book.cached(bt.fit_generator, data, seed=0)
    vine = pv.Vinecop.from_data(pv.to_pseudo_obs(data), pv.FitControlsVinecop(**controls))
    noise = np.random.default_rng(0).random((rows, vine.dim))
    return dict(
        zip(COLOURS, [generator.sample(rows, seed=0), vine.inverse_rosenblatt(noise)], strict=True)
    )


def together(rows, rarities):
    """For the lower tail and the upper, the chance that one column is in it when the other is."""
    return np.array([[joint_exceedance(sign * rows, 1 - p) for p in rarities] for sign in (-1, 1)])


rarities = np.array([0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001])
exact = np.array([rarities**2**0.5, 2 * rarities - 1 + (1 - rarities) ** 2**0.5]) / rarities
pairs = burr_sample(10_000, 0.5, (-1, -2), 2, seed=0)
gumbel = both_models(pairs, 500_000, family_set=pv.families.parametric)
curves = {"gumbel": {name: together(rows, rarities) for name, rows in gumbel.items()}}

error = curves["gumbel"]["Default generator"][1, 4] / exact[1, 4] - 1
assert abs(error) < 0.2
book.trained(f"At the 99% points, the generator's joint exceedance is off by {error:+.0%}.")

# %% [markdown]
# Real data have no exact answer, so there we compare with the data themselves: twenty years of
# daily log returns of the S&P 500 and the Nasdaq.

# %%
closes = pd.DataFrame({"S&P 500": sp500.load()["Adj Close"], "Nasdaq": nasdaq.load()["Adj Close"]})
returns = bt.log_returns(closes).to_numpy()
stocks = both_models(returns, 200_000, family_set=pv.families.parametric)
curves["stocks"] = {name: together(rows, rarities) for name, rows in stocks.items()}
seen = together(returns, rarities[:6])
assert abs(curves["stocks"]["Default generator"][:, :3] - seen[:, :3]).max() < 0.06
assert curves["stocks"]["Vine"][0, 3] > seen[0, 3] + 0.1

# %% tags=["hide-input"]
fig, axes = plt.subplots(2, 2, figsize=(7.5, 5), sharex=True, sharey=True)
for tail, side in enumerate(["lower", "upper"]):
    top, bottom = axes[:, tail]
    top.plot(1 / rarities, exact[tail], color=style.GREY, lw=5, alpha=0.5, label="True law")
    share, counts = seen[tail], len(returns) * rarities[:6]
    spread = 2 * np.sqrt(share * (1 - share) / counts)
    bottom.errorbar(1 / rarities[:6], share, spread, fmt="o", color="k", ms=3, lw=1, label="Data")
    for ax, case in [(top, "gumbel"), (bottom, "stocks")]:
        for name, colour in COLOURS.items():
            ax.plot(1 / rarities, curves[case][name][tail], color=colour, label=name)
    top.set(title=f"Gumbel, {side} tail", xscale="log", ylim=(0, 1))
    bottom.set(title=f"S&P 500 and Nasdaq, {side} tail", xlabel="rarity: one row in")
for ax in axes[:, 0]:
    ax.set_ylabel("chance of the other column too")
    ax.legend()
book.figure(
    fig,
    "dependence-tails",
    caption="The chance that one column is extreme when the other is, against how extreme. Top: "
    "fits to 10,000 rows of a Gumbel copula, which is one of the vine's own families. Bottom: fits "
    "to daily returns, 1999 to 2018; the bars are two binomial standard errors.",
    alt="Four panels. For Gumbel's copula the vine follows the true curves, and the generator "
    "drifts above them past one row in a hundred. For the indices the data fall from 0.8 to about "
    "0.45; the generator follows them, and the vine stays near 0.7.",
)

# %% [markdown]
# Where the truth is one of its families, the vine extrapolates better: a Student component keeps
# some dependence in both tails, even in one where the true law loses it. On the indices no family
# fits, and the vine overstates how often the two crash together.
#
# ## A shape that no vine has
#
# A vine assumes that the dependence of two columns, given a third, is the same whatever the third's
# value. Separate regimes break that assumption. Here are four clusters in three columns, and the
# vine may use kernel estimates, which can take any shape for a single pair.

# %%
rng = np.random.default_rng(0)
centres = np.array([[0, 0, 0], [3, 1, -2], [1, 4, 2], [4, 3, 3]])
clusters = centres[rng.integers(4, size=4000)] + 0.7 * rng.standard_normal((4000, 3))
kernels = {"family_set": [pv.families.tll], "nonparametric_method": "quadratic"}
samples = {"Data": clusters} | both_models(clusters, 4000, **kernels)

# %% tags=["hide-input"]
fig, axes = plt.subplots(3, 3, figsize=(6.5, 6.5), sharex=True, sharey=True)
for column, (name, rows) in zip(axes.T, samples.items(), strict=True):
    ranks = pv.to_pseudo_obs(rows)
    column[0].set_title(name)
    for ax, (x, y) in zip(column, [(0, 1), (0, 2), (1, 2)], strict=True):
        ax.plot(ranks[:, x], ranks[:, y], ".", ms=1.2, color=COLOURS.get(name, "k"))
        ax.set(xlabel=f"column {x + 1}", xticks=[0, 1], yticks=[0, 1], aspect=1)
        ax.set_ylabel(f"column {y + 1}" if name == "Data" else None)
book.figure(
    fig,
    "dependence-clusters",
    caption="The ranks of each pair of columns, in 4,000 rows from four clusters and in as many "
    "from each model fitted to them.",
    alt="Nine scatter plots. The data and the default generator show the same four blocks in each "
    "pair. The vine puts many points between the blocks in one of the pairs.",
)

# %% [markdown]
# ## Measured against the truth
#
# `make full ONLY=dependence` fits both models to the same samples of 10,000 rows, with seeds from
# 3000 on, on which no setting was chosen. `benchmarks/dependence_cases.py` defines the laws. The
# tables give the number of samples behind each row, ours first, and means over those samples.
#
# - **Tau** is the absolute error of Kendall's tau, over up to eight pairs of columns.
# - **Joint** is the relative error of the probability that two columns both pass their 99% points,
#   over all pairs in which that probability is above 0.0004.
# - **Noise** is the same score for rows of the true law. A model cannot be seen to do better.
#
# ### The vine's own families
#
# Every pair has tau 0.5. With two columns the vine tries all its parametric families, by
# likelihood. With more it takes its quicker setting, which inverts Kendall's tau, and with 64 it
# stops after five trees, which is why its errors are large there. It is too slow for many samples
# of a wide table.


# %% tags=["hide-input"]
def stored(*names):
    files = [f"../../data/results/dependence_{name}.json" for name in names]
    return pd.concat([pd.read_json(file, precise_float=True) for file in files], ignore_index=True)


study = stored("accuracy", "vine", "noise")
study["seconds"] = study["fit_seconds"] + study["million_rows_seconds"]
by_case = study.groupby(["model", "case"])
means, sizes = by_case.mean(numeric_only=True), by_case.size()
ours = study[study["model"] == "ours"]
FAMILIES = [f"{name} {d}" for name in ("Gumbel", "Student", "Gaussian") for d in (2, 6, 16, 64)]
TAU, JOINT = ("Tau", "tau", "{:.3f}"), ("Joint", "joint", "{:.1%}")


def compare(cases, *scores, noise=None):
    counts = [f"{sizes['ours'][case]}, {sizes['vine'].get(case, 0)}" for case in cases]
    table = pd.DataFrame({"Samples": counts}, pd.Index(cases, name="Copula"))
    for title, score, form in scores:
        for model in ["ours", "vine", *(["true law"] if score == noise else [])]:
            heading = "Noise" if model == "true law" else f"{title}, {model}"
            table[heading] = means.loc[model, score].dropna().map(form.format)
    book.table(table.fillna(""))


compare(FAMILIES, TAU, JOINT, noise="joint")

# %% tags=["hide-input"]
targets = ours[ours["case"].isin(FAMILIES)]
assert targets["tau"].max() < 0.02
assert means.loc["ours"].loc[FAMILIES, "joint"].max() < 0.2
print(
    f"Worst of our {len(targets)} fits: tau off by {targets['tau'].max():.3f}, "
    f"joint exceedance by {targets['joint'].max():.0%}."
)

# %% [markdown]
# With two columns the vine finds the true family and has one or two numbers to estimate, so it is
# hard to beat. The mixture pays for not knowing the family, most of all on Gumbel's copula,
# which it can only approach.
#
# ### Other shapes
#
# The first seven laws belong to no vine family, and there the vine may use kernel estimates.
# **Cells** is the share of probability that lies in the wrong cell, on a grid of 400 to 625 equal
# cells over the ranks.

# %% tags=["hide-input"]
UNUSUAL = ["Ring", "Cross", "Two regimes", "Khoudraji", "Clusters", "Max-linear", "Switching"]
OTHERS = ["Clayton", "Frank", "Uneven Student", "Groups"]
assert (means.loc["ours", "cells"][UNUSUAL] < means.loc["vine", "cells"][UNUSUAL]).all()
compare(UNUSUAL + OTHERS, ("Cells", "cells", "{:.1%}"), TAU, JOINT)

# %% [markdown]
# The mixture puts less probability in the wrong place on all seven, but it is not always the closer
# in the far corner. It loses on Clayton's and Frank's copulas, which the vine has exactly. It loses
# most on *Groups*: three independent sets of four columns, each with a shock of its own.
#
# ### A portfolio
#
# Give the columns Burr margins with tail index $\gamma$, and $\rho = -1$ and $-2$ in turn. The
# portfolio is their mean. The baseline joins generalised Pareto tails, fitted above the 95% points,
# by the vine. The table has root-mean-square log errors at 99.9%, ours first and the baseline's
# second. In its last column both copulas are given the true margins.

# %% tags=["hide-input"]
portfolios = stored("portfolios")
headings = {
    **{f"{name} {g}": rf"{name}, $\gamma = {g}$" for g in (0.25, 0.5) for name in ("VaR", "ES")},
    "copula VaR 0.5": r"VaR, $\gamma = 0.5$, true margins",
}
grouped = portfolios.set_index(["model", "case"])[list(headings)].pow(2).groupby(level=[0, 1])
errors = grouped.mean() ** 0.5
text = errors.map("{:.3f}".format)
table = (text.loc["ours"] + ", " + text.loc["vine"]).rename(columns=headings)
table.insert(0, "Samples", grouped.size()["ours"])
book.table(table.loc[[case for case in FAMILIES if case in table.index]].rename_axis("Copula"))

# %% tags=["hide-input"]
ratios = (errors.loc["ours"] / errors.loc["vine"]).iloc[:, :4].to_numpy()
assert np.log(ratios).mean() < 0
print(
    f"Ours is the closer in {(ratios < 1).sum()} of {ratios.size} comparisons. "
    f"In geometric mean its error is {np.exp(np.log(ratios).mean()):.2f} of the baseline's."
)

# %% [markdown]
# The gain comes from the margins. Given the true ones, the two copulas are close, except that the
# mixture is the worse on six Gumbel columns.
#
# ### Time and intervals
#
# Times are CPU seconds on one thread of an x86-64 processor, for the copula alone. A million rows
# are timed on 100,000 to 1,000,000, and scaled.

# %% tags=["hide-input"]
timed = [case for case in FAMILIES if case in sizes["vine"]]
compare(timed, ("Fit", "fit_seconds", "{:.1f}"), ("Million rows", "million_rows_seconds", "{:.2f}"))

# %% [markdown]
# Last, how often does the copula's 90% interval hold the true joint exceedance? For the families,
# with two columns and with six, we take the first pair and integrate its density. For the other
# shapes we average over pairs and sample, which adds some noise. {doc}`risk` measures the intervals
# of the whole generator, margins included.

# %% tags=["hide-input"]
intervals = stored("intervals")
held = (intervals["low"] <= 1) & (intervals["high"] >= 1)
assert 0.85 <= held.mean() <= 0.95
kinds = dict(list(held.groupby(intervals["case"].str.split().str[0], sort=False)))
kinds["Other shapes"] = ours.loc[~ours["case"].isin(FAMILIES), "covered"].dropna()
shares = [(name, len(each), each.mean()) for name, each in kinds.items()]
book.table(pd.DataFrame(shares, columns=["Copula", "Intervals", "Share that hold"]), ".2f")

# %% [markdown]
# ## Limits
#
# - **A component has one shock.** If groups of columns crash apart from each other, their joint
#   extremes are too rare within a group and too frequent between groups. If the groups are
#   independent, fit each by itself.
# - **The far corner is an extrapolation.** Past a rarity of about one in $n$, only the Student form
#   holds it. It can keep too much dependence, as in {numref}`dependence-tails`; and if a Gaussian
#   copula is chosen, extremes become independent far out.
# - **Intervals take the mixture's size as known,** and do not count the error of its form. So they
#   hold too seldom on shapes that the mixture can only approach.
# - **Only 30,000 rows are used,** drawn at random from a longer table. The margins use them all.
# - **Inside a large tie the dependence is taken to be Gaussian.** With columns that are 90% zeros,
#   the chance that both are positive can be off by a few percent.
# - **Exact relations are blurred.** A column that is a monotone function of another stays one, but
#   a column that is the sum of others does not. Leave it out, and compute it from the sample.
#
# ## Exercises
#
# 1. Negate the second column of `pairs`, and fit again. Where do the joint extremes go?
# 2. Why does weighting rows by $w(u_1) + w(u_2)$ leave the true copula the best fit, when weighting
#    them by $w(u_1)\, w(u_2)$ does not?
#
# ````{dropdown} Solutions
# 1. To the corner where the first column is large and the second small. The direction $\beta$ may
#    point anywhere, so nothing needs to be rotated. This prints about 0.6, then about 0.
#
#    ```python
#    rows = bt.fit_generator(pairs * [1, -1], seed=0).sample(500_000, seed=0)
#    print(joint_exceedance(rows * [1, -1], 0.99), joint_exceedance(rows, 0.99))
#    ```
# 2. Let $c$ be the true density and $g$ another copula's. As $\log x \le x - 1$, the weighted
#    advantage $\int w\, c \log(g / c)$ is at most $\int w\, g - \int w\, c$. For a sum of
#   one-column weights, both integrals depend only on the margins, which are uniform, so they
#   cancel. For a product they do not, and a copula gains by moving mass to where the weight is
#   large. ````
