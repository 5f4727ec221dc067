# %% [markdown]
# # What a risk analyst reads off
#
# **How much can a portfolio lose, and how sure is that figure?** A generator can make any number
# of rows, so the noise of simulation is no obstacle. What remains is that it saw only a few
# thousand days. This appendix reads the usual figures off a generator, with intervals for that
# uncertainty, and then checks the intervals. {doc}`your_data` does the same for a file of your own.
#
# ## Look first
#
# The data are the daily returns of the S&P 500 and the Nasdaq, from 1999 to 2018. A loss is minus a
# simple return. The estimate of the tail index $\gamma$ by {cite:t}`hill1975` is the mean log ratio
# of the $k$ largest losses to the next one, and {numref}`risk-hill` draws it against $k$.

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
import numpy as np
import pandas as pd
import scipy.stats as st
from arch.data import nasdaq, sp500

import bulktail as bt
from bulktail import book, style
from bulktail.extremes import measures, plots

style.use_style()
prices = pd.DataFrame({"S&P 500": sp500.load()["Adj Close"], "Nasdaq": nasdaq.load()["Adj Close"]})
losses = -np.expm1(bt.log_returns(prices))

# %% tags=["hide-input"]
days = f"{len(losses):,} daily losses of the S&P 500 and the Nasdaq, 1999 to 2018"
# Hill's estimate at every k would give back the losses, so the CSV has only a few.
shares = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2]
hill = {share: bt.tail_index(losses, "hill", 1 - share, confidence=0.9) for share in shares}
book.figure(
    plots.hill_plot(losses),
    "risk-hill",
    caption=f"""Hill's estimate of the tail index from the $k$ largest of {days}. The band is its
    90% interval for independent rows and a pure power law.""",
    alt="Two curves that rise slowly and unevenly for small k, then climb steeply.",
    withhold=["Hill's estimate", "90% band"],
    data=pd.concat(hill, names=["share of days used", "column"]).reset_index(),
    seed="none",
)
assert (hill[0.2]["estimate"] > 1.5 * hill[0.01]["estimate"]).all()

# %% [markdown]
# A pure power law would give a level curve. These climb, so Hill's estimate depends on $k$, and its
# interval knows nothing of that. The generator allows for the curvature: in
# {numref}`risk-tail-indices` its index is lower, and its interval reaches below 0, so twenty years
# do not rule out a tail that is lighter than any power.

# %%
generator = book.cached(bt.fit_generator, losses, seed=0)
indices = {
    "Hill, top 5%": bt.tail_index(losses, "hill", confidence=0.9),
    "Generator": generator.tail_index(confidence=0.9),
}

# %% tags=["hide-input"]
book.trained(
    pd.concat(indices, names=["Method", "column"]).rename(columns=str.capitalize),
    "z.2f",
    name="risk-tail-indices",
    caption=f"""The tail index of {days}, with the ends of its 90% interval: by Hill's estimate from
    the largest 5%, and by the default generator.""",
    seed=0,
)
assert (indices["Generator"]["estimate"] < indices["Hill, top 5%"]["estimate"]).all()
assert (indices["Generator"]["low"] < 0).any()

# %% [markdown]
# Two pictures check the fit: {numref}`risk-log-qq` for each tail, and {numref}`risk-lambda` for the
# dependence. The second draws Kendall's function $\lambda(v) = v - K(v)$. Give each row the share
# of rows that lie below it in every column: $K$ is the distribution function of that share.

# %%
sample = generator.sample(100 * len(losses), seed=0)

# %% tags=["hide-input"]
book.figure(
    plots.log_qq_plot(losses, sample),
    "risk-log-qq",
    caption=f"""Log quantile-quantile plots of the largest 5% of $n$ = {days}. $X_{{(n-i+1)}}$ is
    the $i$th largest loss. A power tail would follow the thin least-squares line, whose slope
    estimates the tail index. The curve is the median of 100 histories of that length from the
    default generator, and the band holds 90% of them.""",
    alt="In two panels, points follow a gently bending curve and stay in or near its band.",
    withhold=["Data"],
    seed=0,
)

