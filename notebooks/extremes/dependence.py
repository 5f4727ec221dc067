# %% [markdown]
# # Extremes that come together
#
# **Can one model learn, from ranks alone, how often columns are extreme together, whichever tail
# they share and however many they are?** It matters because a portfolio is ruined by losses that
# arrive on the same day.
#
# By the theorem of {cite:t}`sklar1959`, a joint law is fixed by its margins and by its *copula*,
# the joint law of the columns' ranks. The default generator learns the margins one by one
# ({doc}`margins`), and this appendix derives its copula. We then set that beside the
# practitioner's: a vine {cite:p}`bedford2002,aas2009` from `pyvinecopulib`, which builds a joint
# law from a copula for each pair of columns.
#
# ## One shock for all columns
#
# Multiply a standard normal vector $Z$ by a random shock $S$, and its entries are large together
# whenever $S$ is. Add a direction $\beta$, and large shocks favour one tail:
#
# $$
# \begin{aligned}
# X &= \mu + S\,(\beta + L Z), \\
# \nu / S^2 &\sim \chi^2_\nu .
# \end{aligned}
# $$
#
# This is a noncentral Student law, with location $\mu$, scale matrix $L$ and $\nu$ degrees of
# freedom. With $\beta = 0$ its copula is Student's {cite:p}`demarta2005`, and as $\nu$ grows it
# becomes Gaussian. Given the shock, $X$ is normal, so its density is a mean of normal densities:
#
# $$
# \mathbb{E}_S \, N\!\left(x;\, \mu + S \beta,\, S^2 L L^\top\right) .
# $$
#
# The library takes this one-dimensional integral by Laplace's method. Its model $f$ is a mixture of
# 1, 2, 4 or 8 such densities, each with its own share, $\mu$, $\beta$, $L$ and $\nu$. Let $F_m$ and
# $f_m$ be the distribution function and the density of the mixture's $m$th margin. Its copula then
# has the density
#
# $$
# c(u) = \frac{f(x)}{\prod_m f_m(x_m)}, \quad x_m = F_m^{-1}(u_m) .
# $$
#
# To generate a row, we draw $X$ from the mixture, and give $F_m(X_m)$ to the quantile function of
# the data's $m$th column. So the copula leaves the columns' laws as they were.
#
# ## The likelihood
#
# The true margins are unknown, so we put each value's rank in their place, as
# $u_{im} = (\text{rank} - \frac12) / n$. That gives the *pseudo-likelihood* of
# {cite:t}`genest1995`. We weight it, since otherwise the mixture's components would all be spent on
# the bulk. With $z_{im} = \Phi^{-1}(u_{im})$ the *normal score* of a rank, the fit maximises
#
# $$
# \begin{aligned}
# \ell &= \sum_{i=1}^n W_i \log c(u_i), \\
# W_i &\propto \sum_m \min\left(e^{z_{im}^2 / 4},\, 15\right),
# \end{aligned}
# $$
#
# plus the logarithm of a weak normal prior on the parameters. The weights have the mean 1. Because
# they are a sum over the columns, the true copula is still the best fit, as the second exercise
# shows. Here is that fit for one component with no skew, on twenty years of daily log returns of
# the S&P 500 and the Nasdaq.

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
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pyvinecopulib as pv
import scipy.stats as st
from arch.data import nasdaq, sp500
from scipy.optimize import minimize

import bulktail as bt
from bulktail import book, style
from bulktail.extremes.measures import joint_exceedance
from bulktail.extremes.simulated import burr_sample

style.use_style()

closes = pd.DataFrame({"S&P 500": sp500.load()["Adj Close"], "Nasdaq": nasdaq.load()["Adj Close"]})
returns = bt.log_returns(closes).to_numpy()
u = (st.rankdata(returns, axis=0) - 0.5) / len(returns)
weights = np.exp(st.norm.ppf(u) ** 2 / 4).clip(max=15).sum(axis=1)


