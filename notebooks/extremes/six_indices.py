# %% [markdown]
# # Six stock indices: the tail-index table
#
# **Does the published table of tail indices hold, and does it show that a plain generator fails?**
# The talk of {cite:t}`palacios_talk`, which presents {cite:t}`allouche_handbook`, argues with one
# table that an ordinary generative adversarial network (GAN) cannot simulate extremes: on six stock
# indices, its tail indices are about half the data's. The paper of {cite:t}`allouche2022` proposes
# the extreme-value GAN, EV-GAN, as the remedy.
#
# We recompute that table from the prices, ask how firm it is, redraw the talk's two log
# quantile-quantile figures, and test both generators on later days. To rerun this chapter you need
# the six price files ({doc}`/data/README`); {doc}`first_tails` needs none.
#
# ## The data
#
# The indices are those of Amsterdam (AEX), Paris (CAC), Tokyo (NKX), Seoul (KOSPI) and Hong Kong
# (HSI), and the Nasdaq (NDQ). Their closes are joined on the union of their dates, up to 1 October
# 2020. A return needs every market open on two consecutive dates. The sample holds the *joint
# losses*: minus the log returns, on the $n$ days when no index rose.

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
if "google.colab" in sys.modules:
    importlib.import_module("bulktail.book").download_indices()

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bulktail as bt
from bulktail import book, style
from bulktail.extremes import log_qq, measures, plots

style.use_style()

prices = bt.read_prices(book.index_files())
losses = bt.joint_losses(prices.loc[:"2020-10-01"])
n = len(losses)
print(f"{n} days of joint losses")

# %% [markdown]
# The talk's table takes its numbers from the legends of the paper's figure 8. With $X_{(n-i+1)}$
# the $i$th largest loss, its "tail index" is the least-squares slope of $\log X_{(n-i+1)}$ on
# $\log((n+1)/i)$ for the 28 largest, the top 5%. Ours matches the published column to every digit
# ({numref}`six-data-slopes`).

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

# %% tags=["hide-input"]
SAMPLE = f"{n} joint daily losses of six stock indices"
TALK_TABLE = "Slide 16 of {cite:t}`palacios_talk`"
book.table(
    pd.DataFrame({"Published": published["Data"], "Ours": slopes}).T.rename_axis("Tail index"),
    name="six-data-slopes",
    caption=f"""The tail indices of {SAMPLE}, up to 1 October 2020, as published and as recomputed
    from the prices. Each is the slope of the log quantile-quantile plot of the top 5%.""",
    source=TALK_TABLE,
    seed="none",
)

# %% [markdown]
# ## How fragile is the table?
#
# A slope through 28 points is uncertain. We resample the days 2,000 times, for a standard
# deviation and a 90% percentile interval. Bad days cluster in time, which this ignores.
# {numref}`six-fragility` adds three other choices, each as reasonable as the paper's:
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

# %% tags=["hide-input"]
assert low.max() < high.min()
assert slopes.idxmin() == "HSI"
assert (variants.iloc[:, -2:].idxmax() == "HSI").all()
crash = own_calendars["HSI"].idxmax()
assert crash not in losses.index
assert (published["GAN"] < low).all()
book.table(
    variants.T.rename_axis("Tail index"),
    name="six-fragility",
    caption=f"""The tail indices of {SAMPLE}, from the top 5%. The deviation and the interval come
    from 2,000 resamples of the days. The last three rows change the estimator, or the dates between
    which returns are taken.""",
    source=TALK_TABLE,
    seed=0,
)
book.quote(
    days=f"{n}",
    deviation=f"{booted.std().min():.2f} to {booted.std().max():.2f}",
    hill_lower=str((variants["Hill's estimate"] < slopes).sum()),
    crash=f"{crash.day} {crash:%B %Y}",
)

