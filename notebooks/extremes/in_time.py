# %% [markdown]
# # Extremes in time
#
# **What changes when extremes come in clusters?** A storm lasts for hours, and a crisis for months.
# A record of such days says less than its length suggests, a year holds fewer separate extremes
# than it has extreme days, and tomorrow's risk depends on today. This chapter takes the three in
# turn: intervals, return levels, and forecasts with their backtest.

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
from arch.data import sp500, wti
from matplotlib.ticker import PercentFormatter

import bulktail as bt
from bulktail import book, style

style.use_style()
prices = {"S&P 500": sp500.load()["Close"], "WTI crude oil": wti.load()["DCOILWTICO"].dropna()}
returns = {name: bt.log_returns(each) for name, each in prices.items()}
index = returns["S&P 500"]
rng = np.random.default_rng(0)
shuffled = pd.Series(rng.permutation(index), index.index)

# %% tags=["hide-input"]
bar = index.quantile(0.01)
worst_years = index[index < bar].index.year.value_counts()
fig, axes = plt.subplots(2, sharex=True, sharey=True, figsize=(7.5, 3.4))
for ax, title, days in zip(axes, ["In order of time", "Shuffled"], [index, shuffled], strict=True):
    ax.plot(days, color=style.GREY, lw=0.4, label="_Returns")
    ax.plot(days[days < bar], "o", color=style.TRUTH, ms=2.5, label="_Worst days")
    ax.set(title=title, ylabel="log return")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
book.figure(
    fig,
    "in-time-clusters",
    caption="""Daily log returns of the S&P 500, with the worst 1% in black. Both panels hold the
    same values, and so have the same tails.""",
    alt="Two noisy series. The marked days bunch in the first, and are scattered in the second.",
    withhold=["Returns", "Worst days"],
    data=worst_years.sort_index().rename_axis("year").to_frame("worst days"),
    seed=0,
)
book.quote(worst_days=f"{worst_years.sum()}", in_2008=f"{worst_years[2008]}")

# %% [markdown]
# Of the index's <data value="worst_days">51</data> worst days in twenty years,
# <data value="in_2008">19</data> fell in 2008 ({numref}`in-time-clusters`).
#
# ## How much a dependent record is worth
#
# Let $I_t$ be 1 if row $t$ passes a level, which it does with probability $p$. If $I_t$ has the
# autocorrelations $\rho_k$, its mean over $n$ rows has the variance
#
# $$
# \frac{p(1-p)}{n}\,\tau, \qquad \tau = 1 + 2\sum_{k \ge 1} \rho_k .
# $$
#
# So $\tau$ rows are worth one independent row. This *variance inflation* is the spectrum of $I_t$
# at frequency zero, and the mean of the periodogram's lowest $K$ ordinates estimates it
# {cite:p}`lazarus2018`. No one $K$ suits every memory, so we take the largest such mean, and divide
# by $K + 1$ so that a very few ordinates count for less.


# %%
def inflation(passed):
    standard = (passed - passed.mean()) / passed.std()
    periodogram = abs(np.fft.rfft(standard)[1:]) ** 2 / len(passed)
    return (periodogram.cumsum() / np.arange(2, len(periodogram) + 2)).max()


for level in (0.5, 0.05):
    print(f"Days below the {level:.0%} point: {inflation(index < index.quantile(level)):.0f}")

# %% [markdown]
# The sign of a return is as good as independent, but its size is not. `fit_generator` therefore
# measures $\tau$ at seven levels, after taking out any season, and keeps $\tau = 1$ unless a test
# finds dependence. It widens the bootstrap's error at each level by $\sqrt\tau$, and tempers the
# tail's likelihood by the inflation of Hill's estimate. Where $\tau$ is much greater in a tail than
# at the median, volatility clusters. Most records then miss the wild spells that make the far tail,
# so the interval is also stretched outwards. {numref}`in-time-coverage` shows what this buys.