def log_likelihood(correlation, freedom):
    x = st.t.ppf(u, freedom)
    joint = st.multivariate_t.logpdf(x, shape=[[1, correlation], [correlation, 1]], df=freedom)
    return weights @ (joint - st.t.logpdf(x, freedom).sum(axis=1)) / weights.mean()


def fit(fewest, most):
    bounds = [(0, 0.99), (fewest, most)]
    return minimize(lambda p: -log_likelihood(*p), [0.8, fewest], bounds=bounds)


student, gaussian = fit(2, 50), fit(1000, 1000)
assert gaussian.fun - student.fun > 10
book.quote(freedom=f"{student.x[1]:.1f}", shock_gain=f"{gaussian.fun - student.fun:.0f}")

# %% [markdown]
# The shock has <data value="freedom">5.9</data> degrees of freedom, and it raises $\ell$ by
# <data value="shock_gain">320</data> over an all but Gaussian copula. The library goes on in the
# same way, with a few additions that real tables need.
#
# - **How many components?** It fits a Gaussian copula, a Student one, a skewed one, and then larger
#   and larger mixtures. A larger model is kept only if it raises the log likelihood by more than
#   2.5 for each further parameter, a penalty between Akaike's and Schwarz's. This comparison uses
#   the milder weights $e^{z^2 / 10}$, so that a few far rows cannot decide it. A shock or
#   a skew costs less on few rows. With fewer than 250 independent ones a shock is hard to detect,
#   so it is always kept. If both the scores and their products resemble their neighbours, a gain
#   is divided by a variance inflation ({doc}`in_time`).
# - **Many columns.** With more than four, $\ell$ is summed over 120 random sets of four columns,
#   which makes it a *composite likelihood* {cite:p}`varin2011`. The components then differ freely
#   only along the six leading principal axes of the scores, so the number of parameters does not
#   grow with the number of columns.
# - **Ties.** Tied values share an interval of ranks. As in {cite:t}`hoff2007`, a Gibbs sampler
#   places each within that interval, given the other columns, since a random order would dilute the
#   dependence.
# - **Gaps.** If values are missing, each pair of columns adds a term of its own to $\ell$, on all
#   the rows that it shares and with its ranks taken among those rows. A pair needs 20 of them.
# - **Correlations.** A likelihood that looks to the tails estimates ordinary correlations less
#   well. So a last linear map of $X$ makes the correlations of its normal scores match the data's.
# - **Intervals.** The fit is repeated twenty times with a random exponential multiplier on each
#   row, which is the Bayesian bootstrap of {cite:t}`rubin1981`. Where rows depend on their
#   neighbours, a whole run of rows shares one multiplier. An interval draws parameters with the
#   spread of those refits, which are made once, when they are first needed.
#
# ## Two tails of one copula
#
# Under Gumbel's copula with Kendall's $\tau = 0.5$ {cite:p}`nelsen2006`, large values come together
# and small ones hardly do. We fit 10,000 pairs, and ask how often one column is in its most extreme
# share $p$ of rows when the other is. As $p \to 0$, this chance tends to the coefficient of tail
# dependence {cite:p}`coles1999`. The exact answers are $p^{\sqrt 2 - 1}$ in the lower tail, and
# $(2p - 1 + (1 - p)^{\sqrt 2}) / p$ in the upper.

# %%
COLOURS = {"Default generator": style.OURS, "Vine": style.BASELINE}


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

# %% tags=["hide-input"]
error = curves["gumbel"]["Default generator"][1, 4] / exact[1, 4] - 1
assert abs(error) < 0.2
gaps = {name: abs(curve - exact)[:, -1].max() for name, curve in curves["gumbel"].items()}
assert gaps["Vine"] < gaps["Default generator"]
book.quote(gumbel_error=f"{abs(error):.0%}")

# %% [markdown]
# In the upper tail at $p = 0.01$, the generator's answer is off by
# <data value="gumbel_error">7%</data>.
#
# Real data have no exact answer, so for the two indices we compare with the data themselves.

