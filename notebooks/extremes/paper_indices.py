# %% [markdown]
# # The paper's figures of the six indices
#
# {cite:t}`allouche2022` end with three figures on real data: the tails and the dependence of the
# six indices, then both generators beside them. Do we get the same pictures? The first needs only
# the prices ({doc}`/data/README`). For the other two, the generators are those of table 3 in
# {doc}`paper`: checkpoints that were picked, as in the paper, for being closest to these very data.
#
# ## Each index alone
#
# Every sample is drawn from the days on which all six indices have a return. Figure 7 keeps, for
# each index, the days on which it did not rise. The paper gives a slope and an estimate of the
# second-order parameter $\rho$ for each, the latter from the R package evt0. We recover it as
#
# $$
# \hat\rho = -\left| \frac{3 (T - 1)}{T - 3} \right|, \qquad
# T = \frac{m_1 - m_2}{m_2 - m_3}, \qquad m_j = \frac{1}{j} \log \frac{M_j}{j!},
# $$
#
# where $M_j$ is the $j$th moment of the log excesses of the $\lfloor n^{0.999} \rfloor$ largest
# values over the next.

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
import json
from itertools import combinations
from math import factorial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bulktail as bt
from bulktail import book
from bulktail.extremes import log_qq, measures, plots
from bulktail.style import BLACK, use_style

use_style()

prices = bt.read_prices(book.index_files()).loc[:"2020-10-01"]
prices = prices.dropna().reindex(prices.index)
alone = {name: bt.joint_losses(prices[name]) for name in prices}


def second_order(losses, power=0.999):
    logs = np.log(np.sort(losses[losses > 0])[::-1])
    k = int(len(logs) ** power)
    m1, m2, m3 = (np.log(np.mean((logs[:k] - logs[k]) ** j) / factorial(j)) / j for j in (1, 2, 3))
    T = (m1 - m2) / (m2 - m3)
    return -abs(3 * (T - 1) / (T - 3))


estimates = pd.DataFrame(
    {
        "Days": [len(losses) for losses in alone.values()],
        "Slope, published": [0.284, 0.279, 0.302, 0.286, 0.296, 0.299],
        "Slope, ours": [bt.tail_index(losses) for losses in alone.values()],
        r"$\rho$, published": [-0.729, -0.725, -0.733, -0.725, -0.726, -0.734],
        r"$\rho$, ours": [second_order(losses) for losses in alone.values()],
    },
    index=list(alone),
)
np.testing.assert_allclose(estimates.iloc[:, [2, 4]], estimates.iloc[:, [1, 3]], atol=0.001)
assert (estimates["Days"] > 5 * 548).all()
book.table(estimates)


# %% tags=["hide-input"]
def six_panels():
    fig, axes = plt.subplots(2, 3, sharex=True, sharey=True, figsize=(7.5, 4.8))
    fig.supxlabel(r"$\log((n+1)/i)$", fontsize="medium")
    fig.supylabel(r"$\log X_{(n-i+1)}$", fontsize="medium")
    for ax, name in zip(axes.flat, prices, strict=True):
        ax.set_title(name)
    return fig, axes.flat


fig, axes = six_panels()
for ax, losses in zip(axes, alone.values(), strict=True):
    plots.points_and_slope(ax, *log_qq(losses), "Data")
book.figure(
    fig,
    "paper-indices-alone",
    caption="""The paper's figure 7 (a) to (f): log quantile-quantile plots of the top 5% of each
    index's losses, with their least-squares lines and slopes.""",
    alt="Six panels of points close to straight lines with slopes near 0.3.",
)

# %% [markdown]
# All twelve numbers are within 0.001 of the published ones. With over five times the days of the
# {doc}`joint sample <six_indices>`, the six slopes are nearly equal.
#
# The values of $\hat\rho$ agree more than they should. The estimate uses 99% of the sample, so it
# describes the smallest losses as much as the tail. An exponential law, whose tail is not even
# heavy, gives a value within 0.02 of all six:

# %%
exponential = [second_order(x) for x in np.random.default_rng(0).exponential(size=(200, 3000))]
low, high = np.quantile(exponential, [0.05, 0.95])
assert (abs(estimates[r"$\rho$, ours"] - np.median(exponential)) < 0.02).all()
print(f"90% of exponential samples of 3,000 give {low:.2f} to {high:.2f}")

# %% [markdown]
# So these estimates do not tell whether the indices meet the theorem's condition $\rho < -1$.
#
# ## Each pair
#
# Kendall's function $\lambda(t)$ ({doc}`paper` defines it) is 0 for two columns that move as one,
# and $t \log t$ for independent ones. Each pair keeps the days on which neither index rose.

# %% tags=["hide-input"]
ZONE = {"AEX": "Europe", "CAC": "Europe", "NDQ": "USA"}
t = np.linspace(0.001, 1, 300)
curves = pd.DataFrame(
    {
        pair: measures.kendall_lambda(bt.joint_losses(prices[list(pair)]), t)
        for pair in combinations(prices, 2)
    },
    index=t,
)
zones = [" and ".join(sorted({ZONE.get(name, "Asia") for name in pair})) for pair in curves]
by_zone = curves.mean().groupby(zones).mean().sort_values(ascending=False)
assert by_zone.index[[0, -1]].tolist() == ["Europe", "Asia and USA"]

fig, ax = plt.subplots(figsize=(6.5, 3.4))
for k, zone in enumerate(by_zone.index):
    lines = ax.plot(curves.loc[:, np.equal(zones, zone)], color=f"C{k}", lw=1)
    lines[0].set_label(zone)