# %% tags=["hide-input"]
book.figure(
    plots.lambda_plot(losses, sample[:50_000]),
    "risk-lambda",
    caption=f"""Kendall's $\\lambda$ function of {days}, and of 50,000 rows from the default
    generator. It is 0 for columns that move as one, and the dotted curve for independent ones.""",
    alt="Two shallow, nearly equal curves, far above the deep dotted curve of independence.",
    seed=0,
)

# %% [markdown]
# {cite:t}`allouche2022` condense these pictures into two distances between samples: the mean
# squared log error (MSLE) of the largest values, and the absolute Kendall error (AKE), the area
# between two $\lambda$ curves. Neither is 0 for a perfect model, so {numref}`risk-scores` sets them
# beside the distances between two of the generator's own histories.

# %% tags=["hide-input"]
histories = [sample[k * len(losses) : (k + 1) * len(losses)] for k in range(40)]
scores = {}
for name, firsts in [("The data", 20 * [losses]), ("Another generated history", histories[20:])]:
    pairs = list(zip(firsts, histories[:20], strict=True))
    scores[name] = {
        "100 MSLE": 100 * np.median([measures.msle(*pair) for pair in pairs]),
        "1000 AKE": 1000 * np.median([measures.ake(*pair) for pair in pairs]),
        r"Its own $\tau$": np.median([measures.kendall_tau(rows) for rows in firsts]),
    }
book.trained(
    pd.DataFrame(scores).T.rename_axis("A generated history against"),
    name="risk-scores",
    caption=f"""How far the default generator's histories are from the {days}, and from each other:
    medians of 20 pairs. MSLE is the mean squared log error of the largest 1%, AKE the absolute
    Kendall error, and $\\tau$ Kendall's rank correlation of the two columns.""",
    seed=0,
)
excess = pd.Series(scores["The data"]) / pd.Series(scores["Another generated history"])
assert 1 < excess["100 MSLE"] < 2
assert 1 < excess["1000 AKE"] < 3
assert abs(measures.kendall_tau(sample[:50_000]) - measures.kendall_tau(losses)) < 0.02
book.quote(msle_ratio=f"{excess['100 MSLE']:.1f}", ake_ratio=f"{excess['1000 AKE']:.1f}")

# %% [markdown]
# In their tails, the data are <data value="msle_ratio">1.5</data> times as far from a generated
# history as another one is: the few largest losses lie above the generator's median curve. In
# dependence they are <data value="ake_ratio">1.6</data> times as far, which is the small gap in
# {numref}`risk-lambda`.
#
# ## Value at risk, expected shortfall, joint losses
#
# The value at risk (VaR) at level $\alpha$ is the $\alpha$ quantile of the portfolio's loss. The
# expected shortfall (ES), or conditional VaR, is its mean over all levels beyond $\alpha$:
#
# $$ \mathrm{ES}_\alpha = \frac{1}{1 - \alpha} \int_\alpha^1 \mathrm{VaR}_u \, du . $$
#
# We put 60% in the S&P 500 and 40% in the Nasdaq ({numref}`risk-portfolio`). The rows have both
# signs, so we say with `of` which tail is the loss.

# %%
weights, levels = {"S&P 500": 0.6, "Nasdaq": 0.4}, [0.99, 0.999]
risk = {
    "VaR": generator.value_at_risk(levels, weights, of="losses", confidence=0.9),
    "ES": generator.expected_shortfall(levels, weights, of="losses", confidence=0.9),
}
both = generator.probability(above=[0.04, 0.04], confidence=0.9)

# %% tags=["hide-input"]
observed = losses @ pd.Series(weights)
at_risk = observed.quantile(levels)
history = [*at_risk, *(observed[observed > each].mean() for each in at_risk)]
assert (risk["VaR"]["low"] < at_risk).all()
assert (at_risk < risk["VaR"]["high"]).all()
figures = pd.concat(risk).assign(history=history).rename(columns=str.capitalize)
figures.index = pd.Index([f"{name} at {100 * at:g}%" for name, at in figures.index], name="Figure")
book.trained(
    figures,
    ".2%",
    name="risk-portfolio",
    caption=f"""One day's value at risk (VaR) and expected shortfall (ES) of 60% in the S&P 500 and
    40% in the Nasdaq, as shares of the portfolio's value. The estimate and the ends of its 90%
    interval are the default generator's. History is read off the {len(losses):,} days that it was
    fitted to, 1999 to 2018.""",
    seed=0,
)

