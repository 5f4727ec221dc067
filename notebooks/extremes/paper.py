# %% [markdown]
# # The paper's tables, and what a selected score is worth
#
# {cite:t}`allouche2022` compare EV-GAN with a plain GAN in three tables. Do we get the same
# numbers, and how good is a good score? To answer the second question we enter one more contestant:
# the true law. This chapter has tables 1 to 3 and figures 5 and 6, and needs no price files.
#
# ## The scores
#
# Each score compares the $n$ rows of the training data with $n$ generated rows. For the tails, the
# *mean squared logarithmic error* pairs off the $k = \lceil (1 - \xi) n \rceil$ largest values of
# each of the $D$ columns:
#
# $$
# \text{MSLE}(\xi) = \frac{1}{D k} \sum_{m=1}^D \sum_{i=1}^k
# \left(\log X^{(m)}_{(n-i+1)} - \log \tilde X^{(m)}_{(n-i+1)}\right)^2 .
# $$
#
# For the dependence, let $Z_i$ be the share of the other rows that lie below row $i$ in every
# column, and $K$ the distribution function of the $Z_i$. *Kendall's function* is
# $\lambda(t) = t - K(t)$. The *absolute Kendall error*, AKE, is the area between the two samples'
# curves. As in the paper, tables show 100 times the MSLE and 1,000 times the AKE.
#
# ## The protocol
#
# The paper trains for 1,000 iterations, scores every fifth, and reports the best of these 200
# checkpoints, picked anew for each score. It also searches over the training's settings. We keep
# the checkpoints and the picking, but use {ref}`our own training <training-departures>`, with one
# setting throughout. So we test the paper's generator, not its optimiser.
#
# | Label | The score of |
# |---|---|
# | published | The paper's best checkpoint, as printed there |
# | picked | Our best checkpoint. All 200 share one draw of noise, as in the authors' code |
# | redrawn | Our best checkpoint when each has its own draw. The paper's text allows this too |
# | unselected | What `fit_generator` returns from the same run: the mean over 20 samples |
# | True law, best | The best of 200 fresh samples from the law that made the data |
# | True law, mean | The mean over those 200: what a perfect generator scores unselected |
#
# `make full ONLY=paper` makes every fit, and stores the scores that we load here. Each simulated
# case has one sample of 10,000 rows and one training seed, so a single cell is noisy.
#
# Each cell of a table has two numbers: the plain GAN's above and **EV-GAN's below, in bold**. For
# the true law they are its best above and **its mean below**.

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

import bulktail as bt
from bulktail import book
from bulktail.extremes import log_qq, plots
from bulktail.extremes.models import MODELS
from bulktail.extremes.protocol import CHECKPOINTS, score_checkpoints, score_samples
from bulktail.extremes.simulated import burr_sample
from bulktail.style import BLACK, GREY, use_style

use_style()

study = json.loads(Path("../../data/results/paper_accuracy.json").read_text())
published = pd.read_csv("../../data/allouche2022_tables.csv", dtype={"case": str})

# %% tags=["hide-input"]
NAMES = {"gan": "GAN", "ev-gan": "EV-GAN"}
FIELDS = {"best": "picked", "best_on_fresh_noise": "redrawn", "unselected": "unselected"}
OF_TRUTH = {"best": "True law, best", "unselected": "True law, mean"}
KINDS = ["published", *FIELDS.values()]
COLUMNS = [*(f"{name}, {kind}" for name in NAMES.values() for kind in KINDS), *OF_TRUTH.values()]


def case_of(record):
    if record["table"] == 1:
        return " ".join(map(str, [record["gamma"], *record["rho"], record["mu"]]))
    return str(record.get("columns") or record["market"])


def entries(record):
    """A stored fit's scores, on the paper's scales."""
    name = NAMES.get(record["model"])
    labels = {field: f"{name}, {kind}" for field, kind in FIELDS.items()} if name else OF_TRUTH
    for field, label in labels.items():
        for score, value in record.get(field, {}).items():
            yield score, label, value * (1000 if score == "AKE" else 100)
    for field, stored in [("best", "tau"), ("unselected", "unselected_tau")]:
        if stored in record:
            yield "tau", labels[field], record[stored]