ax.plot(t, 0 * t, ":", color=BLACK, lw=1, label="Moving as one")
ax.plot(t, t * np.log(t), "--", color=BLACK, lw=1, label="Independence")
ax.set(xlabel="$t$", ylabel=r"$\lambda(t)$")
fig.legend(loc="outside right center")
book.figure(
    fig,
    "paper-indices-pairs",
    caption="""The paper's figure 7 (g): Kendall's function for the joint losses of all 15 pairs of
    indices, coloured by their markets.""",
    alt="Fifteen U-shaped curves between zero and the curve of independence. Europe's is by far "
    "the shallowest.",
)

# %% [markdown]
# As in the paper, the two European indices are the closest pair, and Asia and the USA the loosest.
# Asia has closed before New York opens, so a shared shock can fall on different dates.
#
# ## The generators' tails
#
# Figure 8 returns to the 548 joint losses. We draw the stored study's first seed, at the checkpoint
# with the best MSLE(0.95). The paper has EV-GAN in blue; we keep the talk's colours.

# %% tags=["hide-input"]
losses = bt.joint_losses(prices)
study = json.loads(Path("../../data/results/paper_accuracy.json").read_text())
world = {
    name: next(r for r in study if r.get("market") == "World" and r["model"] == name.lower())
    for name in ("GAN", "EV-GAN")
}
positions, observed = log_qq(losses)
for record in world.values():
    rescored = np.mean((np.transpose(record["largest_logs"]) - observed.to_numpy()) ** 2)
    assert np.isclose(rescored, record["best"]["MSLE(0.95)"], rtol=0.01)
    slopes = np.polyfit(positions, np.transpose(record["largest_logs"]), 1)[0]
    assert slopes.mean() > 0.75 * bt.tail_index(losses).mean()

fig, axes = six_panels()
for column, (ax, index) in enumerate(zip(axes, losses, strict=True)):
    plots.points_and_slope(ax, positions, observed[index], "Data")
    for name, record in world.items():
        plots.points_and_slope(ax, positions, record["largest_logs"][column], name)
book.figure(
    fig,
    "paper-indices-tails",
    caption="""The paper's figure 8: the top 5% of the 548 joint losses, and of one sample from each
    generator's selected checkpoint. The legends give the slopes.""",
    alt="Six panels, each with black, blue and orange points along three nearby lines.",
)

# %% [markdown]
# In the paper the plain GAN's lines are half as steep as the data's. Ours average over three
# quarters, with {ref}`a training that looks at the tail <training-departures>`. The slope of one
# sample of 548 is off by about 0.05 through luck alone, so neither figure ranks two good
# generators.
#
# ## The generators' dependence
#
# Figure 9 takes all six columns together, and asks whether it matters which score picks the
# checkpoint.

# %% tags=["hide-input"]
t = np.linspace(0, 1, 41) ** 2
observed = measures.kendall_lambda(losses, t)
fig, axes = plt.subplots(1, 2, sharey=True)
gaps = {}
for ax, letter, score in zip(axes, "ab", ("AKE", "MSLE(0.95)"), strict=True):
    ax.plot(t, observed, color=BLACK, label="Data")
    for name, record in world.items():
        np.testing.assert_allclose(record["lambda"]["data"], observed, atol=1e-4)
        ax.plot(t, record["lambda"][score], color=plots.COLOURS[name], lw=1.2, label=name)
        gaps[name, score] = abs(record["lambda"][score] - observed).max()
    ax.set(title=f"({letter}) Picked on {score}", xlabel="$t$")
axes[0].set_ylabel(r"$\lambda(t)$")
axes[0].legend(loc="lower right")
book.figure(
    fig,
    "paper-indices-lambda",
    caption="""The paper's figure 9: Kendall's function of the six indices' joint losses, and of one
    sample from each generator, at the checkpoints picked by two scores.""",
    alt="In both panels three curves dip to about minus 0.6 and return to zero, close together.",
)

# %%
assert max(gaps.values()) < 0.1
book.trained(pd.Series(gaps).unstack().add_prefix("Largest gap, picked on "), ".3f")

# %% [markdown]
# In the paper, a checkpoint picked for its tails has visibly the wrong dependence. Here both
# choices stay within 0.1 of the data's curve.
#
# ## Exercises
#
# **1.** In `second_order`, use only the $\lfloor n^{0.9} \rfloor$ largest values, then
# $\lfloor n^{0.8} \rfloor$. Do the six estimates still agree?
#
# ```{dropdown} Solution
# No. They run from $-0.56$ to $-0.41$, and then from $-0.54$ to $-0.16$. The value near $-0.73$
# belongs to the choice of sample fraction more than to the markets.
# ```
#
# **2.** Pair each day's Nasdaq return with the *next* day's Nikkei return. Does Kendall's tau of
# the joint losses rise?
#
# ```{dropdown} Solution
# Yes, from 0.14 to 0.23. Tokyo answers New York a day later, so same-day returns understate the
# dependence.
# ```

# %% tags=["hide-cell"]
for power, ends in [(0.9, [-0.56, -0.41]), (0.8, [-0.54, -0.16])]:
    found = [second_order(x, power) for x in alone.values()]
    assert np.round([min(found), max(found)], 2).tolist() == ends
next_day = prices[["NDQ"]].assign(NKX=prices["NKX"].shift(-1))
taus = [measures.kendall_tau(bt.joint_losses(x)) for x in (prices[["NDQ", "NKX"]], next_day)]
assert np.round(taus, 2).tolist() == [0.14, 0.23]
