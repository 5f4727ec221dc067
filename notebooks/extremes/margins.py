# %% [markdown]
# # The default generator: its tails
#
# **With $n$ observations, how well can we know the value that is passed once in $10n$?** There are
# two classical answers. {cite:t}`weissman1978` continues the tail as a power, with the index of
# {cite:t}`hill1975`. The method of peaks over a threshold (POT) fits the generalised Pareto law of
# {cite:t}`pickands1975`. The first is precise, but only for a power. The second suits any tail, but
# is noisy. Both need a threshold. This chapter builds the margins of `bt.fit_generator(data)`,
# which average over these choices, and measures them against seven rivals. {doc}`dependence` then
# joins the columns.
#
# ## Exponential regression on log-spacings
#
# Let $s = -\log P(X > x)$ be the log return period of a value $x$, and let $u = X_{(n-k)}$ be a
# threshold. The transform
#
# $$
# y = \frac{1}{c} \log\bigl(1 + c\,(x - u)\bigr)
# $$
#
# makes a power of $x - u + 1/c$ a straight line in $s$ if $c > 0$. It does the same for an
# exponential tail as $c \to 0$, and for a tail that ends at $u - 1/c$ if $c < 0$. By Rényi's
# representation of order statistics, the scaled spacings of the transformed values are close to
# independent exponential variables, whose means are the slope $dy/ds$:
#
# $$
# Z_j = j\,\bigl(Y_{(n-j+1)} - Y_{(n-j)}\bigr) \approx \sigma\, g(s_j)\, E_j,
# \qquad s_j \approx \log \frac{n}{j}, \qquad j = 1, \dots, k.
# $$
#
# Here $\sigma$ is unknown, and the curvature $g$ tends to 1, so the tail index is
# $\gamma = c\,\sigma$. With $g = 1$ and $c = 1/u$, the mean of the $c\,Z_j$ is Hill's estimate.
# With $g = \exp(\beta e^{\rho s})$ it is the regression of {cite:t}`feuerverger1999`, and close to
# that of {cite:t}`beirlant1999`. Like the extreme-value GAN ({doc}`tail_index_function`), it learns
# a bounded function that tends to the index, and not the quantile itself.
#
# With the Jacobian of the transform, the likelihood of the $k$ largest values is
#
# $$
# L \propto \prod_{j=1}^{k} \frac{\exp\bigl(-Z_j / (\sigma g_j)\bigr)}
# {\sigma g_j\,\bigl(1 + c\,(X_{(n-j+1)} - u)\bigr)}, \qquad g_j = g(s_j).
# $$
#
# Under a flat prior on $\log \sigma$, the posterior of $\sigma$ is an inverse gamma law about
# $\hat\sigma = \frac1k \sum_j Z_j / g_j$. Integrating $\sigma$ out gives the evidence for the pair
# $(c, g)$:
#
# $$
# \log m(c, g) = -k \log \hat\sigma - \sum_j \log g_j
# - \sum_j \log\bigl(1 + c\,(X_{(n-j+1)} - u)\bigr) + \text{const}.
# $$
#
# So we need not choose $c$. This cell averages the far quantile over it, for one threshold and
# $g = 1$.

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
from arch.data import sp500
from scipy.special import softmax

import bulktail as bt
from bulktail import book, style

style.use_style()


def averaged_quantile(data, k, p):
    top = np.sort(data)[::-1][: k + 1]
    u, excess = top[-1], top - top[-1]
    c = np.geomspace(0.01, 10, 100) / np.median(excess)
    y = np.log1p(np.outer(excess, c)) / c
    sigma = np.mean(np.arange(1, k + 1)[:, None] * -np.diff(y, axis=0), axis=0)
    weights = softmax(-k * np.log(sigma) - (c * y).sum(axis=0))
    far = np.expm1(c * sigma * np.log(k / (len(data) * p))) / c
    return u + np.exp(weights @ np.log(far))


