# %% [markdown]
# # The paper's tables, and what a selected score is worth
#
# **Do we get the paper's scores, and how good is a good score?** {cite:t}`allouche2022` compare
# their extreme-value generative adversarial network, EV-GAN, with a plain GAN in three tables. We
# redo those tables, with figures 5 and 6, and enter one more contestant: the true law. This chapter
# needs no price files.
#
# ## The scores
#
# Each score compares the $n$ rows $X$ of the training data with $n$ generated rows $\tilde X$. For
# the tails, the *mean squared logarithmic error* (MSLE) at a level $\xi$ pairs off the
# $k = \lceil (1 - \xi) n \rceil$ largest values of each of the $D$ columns:
#
# $$
# \text{MSLE}(\xi) = \frac{1}{D k} \sum_{m=1}^D \sum_{i=1}^k
# \left(\log X^{(m)}_{(n-i+1)} - \log \tilde X^{(m)}_{(n-i+1)}\right)^2 .
# $$
#
# For the dependence, let $V_i$ be the share of the other rows that lie below row $i$ in every
# column, and $K$ the distribution function of the $V_i$. *Kendall's function* is
# $\lambda(v) = v - K(v)$. The *absolute Kendall error* (AKE) is the area between the two samples'
# curves. As in the paper, we show 100 times the MSLE and 1,000 times the AKE. Lower is better.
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
# | Published | The paper's best checkpoint, as printed there |
# | Picked | Our best checkpoint. All 200 share one draw of noise, as in the authors' code |
# | Redrawn | Our best checkpoint when each has its own draw. The paper's text allows this too |
# | Unselected | What `fit_generator` returns from the same run: the mean over 20 samples |
# | True law, best | The best of 200 fresh samples from the law that made the data |
# | True law, mean | The mean over those 200: what a perfect generator scores unselected |
#
# `make full ONLY=paper` makes every fit, and stores the scores that we load here. Each simulated
# case has one sample of 10,000 rows and one training seed, so a single case's score is noisy.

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

import bulktail as bt
from bulktail import book, style
from bulktail.extremes import log_qq, plots
from bulktail.extremes.models import MODELS
from bulktail.extremes.protocol import CHECKPOINTS, score_checkpoints, score_samples
from bulktail.extremes.simulated import burr_sample

style.use_style()

study = json.loads(book.data_file("results/paper_accuracy.json").read_text())
published = pd.read_csv(book.data_file("allouche2022_tables.csv"), dtype={"case": str})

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


def rounded(value, digits=2):
    if np.isnan(value):
        return "\N{EN DASH}"
    return f"{value:#.{digits}g}".rstrip(".") if round(value) < 10**digits else f"{value:.0f}"


def span(values):
    return f"{rounded(np.min(values))} to {rounded(np.max(values))}"


def as_printed(value):
    return f"{value:g}".replace("nan", "\N{EN DASH}")


def paired(frame, ours=rounded, theirs=as_printed):
    """Two numbers a cell, as in the paper: GAN and EV-GAN, or the truth's best and its mean."""
    # With five columns, a pair no longer fits the page on one line.
    shown, apart = {}, " /<br>" if "GAN, redrawn" in frame else " / "
    for label, column in frame.items():
        who, kind = label.split(", ")
        text = column.map(theirs if kind == "published" else ours)
        head = kind.capitalize() if "GAN" in who else who
        shown[head] = shown[head] + apart + "**" + text + "**" if head in shown else text
    return pd.DataFrame(shown)


def origin(table, part=None):
    seeds = sorted({record["seed"] for record in study if record["table"] == table})
    source = f"{part or f'Table {table}'} of {{cite:t}}`allouche2022`"
    return {"seed": ", ".join(map(str, seeds)), "source": source, "study": "paper_accuracy"}