# %% [markdown]
# The first digit is barely known: the deviations are
# <data value="deviation">0.04 to 0.06</data>. The six intervals overlap, so the table does not
# rank the markets. Hill's estimate is lower for <data value="hill_lower">5</data> of the 6. And
# HSI goes from the lightest tail to the heaviest with the calendar, because the paper's rule drops
# its crash of <data value="crash">5 June 1989</data>. The talk's point survives all this: the
# published GAN's slopes are below every interval.
#
# ## The generators
#
# Both start from noise $Z$, uniform on $[0, 1]^6$, and a network $G$ with one hidden layer of
# rectified linear units (ReLU). The plain GAN outputs $G(Z)$, which is bounded. EV-GAN lets the
# network learn the {doc}`tail-index function <tail_index_function>`, helped by its six corrections
# $e_j$. With learnt coefficients $\kappa_{mj}$ and a learnt scale $s_m$, column $m$ is
#
# $$
# X_m = s_m \left(\frac{1 - Z_m^2}{2}\right)^{-H_m(Z)}, \qquad
# H_m(Z) = G_m(Z) + \sum_{j=1}^6 \kappa_{mj} \, e_j(Z_m) .
# $$
#
# (training-departures)=
# ## Where our training departs from the paper
#
# The paper plays the ordinary GAN game under the Adam optimiser, searches over its settings for
# each data set, and reports the best of 200 checkpoints. We want one setting and every seed to
# work, with nothing selected. Apart from the scale $s_m$, our generator has the paper's form; the
# game is another. "Chosen" below is the range of the averages in the paper's table 5, for EV-GAN on
# these indices.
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


# %% tags=["hide-input"]
def describe(rows):
    return {
        "slopes": measures.mean_tail_index(rows, n).to_numpy(),
        "median_loss": rows.median().mean(),
        "tau": measures.kendall_tau(rows[:20_000]),
        "joint": measures.joint_exceedance(rows, 0.95),
        "reach": (rows.max() / losses.max()).median(),
    }


study = pd.read_json(book.data_file("results/extremes_accuracy.json"))
study = study.query("case == 'six indices'")
fits = {
    name: pd.DataFrame([describe(samples[name]), *study[study.model == model].to_dict("records")])
    for name, model in MODELS.items()
}
assert all(len(by_seed) == 6 for by_seed in fits.values())
STORED = {"seed": f"0, and {study.seed.min()} to {study.seed.max()}", "study": "extremes_accuracy"}

# %% [markdown]
# ## The table
#
# The slope is biased in small samples, so we measure a generator as we measured the data: on
# samples of $n$ days, of which we average 500 or more ({numref}`six-tail-indices`).

# %% tags=["hide-input"]
numbers = published.copy()
numbers.loc["Mean gap"] = published.sub(published["Data"], axis=0).abs().mean()
numbers = numbers.add_suffix(", published").rename_axis("Index")
table = numbers.map("{:.3f}".format)
gaps = {}
for name in MODELS:
    by_seed = pd.DataFrame(fits[name]["slopes"].tolist(), columns=losses.columns)
    by_seed["Mean gap"] = gaps[name] = (by_seed - slopes).abs().mean(axis=1)
    spread = by_seed.agg(["median", "min", "max"])
    numbers = numbers.join(spread.T.add_prefix(f"{name}, ours, "))
    table[f"{name}, ours"] = spread.apply(
        lambda x: "{:.3f}<br>({:.3f}\N{EN DASH}{:.3f})".format(*x)
    )
book.trained(
    table.rename(columns=lambda heading: heading.replace(" ", "<br>")),
    name="six-tail-indices",
    caption=f"""Tail indices of {SAMPLE}, and of samples from a plain GAN and from EV-GAN: slopes of
    the log quantile-quantile plot of the top 5%. A published slope is that of one sample. Ours are
    means over 500 or more samples of {n} days, as the median and range of six training seeds. The
    last row is the mean absolute gap to the data's slopes.""",
    data=numbers,
    source=f"{TALK_TABLE}, and figure 8 of {{cite:t}}`allouche2022`",
    **STORED,
)

single = pd.DataFrame(
    {
        name: [abs(bt.tail_index(x) - slopes).mean() for x in np.split(rows.to_numpy(), 500)]
        for name, rows in samples.items()
    }
)
assert gaps["EV-GAN"].max() < 0.05
assert gaps["GAN"].max() < 0.05
assert (single.mean() < 0.075).all()
book.quote(
    evgan_gap=f"{gaps['EV-GAN'].median():.3f}",
    gan_gap=f"{gaps['GAN'].median():.3f}",
    evgan_single=f"{single['EV-GAN'].mean():.3f}",
    gan_single=f"{single['GAN'].mean():.3f}",
)