KEYS = ["table", "score", "case"]
by_seed = pd.DataFrame(
    [(r["table"], case_of(r), *entry) for r in study for entry in entries(r)],
    columns=["table", "case", "score", "column", "value"],
).groupby([*KEYS, "column"])["value"]
theirs = published.set_index(KEYS).rename(columns=NAMES).add_suffix(", published")
scores = theirs.join(by_seed.median().unstack())[COLUMNS]


def cells(table, score):
    return scores.xs(table).xs(score).dropna(axis=1, how="all")


def show(frame, floats="#.3g"):
    """Pair the columns, to fit the page: GAN over EV-GAN, and the truth's best over its mean."""
    shown = {}
    for label, column in frame.items():
        digits = "g" if "published" in label and floats == "#.3g" else floats
        text = column.map(f"{{:{digits}}}".format).str.rstrip(".").replace("nan", "\N{EN DASH}")
        who, kind = label.split(", ")
        head = kind.capitalize() if "GAN" in who else who
        shown[head] = shown[head] + "<br>**" + text + "**" if head in shown else text
    book.trained(pd.DataFrame(shown))


assert len({record["source"] for record in study}) == 1
assert by_seed.size().xs(1).xs("MSLE(0.99)").size == 27 * 8

# %% [markdown]
# ## Table 1: Burr pairs
#
# The margins are {doc}`Burr laws <burr>` with tail index $\gamma$ and second-order parameters
# $\rho_1$ and $\rho_2$, joined by a Gumbel copula with parameter $\mu$. The figure holds all 27
# cases of the table's first part.


# %% tags=["hide-input"]
def of_table_1(score):
    frame = cells(1, score)
    return frame.set_axis(pd.MultiIndex.from_tuples([tuple(case.split()) for case in frame.index]))


def show_cases(frame, floats="#.3g", last=None):
    rows = frame.set_axis([", ".join(case).replace("-", "\N{MINUS SIGN}") for case in frame.index])
    rows = pd.concat([rows, pd.DataFrame(last).T]) if last else rows
    show(rows.rename_axis(r"$\gamma, \rho_1, \rho_2, \mu$"), floats)


UNPRINTED = 48  # The paper prints a dash for any larger MSLE.
tails = of_table_1("MSLE(0.99)")
fig, axes = plt.subplots(1, 3, sharey=True, figsize=(7.5, 3.6))
for ax, (gamma, cases) in zip(axes, tails.groupby(level=0), strict=True):
    for row, (label, values) in enumerate(cases.items()):
        colour = plots.COLOURS.get(label.split(",")[0], BLACK)
        ax.semilogx(values, np.full(len(values), row), "o", color=colour, ms=4, alpha=0.6, mew=0)
        ax.plot(values.fillna(UNPRINTED).median(), row, "|", color=colour, ms=13, mew=1.5)
        if values.isna().any():
            ax.plot(UNPRINTED, row, ">", color=colour, ms=6)
    ax.axvline(cases["True law, mean"].median(), color=GREY, lw=0.8, zorder=0)
    ax.set(title=rf"$\gamma = {gamma}$", xlabel=r"100 $\times$ MSLE(0.99)")
axes[0].set_yticks(range(len(COLUMNS)), COLUMNS)
axes[0].invert_yaxis()
book.figure(
    fig,
    "paper-table-1",
    caption="""The tail scores of the paper's table 1 beside ours and the true law's; lower is
    better. A dot is one Burr case, a bar the median of nine, and the triangle stands for the
    paper's unprinted scores above 48. The grey line is what a perfect generator scores.""",
    alt="Three panels of dots on log axes. The published and picked EV-GAN lie mostly left of the "
    "true law's line, the unselected EV-GAN on it, and the published GAN mostly right of it.",
)

# %% tags=["hide-input"]
medians = tails.fillna(UNPRINTED).groupby(level=0).median()
show(medians.rename_axis(r"Median of nine, $\gamma$"))