TAIL_SCORE = "100 times the mean squared logarithmic error (MSLE)"
KENDALL_SCORE = "1,000 times the absolute Kendall error (AKE)"
PICKED = '"Picked" is our best of 200 checkpoints on one draw of noise'
FINAL = '"unselected" our final generator'
REDRAWN = f'{PICKED}, "redrawn" the best when each has its own draw, and {FINAL}.'
PAIRS = """A cell gives the plain GAN, then **EV-GAN**; for the true law, the best of 200 samples,
then **their mean**."""
assert len({record["source"] for record in study}) == 1
assert by_seed.size().xs(1).xs("MSLE(0.99)").size == 27 * 8

# %% [markdown]
# ## Their table 1: Burr pairs
#
# The margins are {doc}`Burr laws <burr>` with tail index $\gamma$ and second-order parameters
# $\rho_1$ and $\rho_2$, joined by a Gumbel copula with parameter $\mu$. There are nine cases for
# each $\gamma$. {numref}`paper-table-1` shows every tail score, and {numref}`paper-medians` the
# medians. The chapter ends with {ref}`each case's numbers <table-1-cases>`.


# %% tags=["hide-input"]
def of_table_1(score):
    frame = cells(1, score)
    return frame.set_axis(pd.MultiIndex.from_tuples([tuple(case.split()) for case in frame.index]))


UNPRINTED = 48  # The paper prints a dash for any larger MSLE.
CASES = r"""27 cases of 10,000 Burr pairs, with tail index $\gamma$, second-order parameters
$\rho_1, \rho_2$ and a Gumbel copula with parameter $\mu$"""
tails, dependence, taus = map(of_table_1, ["MSLE(0.99)", "AKE", "tau"])
fig, axes = plt.subplots(1, 3, sharey=True, figsize=(7.5, 3.6))
for ax, (gamma, cases) in zip(axes, tails.groupby(level=0), strict=True):
    for row, (label, values) in enumerate(cases.items()):
        colour = plots.COLOURS.get(label.split(",")[0], style.TRUTH)
        ax.semilogx(values, np.full(len(values), row), "o", color=colour, ms=4, alpha=0.6, mew=0)
        ax.plot(values.fillna(UNPRINTED).median(), row, "|", color=colour, ms=13, mew=1.5)
        if values.isna().any():
            ax.plot(1.4 * UNPRINTED, row, ">", color=colour, ms=6)
    ax.axvline(cases["True law, mean"].median(), color=style.GREY, lw=0.8, zorder=0)
    ax.set(title=rf"$\gamma = {gamma}$", xlabel=r"100 $\times$ MSLE(0.99)")
axes[0].set_yticks(range(len(COLUMNS)), COLUMNS)
axes[0].invert_yaxis()
PARAMETERS = ["gamma", "rho_1", "rho_2", "mu"]
book.figure(
    fig,
    "paper-table-1",
    caption=f"""Tail scores of a plain GAN, EV-GAN and the true law: {TAIL_SCORE} of the top 1%, on
    {CASES}. A dot is one case and a bar the median of nine; the triangle stands for unprinted
    scores above 48. The vertical line is what a perfect generator scores. {REDRAWN}""",
    alt="Three panels of dots on log axes. The published and picked EV-GAN lie mostly left of the "
    "true law's line, the unselected EV-GAN on it, and the published GAN mostly right of it.",
    data=tails.rename_axis(PARAMETERS).reset_index(),
    **origin(1),
)

# %% tags=["hide-input"]
medians, typical = tails.fillna(UNPRINTED).groupby(level=0).median(), dependence.median()
summary = medians.T.rename(columns=lambda gamma: rf"MSLE, $\gamma = {gamma}$").assign(AKE=typical)
book.trained(
    summary.map(rounded, digits=3).rename_axis("Median score"),
    name="paper-medians",
    caption=f"""Median scores on {CASES}: {TAIL_SCORE} of the top 1%, over nine cases, and
    {KENDALL_SCORE}, over all that are printed. {REDRAWN} The true law has the best and the mean of
    200 samples.""",
    data=summary.rename_axis("Median score"),
    **origin(1),
)