# %% [markdown]
# Our EV-GAN's slopes are <data value="evgan_gap">0.014</data> from the data's, on average. But
# our plain GAN's are close too, at <data value="gan_gap">0.027</data>, and **here we differ
# from the talk**.
#
# The published slopes come from one generated sample each, so their gaps, 0.068 for EV-GAN and
# 0.160 for the plain GAN, include that sample's luck. The fair comparison is with a single one of
# our samples, whose gap averages <data value="evgan_single">0.058</data> for EV-GAN and
# <data value="gan_single">0.045</data> for the plain GAN.
#
# Why does our plain GAN do so well? The 28 largest losses are a bounded set of numbers, and a
# bounded network can match them if its training looks at the tail. The table measures how well a
# generator was fitted; it cannot tell a heavy tail from a bounded one. Nor is a gap smaller than
# the bootstrap deviation evidence about the markets: it only shows that this sample was learnt.
#
# ## The log quantile-quantile plots
#
# The talk draws one generated sample. {numref}`six-log-qq-gan` and {numref}`six-log-qq-ev-gan` draw
# the median of 500, and a band that holds 90% of them. {numref}`paper-indices-tails` has single
# samples, as in the paper's figure 8.

# %% tags=["hide-input"]
LOG_QQ = f"""Log quantile-quantile plots of the top 5% of {SAMPLE} (points): the logarithm of the
$i$th largest loss against that of its rarity."""
book.figure(
    plots.log_qq_panels(losses, {"GAN": samples["GAN"]}),
    "six-log-qq-gan",
    caption=f"""{LOG_QQ} The line is the median of 500 samples of that size from a plain GAN, and
    the band holds 90% of them.""",
    alt="Six panels. In each, a dashed curve follows the data's points, and its band stops "
    "widening at the right.",
    withhold=["Data"],
    source="Slide 17 of {cite:t}`palacios_talk`",
    seed=0,
)

# %% tags=["hide-input"]
book.figure(
    plots.log_qq_panels(losses, samples),
    "six-log-qq-ev-gan",
    caption=f"""{LOG_QQ} Each line is the median of 500 samples of that size, from a plain GAN
    (dashed) or from EV-GAN (solid), and each band holds 90% of them.""",
    alt="Six panels in which both curves follow the data's points. EV-GAN's band keeps widening "
    "at the right, above the plain GAN's.",
    withhold=["Data"],
    source="Slide 21 of {cite:t}`palacios_talk`",
    seed=0,
)

# %% [markdown]
# The medians are alike, but the bands are not. At the right of each panel, the plain GAN's band
# is held under a ceiling, while EV-GAN's opens upwards, as a heavy tail's must.
#
# ## Beyond the record
#
# To see the ceiling, ask for days rarer than any in the sample ({numref}`six-beyond-the-record`).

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
    caption=f"""The loss that is passed once in so many days, among {SAMPLE} (points), and among 500
    times as many from each generator (lines). Both generators follow the observed days. Past them
    the plain GAN meets a ceiling, and EV-GAN continues the tail.""",
    alt="Six log-log panels. Two curves follow the data's points; where the points end, the plain "
    "GAN's dashed curve goes flat and EV-GAN's solid one keeps rising.",
    withhold=["Data"],
    seed=0,
)

# %% [markdown]
# The last row of {numref}`six-reach` shows the same for every seed. Its other rows check that the
# tails were not bought at the expense of the bulk or the dependence.

# %% tags=["hide-input"]
ROWS = {
    "median_loss": "Median loss (%)",
    "tau": r"Kendall's $\tau$",
    "joint": "Joint exceedance",
    "reach": "Reach",
}
units = np.array([100, 1, 1, 1])
observed = pd.Series(describe(losses))[list(ROWS)].astype(float) * units
ranges, summary = observed.to_frame("Data"), observed.map("{:.2f}".format).to_frame("Data")
for name in MODELS:
    by_seed = fits[name][list(ROWS)] * units
    ranges = ranges.join(by_seed.agg(["min", "max"]).T.add_prefix(f"{name}, "))
    summary[name] = by_seed.apply(lambda seeds: f"{seeds.min():.2f} to {seeds.max():.2f}")
    assert ((by_seed - observed).abs().iloc[:, :3] < 0.07).all(axis=None)
    assert ((by_seed["reach"] > 2) == (name == "EV-GAN")).all()
