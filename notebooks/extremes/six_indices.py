# %% [markdown]
# # Six stock indices: the tail-index table
#
# {cite:t}`palacios_talk`, presenting {cite:t}`allouche_handbook`, shows one table to argue that an
# ordinary GAN cannot simulate extremes: on six stock indices, its tail indices are about half the
# data's. {cite:t}`allouche2022` propose EV-GAN as the remedy.
#
# We recompute that table from the prices, train both generators five times, and redraw the talk's
# two log quantile-quantile figures. To rerun this chapter you need the six price files
# ({doc}`/data/README`); {doc}`first_tails` needs none.
#
# ## The data
#
# The closes are joined on the union of their dates, up to 1 October 2020. A return needs every
# market open on two consecutive dates. The sample is minus the returns, on days when no index rose.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bulktail as bt
from bulktail import book
from bulktail.extremes import measures, plots
from bulktail.style import use_style

use_style()

prices = bt.read_prices(book.index_files())
losses = bt.joint_losses(prices.loc[:"2020-10-01"])
n = len(losses)
print(f"{n} days of joint losses")

# %% [markdown]
# The table's "tail index" is the least-squares slope of $\log X_{(n-i+1)}$ on $\log((n+1)/i)$ for
# the 28 largest losses, the top 5%. It matches the published column to every digit. A slope through
# 28 points is uncertain, as its standard deviation over bootstrap resamples shows.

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

resamples = np.random.default_rng(0).integers(n, size=(2000, n))
deviation = np.std([bt.tail_index(losses.to_numpy()[days]) for days in resamples], axis=0)
book.table(pd.DataFrame({"Published": published["Data"], "Ours": slopes, "Bootstrap": deviation}))

# %% [markdown]
# ## The generators
#
# Both start from noise $Z$, uniform on $[0, 1]^6$, and a network $G$ with one hidden ReLU layer.
# The plain GAN outputs $G(Z)$, which is bounded. A heavy tail's quantile function $q$ is not, but
# its *tail-index function*
#
# $$
# f(u) = -\frac{\log q(u)}{\log\left((1 - u^2) / 2\right)}
# $$
#
# is, and it tends to the tail index as $u \to 1$. So EV-GAN lets the network learn $f$. Since $f$
# is usually not differentiable at 1, where ReLU units then fit it badly, six fixed functions help:
#
# $$
# X_m = s_m \left(\frac{1 - Z_m^2}{2}\right)^{-H_m(Z)}, \qquad
# H_m(Z) = G_m(Z) + \sum_{j=1}^6 \beta_{mj} \, e_j(Z_m) .
# $$
#
# With $L = \log(1 - u)$, $\ell = \operatorname{Ei}(L)$ and $g = 5u^4 - 4u^5$, these are
#
# $$
# \begin{aligned}
# e_1 &= g, & e_2 &= u (1 - u)^2, & e_3 &= g / L, \\
# e_4 &= -g \ell, & e_5 &= g \left(\frac{1 - u}{L} - \ell\right), &
# e_6 &= \frac{g}{2} \left(\frac{1 - u}{L} + \frac{1 - u}{L^2} - \ell\right).
# \end{aligned}
# $$
#
# (training-departures)=
# ## Where our training departs from the paper
#
# The paper plays the ordinary GAN game under Adam, and reports the best of 200 checkpoints. We want
# every seed to work, with nothing selected. The generator above is the paper's; the game is not.
#
# ```{list-table}
# :header-rows: 1
# :widths: 15 30 55
#
# * - Part
#   - The paper
#   - Here
# * - Units
#   - The theory is for $X \ge 1$
#   - A learnt scale $s_m$, so any unit gives the same fit
# * - Noise
#   - Typically 19 to 31 coordinates
#   - One for each column
# * - Hidden layer
#   - Typically 13 to 46 free units
#   - 48 free units, and fixed steep ones that wake near the faces of the cube; only their outgoing
#     weights are trained
# * - Discriminator
#   - A ReLU network
#   - Reads normal scores. It adds ramps in each margin, ramps in pairs, and one ReLU layer
# * - Objective
#   - Cross-entropy
#   - The difference in mean score between data and generated rows, less a quadratic penalty on the
#     discriminator
# * - Batches
#   - Typically 15 to 33 rows
#   - 1,024 quasi-random rows, crowded into the tail and reweighted
# * - Steps
#   - Adam
#   - 1,000 steps: natural gradient for the generator's outer weights, plain ascent for the
#     discriminator's, Adam for the hidden layers
# * - Far tail
#   - Left to the generator's form
#   - For EV-GAN, a second adversary objects when the generator's own log quantile-quantile plot
#     bends. It never sees the data, and accepts any slope
# * - Result
#   - The checkpoint with the best score
#   - The mean of the last 300 steps' weights
# ```
#
# The plain GAN gets the same discriminator, batches, steps and averaging, and steep units of its
# own. It assumes no power law, so it has no second adversary. In exchange, its discriminator's
# ramps reach further into the tail when the sample is large enough.