relative = medians.div(medians["True law, mean"], axis=0)
assert (relative["EV-GAN, published"] < 1).all()
assert (medians["EV-GAN, picked"] / medians["EV-GAN, published"]).between(1 / 1.5, 1.5).all()
assert relative["EV-GAN, unselected"].between(0.8, 1.2).all()
assert (relative["True law, best"] < 1 / 3).all()
assert (medians["GAN, picked"] < medians["GAN, published"]).all()
assert (medians["GAN, picked"] < medians["EV-GAN, picked"]).tolist() == [True, False, False]

# %% [markdown]
# - **The paper's EV-GAN scores reproduce.** Under its protocol, our median is within a factor of
#   1.5 of the published one for each $\gamma$.
# - **They are better than the truth's.** Two samples from one law differ, so a perfect generator
#   does not score zero. The published medians are below what it would score, and picking explains
#   how: the best of 200 true samples scores less than a third of their mean.
# - **Unselected, our EV-GAN scores what the true law does,** within 20%. This score cannot ask for
#   more, and a lower one only shows that the training sample's luck was copied.
# - **The published gap between the models mostly closes.** Our plain GAN beats the published one.
#   EV-GAN stays ahead of it on the two heavier tails, but not at $\gamma = 0.1$. The models part
#   beyond the data ({doc}`burr`), where the MSLE does not look.
#
# ### MSLE(0.99), case by case
#
# A dash is the paper's, for a score above 48. "Picked" can be worse than "unselected": its one
# draw of noise may be unlucky, and no checkpoint undoes that.

# %% tags=["hide-input"]
show_cases(tails)

# %% [markdown]
# ### AKE
#
# **Here we fall short of the paper.** Our picked EV-GAN's median is over twice the published one,
# and unselected it is about twice the true law's. Our two models are about level.

# %% tags=["hide-input"]
dependence = of_table_1("AKE")
typical = dependence.median()
assert 2 < typical["EV-GAN, picked"] / typical["EV-GAN, published"] < 3
assert 1.7 < typical["EV-GAN, unselected"] / typical["True law, mean"] < 2.3
assert 0.8 < typical["EV-GAN, picked"] / typical["GAN, picked"] < 1.25
show_cases(dependence, last={"Median": typical})

# %% [markdown]
# ### Kendall's tau
#
# "Picked" and "true law" are the samples that won on AKE; "unselected" is one sample of 50,000
# rows. The true value is $1 - 1/\mu$: 0.091, 0.5 or 0.9. All of ours are within 0.02 of it.

# %% tags=["hide-input"]
taus = of_table_1("tau")
worst = taus.sub(1 - 1 / taus.index.get_level_values(-1).astype(float), axis=0).abs().max()
assert (worst.filter(regex="picked|unselected") < 0.02).all()
show_cases(taus, ".3f", last={"Largest error": worst})

# %% [markdown]
# ## Figure 5: one case, trained here
#
# The paper draws the case $\gamma = 0.9$, $\rho = (-1, -3)$, $\mu = 10$. We run the protocol on a
# new sample of it, which also checks the stored study.

# %%
data, *fresh = (burr_sample(10_000, 0.9, (-1, -3), 10, seed) for seed in range(1 + CHECKPOINTS))
boards = {
    name: score_checkpoints(data, MODELS[model], seed=0).same_noise for model, name in NAMES.items()
}
truth = score_samples(data, fresh)
here = pd.DataFrame(
    {f"{name}, picked": board.best() for name, board in boards.items()}
    | {"True law, best": truth.best(), "True law, mean": truth.mean()}
).loc[["MSLE(0.99)", "AKE"]]
here = here.mul([100, 1000], axis=0)
for score, stored in [("MSLE(0.99)", tails.loc["0.9"]), ("AKE", dependence)]:
    stored = stored[here.columns]
    assert here.loc[score].between(stored.min() / 3, 3 * stored.max()).all()
show(here)

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.5, 2.9))
winners = {name: board.winners["MSLE(0.99)"] for name, board in boards.items()}
for name, rows in {"Data": data, **winners}.items():
    positions, logs = log_qq(rows, 0.99)
    for ax, column in zip(axes[:2], logs.T, strict=True):
        plots.points_and_slope(ax, positions, column, name)