# %% tags=["hide-input"]
coverage = pd.read_json(book.data_file("results/persistence_accuracy.json"))
held = pd.DataFrame(
    coverage["held"].tolist(), pd.MultiIndex.from_frame(coverage[["shuffled", "case"]])
)
names = ["50%", "90%", "99%", "99.9%", "far", "ES", "prob."]
fig, axes = plt.subplots(2, 3, sharex=True, sharey=True, figsize=(7.5, 3.8))
for ax, (case, own) in zip(axes.flat, held.loc[False].iterrows(), strict=True):
    ax.axhline(0.9, color=style.GREY, lw=0.8)
    ax.plot(names, own, "o", color=style.OURS, ms=4, label="In order of time")
    if (True, case) in held.index:
        look = {"color": style.VERMILION, "ms": 4, "label": "Order hidden"}
        ax.plot(names, held.loc[True, case], "x", **look)
    ax.set(title=case[0].upper() + case[1:], ylim=(0, 1.05))
    ax.tick_params("x", labelrotation=90)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
axes[0, 0].legend(handles=axes[0, 1].lines[1:], loc="lower left", handletextpad=0, fontsize="small")
fig.supylabel("intervals that hold the truth", fontsize="medium")
samples = coverage.groupby("shuffled")["samples"].first()
book.figure(
    fig,
    "in-time-coverage",
    caption=f"""The share of 90% intervals that hold the truth, in {samples[False]} simulated
    records of each kind, or {samples[True]} with their order hidden by a shuffle. The figures are
    four quantiles, a far one at $1 - 0.1/n$, the 99% expected shortfall, and a probability of
    0.001. A record has 2,000 to 2,500 rows, or five years of hours.""",
    alt="Six panels of dots near a line at 90%. Crosses in three of them lie far below it.",
    data=held.set_axis(coverage["figures"][0], axis=1),
    seed=1400,
    study="persistence_accuracy",
)
widths = np.array(coverage.query("not shuffled and case != 'independent'")["width"].tolist())
lowest = held.loc[False].min(axis=1)
assert held.loc[False].mean(axis=None) > 0.85 > held.loc[True].mean(axis=None)
book.quote(
    hard_held=f"{lowest['near-integrated GARCH']:.0%}",
    least_held=f"{lowest.drop(['independent', 'near-integrated GARCH']).min():.0%}",
    width_99=f"{widths[:, 2].max():.1f}",
    width_far=f"{widths[:, 4].max():.1f}",
)

# %% [markdown]
# A near-integrated GARCH series, whose wild spells are rarer than a record is long, is the hard
# case: there, coverage falls as low as <data value="hard_held">67%</data>. On the other dependent
# series the lowest is <data value="least_held">87%</data>. Caution has its
# price. An interval is up to <data value="width_99">2.2</data> times as wide as the middle 90% of
# the estimates at the 99% point, and up to <data value="width_far">2.8</data> times at the far one.
#
# ## Return levels
#
# The $T$-year *return level* is passed in a year with probability $1/T$. If a row has the
# distribution function $F$ and a year has $N$ rows, then the year's maximum $M$ has
#
# $$
# P(M \le x) \approx F(x)^{\theta N} .
# $$
#
# Here $\theta \le 1$ is the *extremal index* of {cite:t}`leadbetter1983`, the reciprocal of the
# mean size of a cluster. The return level is thus the quantile of $F$ at
# $(1 - 1/T)^{1/(\theta N)}$.
#
# The same formula says that $-N \log F(M)$ is exponential with rate $\theta$, so the maxima of
# sliding years estimate it {cite:p}`northrop2015`. A calm year holds no extreme at all, so we
# censor the lowest 40% of them.


# %%
def extremal_index(losses, per_year):
    levels = losses.rank() / (len(losses) + 1)
    waits = -per_year * np.log(levels.rolling(per_year).max().dropna())
    longest = waits.quantile(0.6)
    return min((waits <= longest).mean() / waits.clip(upper=longest).mean(), 1)


print(f"In order of time: {extremal_index(-index, 252):.2f}")
print(f"Shuffled: {extremal_index(-shuffled, 252):.2f}")

# %% [markdown]
# `return_level` puts the generator's own $F$ in place of the ranks, which ties its curve to the
# record's annual maxima, whatever their season. Clusters mostly shrink further out, so it lets
# $1/\theta - 1$ fall as the inverse root of the log return period. The dates give $N$.

# %%
periods = np.geomspace(1.2, 200, 30)
ask = {"side": "lower", "confidence": 0.9}
generators = {name: book.cached(bt.fit_generator, each, seed=0) for name, each in returns.items()}
levels = {name: each.return_level(periods, **ask) for name, each in generators.items()}