relative = medians.div(medians["True law, mean"], axis=0)
against_paper = medians["EV-GAN, picked"] / medians["EV-GAN, published"]
wins = (tails["EV-GAN, picked"] < tails["GAN, picked"]).sum()
ake_against_paper = typical["EV-GAN, picked"] / typical["EV-GAN, published"]
assert (relative["EV-GAN, published"] < 1).all()
assert against_paper.between(1 / 1.5, 1.5).all()
assert relative["EV-GAN, unselected"].between(0.8, 1.2).all()
assert (relative["True law, best"] < 1 / 3).all()
assert (medians["GAN, picked"] < medians["GAN, published"]).all()
assert (medians["EV-GAN, picked"] < medians["GAN, picked"])[["0.5", "0.9"]].all()
lead = {kind: medians[f"GAN, {kind}"] / medians[f"EV-GAN, {kind}"] for kind in KINDS[:2]}
assert (lead["picked"] < lead["published"]).all()
assert 1.5 < ake_against_paper < 3
assert typical["EV-GAN, unselected"] / typical["True law, mean"] < 2.3
assert 0.8 < typical["EV-GAN, picked"] / typical["GAN, picked"] < 1.25

tau_errors = taus.sub(1 - 1 / taus.index.get_level_values(-1).astype(float), axis=0).abs().max()
tau_error = tau_errors.filter(regex="picked|unselected").max()
assert tau_error < 0.02
book.quote(
    against_paper=span(against_paper),
    paper_over_truth=span(relative["EV-GAN, published"]),
    best_over_mean=span(relative["True law, best"]),
    unselected=span(relative["EV-GAN, unselected"]),
    wins=f"{wins}",
    ake_against_paper=rounded(ake_against_paper),
    ake_over_truth=rounded(typical["EV-GAN, unselected"] / typical["True law, mean"]),
    tau_error=f"{tau_error:.3f}",
)

# %% [markdown]
# - **The paper's EV-GAN tail scores reproduce.** Under its protocol, our three medians are
#   <data value="against_paper">0.67 to 1.2</data> times the published ones.
# - **They are better than the truth's.** Two samples from one law differ, so a perfect generator
#   does not score zero. The published medians are only
#   <data value="paper_over_truth">0.37 to 0.80</data> times what it would score. Picking
#   explains how: the best of 200 true samples scores
#   <data value="best_over_mean">0.11 to 0.26</data> times their mean.
# - **Unselected, our EV-GAN scores about what the true law does:**
#   <data value="unselected">0.86 to 1.0</data> times as much. This score cannot ask for more,
#   and a lower one only shows that the training sample's luck was copied.
# - **The published gap between the models narrows.** Our plain GAN beats the published one. EV-GAN
#   stays ahead on the two heavier tails, and wins <data value="wins">22</data> of the 27 cases,
#   against all of them in the paper. The models part beyond the data ({doc}`burr`), where the MSLE
#   does not look.
# - **On the dependence we fall short of the paper.** Our picked EV-GAN's median AKE is
#   <data value="ake_against_paper">2.3</data> times the published one, and unselected it is
#   <data value="ake_over_truth">2.0</data> times the true law's. Our two models are about
#   level. Kendall's rank correlation $\tau$ does not show the shortfall: all our values are within
#   <data value="tau_error">0.019</data> of the true $1 - 1/\mu$.
#
# ## Their figure 5: one case, trained here
#
# The paper draws the case $\gamma = 0.9$, $\rho = (-1, -3)$, $\mu = 10$. We run the protocol on a
# new sample of it ({numref}`paper-burr-case`). Its scores, in {numref}`paper-burr-scores`, also
# check the stored study.

# %%
data, *fresh = (burr_sample(10_000, 0.9, (-1, -3), 10, seed) for seed in range(1 + CHECKPOINTS))
boards = {
    name: score_checkpoints(data, MODELS[model], seed=0).same_noise for model, name in NAMES.items()
}
truth = score_samples(data, fresh)

