# %% [markdown]
# # The default generator: its tails
#
# **With $n$ observations, how well can we know the value that is passed once in $10n$?** A
# practitioner fits a generalised Pareto law to the peaks over a threshold (POT). This chapter
# builds the margins of `bt.fit_generator(data)`, and measures them beside POT's on laws whose
# quantiles are known. {doc}`dependence` then joins the columns.
#
# ## A bounded network for the slope
#
# Call $s = -\log P(X > x)$ the *depth* of a value $x$. A power tail is a straight line of
# $y = \log x$ against $s$, and its slope is the tail index $\gamma$. The idea of the extreme-value
# GAN (EV-GAN, {doc}`tail_index_function`) is to learn a bounded function that tends to this index,
# since a network can approximate that and cannot approximate the quantile itself. We keep the idea:
#
# $$
# \log \frac{dy}{ds} = g(s) + \sum_k w_k\, h_k(s),
# $$
#
# where the fixed shape $g$ and the units $h_k$ level off with depth, and the weights $w_k$ are
# learnt. Three things change.
#
# **No adversary.** By Rényi's representation, the rise of $y$ between two order statistics is close
# to a gamma variable, with mean $dy/ds$ times their gap in depth. So the weights have a likelihood.
# With a normal prior, their posterior takes three Newton steps on about thirty blocks of ranks.
#
# **Many readings.** $\log x$ is the right scale only for a power of $x$ itself. A shifted power is
# straight in $\log(x - a)$, an exponential tail in $x$, and a bounded one in $-\log(b - x)$. We
# call each choice of $y$ a *reading*, and try them all, on a grid of origins $a$ and ends $b$.
#
# **No choice.** Every network is fitted to every reading, about 11,000 pairs in one batch, and the
# curves are averaged by their evidence, the likelihood with the weights integrated out. The
# networks range from rigid shapes, which can use 80% of the data, to hinged ones, which ignore all
# but the largest values. So the average also stands in for the choice of a threshold.
#
# The result replaces the top 5% of a column, and a second fit the bottom 5%. Between them, the
# quantile function interpolates the data.
#
# ## Three tails, thirty samples each
#
# We give both methods the same samples of 2,000 values, from two power tails and a light one. POT
# takes the values above the 95% point, by maximum likelihood.

# %% tags=["setup", "remove-cell"]
# Installs the library where it is missing, as on Colab. A mere folder of its name has no origin.
import glob
import importlib.util
import subprocess
import sys

if not getattr(importlib.util.find_spec("bulktail"), "origin", None):
    wheels = glob.glob("bulktail-*.whl")
    assert wheels, "Put the library's wheel here: `pip wheel --no-deps .` makes it in a clone"
    source = f"{wheels[0]}[notebooks]"
    subprocess.check_call([sys.executable, "-m", "pip", "install", source])
    importlib.invalidate_caches()

# %%
import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scipy.stats as st
from arch.data import sp500

import bulktail as bt
from bulktail import book, style

style.use_style()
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
assert all(spreads[name, ours] < spreads[name, pot] / 2 for name in ("Fréchet 3", "Exponential"))
assert all(np.median(ratios["Student 5", method][:, -1]) < 0.9 for method in looks)

# %% [markdown]
# In {numref}`default-three-tails`, the gain is large where the bulk tells the shape of the tail.
# Student's law nears its power so slowly that both methods make it too light.
#
# ## Two hundred samples of each of many laws
#
# `make full ONLY=margins` gives both methods the same 200 samples of each law, and scores the
# root-mean-square log error of the quantile at $1 - 0.1/n$. The groups of laws are summed up in
# {numref}`default-against-pot-summary`, and {numref}`default-against-pot` shows every case.
#
# The prior over networks was itself fitted, to other samples of the Burr grid and of about forty
# more laws, which `benchmarks/margins_cases.py` lists. The wider family shares their kinds but not
# their parameters, and the networks include the Burr, Fréchet, Student and inverse gamma shapes.
# Those groups show what the method does when a law is like one that it knows. The *unseen* group
# played no part in the design, so it is the fairer guide to real data.

# %% tags=["hide-input"]
study = pd.read_json(book.data_file("results/margins_accuracy.json"), precise_float=True)
STORED = {"seed": "7000 (data), 0 to 199 (fits)", "study": "margins_accuracy"}
study["ratio"] = study["error"] / study["pot_error"]
groups = study.groupby("group", sort=False)
summary = pd.DataFrame(
    {
        "Cases": groups.size(),
        "Geometric mean": groups["ratio"].agg(st.gmean),
        "Its standard error": groups["ratio"].agg(st.gmean)
        * groups["log_ratio_deviation"].agg(lambda each: np.linalg.norm(each) / len(each)),
        "Best": groups["ratio"].min(),
        "Worst": groups["ratio"].max(),
    }
).rename_axis("Group of laws")
book.table(
    summary,
    ".2f",
    name="default-against-pot-summary",
    caption="""The default generator's root-mean-square log error in the quantile at $1 - 0.1/n$,
    over that of a generalised Pareto fit to the largest 5%. A case is 200 samples of one law, with
    $n$ = 1,000 or 10,000. Below 1, the generator's error is the smaller. Only the unseen laws
    played no part in its design.""",
    **STORED,
)
means = summary["Geometric mean"].map("{:.2f}".format)
book.quote(
    burr=means["Burr grid"],
    wider=means["Wider family"],
    unseen=means["Unseen"],
    cases=str(len(study)),
    wins=str((study["ratio"] < 1).sum()),
    worst=f"{study['ratio'].max():.2f}",
)