for ax, title in zip(axes[:2], [r"(a) $\rho_1 = -1$", r"(b) $\rho_2 = -3$"], strict=True):
    ax.set(title=title, xlabel=r"$\log((n+1)/i)$", ylabel=r"$\log X_{(n-i+1)}$")
assert (bt.tail_index(winners["GAN"], level=0.99) > 0.5).all()
plots.lambda_plot(data, {name: board.winners["AKE"] for name, board in boards.items()}, axes[2])
axes[2].set(title="(c) Dependence", xlabel="$t$", ylabel=r"$\lambda(t)$", ylim=(-0.05, 0.002))
book.figure(
    fig,
    "paper-burr-case",
    caption=r"""The paper's figure 5, for Burr pairs with $\gamma = 0.9$ and $\mu = 10$. (a, b) The
    top 1% of each margin at the checkpoints picked on MSLE(0.99), with slopes. (c) Kendall's
    function at those picked on AKE; the dashed curve of independence leaves the panel. The paper
    has EV-GAN in blue; we keep the talk's colours.""",
    alt="In two panels black, blue and orange points rise along nearby lines. In the third, three "
    "jagged U-shaped curves overlap.",
)

# %% [markdown]
# In the paper the data's slopes are 0.83, EV-GAN's 0.74 and 0.71, and the plain GAN's 0.13 and
# 0.12. Our plain GAN climbs most of the way, in steps, since its few steep units are straight.
#
# ## Table 2: up to 128 columns
#
# Every margin now has $\gamma = 0.5$ and $\rho = -1$, and $\mu = 2$. We stop at $D = 128$, the most
# that our two GANs take; the paper goes on to 1,024. "Redrawn" is left out, for its cost.

# %% tags=["hide-input"]
LEVELS = ["MSLE(0.90)", "MSLE(0.95)", "MSLE(0.99)"]
wide = pd.concat({score: cells(2, score) for score in [*LEVELS, "AKE"]}, names=["Score", "$D$"])
wide = wide.dropna(how="all")
show(wide)

run = wide.dropna(subset="True law, mean")
assert len(run) == 4 * 6
assert (run["EV-GAN, unselected"] < run["EV-GAN, published"]).loc[LEVELS].all()
assert (run.loc[LEVELS, "GAN, unselected"] < UNPRINTED / 4).all()
akes = run.loc["AKE"].rename(index=int)
excess = akes["EV-GAN, unselected"] / akes["True law, mean"]
assert (akes["GAN, picked"] < akes["EV-GAN, picked"])[[32, 64, 128]].all()
assert (excess[[4, 8]] < 1.5).all()
assert (excess[[32, 64, 128]] > 10).all()
assert (akes["EV-GAN, picked"] / akes["EV-GAN, published"])[[32, 64, 128]].between(0.7, 1.3).all()

# %% [markdown]
# A dash is a score that the paper does not print, or a size that we do not run.
#
# - **Our margins hold up better than the published ones.** From $D = 4$ to 128, our EV-GAN beats
#   the published one on every MSLE, even unselected. Our plain GAN does not break down either.
# - **The dependence fails as in the paper.** Up to $D = 8$, EV-GAN's unselected AKE is under 1.5
#   times the true law's. From $D = 32$ it is over ten times as large, and about what the paper
#   reports. In the figure, its columns drift towards independence. Our plain GAN's drift less.

# %% tags=["hide-input"]
t = np.linspace(0, 1, 41) ** 2
curves = {
    (r["columns"], r["model"]): r["lambda"] for r in study if r["table"] == 2 and "lambda" in r
}
fig, axes = plt.subplots(2, 3, sharex=True, sharey=True, figsize=(7.5, 4.6))
for ax, letter, columns in zip(axes.flat, "abcdef", 2 ** np.arange(2, 8), strict=True):
    ax.plot(t, curves[columns, "gan"]["data"], color=BLACK, label="Data")
    for model, name in NAMES.items():
        ax.plot(t, curves[columns, model]["AKE"], color=plots.COLOURS[name], lw=1.1, label=name)
    ax.plot(t, t - 1, "--", color=GREY, lw=1, label="Independence, large $D$")
    ax.set_title(f"({letter}) $D = {columns}$")
