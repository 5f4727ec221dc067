# %% [markdown]
# # Tails of known weight
#
# Real data cannot say whether a generator is right about events that they do not contain.
# Simulated data can. Do the same defaults find a nearly light tail and a very heavy one, and are
# they right beyond the sample?
#
# ## Burr pairs
#
# We follow the simulations of {cite:t}`allouche2022`. Each margin is a Burr law, with quantiles
#
# $$
# q(u) = \left((1 - u)^{\rho} - 1\right)^{-\gamma / \rho} .
# $$
#
# The tail index is $\gamma$: at 0.5 the variance is infinite, and at 0.9 the mean barely exists.
# The further $\rho$ is below zero, the sooner the power law sets in. A Gumbel copula with parameter
# $\mu$ joins the margins, so that Kendall's tau is $1 - 1/\mu$ and extremes come together.
#
# Each fit gets a fresh sample of 10,000 pairs. The training is that of the
# {ref}`previous chapter <training-departures>`, with no option set.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bulktail as bt
from bulktail import book
from bulktail.extremes import measures, plots
from bulktail.extremes.simulated import burr_quantile, burr_sample
from bulktail.style import GREY, use_style

use_style()

GAMMAS, RHO, MU = (0.1, 0.5, 0.9), (-1, -2), 2
SEEDS = {"EV-GAN": range(5), "GAN": range(3)}

samples = {}
for case, gamma in enumerate(GAMMAS):
    for seed in SEEDS["EV-GAN"]:
        data = samples[gamma, "Data", seed] = burr_sample(10_000, gamma, RHO, MU, 10 * case + seed)
        for name in [name for name in SEEDS if seed in SEEDS[name]]:
            generator = book.cached(bt.fit_generator, data, model=name.lower(), seed=seed)
            samples[gamma, name, seed] = generator.sample(1_000_000, seed=seed)

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.5, 3))
rarity = np.geomspace(5, 1e5, 50)
for ax, gamma in zip(axes, GAMMAS, strict=True):
    truth = burr_quantile(1 - 1 / rarity, gamma, RHO[0])
    ax.plot(rarity, truth, color=GREY, lw=5, alpha=0.5, label="True law")
    generated = {name: samples[gamma, name, 0][:, 0] for name in SEEDS}
    plots.return_levels(ax, samples[gamma, "Data", 0][:, 0], generated)
    ax.set(title=rf"$\gamma = {gamma}$", xlabel="rarity: one row in")
axes[0].set_ylabel("quantile of the first margin")
axes[0].legend()
book.figure(
    fig,
    "burr-quantiles",
    caption="The true quantiles, the 10,000 observations and both generators, for the first seed.",
    alt="Three log-log panels. The orange curve stays near the straight grey band of the true law; "
    "the blue one flattens where the data end.",
)

# %% [markdown]
# ## The error in a far quantile
#
# We score a sample by $|\log(\hat q / q)| / \gamma$, in the worse of its two margins. Dividing by
# $\gamma$ puts all tails on one scale: a score of 0.4 is a factor $e^{0.4\gamma}$, or 22% at
# $\gamma = 0.5$. About ten observations lie beyond the 99.9% point, and most samples have none
# beyond 99.999%. The table gives the median over the seeds (five, or three for the plain GAN), then
# the range. The rows marked "Data" read the quantile straight off the sample.


# %%
def score(rows, gamma, level):
    ratio = np.quantile(rows, level, axis=0) / burr_quantile(level, gamma, RHO)
    return abs(np.log(ratio)).max() / gamma


def spread(seeds):
    return f"{seeds.median():.2f} ({seeds.min():.2f} to {seeds.max():.2f})"


def by_case(measure):
    rows = {key: measure(sample, key[0]) for key, sample in samples.items()}
    frame = pd.DataFrame.from_dict(rows, orient="index")
    return frame.rename_axis([r"$\gamma$", "sample", "seed"]).groupby(level=[0, 1])


LEVELS = {"Median": 0.5, "99%": 0.99, "99.9%": 0.999, "99.999%": 0.99999}
errors = by_case(lambda rows, gamma: {k: score(rows, gamma, u) for k, u in LEVELS.items()})
book.trained(errors.agg(spread))

# %%
medians = errors.median().unstack()
assert (medians["99.9%", "EV-GAN"] < 0.4).all()
assert (medians["99.999%", "EV-GAN"] < medians["99.999%", "GAN"]).all()

# %% [markdown]
# For every $\gamma$, the median seed of EV-GAN scores under 0.4 at 99.9%. Much of that error is the
# sample's own luck. Even Weissman's classical estimate, which extrapolates Hill's slope, misses:

# %%
k = 312  # The top 1/32 of the sample, where EV-GAN's discriminator has its last knot.
scores = []
for seed in range(1000):
    data = burr_sample(10_000, 0.5, RHO, MU, seed)
    hill = bt.tail_index(data, method="hill", level=1 - k / 10_000)
    estimate = np.sort(data, axis=0)[-k - 1] * (k / 10) ** hill
    scores.append(abs(np.log(estimate / burr_quantile(0.999, 0.5, RHO))).max() / 0.5)
print(f"Median score {np.median(scores):.2f}; above 0.4 in {np.mean(np.array(scores) > 0.4):.0%}")

# %% [markdown]
# Beyond the data, EV-GAN's error grows, as any extrapolation's does, but it stays below the plain
# GAN's, which has met its ceiling. Two things give EV-GAN that reach: its form, which makes the
# tail a power, and our second adversary, which keeps the power steady between the data's last
# reliable quantile and the far tail.
#
# ## Do the extremes come together?
#
# Under the Gumbel copula, the chance that one margin passes its $u$-quantile when the other does is
# $(1 - 2u + u^{2^{1/\mu}}) / (1 - u)$. With $\mu = 2$ it is 0.59 at both levels below, and
# Kendall's tau is 0.5.

# %%
dependence = by_case(
    lambda rows, gamma: {
        "Kendall's tau": measures.mean_kendall_tau(rows[:50_000]),
        "Both pass 99%": measures.joint_exceedance(rows, 0.99),
        "Both pass 99.9%": measures.joint_exceedance(rows, 0.999),
    }
)
medians = dependence.median().unstack()
assert (abs(medians["Kendall's tau"] - 0.5) < 0.03).all(axis=None)
assert (abs(medians["Both pass 99%", "EV-GAN"] - 0.59) < 0.1).all()
assert (medians["Both pass 99.9%", "EV-GAN"] < 0.59).all()
book.trained(dependence.agg(spread))

# %% [markdown]
# Both generators find Kendall's tau, but the plain GAN loses the joint extremes of the heavier
# tails. EV-GAN's are right at the 99% point, and too rare at 99.9%. This is a limit of
# its form. Column $m$ is unbounded only through its own coordinate $Z_m$, and the coordinates
# are independent, so far enough out its extremes come one at a time. **Do not read joint
# probabilities from it beyond the range of the data.**
#
# {doc}`/book/extremes` has the same measurements on other copulas, other $\rho$ and fewer rows.
#
# ## Things to try
#
# - Set `RHO = (-0.5, -0.5)`. The power law sets in late: which way does EV-GAN err?
# - Fit exponential data. EV-GAN always continues with a power, so how far out can you trust it?
