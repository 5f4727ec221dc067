# %% [markdown]
# # What a risk analyst reads off
#
# **How much can a portfolio lose, and how sure is that figure?** A generator can make any number
# of rows, so the noise of simulation is no obstacle. What remains is that it saw only a few
# thousand days. This chapter reads the usual figures off a generator, with intervals for that
# uncertainty, and then checks the intervals. {doc}`your_data` does the same for a file of your own.
#
# ## Look first
#
# The data are the daily returns of the S&P 500 and the NASDAQ, from 1999 to 2018. A loss is minus a
# simple return.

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
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.stats as st
from arch.data import nasdaq, sp500

import bulktail as bt
from bulktail import book, style
from bulktail.extremes import measures, plots

style.use_style()
prices = pd.DataFrame({"S&P 500": sp500.load()["Adj Close"], "NASDAQ": nasdaq.load()["Adj Close"]})
losses = -np.expm1(bt.log_returns(prices))
book.figure(
    plots.hill_plot(losses),
    "risk-hill",
    caption="""Hill's estimate of the tail index of daily losses, 1999 to 2018, from the $k$
    largest. The band is its 90% interval under a pure power law.""",
    alt="Two curves that wander near 0.3 for small k, then climb steadily.",
)

# %% [markdown]
# A pure power law would give a level curve. These climb, so Hill's estimate depends on $k$, and its
# interval knows nothing of that. The generator's interval allows for the bend.

# %%
generator = book.cached(bt.fit_generator, losses, seed=0)
indices = {
    "Hill, top 5%": bt.tail_index(losses, "hill", confidence=0.9),
    "Generator": generator.tail_index(confidence=0.9),
}
book.trained(pd.concat(indices), "z.2f")

# %% [markdown]
# Two pictures check the fit: one for each tail, and one for the dependence.

# %%
sample = generator.sample(100 * len(losses), seed=0)
book.figure(
    plots.log_qq_plot(losses, sample),
    "risk-log-qq",
    caption="""The largest 5% of daily losses, on the log quantile-quantile plot. The band holds 90%
    of generated histories of the data's length.""",
    alt="In two panels, black points follow a gently bending line and stay in or near its band.",
)

# %%
book.figure(
    plots.lambda_plot(losses, sample[:50_000]),
    "risk-lambda",
    caption="""Kendall's $\\lambda$ function of the two indices' losses, and of generated rows. It
    is 0 for columns that move as one.""",
    alt="Two shallow, nearly equal curves, far above the deep dashed curve of independence.",
)

# %% [markdown]
# The EV-GAN paper condenses these pictures into two numbers, MSLE and AKE. Neither is 0 for a
# perfect model, so set them beside the scores between two of the generator's own samples. Each is a
# median of 20.

# %%
histories = [sample[k * len(losses) : (k + 1) * len(losses)] for k in range(40)]
scores = {}
for name, firsts in [("Data", 20 * [losses]), ("Generated histories", histories[20:])]:
    pairs = list(zip(firsts, histories[:20], strict=True))
    scores[name] = {
        "100 MSLE(0.99)": 100 * np.median([measures.msle(*pair) for pair in pairs]),
        "1000 AKE": 1000 * np.median([measures.ake(*pair) for pair in pairs]),
        "Kendall's tau": np.median([measures.kendall_tau(rows) for rows in firsts]),
    }
assert abs(measures.kendall_tau(sample[:50_000]) - measures.kendall_tau(losses)) < 0.02
book.trained(pd.DataFrame(scores).T)

# %% [markdown]
# ## Value at risk, expected shortfall, joint losses
#
# The value at risk (VaR) at level $\alpha$ is the $\alpha$ quantile of the portfolio's loss. The
# expected shortfall (ES) is the mean of the VaR over all levels beyond $\alpha$.

# %%
weights, levels = {"S&P 500": 0.6, "NASDAQ": 0.4}, [0.99, 0.999]
risk = {
    "VaR": generator.value_at_risk(levels, weights, confidence=0.9),
    "ES": generator.expected_shortfall(levels, weights, confidence=0.9),
}
observed = losses @ pd.Series(weights)
at_risk = observed.quantile(levels)
history = [*at_risk, *(observed[observed > each].mean() for each in at_risk)]
assert (risk["VaR"]["low"] < at_risk).all()
assert (at_risk < risk["VaR"]["high"]).all()
book.trained(pd.concat(risk).assign(history=history), ".2%")

# %%
both = generator.joint_exceedance([0.04, 0.04], confidence=0.9)
seen = (losses > 0.04).all(axis=1).mean()
assert both["low"].item() < seen < both["high"].item()
estimate, low, high = both.iloc[0]
book.trained(
    f"Both indices lose more than 4% on {estimate:.2%} of generated days ({low:.2%} to "
    f"{high:.2%}), and did so on {seen:.2%} of real ones."
)