# %% tags=["hide-input"]
here = pd.DataFrame(
    {f"{name}, picked": board.best() for name, board in boards.items()}
    | {"True law, best": truth.best(), "True law, mean": truth.mean()}
).loc[["MSLE(0.99)", "AKE"]]
here = here.mul([100, 1000], axis=0).rename_axis("Score")
for score, stored in [("MSLE(0.99)", tails.loc["0.9"]), ("AKE", dependence)]:
    stored = stored[here.columns]
    assert here.loc[score].between(stored.min() / 3, 3 * stored.max()).all()

ONE_CASE = r"""10,000 Burr pairs with tail index 0.9, second-order parameters $(-1, -3)$ and a
Gumbel copula with $\mu = 10$"""
TRAINED_HERE = {"seed": "0; for the data 0 to 200", "source": "Figure 5 of {cite:t}`allouche2022`"}
fig, axes = plt.subplots(1, 3, figsize=(7.5, 2.9))
winners = {name: board.winners["MSLE(0.99)"] for name, board in boards.items()}
for name, rows in {"Data": data, **winners}.items():
    positions, logs = log_qq(rows, 0.99)
    for ax, column in zip(axes[:2], logs.T, strict=True):
        plots.points_and_slope(ax, positions, column, name)
for ax, title in zip(axes[:2], [r"(a) $\rho_1 = -1$", r"(b) $\rho_2 = -3$"], strict=True):
    ax.set(title=title, xlabel=r"$\log((n+1)/i)$", ylabel=r"$\log X_{(n-i+1)}$")
    ax.set_ylim(top=ax.get_ylim()[1] + 1.5)
plots.lambda_plot(data, {name: board.winners["AKE"] for name, board in boards.items()}, axes[2])
axes[2].set(title="(c) Dependence", xlabel="$v$", ylabel=r"$\lambda(v)$", ylim=(-0.05, 0.002))
book.figure(
    fig,
    "paper-burr-case",
    caption=rf"""{ONE_CASE}, and as many rows from a plain GAN and from EV-GAN. (a, b) Log
    quantile-quantile plots of each margin's top 1%, with least-squares lines and their slopes, at
    the checkpoints with the best tail score. (c) Kendall's function $\lambda$, at those with the
    best dependence score. The dotted curve, which leaves the panel, is that of independence.""",
    alt="In two panels the points of the data and of both generators rise along nearby lines. In "
    "the third, three jagged U-shaped curves overlap.",
    **TRAINED_HERE,
)
book.trained(
    here.map(rounded),
    name="paper-burr-scores",
    caption=f"""Scores on {ONE_CASE}: {TAIL_SCORE} of the top 1%, and {KENDALL_SCORE}. Each
    generator has its best of 200 checkpoints; the true law, the best and the mean of 200
    samples.""",
    data=here,
    **TRAINED_HERE,
)
slopes = {name: bt.tail_index(x, level=0.99) for name, x in {"Data": data, **winners}.items()}
assert (slopes["GAN"] > 0.5).all()
both = {name: "{:.2f} and {:.2f}".format(*pair) for name, pair in slopes.items()}
book.quote(data_slopes=both["Data"], gan_slopes=both["GAN"])

# %% [markdown]
# In the paper the data's slopes are 0.83, EV-GAN's 0.74 and 0.71, and the plain GAN's 0.13 and
# 0.12. Our sample's are <data value="data_slopes">1.08 and 1.09</data>, and our plain GAN
# reaches <data value="gan_slopes">0.89 and 0.86</data>. It climbs in steps, since its few steep
# units are straight.
#
# ## Their table 2: up to 128 columns
#
# Every margin now has $\gamma = 0.5$ and $\rho = -1$, and $\mu = 2$ ({numref}`paper-table-2`). We
# stop at $D = 128$, the most that our two GANs take. The paper goes on to 1,024, and prints some
# scores up to 512. "Redrawn" is left out, for its cost.

