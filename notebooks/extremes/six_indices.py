# %% [markdown]
# # Six stock indices: the tail-index table
#
# {cite:t}`palacios_talk`, presenting {cite:t}`allouche_handbook`, shows one table to argue that an
# ordinary GAN cannot simulate extremes: on six stock indices, its tail indices are about half the
# data's. {cite:t}`allouche2022` propose EV-GAN as the remedy.
#
# We recompute that table from the prices, ask how firm it is, redraw the talk's two log
# quantile-quantile figures, and test both generators on later days. To rerun this chapter you need
# the six price files ({doc}`/data/README`); {doc}`first_tails` needs none.
#
# ## The data
#
# The closes are joined on the union of their dates, up to 1 October 2020. A return needs every
# market open on two consecutive dates. The sample is minus the returns, on days when no index rose.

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
if "google.colab" in sys.modules:
    importlib.import_module("bulktail.book").download_indices()

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bulktail as bt
from bulktail import book
from bulktail.extremes import log_qq, measures, plots
from bulktail.style import use_style

use_style()

prices = bt.read_prices(book.index_files())
losses = bt.joint_losses(prices.loc[:"2020-10-01"])
n = len(losses)
print(f"{n} days of joint losses")

# %% [markdown]
# The table (T6) takes its numbers from the legends of the paper's figure 8. Its "tail index" is the
# least-squares slope of $\log X_{(n-i+1)}$ on $\log((n+1)/i)$ for the 28 largest losses, the top
# 5%. Ours matches the published column to every digit.

# %%
published = pd.DataFrame(
    {
        "Data": [0.268, 0.292, 0.357, 0.251, 0.226, 0.352],
        "GAN": [0.124, 0.135, 0.114, 0.120, 0.127, 0.166],
        "EV-GAN": [0.216, 0.218, 0.213, 0.232, 0.247, 0.253],
    },
    index=["AEX", "CAC", "NKX", "KOSPI", "HSI", "NDQ"],
)
slopes = bt.tail_index(losses)
assert (slopes.round(3) == published["Data"]).all()
book.table(pd.DataFrame({"Published": published["Data"], "Ours": slopes}).T)

# %% [markdown]
# ## How fragile is the table?
#
# A slope through 28 points is uncertain. We resample the 548 days 2,000 times, for a standard
# deviation and a 90% percentile interval. Bad days cluster in time, which this ignores. Then we
# make three other choices, each as reasonable as the paper's:
#
# - **Hill's estimate** from the same 28 losses, in place of the slope.
# - **Own calendars:** each index's return since its own last close, on days when all six traded.
# - **Common dates:** returns between the days when all six traded, as `log_returns` takes them.

# %%
resamples = np.random.default_rng(0).integers(n, size=(2000, n))
booted = pd.DataFrame(
    {name: bt.tail_index(x.to_numpy()[resamples].T) for name, x in losses.items()}
)
low, high = booted.quantile(0.05), booted.quantile(0.95)

past = prices.loc[:"2020-10-01"]
own_returns = pd.DataFrame({name: bt.log_returns(past[name]) for name in past}).dropna()
own_calendars = -own_returns[(own_returns <= 0).all(axis=1)]
common_dates = bt.joint_losses(past.dropna())
variants = pd.DataFrame(
    {
        "Slope, as published": slopes,
        "Bootstrap deviation": booted.std(),
        "90% interval, from": low,
        "90% interval, to": high,
        "Hill's estimate": bt.tail_index(losses, method="hill"),
        f"Own calendars, {len(own_calendars)} days": bt.tail_index(own_calendars),
        f"Common dates, {len(common_dates)} days": bt.tail_index(common_dates),
    }
)
assert low.max() < high.min()
assert (variants["Hill's estimate"] < slopes).sum() == 5
assert slopes.idxmin() == "HSI"
assert (variants.iloc[:, -2:].idxmax() == "HSI").all()
assert (
    f"{own_calendars['HSI'].idxmax():%Y-%m-%d} {own_calendars['HSI'].max():.2f}"
    == "1989-06-05 0.25"
)
assert pd.Timestamp("1989-06-05") not in losses.index
assert (published["GAN"] < low).all()
book.table(variants.T)