# %%
SEEDS = range(5)
samples = {
    name: [
        book.cached(bt.fit_generator, losses, model=model, seed=seed).sample(500 * n, seed=seed)
        for seed in SEEDS
    ]
    for name, model in {"GAN": "gan", "EV-GAN": "ev-gan"}.items()
}

# %% [markdown]
# ## The table
#
# The slope is biased in small samples, so we measure a generator as we measured the data: on
# samples of 548 days, and we average 500 of them. Our columns give the median of the five seeds,
# then their range. The last row is the mean absolute gap to the data's slopes.

# %% tags=["hide-input"]
table = published.copy()
table.loc["Mean gap"] = published.sub(published["Data"], axis=0).abs().mean()
table = table.map("{:.3f}".format).add_suffix(", published")
gaps = {}
for name, runs in samples.items():
    by_seed = pd.DataFrame([measures.mean_tail_index(rows, n) for rows in runs])
    by_seed["Mean gap"] = gaps[name] = (by_seed - slopes).abs().mean(axis=1)
    table[f"{name}, ours"] = by_seed.apply(
        lambda seeds: f"{seeds.median():.3f} ({seeds.min():.3f} to {seeds.max():.3f})"
    )
book.trained(table)

# %%
assert gaps["EV-GAN"].median() < 0.05
assert gaps["EV-GAN"].max() < 0.08
assert gaps["GAN"].median() < 0.05

# %% [markdown]
# Our EV-GAN is within 0.05 of the data, against the published 0.068. But so is our plain GAN, and
# **here we differ from the talk**. The 28 largest of 548 losses are a bounded set of numbers, and
# a bounded network can match them if its training looks at the tail. The table measures how well
# a generator was fitted; it cannot tell a heavy tail from a bounded one. Nor is a gap smaller than
# the bootstrap deviation evidence about the markets: it only shows that this sample was learnt.
#
# ## The log quantile-quantile plots
#
# The talk draws one generated sample. We draw the median of the first seed's 500, and a band that
# holds 90% of them.

# %% tags=["hide-input"]
first = {name: runs[0] for name, runs in samples.items()}
book.figure(
    plots.log_qq_panels(losses, {"GAN": first["GAN"]}),
    "six-log-qq-gan",
    caption="The talk's first plot (T7): the top 5% of the data, in black, and of the plain GAN.",
    alt="Six panels. In each, a blue curve follows the black points and flattens at the right.",
)

# %% tags=["hide-input"]
book.figure(
    plots.log_qq_panels(losses, first),
    "six-log-qq-ev-gan",
    caption="The talk's second plot (T8), which adds EV-GAN in orange.",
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
    plots.return_levels(ax, 100 * losses[index], {k: 100 * x[index] for k, x in first.items()})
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
def describe(rows):
    return {
        "Median loss (%), mean of the indices": 100 * rows.median().mean(),
        "Kendall's tau": measures.mean_kendall_tau(rows[:20_000]),
        "Joint exceedance": measures.joint_exceedance(rows, 0.95),
        "Largest loss over the record, median index": (rows.max() / losses.max()).median(),
    }


observed = pd.Series(describe(losses))
summary = observed.map("{:.2f}".format).to_frame("Data")
for name, runs in samples.items():
    by_seed = pd.DataFrame([describe(rows) for rows in runs])
    summary[name] = by_seed.apply(lambda seeds: f"{seeds.min():.2f} to {seeds.max():.2f}")
    assert ((by_seed - observed).abs().iloc[:, :3] < 0.07).all(axis=None)
    assert ((by_seed.iloc[:, 3] > 2) == (name == "EV-GAN")).all()
book.trained(summary)

# %% [markdown]
# So the talk's conclusion stands, on other evidence: a plain GAN cannot go far beyond the record,
# and EV-GAN can. Whether it goes there at the right rate is a question for {doc}`burr`. Its very
# largest draws extrapolate 548 days five-hundredfold, and are not forecasts.
#
# ## Things to try
#
# - Use `method="hill"`, or `level=0.9`. Does the order of the six indices survive?
# - The prices run to April 2023. Compare the later joint losses with each generator's.