seen = (losses > 0.04).all(axis=1).mean()
estimate, low, high = both.iloc[0]
assert low < seen < high
book.quote(both=f"{estimate:.2%}", both_range=f"{low:.2%} to {high:.2%}", both_seen=f"{seen:.2%}")

# %% [markdown]
# Both indices lose more than 4% on <data value="both">0.45%</data> of generated days, with an
# interval of <data value="both_range">0.15% to 1.46%</data>. They did so on
# <data value="both_seen">0.50%</data> of real ones.
#
# These figures describe a day picked at random from twenty years. Losses come in clusters, so those
# years hold only a few independent crises, and the intervals are wider for it. For tomorrow's
# risk, which depends on today's calm, see {doc}`in_time`.
#
# A stress scenario draws rows given an event. What does the Nasdaq do when the S&P 500 loses 10%,
# which it never did in these years?

# %%
crash = generator.sample(10_000, seed=0, above={"S&P 500": 0.1})
low, middle, high = crash["Nasdaq"].quantile([0.05, 0.5, 0.95])
book.trained(f"It loses {middle:.0%} in the median, and {low:.0%} to {high:.0%} nine times in ten.")

# %% [markdown]
# A hedged portfolio lives on a small difference between columns, which the generator knows less
# well: check its VaR against the data's own at a level that they reach.
#
# A tail with an index of 1 or more has no mean. The average of simulated losses would still be a
# number, and a different one each time, so the generator takes the far tail from its formula. For
# a Pareto law with $\gamma = 1.25$, it rightly finds the ES infinite:

# %%
wild = bt.fit_generator(st.pareto(0.8).rvs(5000, random_state=0), seed=0)
print(wild.expected_shortfall(0.99))

# %% [markdown]
# ## How the intervals are made
#
# An interval is the middle of up to 200 replicates of the whole generator. Each replicate has
#
# - a Bayesian bootstrap {cite:p}`rubin1981` of every column's bulk;
# - for each tail, one regression drawn from the posterior ({doc}`margins`), so that doubt about the
#   *kind* of tail is included;
# - a copula drawn from the spread of bootstrap refits ({doc}`dependence`).
#
# A sample that errs in one column errs in those that move with it. So the columns' draws are tied
# together, through bootstrap multipliers on rows from the copula. Independent draws would cancel in
# a portfolio, and make its interval too short. Where rows depend on their neighbours, each of the
# three parts is widened ({doc}`in_time`).
#
# One column's figures are computed from its quantile function. The others are simulated, with the
# same random numbers for every replicate, so that simulation adds little to the width. A portfolio
# loses much only if some column does, so a far level is read from rows that are drawn given that,
# and weighted to match. This is the importance sampler of {cite:t}`owen2018`.
#
# ## Do they cover?
#
# A 90% interval should hold the truth in 90% of samples. `make full ONLY="margins intervals"`
# counts how often it does. For one column there are 30 samples of each case in
# {numref}`default-against-pot`, so a single case's share is uncertain by about 5 points.
# {numref}`risk-coverage-one` pools them.

# %% tags=["hide-input"]
margins = pd.read_json(book.data_file("results/margins_accuracy.json"), precise_float=True)
titles = {"cover_99": "99% point", "cover_far": "$1 - 0.1/n$ point", "cover_index": "Tail index"}
cover = margins.set_index("group")[list(titles)].rename(columns=titles)
shares = cover.groupby(level=0, sort=False).mean()
shares.loc["All"], shares.loc["Worst single case"] = cover.mean(), cover.min()
book.table(
    shares.rename_axis("Group of laws"),
    ".0%",
    name="risk-coverage-one",
    caption=f"""How often the default generator's 90% interval holds the truth, for two quantiles
    and the tail index of one column. There are {len(margins)} cases, each of 30 samples of one law,
    with $n$ = 500 or 5,000. These laws played no part in the generator's design.""",
    seed="9100 (data), 0 to 29 (fits)",
    study="margins_accuracy",
)
assert cover.mean().between(0.85, 0.97).all()
assert margins.loc[margins["cover_far"].idxmin(), "group"] == "Late power"
book.quote(
    cover_99=f"{margins['cover_99'].mean():.0%}",
    cover_far=f"{margins['cover_far'].mean():.0%}",
    cover_worst=f"{margins['cover_far'].min():.0%}",
)

