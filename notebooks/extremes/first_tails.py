# %% [markdown]
# # First tails: the S&P 500 and the Nasdaq
#
# A risk analyst wants scenarios: many new days that look like the past ones, including days worse
# than any on record. Can a neural network that has seen two thousand bad days produce them?
#
# We measure how heavy the tails of two stock indices are, train two generators on their losses,
# and compare. The prices come with the `arch` package, so there is nothing to download.
#
# ## From prices to losses
#
# A day's loss is minus its log return, $X_t = -\log(P_t / P_{t-1})$. Like
# {cite:t}`allouche2022`, we keep the days on which no index rose.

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
import matplotlib.pyplot as plt
import pandas as pd
from arch.data import nasdaq, sp500

import bulktail as bt
from bulktail import book
from bulktail.extremes import measures, plots
from bulktail.style import use_style

use_style()

prices = pd.DataFrame({"S&P 500": sp500.load()["Adj Close"], "Nasdaq": nasdaq.load()["Adj Close"]})
losses = bt.joint_losses(prices)
n = len(losses)
print(f"{len(prices)} days from {prices.index[0]:%Y} to {prices.index[-1]:%Y}; {n} joint losses")

# %% [markdown]
# ```{warning}
# These are bad days only, so their quantiles overstate the risk of an ordinary day. A value at
# risk starts from `bt.log_returns(prices)`, which keeps every day.
# ```
#
# ## How heavy is the tail?
#
# A tail is *heavy*, with tail index $\gamma > 0$, when $P(X > x)$ falls like $x^{-1/\gamma}$. A
# loss ten times rarer is then $10^\gamma$ times larger, however far out we look. For the ordered
# sample $X_{(1)} \le \dots \le X_{(n)}$, this says that
#
# $$
# \log X_{(n-i+1)} \approx \text{constant} + \gamma \log \frac{n+1}{i}
# $$
#
# for small $i$. These points make the *log quantile-quantile plot*. `tail_index` gives its
# least-squares slope over the top 5% of the sample, or Hill's estimate from the same points.

# %%
slopes = bt.tail_index(losses)
book.table(pd.DataFrame({"Slope": slopes, "Hill": bt.tail_index(losses, method="hill")}))

# %% [markdown]
# ## Two generators
#
# A generator turns uniform noise $Z$ into a row of losses. It is trained against a
# *discriminator*, which tries to tell its rows from the data's. A plain GAN outputs $G(Z)$, where
# $G$ is a neural network. But a continuous function on a cube has a maximum: there is a loss that
# this generator will never pass.
#
# EV-GAN puts the network in an exponent. Leaving out its corrections, it makes column $m$ as
#
# $$
# X_m = s_m \left(\frac{1 - Z_m^2}{2}\right)^{-G_m(Z)} .
# $$
#
# As $Z_m \to 1$ the base goes to zero, so a bounded network gives a power-law tail. The
# chapter on {doc}`six indices <six_indices>` has the full formula and the training.

# %%
generators = {
    "GAN": book.cached(bt.fit_generator, losses, model="gan", seed=0),
    "EV-GAN": book.cached(bt.fit_generator, losses, model="ev-gan", seed=0),
}
samples = {name: generator.sample(500 * n, seed=0) for name, generator in generators.items()}

# %% [markdown]
# ## Within the data's range
#
# Each generator has made 500 samples of the data's size. We average their slopes, and check the
# bulk and the dependence too. The last row is the chance that one index passes its 95% point on a
# day when the other does.


# %%
def describe(rows):
    return {
        **measures.mean_tail_index(rows, n).add_prefix("Slope, "),
        **(100 * rows.median()).add_prefix("Median loss in %, "),
        "Kendall's tau": measures.kendall_tau(rows[:50_000]),
        "Joint exceedance": measures.joint_exceedance(rows, 0.95),
    }


summary = pd.DataFrame({name: describe(rows) for name, rows in {"Data": losses, **samples}.items()})
gaps = summary.sub(summary["Data"], axis=0).abs().max(axis=1)
assert (gaps.drop("Joint exceedance") < 0.05).all()
assert gaps["Joint exceedance"] < 0.1
book.trained(summary, ".3f")

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, sharex=True, sharey=True, figsize=(7.5, 2.8))
for ax, (name, rows) in zip(axes, {"Data": losses, **samples}.items(), strict=True):
    ax.plot(*(100 * rows[:n].to_numpy().T), ".", color=plots.COLOURS[name], ms=3, alpha=0.5)
    ax.set(title=name, xlabel="S&P 500 loss (%)")
axes[0].set_ylabel("Nasdaq loss (%)")
book.figure(
    fig,
    "first-scatter",
    caption="Joint daily losses of the S&P 500 and the Nasdaq, and as many from each generator.",
    alt="Three similar clouds of points that fan out from the origin along the diagonal.",
)

# %% tags=["hide-input"]
book.figure(
    plots.log_qq_panels(losses, samples),
    "first-log-qq",
    caption="""Log quantile-quantile plots of the top 5% of two indices' joint losses. Each line is
    the median of a generator's 500 samples, and each band holds 90% of them.""",
    alt="For both indices, the data's points rise almost straight, inside both generators' bands.",
)

# %% [markdown]
# Both generators reproduce the bulk, the dependence and the slopes. Nothing so far separates them.
#
# ## Beyond the data
#
# They part where the data end. Here is the loss that each passes with a given probability.

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, sharey=True)
for ax, index in zip(axes, losses, strict=True):
    plots.return_levels(ax, 100 * losses[index], {k: 100 * x[index] for k, x in samples.items()})
    ax.set(title=index, xlabel="rarity: one joint-loss day in")
axes[0].set_ylabel("loss (%)")
axes[0].legend()
book.figure(
    fig,
    "first-beyond",
    caption="""Daily losses of two stock indices against their rarity. The plain GAN levels off just
    past the data; EV-GAN goes on.""",
    alt="On log-log axes both curves follow the data. Then the blue one flattens, while the orange "
    "one keeps rising.",
)

# %%
reach = pd.DataFrame({name: rows.max() / losses.max() for name, rows in samples.items()})
assert (reach["GAN"] < 2).all()
assert (reach["EV-GAN"] > 2).all()
book.trained(reach.rename_axis("Largest generated loss over largest observed"), ".1f")

# %% [markdown]
# In 500 histories as long as the real one, the plain GAN never doubles the record loss. EV-GAN
# continues the power law. That continuation is an assumption which these data cannot test, so
# {doc}`burr` tests it on laws whose tails we know. First, {doc}`theory` explains the ceiling.
#
# ## Exercises
#
# **1.** By the slope, how much larger is the S&P 500's loss of one joint-loss day in 10,000 than
# that of one in 100?
#
# ```{dropdown} Solution
# It is a hundred times rarer, so it is $100^\gamma$ times larger: about 4.3 times. An error of 0.05
# in $\gamma$ changes that by a quarter.
# ```
#
# **2.** Pass `bt.log_returns(prices)` to EV-GAN. Why does it refuse?
#
# ```{dropdown} Solution
# Its output is a power of a positive number, so it cannot make a negative return. The error names
# the column and the remedy: with no `model`, `fit_generator` takes signed data.
# ```

# %% tags=["hide-cell"]
assert round(100 ** slopes["S&P 500"], 1) == 4.3