# %% [markdown]
# The first digit is barely known. The six intervals overlap, so the table does not rank the
# markets. Hill's estimate is lower for five of the six. And HSI goes from the lightest tail to the
# heaviest with the calendar, because the paper's rule drops 5 June 1989, when its log return was
# $-0.25$. The talk's point survives all this: the published GAN is below every interval.
#
# ## The generators
#
# Both start from noise $Z$, uniform on $[0, 1]^6$, and a network $G$ with one hidden ReLU layer.
# The plain GAN outputs $G(Z)$, which is bounded. EV-GAN lets the network learn the
# {doc}`tail-index function <tail_index_function>`, helped by its six corrections $e_j$:
#
# $$
# X_m = s_m \left(\frac{1 - Z_m^2}{2}\right)^{-H_m(Z)}, \qquad
# H_m(Z) = G_m(Z) + \sum_{j=1}^6 \beta_{mj} \, e_j(Z_m) .
# $$
#
# (training-departures)=
# ## Where our training departs from the paper
#
# The paper plays the ordinary GAN game under Adam, searches over its settings for each data set,
# and reports the best of 200 checkpoints. We want one setting and every seed to work, with nothing
# selected. But for the scale $s_m$, the generator above is the paper's; the game is not. "Chosen"
# below is the range of the averages in the paper's table 5, for EV-GAN on these indices.
#
# ```{list-table}
# :header-rows: 1
# :widths: 15 30 55
#
# * - Part
#   - The paper
#   - Here
# * - Units
#   - The theory is for $X \ge 1$; the data are not rescaled
#   - A learnt scale $s_m$, so any unit gives the same fit
# * - Noise
#   - 10 to 100 coordinates tried, 18 to 21 chosen
#   - One for each column
# * - Hidden layer
#   - 10 to 500 free units tried, 10 to 20 chosen
#   - 48 free units, and fixed steep ones that wake near the faces of the cube; only their outgoing
#     weights are trained
# * - Discriminator
#   - A network of 1 to 4 hidden layers
#   - Reads normal scores. It adds ramps in each margin, ramps in pairs, and one ReLU layer
# * - Objective
#   - Cross-entropy
#   - The difference in mean score between data and generated rows, less a quadratic penalty on the
#     discriminator
# * - Batches
#   - 5 to 64 rows tried, 5 to 15 chosen
#   - 1,024 quasi-random rows, crowded into the tail and reweighted
# * - Steps
#   - Adam, for 1,000 iterations
#   - 1,000 steps: natural gradient for the generator's outer weights, plain ascent for the
#     discriminator's, Adam for the hidden layers
# * - Far tail
#   - Left to the generator's form
#   - For EV-GAN, a second adversary objects when the generator's own log quantile-quantile plot
#     bends. It never sees the data, and accepts any slope
# * - Result
#   - For each score, the checkpoint that is best by it
#   - The mean of the last 300 steps' weights
# ```
#
# The plain GAN gets the same discriminator, batches, steps and averaging, and steep units of its
# own. It assumes no power law, so it has no second adversary. In exchange, its discriminator's
# ramps reach further into the tail when the sample is large enough.
#
# We train each model once here. Five more seeds come from the stored study, which
# `make full ONLY=extremes` reruns.

# %%
MODELS = {"GAN": "gan", "EV-GAN": "ev-gan"}
samples = {
    name: book.cached(bt.fit_generator, losses, model=model, seed=0).sample(500 * n, seed=0)
    for name, model in MODELS.items()
}


def describe(rows):
    return {
        "slopes": measures.mean_tail_index(rows, n).to_numpy(),
        "median_loss": rows.median().mean(),
        "tau": measures.kendall_tau(rows[:20_000]),
        "joint": measures.joint_exceedance(rows, 0.95),
        "reach": (rows.max() / losses.max()).median(),
    }


study = pd.read_json("../../data/results/extremes_accuracy.json").query("case == 'six indices'")
fits = {
    name: pd.DataFrame([describe(samples[name]), *study[study.model == model].to_dict("records")])
    for name, model in MODELS.items()
}
assert all(len(by_seed) == 6 for by_seed in fits.values())

# %% [markdown]
# ## The table
#
# The slope is biased in small samples, so we measure a generator as we measured the data: on
# samples of 548 days, and we average 500 or more of them. Our columns give the median of the six
# seeds, then their range. The last row is the mean absolute gap to the data's slopes.