law = st.pareto(2)
found = averaged_quantile(law.rvs(5000, random_state=0), k=2000, p=2e-5)
print(f"Estimate {found:.0f}, truth {law.isf(2e-5):.0f}")

# %% [markdown]
# ## The Bayesian average
#
# The library takes the same average over three things at once.
#
# - **The transform.** There is a grid of free origins, a grid of free ends, and $c = 0$. There are
#   also origins that the bulk suggests: the median, the least value, and a little below that.
# - **The curvature.** There may be none, or that of the Gumbel, normal, Weibull, Burr or Student
#   law, or the second-order term above, for a grid of $\beta$ and $\rho$.
# - **The threshold.** It leaves from 95% of the values down to about 8 of them.
#
# No origin is the data's own zero, so adding a constant or changing the unit moves the tail exactly
# with the data. To compare thresholds, the values below each one need a model too: their log slope
# is a Gaussian process, which asks only that it be smooth. The spacings are pooled in blocks, and
# the likelihood is raised to the power 0.6, because no regression is exactly right. Where rows
# depend on their neighbours, that power is divided by the number of rows that are worth one.
#
# The prior has 27 fitted numbers: the odds of 18 families of transform and curvature, 6 that shift
# them with the sample's skewness, and 3 that weigh the thresholds. `benchmarks/margins_prior.py`
# fits them to the error in a far quantile, on about 900 laws drawn at random from 34 kinds.
#
# The estimate is the posterior mean of the log excess, and intervals come from 200 posterior draws.
# The result replaces the top 5% of a column, and a second fit the bottom 5%. Between them, the
# quantile function interpolates the data.
#
# ## Three tails, thirty samples each
#
# We give the default generator and POT the same samples of 2,000 values, from two power tails and a
# light one. POT takes the values above the 95% point, by maximum likelihood. Laws of these kinds
# were used to fit the prior, so this is an illustration and not a test.

# %%
laws = {"Fréchet 3": st.invweibull(3), "Student 5": st.t(5), "Exponential": st.expon()}
rows, rarities = 2000, np.geomspace(20, 1e5, 30)


def ours(data):
    return bt.fit_generator(data, seed=0).quantile(1 - 1 / rarities)


def pot(data):
    threshold = np.quantile(data, 0.95)
    excess = st.genpareto(*st.genpareto.fit(data[data > threshold] - threshold, floc=0))
    return threshold + excess.isf(np.minimum(20 / rarities, 1))


ratios = {}
for name, law in laws.items():
    samples = law.rvs((30, rows), random_state=np.random.default_rng([0, len(name)]))
    for method in (pot, ours):
        ratios[name, method] = np.array([method(data) for data in samples]) / law.isf(1 / rarities)

# %% tags=["hide-input"]
looks = {pot: ("POT", style.BASELINE, "--"), ours: ("Default", style.OURS, "-")}
fig, axes = plt.subplots(1, 3, sharey=True)
for ax, name in zip(axes, laws, strict=True):
    for method, (label, colour, dashes) in looks.items():
        low, middle, high = np.quantile(ratios[name, method], [0.1, 0.5, 0.9], axis=0)
        ax.fill_between(rarities, low, high, color=colour, alpha=0.2, lw=0, label=f"_{label}, band")
        ax.loglog(rarities, middle, color=colour, ls=dashes, label=label)
    ax.axhline(1, color=style.TRUTH, lw=0.8)
    ax.axvline(rows, color=style.GREY, lw=0.8, ls=":")
    ax.set(title=name, xlabel="rarity: one row in")