# %% tags=["hide-input"]
names = list(study["case"].unique())
fig, ax = plt.subplots(figsize=(6.5, 7))
for size, marker, colour, shift in [
    (1000, "s", style.SKY, -0.17),
    (10_000, "o", style.OURS, 0.17),
]:
    part = study[study["rows"] == size]
    reach = part["ratio"].to_numpy() * abs(np.expm1(np.outer([-2, 2], part["log_ratio_deviation"])))
    places = part["case"].map(names.index) + shift
    ax.errorbar(
        part["ratio"],
        places,
        xerr=reach,
        fmt=marker,
        ms=3.5,
        lw=1,
        color=colour,
        label=f"$n$ = {size:,}",
    )
for group, first in groups["case"].first().items():
    ax.axhline(names.index(first) - 0.5, color="0.85", lw=0.8)
    ax.text(
        0.99,
        names.index(first) - 0.3,
        group,
        ha="right",
        va="top",
        transform=ax.get_yaxis_transform(),
    )
ax.axvline(1, color=style.BASELINE, lw=0.8)
ax.set(xlim=(0, 1.9), ylim=(len(names) - 0.5, -0.5), xlabel="our error / POT's error")
ax.set_yticks(range(len(names)), labels=[name.replace(" -", " \N{MINUS SIGN}") for name in names])
ax.legend(loc=(0.76, 0.82))
book.figure(
    fig,
    "default-against-pot",
    caption=r"""The default generator's root-mean-square log error in the quantile at $1 - 0.1/n$,
    over that of a generalised Pareto fit to the peaks over a threshold (POT), with two standard
    errors. Each point is 200 paired samples of $n$ values. Left of the line, the generator's error
    is the smaller. A law is named by its shape parameters: a Burr law by its tail index $\gamma$
    and second-order parameter $\rho$.""",
    alt="A dot plot with a row for each law. Most dots are well left of the line at one, and those "
    "of three laws reach past it.",
    data=study[["group", "case", "rows", "error", "pot_error", "ratio", "log_ratio_deviation"]],
    **STORED,
)

beaten = study[study["ratio"] > 1]
too_heavy = beaten["index"].str[1] > beaten["true_index"]
assert set(beaten.loc[too_heavy, "case"]) == {"Johnson SU", "Normal inv. Gaussian"}
assert set(beaten.loc[~too_heavy, "case"]) == {"Student 6, scaled"}

# %% [markdown]
# Our error is <data value="burr">0.33</data> of POT's on the Burr grid,
# <data value="wider">0.49</data> on the wider family, and <data value="unseen">0.78</data> on
# the unseen laws. It is the smaller in <data value="wins">51</data> of the
# <data value="cases">55</data> cases.
#
# POT wins on three laws, by a factor of <data value="worst">1.38</data> at most. All have a
# peaked middle and a moderate tail, where a power and a stretched exponential are hard to tell
# apart. The fitted index is too low for Student's law, and too high for Johnson's and for the
# normal inverse Gaussian.
#
# ## Is a light tail left light?
#
# EV-GAN continues every tail as a power. Here the readings for light and bounded tails compete with
# the others, and the fitted index is their average ({numref}`default-light-tails`).

# %% tags=["hide-input"]
light = study[study["group"] == "Light or bounded"].copy()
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
    law: the median and the middle 90% of 200 samples. A lognormal law is named by the standard
    deviation of its logarithm, and the beta law by its two shapes.""",
    data=light[["case", "rows", "true_index"]].assign(
        **dict(zip(["5%", "median", "95%"], np.stack(light["index"]).T, strict=True))
    ),
    **STORED,
)

lognormal = light[light["case"] == "Lognormal 1"].set_index("rows")["index"].str[1]
assert lognormal[1000] > 2 * lognormal[10_000] > 0
# Evenly spaced quantiles stand for a sample without noise.
peaks = st.lognorm(1).isf(0.05 * (np.arange(500) + 0.5) / 500) - st.lognorm(1).isf(0.05)
pot_index = st.genpareto.fit(peaks, floc=0)[0]
assert pot_index > 0.1
book.quote(
    lognormal_short=f"{lognormal[1000]:.2f}",
    lognormal_long=f"{lognormal[10_000]:.2f}",
    lognormal_pot=f"{pot_index:.2f}",
)

# %% [markdown]
# The lognormal is the hard case. Its index is 0, yet over the range of any sample it is as steep as
# a power, and only a long sample shows it bending. For the standard lognormal, the median fit falls
# from <data value="lognormal_short">0.24</data> to <data value="lognormal_long">0.06</data>
# as $n$ grows from 1,000 to 10,000. POT is misled too: on the exact quantiles above the 95% point,
# it finds <data value="lognormal_pot">0.24</data>.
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
# again before the fit. A column of one sign keeps that sign, and one of whole numbers stays whole.
#
# `make full ONLY=heavy` fits three tables that have all of these features ({doc}`/data/README`):
# Danish fire losses, liability claims and their expenses, and daily rainfall. It draws a million
# rows from each. {numref}`default-real-columns` has the first of its three seeds.

# %% tags=["hide-input"]
fits = json.loads(book.data_file("results/heavy_accuracy.json").read_text())
heavy = pd.json_normalize(fits, "columns", ["rows", "seed"])
assert all(fit["finite"] for fit in fits)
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
# record's own luck it gives less than 0.05 one time in twenty, and more than 3 as often.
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
# over the data. The generator's changes little: it also tries readings whose origin is near 100.
# ````
#
# **2.** Why can no method be safe at $1 - 0.1/n$ for every law?
#
# ```{dropdown} Solution
# Change a law in any way beyond its quantile at $1 - 0.2/n$. A sample of $n$ misses that region
# with probability $e^{-0.2}$, or 82%, so it usually cannot tell the two laws apart. Every
# extrapolation rests on the tail being smooth.
# ```