book.trained(
    summary.rename(ROWS).rename_axis("Statistic"),
    name="six-reach",
    caption=rf"""The bulk, dependence and largest values of {SAMPLE}, and of a plain GAN and EV-GAN
    fitted to them, as the range over six training seeds. Joint exceedance is the chance that an
    index passes its 95% point when another does. The first three rows are averaged over the indices
    or their pairs. Reach is the largest loss in 500 samples, as a multiple of the record, for the
    median index.""",
    data=ranges.rename(ROWS).rename_axis("Statistic"),
    **STORED,
)
reach = {name: "{:.1f} to {:.1f}".format(*fits[name].reach.agg(["min", "max"])) for name in MODELS}
book.quote(gan_reach=reach["GAN"], evgan_reach=reach["EV-GAN"])

# %% [markdown]
# So the talk's conclusion stands, on other evidence. In 500 histories, the plain GAN's largest loss
# is <data value="gan_reach">1.2 to 1.3</data> times the record, and EV-GAN's
# <data value="evgan_reach">4.8 to 8.7</data> times. Whether EV-GAN goes there at the right rate
# is a question for {doc}`burr`. Its very largest draws extrapolate the sample five-hundredfold, and
# are not forecasts.
#
# ## The days after October 2020
#
# Our price files run to April 2023, so they hold joint losses that neither the paper nor the
# generators saw. We cut each generator's rows into spells of as many days, and ask where the real
# spell falls among them ({numref}`six-later-days`). Days resampled from the old sample are the
# baseline.

# %%
later = bt.joint_losses(prices).loc["2020-10-02":]
months = f"{later.index[0]:%B %Y} to {later.index[-1]:%B %Y}"
print(f"{len(later)} joint losses, from {months}")
assert (later.max() < losses.max()).all()


# %% tags=["hide-input"]
def spells(rows):
    cut = rows.to_numpy().reshape(-1, len(later), 6)
    above = {u: (cut > losses.quantile(u).to_numpy()).sum(axis=(1, 2)) for u in (0.5, 0.9, 0.95)}
    return pd.DataFrame(
        {
            "Mean loss (%)": 100 * cut.mean(axis=(1, 2)),
            "Largest loss (%)": 100 * cut.max(axis=(1, 2)),
        }
        | {f"Count over old {u:.0%}": count for u, count in above.items()}
    )


real = spells(later).iloc[0].rename_axis("Statistic")
placed, shown = real.to_frame("Observed"), real.map("{:.3g}".format).to_frame("Observed")
resampled = losses.sample(500 * n, replace=True, random_state=0)
for name, rows in {"Resampled days": resampled, **samples}.items():
    generated = spells(rows)
    p_values = 2 * np.minimum((generated <= real).mean(), (generated >= real).mean())
    assert (p_values.iloc[[0, 2]] > 0.2).all()
    assert p_values.iloc[[1, 4]].between(0.01, 0.12).all()
    found = generated.quantile([0.05, 0.95]).T.set_axis(["from", "to"], axis=1)
    found["p"] = p_values.clip(upper=1)
    placed = placed.join(found.add_prefix(f"{name}, "))
    shown[name] = found.apply(lambda x: "{:.3g} to {:.3g}<br>$p = {:.2f}$".format(*x), axis=1)
book.trained(
    shown,
    name="six-later-days",
    caption=f"""The {len(later)} joint daily losses of six stock indices from {months}, against
    {len(generated):,} spells as long, resampled from the {n} earlier days or generated by models
    fitted to those. Each range holds 90% of the spells, and $p$ is the observed value's two-sided
    $p$-value among them. The counts are of losses, in any index, above that index's earlier 50%,
    90% or 95% point.""",
    data=placed,
    seed=0,
)
in_the_tail = placed.filter(regex=", p$").iloc[[1, 4]].to_numpy()
book.quote(later_p=f"{in_the_tail.min():.2f} to {in_the_tail.max():.2f}")