axes[0].set_yticks([0.5, 0.7, 1, 1.5, 2], labels=["0.5", "0.7", "1", "1.5", "2"])
axes[0].set_yticks([], minor=True)
axes[0].set_ylabel("estimated / true quantile")
axes[0].legend(loc="upper left")
book.figure(
    fig,
    "default-three-tails",
    caption="""Quantiles estimated from 2,000 observations, over the true ones, by the default
    generator and by a generalised Pareto fit to the peaks over a threshold (POT). The laws are
    Fréchet's with shape 3, Student's with 5 degrees of freedom, and the exponential. Lines are the
    median of 30 samples, and bands the middle 80%. Right of the dotted line, the quantiles lie
    beyond the data.""",
    alt="Three panels of bands that widen to the right. For the Fréchet and exponential laws the "
    "default's band is far narrower than POT's. For Student's, both sink below one.",
    seed=0,
)
spreads = {key: np.sqrt(np.mean(np.log(ratio[:, -1]) ** 2)) for key, ratio in ratios.items()}
assert all(spreads[name, ours] < spreads[name, pot] for name in laws)
assert all(spreads[name, ours] < 0.6 * spreads[name, pot] for name in ("Fréchet 3", "Exponential"))

# %% [markdown]
# In {numref}`default-three-tails`, the gain is large where the bulk tells the shape of the tail.
# Student's law nears its power slowly, and the gain is smaller.
#
# ## A contest on a frozen test set
#
# `benchmarks/margins_frozen.py` holds 14 heavy laws, 6 lighter ones and 9 real series. It was
# committed before the method was designed, and was run once the design was final. Some of its laws
# are of kinds that the prior was fitted to, such as Pareto's and the spliced ones, but none of its
# samples or real series played a part. The rivals are these:
#
# | Rival | Source | The values that it uses |
# |---|---|---|
# | Weissman | {cite:t}`weissman1978` | The largest 5%, which tuning chose, or 10% |
# | Corrected Hill | {cite:t}`caeiro2005`, {cite:t}`gomes2007` | As many as their rule estimates |
# | Extended Pareto | {cite:t}`beirlant2009` | The largest 10%, with $\rho = -2$ |
# | POT | {cite:t}`pickands1975` | The largest 5%; or tuned, 40% of 500 and 10% of 5,000 |
# | POT, automatic | {cite:t}`bader2018` | Chosen by tests, up to 60% of 500 and 30% of 5,000 |
#
# `benchmarks/margins_rivals.py` tunes them on the same kinds of law as our prior. The first three
# assume a heavy tail, so they are tuned on heavy laws only. They also know where zero is, which
# helps them, since most of these laws are powers of $x$ itself.
#
# `make full ONLY=margins` gives every method the same 100 samples of each law, with $n$ = 500 and
# 5,000, and scores the root-mean-square log error of the quantile at $1 - 0.1/n$. A real series is
# fitted on a random tenth of its rows, 100 times, and scored at $1 - 1/n$ against the other rows.