# %%
stocks = both_models(returns, 200_000, family_set=pv.families.parametric)
curves["stocks"] = {name: together(rows, rarities) for name, rows in stocks.items()}
seen = together(returns, rarities[:6])

# %% tags=["hide-input"]
assert abs(curves["stocks"]["Default generator"][:, :3] - seen[:, :3]).max() < 0.06
assert curves["stocks"]["Vine"][0, 3] > seen[0, 3] + 0.1
book.quote(
    crash_data=f"{seen[0, 3]:.0%}",
    crash_ours=f"{curves['stocks']['Default generator'][0, 3]:.0%}",
    crash_vine=f"{curves['stocks']['Vine'][0, 3]:.0%}",
)

fig, axes = plt.subplots(2, 2, figsize=(7.5, 5), sharex=True, sharey=True)
numbers = {}
for tail, side in enumerate(["lower", "upper"]):
    top, bottom = axes[:, tail]
    top.plot(1 / rarities, exact[tail], color=style.TRUTH, lw=5, alpha=0.2, label="True law")
    share, counts = seen[tail], len(returns) * rarities[:6]
    spread = 2 * np.sqrt(share * (1 - share) / counts)
    bottom.errorbar(1 / rarities[:6], share, spread, fmt="o", c=style.TRUTH, ms=3, label="Data")
    numbers["gumbel", side, "True law"] = exact[tail]
    numbers["stocks", side, "Data"], numbers["stocks", side, "Data's bar"] = share, spread
    for ax, case in [(top, "gumbel"), (bottom, "stocks")]:
        for (name, colour), dashes in zip(COLOURS.items(), ["-", "--"], strict=True):
            ax.plot(1 / rarities, curves[case][name][tail], color=colour, ls=dashes, label=name)
            numbers[case, side, name] = curves[case][name][tail]
    top.set(title=f"Gumbel, {side} tail", xscale="log", ylim=(0, 1))
    bottom.set(title=f"S&P 500 and Nasdaq, {side} tail", xlabel="rarity: one row in")
fig.supylabel("chance that the other column is as extreme", fontsize="medium")
axes[0, 0].legend(loc="upper right")
axes[1, 1].legend(loc="lower left")
numbers = pd.DataFrame({key: pd.Series(values) for key, values in numbers.items()})
book.figure(
    fig,
    "dependence-tails",
    caption=f"""The chance that one column is extreme when the other is, against how extreme, under
    the default generator and a vine copula. Top: fits to 10,000 rows of a Gumbel copula with
    Kendall's $\\tau = 0.5$, which is one of the vine's own families. Bottom: fits to
    {len(returns):,} daily returns of the S&P 500 and the Nasdaq, 1999 to 2018. The points are the
    data's own shares, with two binomial standard errors.""",
    alt="Four panels. For Gumbel's copula the vine follows the true curves, and the generator "
    "drifts above them past one row in a hundred. For the indices the data's chance falls as the "
    "rarity grows. The generator follows it, and the vine stays above it.",
    data=numbers.set_axis(pd.Index(1 / rarities, name="rarity")),
    seed=0,
)

# %% [markdown]
# Where the truth is one of its families, the vine extrapolates better ({numref}`dependence-tails`):
# a Student component keeps some dependence in both tails, even in one where the true law loses it.
# On the indices no family fits. When one index has a loss as rare as one day in fifty, the other
# does too on <data value="crash_data">52%</data> of real days. The generator gives
# <data value="crash_ours">51%</data>, because a mixture can follow the data, and the vine
# overstates it at <data value="crash_vine">70%</data>.
#
# ## A shape that no vine has
#
# A vine assumes that the dependence of two columns, given a third, is the same whatever the third's
# value. Separate regimes break that assumption. In {numref}`dependence-clusters` there are four
# clusters in three columns. The vine may use kernel estimates, which can take any shape for a
# single pair.