fig.supxlabel("$t$", fontsize="medium")
fig.supylabel(r"$\lambda(t)$", fontsize="medium")
fig.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
book.figure(
    fig,
    "paper-dimensions",
    caption="""The paper's figure 6, with the plain GAN added: Kendall's function of $D$ Burr
    margins under a Gumbel copula, and of each generator's checkpoint picked on AKE.""",
    alt="Six panels. With few columns the generators' curves lie on the data's. With many they "
    "sink towards the dashed line of independence.",
)

# %% [markdown]
# ## Table 3: stock indices
#
# The four samples are joint losses: of NKX alone (3,173 days), of Europe's AEX and CAC (2,504), of
# Asia's NKX, KOSPI and HSI (1,378), and of all six (548). No true law is known, so resampling the
# days stands in for it. That flatters it, since a resample repeats the very values that it is
# scored against. Our columns are medians of three seeds.
#
# The paper's caption gives a factor of 1,000. We read it as the AKE's alone, and take the MSLE to
# be multiplied by 100 as in the other tables: {ref}`an exercise <table-3-scale>` shows why.

# %% tags=["hide-input"]
real = pd.concat({score: cells(3, score) for score in [*LEVELS, "AKE"]}, names=["Score", "sample"])
show(real.rename(columns=lambda label: label.replace("True law", "Resampled")))
behind = real.div(real["EV-GAN, published"], axis=0)
assert round(behind.loc[LEVELS, "EV-GAN, picked"].max()) == 18
assert behind.loc[LEVELS, "EV-GAN, redrawn"].max() < 1.2
assert (behind.loc["AKE", "EV-GAN, picked"] > 1).all()
assert (real["GAN, unselected"] < real["EV-GAN, unselected"]).mean() > 0.5
assert (real["GAN, picked"] < real["GAN, published"]).mean() > 0.8
ratios = (by_seed.max() / by_seed.min()).xs(3).groupby("column").max()
assert (by_seed.size().xs(3) == 3).all()
book.trained(
    "Between seeds, a cell varies by a factor of up to "
    + ", ".join(f"{ratios.filter(like=kind).max():.1f} ({kind})" for kind in FIELDS.values())
    + "."
)

# %% [markdown]
# Picked on one draw of noise, our EV-GAN misses the published MSLE for NKX and Europe, by a factor
# of up to 18. With the noise redrawn it is within a factor of 1.2, or better, on every MSLE. So
# the score depends more on how many draws were tried than on the model. Our plain
# GAN usually beats the published one and, unselected, our EV-GAN too. On the AKE our
# picked EV-GAN is behind the paper's on all three samples.
#
# {doc}`paper_indices` draws these checkpoints.
#
# ## Exercises
#
# **1.** The true law's MSLE grows with $\gamma$. By what factor from $\gamma = 0.1$ to 0.9, if the
# noise is the same?
#
# ```{dropdown} Solution
# By exactly 81. A Burr variable's logarithm is $\gamma$ times something free of $\gamma$, so the
# MSLE is proportional to $\gamma^2$. A larger score on a heavier tail is no sign of a worse
# generator.
# ```
#
# **2.** A "generator" returns the training data, shuffled. What does it score, and what would
# expose it?
#
# ```{dropdown} Solution
# Zero, on MSLE and AKE alike: neither depends on the order of the rows. It never passes the largest
# observation, so it fails on true quantiles beyond the data, the test of {doc}`burr`.
# ```

# %% tags=["hide-cell"]
from bulktail.extremes.measures import ake, msle

light, heavy = (
    msle(*(burr_sample(10_000, gamma, (-1, -2), 2, seed) for seed in (0, 1)))
    for gamma in (0.1, 0.9)
)
assert np.isclose(heavy / light, 81)
shuffled = np.random.default_rng(0).permutation(data)
assert msle(data, shuffled) == ake(data, shuffled) == 0