# %% tags=["hide-input"]
study, real = (
    pd.read_json(book.data_file(f"results/{name}.json"), precise_float=True)
    for name in ("margins_accuracy", "margins_real")
)
STORED = {"seed": "9100", "study": "margins_accuracy"}
cases = pd.concat([study, real], ignore_index=True)
errors, deviations = (pd.DataFrame(cases[part].tolist()) for part in ("error", "deviation"))
over = errors.drop(columns="Default").rdiv(errors["Default"], axis=0)
is_law = cases["group"] != "Real"
sets = {
    **{group: cases["group"] == group for group in ("Exact power", "Late power", "Other heavy")},
    "All heavy": is_law & (cases["group"] != "Lighter"),
    "Lighter": cases["group"] == "Lighter",
    "All laws": is_law,
    "Real": ~is_law,
}
summary = pd.DataFrame({name: over[rows].apply(st.gmean) for name, rows in sets.items()})
noise = max((deviations[rows].apply(np.linalg.norm) / rows.sum()).max() for rows in sets.values())
book.table(
    summary.rename_axis("Rival"),
    ".2f",
    name="default-against-pot-summary",
    caption=f"""The default generator's root-mean-square log error in a far quantile over each
    rival's, on the frozen test set: geometric means over the cases of each group. Below 1, the
    generator's error is the smaller. Every entry's standard error is at most {noise:.0%} of it.
    POT fits a generalised Pareto law to the peaks over a threshold.""",
    **STORED,
)
late = study[study["group"] == "Late power"]
assert (late["bias"].str["Default"] < 0).all()
assert summary.max().idxmax() == "Late power"
best, pot_ratio = summary.max(), over.loc[is_law, "POT, 5%"]
book.quote(
    heavy=f"{best['All heavy']:.2f}",
    overall=f"{best['All laws']:.2f}",
    real=f"{best['Real']:.2f}",
    exact=f"{best['Exact power']:.2f}",
    late=f"{best['Late power']:.2f}",
    pot=f"{summary.loc['POT, 5%', 'All laws']:.2f}",
    late_cover=f"{late.loc[late['rows'] == 500, 'cover_far'].mean():.0%}",
    cover=f"{study['cover_far'].mean():.0%}",
    cases=str(len(study)),
    wins=str((pot_ratio < 1).sum()),
    worst=f"{pot_ratio.max():.2f}",
)

# %% tags=["hide-input"]
names = list(cases["case"].unique())
fig, axes = plt.subplots(1, 2, figsize=(6.5, 7), sharex=True, sharey=True)
looks = [
    ("$n$ = 500", is_law & (cases["rows"] == 500), "s", style.SKY, -0.17),
    ("$n$ = 5,000", is_law & (cases["rows"] == 5000), "o", style.OURS, 0.17),
    ("Real series", ~is_law, "D", style.TRUTH, 0),
]
shown = {"POT, 5%": "POT", "Weissman, tuned": "Weissman"}
for ax, (rival, title) in zip(axes, shown.items(), strict=True):
    for label, part, marker, colour, shift in looks:
        ratio, deviation = over.loc[part, rival].to_numpy(), deviations.loc[part, rival]
        reach = ratio * abs(np.expm1(np.outer([-2, 2], deviation)))
        places = cases.loc[part, "case"].map(names.index) + shift
        ax.errorbar(ratio, places, xerr=reach, fmt=marker, ms=3, lw=1, color=colour, label=label)
    for first in cases.groupby("group")["case"].first():
        ax.axhline(names.index(first) - 0.5, color="0.85", lw=0.8)
    ax.axvline(1, color=style.BASELINE, lw=0.8)
    ax.set(xscale="log", xlabel=f"our error / {title}'s", ylim=(len(names) - 0.5, -0.5))
axes[0].set_xticks([0.03, 0.1, 0.3, 1, 3], labels=["0.03", "0.1", "0.3", "1", "3"])
axes[0].set_yticks(range(len(names)), [name.replace(" -", " \N{MINUS SIGN}") for name in names])
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
book.figure(
    fig,
    "default-against-pot",
    caption="""The default generator's root-mean-square log error in a far quantile, over that of a
    generalised Pareto fit (POT, left) and of Weissman's estimator (right), both on the largest 5%,
    with two standard errors. Each point is 100 paired samples of a case in the frozen test set.
    From the top, the groups are exact powers, late powers, other heavy laws, lighter laws and real
    series. Left of the line, the generator's error is the smaller.""",
    alt="Two dot plots with a row for each law. Against POT most dots are left of the line at "
    "one. Against Weissman the heavy laws lie on both sides of it, and lighter ones far left.",
    data=cases[["group", "case", "rows"]].join(errors),
    **STORED,
)