# %% tags=["hide-input"]
table = published.copy()
table.loc["Mean gap"] = published.sub(published["Data"], axis=0).abs().mean()
table = table.map("{:.3f}".format).add_suffix(", published")
gaps = {}
for name in MODELS:
    by_seed = pd.DataFrame(fits[name]["slopes"].tolist(), columns=losses.columns)
    by_seed["Mean gap"] = gaps[name] = (by_seed - slopes).abs().mean(axis=1)
    table[f"{name}, ours"] = by_seed.apply(
        lambda seeds: f"{seeds.median():.3f} ({seeds.min():.3f} to {seeds.max():.3f})"
    )
book.trained(table)

# %% [markdown]
# The published slopes come from one generated sample each, so their gaps include that sample's
# luck. The like of them is the gap of a single one of our samples:

# %%
assert gaps["EV-GAN"].max() < 0.05
assert gaps["GAN"].max() < 0.05

single = pd.Series(
    {
        name: np.mean([abs(bt.tail_index(x) - slopes) for x in np.split(rows.to_numpy(), 500)])
        for name, rows in samples.items()
    },
    name="Mean gap of one sample",
)
assert (single < 0.075).all()
book.trained(single, ".3f")

# %% [markdown]
# On average, our EV-GAN is within 0.05 of the data's slopes. But so is our plain GAN, and
# **here we differ from the talk**. The 28 largest of 548 losses are a bounded set of numbers, and
# a bounded network can match them if its training looks at the tail. The table measures how well
# a generator was fitted; it cannot tell a heavy tail from a bounded one. Nor is a gap smaller than
# the bootstrap deviation evidence about the markets: it only shows that this sample was learnt.
#
# ## The log quantile-quantile plots
#
# The talk draws one generated sample. We draw the median of 500, and a band that holds 90% of
# them. {doc}`paper_indices` has single samples, as in the paper's figure 8.

# %% tags=["hide-input"]
book.figure(
    plots.log_qq_panels(losses, {"GAN": samples["GAN"]}),
    "six-log-qq-gan",
    caption="""The talk's figure T7: log quantile-quantile plots of the top 5% of six indices' joint
    losses, in black, with the median and 90% band of 500 samples from the plain GAN.""",
    alt="Six panels. In each, a blue curve follows the black points and flattens at the right.",
)

# %% tags=["hide-input"]
book.figure(
    plots.log_qq_panels(losses, samples),
    "six-log-qq-ev-gan",
    caption="""The talk's figure T8: log quantile-quantile plots of the top 5% of six indices' joint
    losses, in black, with the median and 90% band of 500 samples from the plain GAN, in blue, and
    from EV-GAN, in orange.""",
    alt="The same six panels with an orange curve, whose band keeps widening at the right.",
)

# %% [markdown]
# The medians are alike, but the bands are not. At the right of each panel, the plain GAN's band
# is held under a ceiling, while EV-GAN's opens upwards, as a heavy tail's must.
#
# ## Beyond the record
#
# To see the ceiling, ask for days rarer than any in the sample.

# %% tags=["hide-input"]
fig, axes = plt.subplots(2, 3, sharex=True, sharey=True, figsize=(7.5, 4.8))
for ax, index in zip(axes.flat, losses, strict=True):
    plots.return_levels(ax, 100 * losses[index], {k: 100 * x[index] for k, x in samples.items()})
    ax.set_title(index)
fig.supxlabel("rarity: one joint-loss day in", fontsize="medium")
fig.supylabel("loss: minus the log return (%)", fontsize="medium")
axes[0, 0].legend(loc="upper left")
book.figure(
    fig,
    "six-beyond-the-record",
    caption="""Daily losses of six stock indices against their rarity. Both generators follow the
    548 observed days. Past them the plain GAN meets a ceiling, and EV-GAN continues the tail.""",
    alt="Six log-log panels. Blue and orange curves follow black points; where the points end, the "
    "blue curve goes flat and the orange one keeps rising.",
)

# %% [markdown]
# The next table gives the range over the seeds. Its first rows check that the tails were not
# bought at the expense of the bulk or the dependence. "Joint exceedance" is the chance that an
# index passes its 95% point when another does; it and Kendall's tau are averaged over the pairs.