# %% [markdown]
# The intervals are right on average: they hold the 99% point in
# <data value="cover_99">94%</data> of samples, and the far one in
# <data value="cover_far">93%</data>. They are wider than they need be for an exact power, and too
# narrow where a power sets in late, beyond most of the sample. There, as few as
# <data value="cover_worst">63%</data> of them hold the far point.
# {doc}`/notebooks/closing/three_roads` meets such a law.
#
# {numref}`risk-coverage-several` does the same for figures that involve several columns.

# %% tags=["hide-input"]
study = pd.read_json(book.data_file("results/intervals_accuracy.json"), precise_float=True)
study = study.set_index("case")
titles = {"var": "VaR", "es": "ES", "joint": "Joint"}
held = study[list(titles)].map(lambda ends: ends[1] <= 1 <= ends[2]).rename(columns=titles)
shares = held.groupby(level=0, sort=False).mean()
shares.insert(0, "Samples", held.groupby(level=0).size())
by_order = held.groupby(study["order"].to_numpy())
for order, own in by_order:
    shares.loc[f"All {order}"] = [len(own), *own.mean()]
book.table(
    shares.astype({"Samples": int}).rename_axis("Case"),
    ".0%",
    name="risk-coverage-several",
    caption="""How often the default generator's 90% interval holds the truth, for the 99% value at
    risk (VaR) and expected shortfall (ES) of the columns' sum, and for the chance that all columns
    pass their 98% points. The first three cases have independent rows: 2,000, 1,000 and 5,000 of
    them. The two "others" are a lognormal and a generalised Pareto column. The last three have
    2,000, 2,500 and 17,520 persistent rows. The truth comes from five million rows.""",
    seed=f"{study['seed'].min()} to {study['seed'].max()}",
    study="intervals_accuracy",
)
assert (by_order.mean() >= 0.85).all(axis=None)
book.quote(
    **{f"cover_{key}": f"{held[title].mean():.0%}" for key, title in titles.items()},
    samples=str(len(held)),
)

# %% [markdown]
# Over all <data value="samples">90</data> samples, the intervals hold
# <data value="cover_var">96%</data> of the VaRs, <data value="cover_es">94%</data> of the ESs and
# <data value="cover_joint">93%</data> of the joint exceedances, against the 90% that is promised.
# They seem to err on the wide side, but the samples are too few to judge any one case.
#
# ## Exercises
#
# **1.** Compare the 99% ES of the portfolio with the weighted sum of the two indices' own. Which is
# larger, and must it be?
#
# ```{dropdown} Solution
# The sum is larger, as it must be: the ES is subadditive. It is not much larger here, because the
# indices fall together.
# ```

# %% tags=["solution"]
alone = sum(generator.expected_shortfall(0.99, {k: w}, of="losses") for k, w in weights.items())
together = risk["ES"].loc[0.99, "estimate"]
assert together < alone
book.trained(f"The portfolio's ES is {together:.2%}, and the sum of its parts' is {alone:.2%}.")

# %% [markdown]
# **2.** A tail is Pareto with index $\gamma < 1$. What is the ratio of its ES to its VaR?
#
# ```{dropdown} Solution
# The VaR is $(1 - \alpha)^{-\gamma}$, and its mean over the levels beyond $\alpha$ is that over
# $1 - \gamma$. So the ratio is $1 / (1 - \gamma)$ at every level, and doubt about an index near 1
# makes the upper end of an interval for the ES infinite.
# ```