# %% [markdown]
# {numref}`default-against-pot-summary` sets the generator against each rival in turn. On the heavy
# laws, its error is <data value="heavy">1.04</data> times that of the best single rival. Over all
# the laws that ratio is <data value="overall">0.87</data>, and on the real series it is
# <data value="real">1.00</data>. Tuning matters: against POT at the customary 5%, the ratio over
# all laws is <data value="pot">0.65</data>, which would flatter the generator.
#
# {numref}`default-against-pot` shows every case. The generator beats POT at 5% in
# <data value="wins">37</data> of the <data value="cases">40</data> simulated ones, and at worst has
# <data value="worst">1.51</data> times its error. On exact powers it has
# <data value="exact">1.15</data> times the error of the best rival, without knowing the origin.
#
# **Its weakness is a power that sets in late.** There its error is <data value="late">1.76</data>
# times the best rival's, and it errs on the low side. When only a few dozen values come from the
# power, the lighter bulk explains them nearly as well. With $n$ = 500, the 90% interval holds the
# far quantile of these laws in only <data value="late_cover">71%</data> of samples, against
# <data value="cover">93%</data> over all cases. Weissman's estimator does better there because it
# assumes a power, and for the same reason it fails on every lighter law.
#
# ## Is a light tail left light?
#
# The extreme-value GAN continues every tail as a power. Here the transforms for light and bounded
# tails compete with the others, and the fitted index is their average
# ({numref}`default-light-tails`).

# %% tags=["hide-input"]
light = study[study["group"] == "Lighter"].copy()
light["fitted"] = [
    f"{middle:z.2f} ({low:z.2f} to {high:z.2f})" for low, middle, high in light["index"]
]
shown = light.pivot_table("fitted", "case", "rows", aggfunc="first", sort=False)
shown.columns = [f"$n$ = {size:,}" for size in shown.columns]
shown.insert(0, "True index", light.groupby("case")["true_index"].first())
book.table(
    shown.rename_axis("Law"),
    ".1f",
    name="default-light-tails",
    caption="""The tail index that the default generator fits to $n$ values of a light or bounded
    law: the median and the middle 90% of 100 samples.""",
    data=light[["case", "rows", "true_index"]].assign(
        **dict(zip(["5%", "median", "95%"], np.stack(light["index"]).T, strict=True))
    ),
    **STORED,
)

medians = light.assign(median=light["index"].str[1]).groupby("rows")["median"].max()
book.quote(heaviest_short=f"{medians[500]:.2f}", heaviest_long=f"{medians[5000]:.2f}")

# %% [markdown]
# The heaviest median index among them is <data value="heaviest_short">0.04</data> with 500
# values, and <data value="heaviest_long">0.03</data> with 5,000. The index is a limit, and a
# finite sample shows only the slope so far. So Gompertz's law, whose index is 0 but whose tail
# thins very fast, is taken for a bounded one, and so is Maxwell's.
#
# ## Real columns
#
# Daily returns have two tails, of different weight. Each gets its own fit, and
# {numref}`default-sp500-quantiles` shows both.

# %%
returns = bt.log_returns(sp500.load()["Adj Close"])
generator = book.cached(bt.fit_generator, returns, seed=0)
levels = st.norm.cdf(np.linspace(-4.3, 4.3, 87))
band = generator.quantile(levels, confidence=0.9)

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.5, 3.4))
scores = st.norm.ppf(levels)
low, high = 100 * band["low"], 100 * band["high"]
ax.fill_between(scores, low, high, color=style.OURS, alpha=0.2, lw=0, label="90% interval")
ax.plot(scores, 100 * band["estimate"], color=style.OURS, label="Default generator")
observed = st.norm.ppf((np.arange(len(returns)) + 0.5) / len(returns))
ax.plot(observed, 100 * np.sort(returns), ".", color=style.TRUTH, ms=2.5, label="Data")
ax.set(xlabel="normal score of the probability", ylabel="daily log return (%)")
ax.legend()
book.figure(
    fig,
    "default-sp500-quantiles",
    caption=f"""The quantile function of the S&P 500's daily log returns, 1999 to 2018: the
    {len(returns):,} observed days, and the default generator fitted to them, with its 90% interval.
    A normal law would be a straight line.""",
    alt="Points along a curve that is flat in the middle and steep at both ends. The curve goes on "
    "past the points, in a band that widens.",
    withhold=["Data"],
    seed=0,
)
assert st.ks_2samp(returns, generator.sample(200_000, seed=0)).statistic < 0.01