# %% tags=["hide-input"]
def draw_levels(ax, periods, estimate, low, high):
    ax.semilogx(periods, estimate, color=style.OURS, label="Return level")
    ax.fill_between(periods, low, high, color=style.OURS, alpha=0.15, lw=0, label="_Interval")
    ax.set_xlabel("return period, in years")
    ax.xaxis.set_major_formatter("{x:g}")


fig, axes = plt.subplots(1, 2)
for ax, (name, days) in zip(axes, returns.items(), strict=True):
    draw_levels(ax, periods, *-levels[name].to_numpy().T)
    unclustered = -generators[name].quantile(1 - (1 - 1 / periods) ** (1 / 252))
    ax.plot(periods, unclustered, "--", color=style.VERMILION, lw=1.2, label=r"With $\theta = 1$")
    worst = np.sort(-days[:"2018"].resample("YE").min())
    waited = (len(worst) + 1) / np.arange(len(worst), 0, -1)
    ax.plot(waited, worst, "o", color=style.TRUTH, ms=3, label="Each year's worst day")
    ax.set(title=name, ylim=(0, 1.6 * worst[-1]))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
axes[0].set_ylabel("fall in the log price")
axes[0].legend(loc="upper left", fontsize="small")
book.figure(
    fig,
    "in-time-worst-days",
    caption="""Return levels of a day's fall, with 90% intervals, for the S&P 500 from 1999 and for
    crude oil from 1986, both to 2018. Of $m$ years, the $i$-th worst is drawn at $(m + 1)/i$.""",
    alt="Two rising curves in widening bands. Dots follow them, and a dashed curve lies above.",
    withhold=["Each year's worst day"],
    seed=0,
)

# %% [markdown]
# With $\theta = 1$, each day of a crisis counts as a separate event, and a typical year looks
# worse than it is ({numref}`in-time-worst-days`). At long periods the worst years lie above the
# curves, and crude oil's lies above its interval too. For markets, the estimate is too low.
#
# {cite:t}`coles2001` analyses two records that are not installed with this book, so
# {numref}`in-time-coles` shows stored results. For annual maxima, such as Port Pirie's,
# `per_year=1` gives their quantile at $1 - 1/T$.

# %% tags=["hide-input"]
real = pd.read_json(book.data_file("results/return_levels_real.json")).set_index("table")
panels = {
    "rain": ("Daily rain in south-west England", "millimetres", 106.3, [[24.7], [79.4]]),
    "portpirie": ("Sea level at Port Pirie", "metres", 4.69, None),
}
fig, axes = plt.subplots(1, 2)
hundred = {}
for ax, (table, (title, unit, published, reach)) in zip(axes, panels.items(), strict=True):
    curve = pd.DataFrame(real.loc[table, ["periods", "estimate", "low", "high"]].to_dict())
    draw_levels(ax, *curve.query("periods <= 200").to_numpy().T)
    ax.plot(100, published, "s", color=style.SOURCE, ms=5, label="Coles, as published")
    if reach:
        ax.plot(
            [100, 100],
            published + np.ravel(reach) * [-1, 1],
            color=style.SOURCE,
            label="_His interval",
        )
    ax.set(title=f"{title}, {real.loc[table, 'years']} years", ylabel=unit)
    hundred[table] = curve.set_index("periods").loc[100]
axes[0].legend(loc="upper left", fontsize="small")
book.figure(
    fig,
    "in-time-coles",
    caption="""The generator's return levels with 95% intervals, and Coles's 100-year levels. For
    rain he fits a generalised Pareto law above 30 mm, and the bar is his 95% interval. For Port
    Pirie he fits a generalised extreme value law.""",
    alt="Two rising curves in bands. A square lies above the first curve, and on the second.",
    seed=0,
    study="return_levels_accuracy",
)
assert 81.6 < hundred["rain"].estimate < 106.3
assert all(hundred[table].low < each[2] < hundred[table].high for table, each in panels.items())
book.quote(
    rain="{:.1f} mm ({:.1f} to {:.1f})".format(*hundred["rain"]),
    port_pirie="{:.2f} m ({:.2f} to {:.2f})".format(*hundred["portpirie"]),
)