# %% tags=["hide-input"]
LEVELS = ["MSLE(0.90)", "MSLE(0.95)", "MSLE(0.99)"]
wide = pd.concat({score: cells(2, score) for score in [*LEVELS, "AKE"]}, names=["Score", "$D$"])
wide = wide.dropna(subset="True law, mean")
MARGINS = r"""10,000 rows of $D$ Burr margins (tail index 0.5, second-order parameter $-1$) under a
Gumbel copula with $\mu = 2$"""
book.trained(
    paired(wide),
    name="paper-table-2",
    caption=f"""Scores on {MARGINS}: {TAIL_SCORE} above three levels, and {KENDALL_SCORE}. {PAIRS}
    {PICKED}, and {FINAL}. A dash is a score that the paper does not print.""",
    data=wide.reset_index(),
    **origin(2),
)

assert len(wide) == 4 * 6
margins, akes = wide.loc[LEVELS], wide.loc["AKE"].rename(index=int)
ahead = margins["EV-GAN, published"] / margins["EV-GAN, unselected"]
excess, MANY = akes["EV-GAN, unselected"] / akes["True law, mean"], [32, 64, 128]
assert (ahead > 1).all()
assert (margins["GAN, unselected"] < UNPRINTED / 4).all()
assert (akes["GAN, picked"] < akes["EV-GAN, picked"])[MANY].all()
assert excess[4] < 1.5
assert excess[[4, 8, 16, 32]].is_monotonic_increasing
assert (excess[MANY] > 10).all()
assert (akes["EV-GAN, picked"] / akes["EV-GAN, published"])[MANY].between(0.7, 1.3).all()
book.quote(ahead=span(ahead), ake_many=span(excess[MANY]))
book.quote(ake_four=f"{excess[4]:.1f}", ake_eight=f"{excess[8]:.1f}")

# %% [markdown]
# - **Our margins hold up better than the published ones.** From $D = 4$ to 128, even our unselected
#   EV-GAN has an MSLE <data value="ahead">1.7 to 26</data> times smaller than the published
#   one. Our plain GAN does not break down either.
# - **The dependence fails as in the paper.** At $D = 4$, EV-GAN's unselected AKE is
#   <data value="ake_four">0.9</data> times the true law's, and at $D = 8$ already
#   <data value="ake_eight">1.7</data> times, on one seed. From $D = 32$ it is
#   <data value="ake_many">17 to 24</data> times as large, and about what the paper reports. Its
#   columns drift towards independence ({numref}`paper-dimensions`). Our plain GAN's drift less.

# %% tags=["hide-input"]
v = np.linspace(0, 1, 41) ** 2
curves = {
    (r["columns"], r["model"]): r["lambda"] for r in study if r["table"] == 2 and "lambda" in r
}
fig, axes = plt.subplots(2, 3, sharex=True, sharey=True, figsize=(7.5, 4.6))
for ax, letter, columns in zip(axes.flat, "abcdef", 2 ** np.arange(2, 8), strict=True):
    ax.plot(v, curves[columns, "gan"]["data"], color=style.TRUTH, label="Data")
    for model, name in NAMES.items():
        ax.plot(v, curves[columns, model]["AKE"], lw=1.2, **plots.curve_style(name))
    ax.plot(v, v - 1, ":", color=style.GREY, lw=1.2, label="Independence, large $D$")
    ax.set_title(f"({letter}) $D = {columns}$")
fig.supxlabel("$v$", fontsize="medium")
fig.supylabel(r"$\lambda(v)$", fontsize="medium")
fig.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
book.figure(
    fig,
    "paper-dimensions",
    caption=rf"""Kendall's function $\lambda$ of {MARGINS}, and of as many from a plain GAN and from
    EV-GAN, each at its best of 200 checkpoints for the dependence. Lower curves are nearer to
    independence.""",
    alt="Six panels. With few columns the generators' curves lie on the data's. With many they "
    "sink towards the dotted line of independence.",
    **origin(2, "Figure 6"),
)