# %% [markdown]
# Other columns have ties. A value that recurs keeps its frequency, and no tail is fitted through a
# spike such as the zeros of a rain gauge. Values that tie only through rounding are spread out
# again before the fit. A column of one sign keeps that sign, and a rounded one stays on its grid.
#
# `make full ONLY=heavy` fits three tables that have all of these features ({doc}`/data/README`):
# Danish fire losses, liability claims and their expenses, and daily rainfall. It draws a million
# rows from each. {numref}`default-real-columns` has the first of its three seeds.

# %% tags=["hide-input"]
fits = json.loads(book.data_file("results/heavy_accuracy.json").read_text())
heavy = pd.json_normalize(fits, "columns", ["rows", "seed"])
assert all(fit["finite"] for fit in fits)
assert max(fit["tau_gap"] for fit in fits) < 0.05
assert (heavy["least"] >= 0).all()
assert (heavy["beyond_record"] > 0).all()
COLUMNS = {
    "Building": "Fire: building",
    "Contents": "Fire: contents",
    "Profits": "Fire: profits",
    "Loss": "Liability: claim",
    "ALAE": "Liability: expenses",
    "rain_mm": "Rainfall",
}
first = heavy[heavy["seed"] == 0].set_index("column").rename(COLUMNS).rename_axis("Column")
cells = {
    "Rows": "{rows:,}",
    "Tail index (90%)": "{estimate:.2f} ({low:z.2f} to {high:.2f})",
    "Zeros: data, ours": "{zeros:.1%}, {generated_zeros:.1%}",
    "Cdf gap": "{cdf_gap:.3f}",
    "Past the record": "{beyond_record:.2f}",
    "Held out": "{held_out:.2%}",
}
records = first.to_dict("records")
book.table(
    pd.DataFrame({k: [v.format(**r) for r in records] for k, v in cells.items()}, first.index),
    name="default-real-columns",
    caption="""The default generator on Danish fire losses, liability claims and daily rainfall. The
    cdf gap is the largest between the distribution functions of the data and of a million generated
    rows. *Past the record* counts the generated values above the largest observation, per sample of
    the data's size. *Held out* is the share of one half of the rows that passes the 99% point of a
    fit to the other half, over 20 random splits.""",
    data=first,
    seed=0,
    study="heavy_accuracy",
)

# %% [markdown]
# *Held out* should be near 1%. For *past the record*, the true law would give 1 on average. By the
# record's own luck it gives less than 0.05 one time in twenty, and more than 3 as often. Every
# pair of generated columns has the data's Kendall's tau, to within 0.05.
#
# ## Exercises
#
# **1.** Add 100 to a Fréchet sample. What happens to Hill's estimate of the index, and to the
# generator's?
#
# ````{dropdown} Solution
# ```python
# data = 100 + st.invweibull(2).rvs(10_000, random_state=0)
# print(bt.tail_index(data, "hill"), bt.fit_generator(data, seed=0).tail_index())
# ```
# The true index is still $1/2$. Hill's estimate collapses, because $\log(100 + x)$ is nearly flat
# over the data. The generator's does not change, since every origin that it tries moves with
# the data.
# ````
#
# **2.** Why can no method be safe at $1 - 0.1/n$ for every law?
#
# ```{dropdown} Solution
# Change a law in any way beyond its quantile at $1 - 0.2/n$. A sample of $n$ misses that region
# with probability $e^{-0.2}$, or 82%, so it usually cannot tell the two laws apart. Every
# extrapolation rests on the tail being smooth.
# ```