# %%
rng = np.random.default_rng(0)
centres = np.array([[0, 0, 0], [3, 1, -2], [1, 4, 2], [4, 3, 3]])
clusters = centres[rng.integers(4, size=4000)] + 0.7 * rng.standard_normal((4000, 3))
kernels = {"family_set": [pv.families.tll], "nonparametric_method": "quadratic"}
samples = {"Data": clusters} | both_models(clusters, 4000, **kernels)

# %% tags=["hide-input"]
fig, axes = plt.subplots(3, 3, figsize=(6.5, 6.5), sharex=True, sharey=True)
ranks = {name: pv.to_pseudo_obs(rows) for name, rows in samples.items()}
for column, (name, rows) in zip(axes.T, ranks.items(), strict=True):
    column[0].set_title(name)
    for ax, (x, y) in zip(column, [(0, 1), (0, 2), (1, 2)], strict=True):
        colour = COLOURS.get(name, style.TRUTH)
        ax.plot(rows[:, x], rows[:, y], ".", ms=1.2, color=colour, rasterized=True)
        ax.set(xlabel=f"column {x + 1}", xticks=[0, 1], yticks=[0, 1], aspect=1)
        ax.set_ylabel(f"column {y + 1}" if name == "Data" else None)
headings = pd.MultiIndex.from_product([list(ranks), ["column 1", "column 2", "column 3"]])
book.figure(
    fig,
    "dependence-clusters",
    caption="""The ranks of each pair of three columns, scaled to lie between 0 and 1. Left: 4,000
    rows from four normal clusters. Middle and right: as many from the default generator and from a
    vine copula of kernel estimates, each fitted to those rows.""",
    alt="Nine scatter plots. The data and the default generator show the same blocks in each "
    "pair. The vine puts many points between the blocks, most of all in the second pair.",
    data=pd.DataFrame(np.hstack(list(ranks.values())).round(4), columns=headings),
    seed=0,
)

# %% [markdown]
# ## Measured against the truth
#
# `make full ONLY=dependence` fits both models to the same samples of 10,000 rows, on seeds that
# chose no setting. `benchmarks/dependence_cases.py` defines the laws. The tables give means over
# those samples, of these scores:
#
# - **Tau** is the absolute error of Kendall's $\tau$, over up to eight pairs of columns.
# - **Joint** is the relative error of the probability that two columns both pass their 99% points,
#   over all pairs in which that probability is above 0.0004.
# - **Noise** is the joint error of rows from the true law. A model cannot be seen to do better.
#
# ### The vine's own families
#
# In {numref}`dependence-families`, every pair has $\tau = 0.5$. With two columns the vine tries all
# its parametric families, by likelihood. With more it takes its quicker setting, which inverts
# $\tau$, and with 64 it stops after five trees, which is why its errors are large there. It is too
# slow for many samples of a wide table.


# %% tags=["hide-input"]
def stored(*names):
    files = [book.data_file(f"results/dependence_{name}.json") for name in names]
    return pd.concat([pd.read_json(file, precise_float=True) for file in files], ignore_index=True)


study = stored("accuracy", "vine", "noise")
STORED = {"seed": f"{study['seed'].min()} to {study['seed'].max()}", "study": "dependence_accuracy"}
by_case = study.groupby(["model", "case"])
means, sizes = by_case.mean(numeric_only=True), by_case.size()
ours = study[study["model"] == "ours"]
FAMILIES = [f"{name} {d}" for name in ("Gumbel", "Student", "Gaussian") for d in (2, 6, 16, 64)]
TAU, JOINT = ("Tau", "tau", "{:.3f}"), ("Joint", "joint", "{:.1%}")
SCORES = r"""Tau is the absolute error of Kendall's $\tau$, and joint the relative error of the
probability that two columns pass their 99% points."""