# %% [markdown]
# ## Their table 3: stock indices
#
# The four samples are {doc}`joint losses <six_indices>`: of NKX alone, of Europe's AEX and CAC, of
# Asia's NKX, KOSPI and HSI, and of all six ({numref}`paper-table-3`). No true law is known, so
# resampling the days stands in for it. That flatters it, since a resample repeats the very values
# that it is scored against.
#
# The paper's caption gives a factor of 1,000. We read it as the AKE's alone, and take the MSLE to
# be multiplied by 100 as in the other tables: {ref}`an exercise <table-3-scale>` shows why.

# %% tags=["hide-input"]
real = pd.concat({score: cells(3, score) for score in [*LEVELS, "AKE"]}, names=["Score", "sample"])
real = real.rename(columns=lambda label: label.replace("True law", "Resampled"))
days = {record["market"]: record["rows"] for record in study if record["table"] == 3}
book.trained(
    paired(real),
    name="paper-table-3",
    caption=f"""Scores on the joint daily losses of one stock index (NKX, {days["NKX"]:,} days), two
    (Europe, {days["Europe"]:,}), three (Asia, {days["Asia"]:,}) and six (World, {days["World"]}):
    {TAIL_SCORE} above three levels, and {KENDALL_SCORE}. Ours are medians of three seeds.
    {PAIRS.replace("the true law", "resampled days")} {REDRAWN}""",
    data=real.reset_index(),
    **origin(3),
)
behind = real.div(real["EV-GAN, published"], axis=0)
picked, redrawn = (behind.loc[LEVELS, f"EV-GAN, {kind}"] for kind in ("picked", "redrawn"))
ratios = (by_seed.max() / by_seed.min()).xs(3).groupby("column").max()
assert (by_seed.size().xs(3) == 3).all()
assert (real["GAN, unselected"] < real["EV-GAN, unselected"]).mean() > 0.5
assert (real["GAN, picked"] < real["GAN, published"]).mean() > 0.8
assert redrawn.max() < 1.2
assert picked.max() > 3 * redrawn.max()
assert (behind.loc["AKE", "EV-GAN, picked"] > 1).all()
book.quote(
    real_picked=span(picked),
    real_redrawn=span(redrawn),
    real_ake=span(behind.loc["AKE", "EV-GAN, picked"]),
    gan_beats_paper=f"{(real['GAN, picked'] < real['GAN, published']).sum()}",
    gan_beats_evgan=f"{(real['GAN, unselected'] < real['EV-GAN, unselected']).sum()}",
    seed_factor=rounded(ratios.filter(like="GAN").max()),
)

# %% [markdown]
# - **The score depends more on the draws tried than on the model.** Picked on one draw of noise,
#   our EV-GAN's MSLE is <data value="real_picked">0.45 to 18</data> times the published one.
#   With the noise redrawn it is <data value="real_redrawn">0.25 to 1.1</data> times. Between
#   seeds, one score varies by a factor of up to <data value="seed_factor">4.1</data>.
# - **On the AKE we are behind again.** Our picked EV-GAN scores
#   <data value="real_ake">1.4 to 3.9</data> times the paper's.
# - **Our plain GAN is no worse than EV-GAN here.** Of the 15 scores, it beats the published plain
#   GAN on <data value="gan_beats_paper">14</data> and, unselected, our EV-GAN on
#   <data value="gan_beats_evgan">14</data>.
#
# {doc}`paper_indices` draws these checkpoints.
#
# (table-1-cases)=
# ## Their table 1, case by case
#
# {numref}`paper-table-1-tails`, {numref}`paper-table-1-dependence` and {numref}`paper-table-1-tau`
# are the three parts of the paper's table 1. "Picked" can be worse than "unselected": its one draw
# of noise may be unlucky, and no checkpoint undoes that.