# %% [markdown]
# These figures treat days as independent, so they describe a day picked at random from twenty
# years. Real losses come in clusters: tomorrow's risk depends on today's calm, and twenty years
# hold fewer independent crises than the intervals assume.
#
# A hedged portfolio lives on a small difference between columns, which the generator knows less
# well: check its VaR against the data's own at a level that they reach.
#
# A tail with an index of 1 or more has no mean. The average of simulated losses would still be a
# number, and a different one each time, so the generator takes the far tail from its formula:

# %%
wild = bt.fit_generator(st.pareto(0.8).rvs(5000, random_state=0), seed=0)
print(wild.expected_shortfall(0.99))

# %% [markdown]
# ## How the intervals are made
#
# An interval is the middle of up to 200 replicates of the whole generator. Each replicate has
#
# - a Bayesian bootstrap of every column's bulk;
# - for each tail, one network and one reading drawn from their posterior ({doc}`margins`), so that
#   doubt about the *kind* of tail is included;
# - a copula drawn from the spread of bootstrap refits ({doc}`dependence`).
#
# A sample that is unlucky in one column is unlucky in those that move with it. So the columns'
# draws are tied together, through random weights on rows from the copula. Independent draws would
# cancel in a portfolio, and make its interval too short.
#
# One column's figures are computed from its quantile function. The others are simulated, with the
# same random numbers for every replicate, so that simulation adds little to the width.
#
# ## Do they cover?
#
# A 90% interval should hold the truth in 90% of samples. `make full ONLY="margins intervals"`
# counts how often it does. For one column there are 60 samples of each case in
# {numref}`default-against-pot`, so a single case's share is uncertain by about 4 points.

# %% tags=["hide-input"]
results = Path("../../data/results")
margins = pd.read_json(results / "margins_accuracy.json", precise_float=True)
titles = {"cover_99": "99% point", "cover_far": "$1 - 0.1/n$ point", "cover_index": "Tail index"}
cover = margins.set_index("group")[list(titles)].rename(columns=titles)
shares = cover.groupby(level=0, sort=False).mean()
shares.loc["All"], shares.loc["Worst single case"] = cover.mean(), cover.min()
book.table(shares.rename_axis("One column"), ".0%")

# %% [markdown]
# The intervals are right on average, not for every law. They are wider than they need be for a law
# that one of the networks fits exactly, and too narrow for some others. The tail index is the
# weakest figure: it is a limit, and a law such as Johnson's looks like a power throughout any
# sample although its index is 0. {doc}`/notebooks/closing/three_roads` meets a law whose power tail
# sets in late, and there the intervals fall short far beyond the data.
#
# For several columns, the figures are the VaR and ES of an equal-weight portfolio at 99%, and the
# chance that all columns pass their 98% points. The truth comes from five million rows.

# %% tags=["hide-input"]
study = pd.read_json(results / "intervals_accuracy.json", precise_float=True).set_index("case")
titles = {"var": "VaR", "es": "ES", "joint": "Joint exceedance"}
held = study[list(titles)].map(lambda ends: ends[1] <= 1 <= ends[2]).rename(columns=titles)
shares = held.groupby(level=0, sort=False).mean()
shares.insert(0, "Samples", held.groupby(level=0).size())
shares.loc["All"] = [len(held), *held.mean()]
book.table(shares.astype({"Samples": int}).rename_axis("Several columns"), ".0%")
seconds = study.filter(like="_seconds")
print(f"The slowest of these calls took {seconds.max(axis=None):.0f} CPU seconds.")

# %% [markdown]
# ## Exercises
#
# 1. Compare the 99% ES of the portfolio with the weighted sum of the two indices' own. Which is
#    larger, and must it be?
# 2. A tail is Pareto with index $\gamma < 1$. What is the ratio of its ES to its VaR?
#
# ````{dropdown} Solutions
# 1. The sum is larger, as it must be: ES is subadditive. It is not much larger here, because the
#    indices fall together.
#
#    ```python
#    alone = sum(generator.expected_shortfall(0.99, {name: w}) for name, w in weights.items())
#    print(generator.expected_shortfall(0.99, weights), alone)
#    ```
# 2. The VaR is $(1 - \alpha)^{-\gamma}$, and its mean over the levels beyond $\alpha$ is that over
#    $1 - \gamma$. So the ratio is $1 / (1 - \gamma)$ at every level, and doubt about an index near
#    1 makes the upper end of an interval for the ES infinite.
# ````