def compare(cases, *scores, name, caption, noise=None):
    numbers = pd.DataFrame({f"Samples, {model}": sizes[model] for model in ("ours", "vine")})
    numbers = numbers.loc[cases].rename_axis("Copula")
    table = pd.DataFrame(index=numbers.index)
    for title, score, form in scores:
        for model in ("ours", "vine"):
            numbers[f"{title}, {model}"] = means.loc[model, score]
        both = numbers.iloc[:, -2:].dropna().map(form.format)
        table[title] = both.agg(",<br>".join, axis=1)
    if noise:
        numbers["Noise"] = means.loc["true law", noise]
        table["Noise"] = numbers["Noise"].map("{:.1%}".format)
    table["Fits"] = numbers.iloc[:, :2].astype(str).agg(",<br>".join, axis=1)
    caption += """ A cell has ours, then the vine's. Each is a mean over fits to samples of 10,000
    rows, which the last column counts."""
    book.table(table.fillna(""), name=name, caption=caption, data=numbers, **STORED)


compare(
    FAMILIES,
    TAU,
    JOINT,
    noise="joint",
    name="dependence-families",
    caption=f"""Errors of the default generator's copula (ours) and of a vine, on copulas that are
    among the vine's families, named with their number of columns. {SCORES} Noise is the joint error
    of exact draws.""",
)

targets = ours[ours["case"].isin(FAMILIES)]
joint = means["joint"].unstack("model")
assert targets["tau"].max() < 0.02
assert joint.loc[FAMILIES, "ours"].max() < 0.2
price = joint["ours"] - joint["vine"]
assert price[["Gumbel 2", "Student 2", "Gaussian 2"]].idxmax() == "Gumbel 2"
book.quote(
    fits=str(len(targets)),
    worst_tau=f"{targets['tau'].max():.3f}",
    worst_joint=f"{targets['joint'].max():.0%}",
)

# %% [markdown]
# Over our <data value="fits">240</data> fits, the worst error is
# <data value="worst_tau">0.012</data> in $\tau$, and <data value="worst_joint">13%</data> in
# the joint probability.
#
# With two columns the vine finds the true family and has one or two numbers to estimate, so it is
# hard to beat. The mixture pays for not knowing the family, most of all on Gumbel's copula, which
# it can only approach.
#
# ### Other shapes
#
# The first seven laws of {numref}`dependence-shapes` belong to no vine family, and there the vine
# may use kernel estimates. One more score looks at the whole shape: **cells** is the share of
# probability that lies in the wrong cell, on a grid of 400 to 625 equal cells over the ranks.

# %% tags=["hide-input"]
UNUSUAL = ["Ring", "Cross", "Two regimes", "Khoudraji", "Clusters", "Max-linear", "Switching"]
OTHERS = ["Clayton", "Frank", "Uneven Student", "Groups"]
compare(
    UNUSUAL + OTHERS,
    ("Cells", "cells", "{:.1%}"),
    TAU,
    JOINT,
    name="dependence-shapes",
    caption=f"""Errors of the default generator's copula (ours) and of a vine, on seven copulas
    that belong to no vine family, and four others. Cells is the share of probability in the wrong
    cell of a grid, for up to four columns. {SCORES} Where that is too rare, it is not scored.""",
)

cells = means["cells"].unstack("model")
assert (cells["ours"] < cells["vine"])[UNUSUAL].all()
assert (cells["ours"] > cells["vine"])[["Clayton", "Frank"]].all()
assert (price[UNUSUAL] > 0).any()
assert set(price.nlargest(2).index) == {"Frank", "Groups"}
book.quote(frank=f"{joint.loc['Frank', 'ours']:.0%}", groups=f"{joint.loc['Groups', 'ours']:.0%}")