# %% [markdown]
# At Port Pirie we get <data value="port_pirie">4.69 m (4.55 to 5.37)</data>, where Coles has
# 4.69 m. For rain we get <data value="rain">90.8 mm (63.1 to 109.3)</data>, against his 106.3 mm
# (81.6 to 185.7). Each interval holds the other's estimate, but ours is the lower. He fits only the
# days above 30 mm, whereas the generator also gives weight to lower thresholds.
#
# Neither record has a known answer, so {numref}`in-time-race` turns to simulated ones, and to the
# two classical methods as the package pyextremes has them.

# %% tags=["hide-input"]
race = pd.read_json(book.data_file("results/return_levels_accuracy.json"))
race["100 years"] = race["error"].str[-1]
errors = race.pivot(index="case", columns="method", values="100 years").loc[race["case"].unique()]
looks = zip(errors, "os^", [style.OURS, style.BASELINE, style.SOURCE], strict=True)
fig, ax = plt.subplots(figsize=(7.5, 3.2))
for method, marker, colour in looks:
    ax.semilogx(errors[method], errors.index, marker, color=colour, ms=5, label=method)
ax.invert_yaxis()
ax.grid(axis="y", lw=0.4)
ax.set_xticks([0.02, 0.05, 0.1, 0.2, 0.5, 1], ["2%", "5%", "10%", "20%", "50%", "100%"])
ax.minorticks_off()
ax.set_xlabel("root-mean-square error of the 100-year level")
fig.legend(loc="outside upper center", ncols=3, handletextpad=0, fontsize="small")
book.figure(
    fig,
    "in-time-race",
    caption=f"""Errors in the 100-year level, over {race["samples"][0]} simulated records of each
    kind. They are 30 to 40 years of days, 15 years of hours, or annual maxima. Peaks are above the
    98% point of days or the 99% point of hours, and five days apart.""",
    alt="Three markers in each of nine rows, at errors from a few per cent to about a half.",
    data=errors,
    seed=1401,
    study="return_levels_accuracy",
)
ratios = np.exp(np.log(errors.rdiv(errors["Generator"], axis=0)).mean())
totals = race.assign(held=race["held"].str[-1]).groupby("method")[["held", "intervals"]].sum()
shares = [f"{count} of {asked}" for count, asked in totals.to_numpy()]
book.quote(over_maxima=f"{ratios.iloc[1]:.2f}", over_peaks=f"{ratios.iloc[2]:.2f}")
book.quote(held_ours=shares[0], held_maxima=shares[1], held_peaks=shares[2])

# %% [markdown]
# In the geometric mean, the generator's error is <data value="over_maxima">0.44</data> times
# that from annual maxima, and <data value="over_peaks">0.54</data> times that from declustered
# peaks. Its 90% intervals hold the 100-year level <data value="held_ours">252 of 270</data>
# times, and theirs <data value="held_maxima">27 of 45</data> and
# <data value="held_peaks">21 of 35</data> times: their intervals are slow, so they were asked for
# fewer. The contest favours the generator in one way:
# several of these laws have a shape of tail that it tries. At 2 and 10 years the three methods
# are much closer, and without an interval the peaks are quickest.
#
# ## Tomorrow's risk, and its backtest
#
# A return level is for the long run. For tomorrow, {cite:t}`mcneil2000` write a return as
# $X_t = \mu_t + \sigma_t Z_t$, let a GARCH model follow $\mu_t$ and $\sigma_t$, and fit a tail to
# the shocks $Z_t$, which are nearly independent. `dynamics="garch"` does so with the generator for
# the shocks, and with the variance of {cite:t}`glosten1993`, which a fall raises more than a rise:
#
# $$
# \sigma_{t+1}^2 = \omega + \big((\alpha + \gamma\,\mathbf 1_{Z_t < 0})\,Z_t^2 + \beta\big)\,
# \sigma_t^2 .
# $$
#
# A *backtest* forecasts each day's value at risk (VaR) from earlier days alone, and marks a
# *breach* where the loss is greater. At the level $1 - p$, breaches should be independent events of
# probability $p$. With $b$ of them in $n$ days, {cite:t}`kupiec1995` compares
#
# $$
# 2\,b \log\frac{b}{np} + 2\,(n - b) \log\frac{n - b}{n(1 - p)}
# $$
#
# with a $\chi^2_1$ law. {cite:t}`christoffersen1998` adds a like term, which asks whether one
# breach makes another more likely on the next day.