# %%
ROWS = {
    "median_loss": "Median loss (%), mean of the indices",
    "tau": "Kendall's tau",
    "joint": "Joint exceedance",
    "reach": "Largest of 500 samples over the record, median index",
}
units = np.array([100, 1, 1, 1])
observed = pd.Series(describe(losses))[list(ROWS)] * units
summary = observed.map("{:.2f}".format).to_frame("Data")
for name in MODELS:
    by_seed = fits[name][list(ROWS)] * units
    summary[name] = by_seed.apply(lambda seeds: f"{seeds.min():.2f} to {seeds.max():.2f}")
    assert ((by_seed - observed).abs().iloc[:, :3] < 0.07).all(axis=None)
    assert ((by_seed["reach"] > 2) == (name == "EV-GAN")).all()
book.trained(summary.rename(ROWS))

# %% [markdown]
# So the talk's conclusion stands, on other evidence: a plain GAN cannot go far beyond the record,
# and EV-GAN can. Whether it goes there at the right rate is a question for {doc}`burr`. Its very
# largest draws extrapolate 548 days five-hundredfold, and are not forecasts.
#
# ## The days after October 2020
#
# Our price files run to April 2023, so they hold joint losses that neither the paper nor the
# generators saw. We cut each generator's rows into spells of as many days, and ask where the real
# spell falls among them. Days resampled from the 548 are the baseline.

# %%
later = bt.joint_losses(prices).loc["2020-10-02":]
print(f"{len(later)} joint losses, from {later.index[0]:%B %Y} to {later.index[-1]:%B %Y}")
assert (later.max() < losses.max()).all()


def spells(rows):
    cut = rows.to_numpy().reshape(-1, len(later), 6)
    above = {u: (cut > losses.quantile(u).to_numpy()).sum(axis=(1, 2)) for u in (0.5, 0.9, 0.95)}
    return pd.DataFrame(
        {
            "Mean loss (%)": 100 * cut.mean(axis=(1, 2)),
            "Largest loss (%)": 100 * cut.max(axis=(1, 2)),
        }
        | {f"Losses above the old {u:.0%} points": count for u, count in above.items()}
    )


real = spells(later).iloc[0]
verdict = real.map("{:.3g}".format).to_frame("Observed")
resampled = losses.sample(500 * n, replace=True, random_state=0)
for name, rows in {"Resampled days": resampled, **samples}.items():
    generated = spells(rows)
    p_values = 2 * np.minimum((generated <= real).mean(), (generated >= real).mean())
    assert (p_values.iloc[[0, 2]] > 0.2).all()
    assert p_values.iloc[[1, 4]].between(0.01, 0.12).all()
    verdict[name] = [
        f"{column.quantile(0.05):.3g} to {column.quantile(0.95):.3g} ($p$ = {min(p, 1):.2f})"
        for (_, column), p in zip(generated.items(), p_values, strict=True)
    ]
book.trained(verdict)

# %% [markdown]
# Each range holds 90% of the spells, and $p$ is two-sided. The later days were ordinary in the bulk
# and quiet in the tail. Their largest loss, and their count above the 95% points, are low for
# all three sources, with $p$ near 0.05. That is weak evidence: the ranges treat days as
# independent, and calm spells last. No index broke its record, so **these 40 days cannot tell the
# two generators apart**, nor either from resampling the past.
#
# (table-3-scale)=
# ## Exercises
#
# **1.** The paper's table 3 gives its GAN an MSLE(0.95) of 4.467 on these data, and its caption a
# factor of 1,000. Use the published slopes to bound that score from below. Which factor fits?
#
# ```{dropdown} Solution
# If two sets of points at the same positions have slopes that differ by $\delta$, their mean
# squared gap is at least $\delta^2$ times the variance of the positions. Averaged over the indices,
# that is 0.019. So if figure 8 shows the model of table 3, the score is 0.04467, not 0.004467: the
# factor is 100, as in the paper's other tables.
# ```
#
# **2.** Take the slope at `level=0.9` and at `level=0.98`. Does the order of the indices survive?
#
# ```{dropdown} Solution
# In part. HSI, KOSPI and AEX stay the lightest, in that order. NDQ replaces NKX as the heaviest at
# both levels.
# ```

# %% tags=["hide-cell"]
bound = ((published["GAN"] - published["Data"]) ** 2).mean() * log_qq(losses)[0].var()
assert round(bound, 3) == 0.019
for level in (0.9, 0.95, 0.98):
    order = bt.tail_index(losses, level=level).sort_values().index.tolist()
    assert order[:3] == ["HSI", "KOSPI", "AEX"]
    assert order[-1] == ("NKX" if level == 0.95 else "NDQ")