# %% [markdown]
# The mixture puts less probability in the wrong place on all seven, but it is not always the closer
# in the far corner. It loses on Clayton's and Frank's copulas, which the vine has exactly. Its
# joint error is furthest behind the vine's on Frank's copula, at <data value="frank">19%</data>,
# and on *Groups*, at <data value="groups">20%</data>. That law is three independent sets of four
# columns, each with a shock of its own.
#
# ### A portfolio
#
# Give the columns Burr margins {cite:p}`burr1942` with tail index $\gamma$, and second-order
# parameter $\rho = -1$ and $-2$ in turn. The portfolio is their mean, and we want its value at risk
# (VaR) and expected shortfall (ES) at 99.9% ({doc}`risk`). The baseline joins generalised Pareto
# tails {cite:p}`pickands1975,coles2001`, fitted above the 95% points, by the vine.

# %% tags=["hide-input"]
portfolios = stored("portfolios")
headings = ["VaR 0.25", "ES 0.25", "VaR 0.5", "ES 0.5", "copula VaR 0.5"]
grouped = portfolios.set_index(["model", "case"])[headings].pow(2).groupby(level=[0, 1])
errors = grouped.mean() ** 0.5
text = errors.map("{:.3f}".format)
short = ["VaR<br>0.25", "ES<br>0.25", "VaR<br>0.5", "ES<br>0.5", "True"]
table = (text.loc["ours"] + ",<br>" + text.loc["vine"]).set_axis(short, axis=1)
(count,) = grouped.size().unique()
book.table(
    table.loc[[case for case in FAMILIES if case in table.index]].rename_axis("Copula"),
    name="dependence-portfolios",
    caption=rf"""Root-mean-square log errors in a portfolio's 99.9% value at risk (VaR) and expected
    shortfall (ES), over {count} samples of 10,000 rows with Burr margins of tail index 0.25 or 0.5.
    A cell has the default generator's, then that of generalised Pareto tails joined by a vine. The
    last column is the VaR at 0.5 when both copulas are given the true margins. A copula is named
    with its number of columns.""",
    data=errors.reset_index(),
    **STORED,
)

ratios = (errors.loc["ours"] / errors.loc["vine"]).iloc[:, :4].to_numpy()
assert np.log(ratios).mean() < 0
copula_only = (errors.loc["ours"] - errors.loc["vine"])["copula VaR 0.5"]
assert copula_only.drop("Gumbel 6").abs().max() < 0.01 < copula_only["Gumbel 6"]
book.quote(
    closer=f"{(ratios < 1).sum()} of the {ratios.size}",
    portfolio_ratio=f"{np.exp(np.log(ratios).mean()):.2f}",
)

# %% [markdown]
# With fitted margins, ours is the closer in <data value="closer">22 of the 24</data> comparisons
# of {numref}`dependence-portfolios`. In geometric mean its error is
# <data value="portfolio_ratio">0.72</data> of the baseline's. The gain comes from the margins.
# Given the true ones, the two copulas are close, except that the mixture is the worse on six Gumbel
# columns.
#
# ### Time and intervals
#
# The vine has a copula for each pair, so its cost grows faster with the width
# ({numref}`dependence-times`). {doc}`/notebooks/closing/speed` races the two whole
# generators.

# %% tags=["hide-input"]
# The two were timed on different machines, so each is set against itself.
seconds = means[["fit_seconds", "million_rows_seconds"]]
means[["fit", "draw"]] = seconds.div(seconds.xs("Student 2", level="case"), level="model")
compare(
    FAMILIES,
    ("Fit", "fit", "{:.1f}"),
    ("Draw", "draw", "{:.1f}"),
    name="dependence-times",
    caption="""How the CPU time grows with the columns, to fit the default generator's copula (ours)
    or a vine, and to draw from it. Each is a multiple of the same method's time on a Student copula
    of two columns. Neither fit includes an interval's refits. A copula is named with its number of
    columns.""",
)
growth = means["fit_seconds"].unstack("model").loc[["Student 2", "Student 64"]].pct_change()
assert growth["vine"].iloc[-1] > growth["ours"].iloc[-1]

# %% [markdown]
# Last, how often does the copula's 90% interval hold the true joint probability
# ({numref}`dependence-coverage`)? For the families, with two columns and with six, we take the
# first pair and integrate its density. For the other shapes we average over pairs and sample, which
# adds some noise. {doc}`risk` measures the intervals of the whole generator, margins included.