# %%
backtests = {
    dynamics: bt.backtest(index, 0.99, of="log returns", dynamics=dynamics, progress=False)
    for dynamics in (None, "garch")
}

# %% tags=["hide-input"]
fig, axes = plt.subplots(2, sharex=True, sharey=True, figsize=(7.5, 3.8))
for ax, title, result in zip(axes, ["No dynamics", "GARCH"], backtests.values(), strict=True):
    loss, at_risk, tests = result.daily["loss"], result.daily["VaR 0.99"], result.tests.iloc[0]
    ax.plot(loss.clip(lower=0), color=style.GREY, lw=0.4, label="Loss")
    ax.plot(at_risk, color=style.OURS, lw=0.9, label="99% VaR")
    ax.plot(loss[loss > at_risk], "o", color=style.TRUTH, ms=2.5, label="Breach")
    ax.set(title=f"{title}: {tests['breaches']:.0f} breaches", ylabel="loss")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
axes[0].legend(loc="upper right", ncols=3, fontsize="small")
book.figure(
    fig,
    "in-time-backtest",
    caption=f"""The S&P 500's daily losses against their forecast 99% VaR, of which
    {tests["expected"]:.0f} breaches are expected. Every 250 days, a generator is fitted to the
    1,000 before.""",
    alt="Two series of losses. A stepped line misses the crises, and a jagged one follows them.",
    withhold=["Loss", "Breach", "99% VaR"],
    data=pd.concat({str(name): each.tests for name, each in backtests.items()}, names=["dynamics"]),
    seed=0,
)
plain, filtered = (each.tests["Christoffersen p"].item() for each in backtests.values())
assert plain < min(0.01, filtered)
book.quote(garch_p=f"{filtered:.2g}")

# %% [markdown]
# Without dynamics, the forecast learns of a crisis when it is over, and Christoffersen's test
# rejects it ({numref}`in-time-backtest`). With GARCH that test's $p$-value is
# <data value="garch_p">0.62</data>. One index is little evidence, so
# {numref}`in-time-six-backtests` counts the tests that are passed on six others.

# %% tags=["hide-input"]
stored = pd.read_json(book.data_file("results/backtest_accuracy.json"))
stored = stored[~stored["case"].str.contains("+", regex=False)]
by_level = stored.explode(["levels", "kupiec", "christoffersen", "breaches", "expected"])
by_method = by_level.groupby("method", sort=False)
passed = by_method[["kupiec", "christoffersen"]].agg(lambda p: int((p >= 0.05).sum())).astype(int)
passed = passed.rename(columns=str.capitalize).rename_axis("Method")
book.table(
    passed,
    "d",
    name="in-time-six-backtests",
    caption=f"""Backtests that are passed at the 5% level, out of {by_method.size().max()}: the VaR
    at 95%, 99% and 99.5%, on the last {stored["days"].max():,} days of each of six stock indices.
    GJR-GARCH is the asymmetric variance above.""",
    seed=0,
    study="backtest_accuracy",
)

# %% [markdown]
# ## Exercises
#
# **1.** An AR(1) series with coefficient $\phi$ has $\rho_k = \phi^k$. How many independent rows
# are 2,000 of its rows worth for its mean, if $\phi = 0.95$?
#
# ```{dropdown} Solution
# The sum is geometric, and $\tau = (1 + \phi)/(1 - \phi) = 39$. They are worth about 51.
# ```
#
# **2.** The Nile's annual flow at Aswan comes with statsmodels. Find its 100-year drought. Does the
# generator take the years for independent?
#
# ```{dropdown} Solution
# It does not, since the flow fell for good near 1898. The interval is the wider for it, but the
# level is still that of the whole century, and not of the drier years since.
# ```

# %% tags=["solution"]
from statsmodels.datasets import nile

river = book.cached(bt.fit_generator, nile.load_pandas().data["volume"], seed=0)
drought = river.return_level(100, per_year=1, side="lower", confidence=0.9).iloc[0]
tau = river.summary().loc["variance inflation"].item()
assert tau > 1
book.trained(
    "The flow is {:.0f} ({:.0f} to {:.0f}), in $10^8$ cubic metres. ".format(*drought)
    + f"Up to {tau:.0f} years are worth one independent year."
)