# %% tags=["hide-input"]
def show_cases(frame, name, caption, **formats):
    labels = [", ".join(case).replace("-", "\N{MINUS SIGN}") for case in frame.index]
    book.trained(
        paired(frame, **formats).set_axis(pd.Index(labels, name=r"$\gamma, \rho_1, \rho_2, \mu$")),
        name=name,
        caption=f"{caption} A dash is a result that the paper does not print.",
        data=frame.rename_axis(PARAMETERS).reset_index(),
        **origin(1),
    )


def three_places(value):
    return f"{value:.3f}".replace("nan", "\N{EN DASH}")


show_cases(
    tails,
    "paper-table-1-tails",
    f"Tail scores on {CASES}: {TAIL_SCORE} of the top 1%. {PAIRS} {REDRAWN}",
)
show_cases(
    dependence,
    "paper-table-1-dependence",
    f"Dependence scores on {CASES}: {KENDALL_SCORE}. {PAIRS} {REDRAWN}",
)
show_cases(
    taus,
    "paper-table-1-tau",
    rf"""Kendall's rank correlation $\tau$ on {CASES}. Its true value is $1 - 1/\mu$: 0.091, 0.5 or
    0.9. A cell gives the plain GAN, then **EV-GAN**. "Picked" and "true law" are the best of 200
    samples by the absolute Kendall error; "unselected" is 50,000 rows from our final generator.""",
    ours=three_places,
    theirs=three_places,
)

# %% [markdown]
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

# %% tags=["remove-cell"]
from bulktail.extremes.measures import ake, msle

light, heavy = (
    msle(*(burr_sample(10_000, gamma, (-1, -2), 2, seed) for seed in (0, 1)))
    for gamma in (0.1, 0.9)
)
assert np.isclose(heavy / light, 81)
shuffled = np.random.default_rng(0).permutation(data)
assert msle(data, shuffled) == ake(data, shuffled) == 0


# %% tags=["remove-cell"]
def claim(statement, published, ours, holds, otherwise, note=""):
    verdict, why = ("reproduced", note) if holds else ("differs", otherwise)
    book.claim("allouche2022", statement, published=published, ours=ours, verdict=verdict, why=why)


def claim_of_wins(statement, frame, otherwise):
    """A score that the paper does not print is a loss."""
    frame = frame.fillna(np.inf)
    theirs, ours = ((frame[f"EV-GAN, {kind}"] < frame[f"GAN, {kind}"]).sum() for kind in KINDS[:2])
    counts = (f"{count} of {len(frame)}" for count in (theirs, ours))
    claim(statement, *counts, ours >= theirs, otherwise)


def listed(values):
    return ", ".join(map(rounded, values))


BETTER_GAN = "With our training, the plain GAN too fits the range of the data."
OTHER_TRAINING = "Our training has one setting; the paper searched over them for each case."

claim(
    r"Table 1: EV-GAN's tail error, MSLE(0.99), on Burr pairs with $\gamma$ = 0.1, 0.5, 0.9",
    f"Medians {listed(medians['EV-GAN, published'])}",
    listed(medians["EV-GAN, picked"]),
    against_paper.between(1 / 1.5, 1.5).all(),
    OTHER_TRAINING,
    f"Both are the best of 200. The true law averages {listed(medians['True law, mean'])}.",
)
claim_of_wins("Table 1: EV-GAN beats the plain GAN on the tail error", tails, BETTER_GAN)
claim(
    "Table 1: EV-GAN's dependence error, AKE, on Burr pairs",
    f"Median {rounded(typical['EV-GAN, published'])}",
    rounded(typical["EV-GAN, picked"]),
    ake_against_paper < 1.5,
    f"Ours is worse. {OTHER_TRAINING}",
)
claim_of_wins(
    r"Table 1: EV-GAN beats the plain GAN on the dependence error for $\gamma$ = 0.5 and 0.9",
    dependence.loc[["0.5", "0.9"]],
    "Our EV-GAN is worse than the paper's here, and level with our plain GAN.",
)
their_error, our_error = (tau_errors.filter(like=kind).max() for kind in KINDS[:2])
claim(
    r"Table 1: both generators find Kendall's $\tau$",
    f"Largest error {their_error:.3f}",
    f"{our_error:.3f}",
    our_error <= their_error,
    OTHER_TRAINING,
)
claim(
    "Figure 5: EV-GAN finds a Burr pair's slopes",
    "0.74 and 0.71, for the data's 0.83",
    f"{both['EV-GAN']}, for the data's {both['Data']}",
    (abs(slopes["EV-GAN"] - slopes["Data"]) < 0.2).all(),
    OTHER_TRAINING,
)
claim(
    "Figure 5: the plain GAN misses those slopes by far",
    "0.13 and 0.12",
    both["GAN"],
    (slopes["GAN"] < slopes["Data"] / 2).all(),
    BETTER_GAN,
)