# %% tags=["hide-input"]
intervals = stored("intervals")
held = (intervals["low"] <= 1) & (intervals["high"] >= 1)
assert 0.85 <= held.mean() <= 0.95
kinds = dict(list(held.groupby(intervals["case"].str.split().str[0], sort=False)))
kinds["Other shapes"] = ours.loc[~ours["case"].isin(FAMILIES), "covered"].dropna()
shares = {name: (len(each), each.mean()) for name, each in kinds.items()}
shares = pd.DataFrame.from_dict(shares, "index", columns=["Intervals", "Held"])
book.table(
    shares.rename_axis("Copula"),
    ".0%",
    name="dependence-coverage",
    caption="""How often the 90% interval of the default generator's copula holds the true
    probability that two columns pass their 99% points. Each interval comes from its own sample of
    10,000 rows.""",
    **STORED,
)
assert shares["Held"].idxmin() == "Gaussian"
book.quote(
    cover=f"{held.mean():.0%}",
    cover_gaussian=f"{kinds['Gaussian'].mean():.0%}",
    cover_other=f"{kinds['Other shapes'].mean():.0%}",
)

# %% [markdown]
# ## Limits
#
# - **A component has one shock.** If groups of columns crash apart from each other, their joint
#   extremes are too rare within a group and too frequent between groups. If the groups are
#   independent, fit each by itself.
# - **The far corner is an extrapolation.** Past a rarity of about one in $n$, the number of rows,
#   only the Student form holds it. It can keep too much dependence, as in
#   {numref}`dependence-tails`; and if a Gaussian copula is chosen, extremes become independent far
#   out.
# - **Intervals take the number of components as known,** and allow only roughly for an error of
#   form. Those of 90% hold the truth in <data value="cover">90%</data> of samples from the three
#   families, though in only <data value="cover_gaussian">75%</data> of the Gaussian ones, and in
#   <data value="cover_other">87%</data> from the other shapes.
# - **Only about 30,000 rows are used,** drawn at random from a longer table. The margins use them
#   all.
# - **Inside a large tie the dependence is taken to be Gaussian.** With columns that are mostly
#   zeros, the chance that both are positive is then only approximate.
# - **Exact relations are blurred.** A column that is a monotone function of another stays one, but
#   a column that is the sum of others does not. Leave it out, and compute it from the sample.
#
# ## Exercises
#
# **1.** Negate the second column of `pairs`, and fit again. Where do the joint extremes go?
#
# ```{dropdown} Solution
# To the corner where the first column is large and the second small. There the chance that one
# column is extreme when the other is stays near Gumbel's $2 - \sqrt 2 = 0.59$. The direction
# $\beta$ may point anywhere, so nothing needs to be rotated.
# ```

# %% tags=["solution"]
rows = book.cached(bt.fit_generator, pairs * [1, -1], seed=0).sample(200_000, seed=0)
opposite, same = joint_exceedance(rows * [1, -1], 0.99), joint_exceedance(rows, 0.99)
assert abs(opposite - (2 - 2**0.5)) < 0.1
assert same < 0.05
book.trained(f"The chance is {opposite:.2f} in that corner, and {same:.2f} where both are large.")

# %% [markdown]
# **2.** Let $u_1$ and $u_2$ be a row's ranks. Why does weighting rows by $w(u_1) + w(u_2)$ leave
# the true copula the best fit, when weighting them by $w(u_1)\, w(u_2)$ does not?
#
# ```{dropdown} Solution
# Let $c$ be the true density, $g$ another copula's, and $W$ the weight of a row. As
# $\log x \le x - 1$, the weighted advantage $\int W c \log(g / c)$ is at most
# $\int W g - \int W c$. For a sum of one-column weights, both integrals depend only on the margins,
# which are uniform, so they cancel. For a product they do not, and a copula gains by moving mass to
# where the weight is large.
# ```