# %% [markdown]
# The later days were ordinary in the bulk and quiet in the tail. Their largest loss, and their
# count above the 95% points, are low for all three sources, with $p$-values of
# <data value="later_p">0.03 to 0.08</data>. That is weak evidence: the ranges treat days as
# independent, and calm spells last. No index broke its record, so **these days cannot tell the two
# generators apart**, nor either from resampling the past.
#
# (table-3-scale)=
# ## Exercises
#
# **1.** The paper scores a generator by the mean squared gap between its 28 points and the data's
# in the log quantile-quantile plots. Its table 3 prints 4.467 for the plain GAN on these data, and
# its caption says that scores are multiplied by 1,000. Use the published slopes to bound the score
# from below. Which factor fits?
#
# ```{dropdown} Solution
# If two sets of points at the same positions have slopes that differ by $\delta$, their mean
# squared gap is at least $\delta^2$ times the variance of the positions. Averaged over the indices,
# that is <data value="bound">0.019</data>. So if figure 8 shows the model of table 3, the score
# is 0.04467, not 0.004467: the factor is 100, as in the paper's other tables.
# ```
#
# **2.** Take the slope at `level=0.9` and at `level=0.98`. Does the order of the indices survive?
#
# ```{dropdown} Solution
# In part. HSI, KOSPI and AEX stay the lightest, in that order. NDQ replaces NKX as the heaviest at
# both levels.
# ```

# %% tags=["remove-cell"]
bound = ((published["GAN"] - published["Data"]) ** 2).mean() * log_qq(losses)[0].var()
assert 0.004467 < bound < 0.04467
book.quote(bound=f"{bound:.3f}")
for level in (0.9, 0.95, 0.98):
    order = bt.tail_index(losses, level=level).sort_values().index.tolist()
    assert order[:3] == ["HSI", "KOSPI", "AEX"]
    assert order[-1] == ("NKX" if level == 0.95 else "NDQ")

# %% tags=["remove-cell"]
book.claim(
    "palacios_talk",
    "Slide 16: the six indices' tail indices",
    published=", ".join(published["Data"].map("{:.3f}".format)),
    ours=", ".join(slopes.map("{:.3f}".format)),
    verdict="reproduced",
)


def claim_of_gap(work, statement, name, **whys):
    """A published sample's gap is reproduced if it lies among the middle 90% of ours."""
    theirs = numbers.loc["Mean gap", f"{name}, published"]
    least, most = single[name].quantile([0.05, 0.95])
    verdict = "reproduced" if least <= theirs <= most else "differs"
    book.claim(
        work,
        statement,
        published=f"Mean gap {theirs:.3f}, in one sample",
        ours=f"{single[name].mean():.3f}; {least:.3f} to {most:.3f} in 90% of 500 samples",
        verdict=verdict,
        why=whys.get(verdict, ""),
    )


claim_of_gap(
    "palacios_talk",
    "Slides 16 and 17: a plain GAN's tail indices are about half the data's",
    "GAN",
    differs="With a training that looks at the tail, a bounded network matches these 28 points.",
)
claim_of_gap(
    "allouche2022",
    "Figure 8 (slide 21 of the talk): EV-GAN's tail indices are near the six indices'",
    "EV-GAN",
    reproduced=f"Our mean slopes are closer still: {gaps['EV-GAN'].median():.3f}, over six seeds.",
    differs="Our training is not the paper's.",
)
book.claim(
    "palacios_talk",
    "Slide 22: a usual generator cannot make a heavy tail, and EV-GAN can",
    published="In words",
    ours=f"""Largest of 500 samples over the record: {reach["GAN"]} for the plain GAN,
    {reach["EV-GAN"]} for EV-GAN""",
    verdict="reproduced",
    why="It shows beyond the data, and not in the slopes.",
)
book.claim(
    "allouche2022",
    "Table 3's caption: the tail scores are multiplied by 1,000",
    published="0.004467 for the plain GAN on six indices, at level 0.95",
    ours=f"At least {bound:.3f}, from the slopes in figure 8",
    verdict="differs",
    why="A factor of 100 fits, as in tables 1 and 2, if figure 8 shows the same model.",
)