gains = margins["EV-GAN, published"] / margins["EV-GAN, picked"]
assert gains.median() > 2
book.claim(
    "allouche2022",
    "Table 2: EV-GAN's tail errors, from 4 to 128 columns",
    published=span(margins["EV-GAN, published"]),
    ours=span(margins["EV-GAN, picked"]),
    verdict="improved",
    why=f"Lower in {(gains > 1).sum()} of {len(gains)}, by a median of {gains.median():.1f} times.",
)
claim_of_wins(
    "Table 2: EV-GAN beats the plain GAN on the tail errors, up to 128 columns", margins, BETTER_GAN
)
claim(
    "Section 4.2: the plain GAN's tails fail beyond about 8 columns",
    "Tail errors over 48",
    f"At most {rounded(margins['GAN, picked'].max())}, up to 128 columns",
    margins["GAN, picked"].max() > UNPRINTED,
    BETTER_GAN,
)
most_columns = MODELS["ev-gan"].most_columns
claim(
    "Section 4.2: EV-GAN's margins are realistic up to 512 columns",
    "MSLE(0.90) of 19.39 at 512",
    f"Not measured beyond {most_columns}",
    False,
    "Our EV-GAN refuses more columns, so this is untested, not refuted.",
)
claim(
    "Table 2 and figure 6: beyond 16 columns, EV-GAN drifts to independence",
    f"AKE {listed(akes.loc[MANY, 'EV-GAN, published'])} at 32, 64, 128",
    listed(akes.loc[MANY, "EV-GAN, picked"]),
    (akes["EV-GAN, picked"] / akes["EV-GAN, published"])[MANY].between(0.7, 1.3).all(),
    OTHER_TRAINING,
)

claim(
    "Table 3: the days in the four samples of stock indices",
    "3173, 2504, 1378, 548",
    ", ".join(map(str, days.values())),
    days == {"NKX": 3173, "Europe": 2504, "Asia": 1378, "World": 548},
    "The price files differ.",
)
claim(
    "Table 3: EV-GAN's tail errors on stock indices",
    span(real.loc[LEVELS, "EV-GAN, published"]),
    span(real.loc[LEVELS, "EV-GAN, picked"]),
    picked.max() < 1.5,
    f"""Ours are {span(picked)} times the published ones on one draw of noise, and {span(redrawn)}
    times if each checkpoint has its own.""",
)
claim(
    "Table 3: EV-GAN's dependence errors on stock indices",
    listed(real.loc["AKE", "EV-GAN, published"]),
    listed(real.loc["AKE", "EV-GAN, picked"]),
    behind.loc["AKE", "EV-GAN, picked"].max() < 1.5,
    f"Ours are worse. {OTHER_TRAINING}",
)
claim_of_wins(
    "Table 3: EV-GAN beats the plain GAN on every score for stock indices",
    real,
    "Our plain GAN is mostly better than the paper's, and our EV-GAN often worse.",
)
