# %% [markdown]
# # Tails of known weight
#
# Real data cannot say whether a generator is right about events that they do not contain.
# Simulated data can. Does one training find a nearly light tail and a very heavy one, and is
# it right beyond the sample?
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
# Every seed has its own sample of 10,000 pairs. The training is that of
# {ref}`the six indices <training-departures>`, with no setting changed. We fit each model once for
# each $\gamma$ here. Five more seeds come from the stored study, which `make full ONLY=extremes`
# reruns.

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
import re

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
MODELS = {"EV-GAN": "ev-gan", "GAN": "gan"}

samples = {}
for case, gamma in enumerate(GAMMAS):
    data = samples[gamma, "Data"] = burr_sample(10_000, gamma, RHO, MU, seed=10 * case)
    for name, model in MODELS.items():
        generator = book.cached(bt.fit_generator, data, model=model, seed=0)
        samples[gamma, name] = generator.sample(1_000_000, seed=0)

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(7.5, 3))
rarity = np.geomspace(5, 1e5, 50)
for ax, gamma in zip(axes, GAMMAS, strict=True):
    truth = burr_quantile(1 - 1 / rarity, gamma, RHO[0])
    ax.plot(rarity, truth, color=GREY, lw=5, alpha=0.5, label="True law")
    generated = {name: samples[gamma, name][:, 0] for name in MODELS}
    plots.return_levels(ax, samples[gamma, "Data"][:, 0], generated)
    ax.set(title=rf"$\gamma = {gamma}$", xlabel="rarity: one row in")
axes[0].set_ylabel("quantile of the first margin")
axes[0].legend()
book.figure(
    fig,
    "burr-quantiles",
    caption="""Quantiles of three Burr laws, of 10,000 observations from each, and of both
    generators fitted to them with one seed.""",
    alt="Three log-log panels. The orange curve stays near the straight grey band of the true law; "
    "the blue one flattens where the data end.",
)

# %% [markdown]
# ## The error in a far quantile
#
# We score a sample by $|\log(\hat q / q)| / \gamma$, in the worse of its two margins. Dividing by
# $\gamma$ puts all tails on one scale: a score of 0.4 is a factor $e^{0.4\gamma}$, or 22% at
# $\gamma = 0.5$. About ten observations lie beyond the 99.9% point, and most samples have none
# beyond 99.999%. The table gives the median over the six seeds, then the range. The rows marked
# "Data" read the quantile straight off the sample.


# %%
def score(rows, gamma, level):
    ratio = np.quantile(rows, level, axis=0) / burr_quantile(level, gamma, RHO)
    return abs(np.log(ratio)).max() / gamma


def spread(seeds):
    return f"{seeds.median():.2f} ({seeds.min():.2f} to {seeds.max():.2f})"


study = pd.read_json("../../data/results/extremes_accuracy.json").set_index(["case", "model"])
study = study.sort_index()


def by_case(measure, field, columns):
    """`measure` of each sample made here, together with the study's `field` for its seeds."""
    tables = {}
    for (gamma, name), rows in samples.items():
        stored = study.loc[
            f"gamma {gamma}, rho {list(RHO)}, mu {MU}, n 10000", MODELS.get(name, "gan")
        ]
        seeds = stored[field if name in MODELS else f"{field}_of_data"]
        tables[gamma, name] = pd.DataFrame([measure(rows, gamma), *seeds], columns=list(columns))
    return pd.concat(tables, names=[r"$\gamma$", "sample"]).groupby(level=[0, 1])


LEVELS = {"50%": 0.5, "99%": 0.99, "99.9%": 0.999, "99.999%": 0.99999}
errors = by_case(
    lambda rows, gamma: [score(rows, gamma, u) for u in LEVELS.values()], "errors", LEVELS
)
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
    lambda rows, _: [
        measures.kendall_tau(rows[:50_000]),
        *(measures.joint_exceedance(rows, u) for u in (0.99, 0.999)),
    ],
    "dependence",
    ["Kendall's tau", "Both pass 99%", "Both pass 99.9%"],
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
# (measured-accuracy)=
# ## Every case of the study
#
# The study also tries other copulas, other $\rho$, fewer rows and the six indices. Each row below
# is five fits, with seeds 1000 to 1004, on which no setting was chosen. Each Burr fit has its own
# sample, and each generator draws a million rows.
#
# - **Error** is the score above at 99.9%, as a median and the worst. For the six indices it is the
#   mean gap between the data's slopes and the generator's, over 1,000 samples of 548 days.
# - **Gaps** are the worst differences from the data's distribution functions and Kendall's tau.
# - **Joint exceedance** is the chance that a column passes its 99% point (95% for the indices) when
#   another does. It and the time of a fit, on one thread, are medians.


# %% tags=["hide-input"]
def summary(fits):
    paired = fits["joint"].notna().all()
    joint = f"{fits['joint'].median():.2f} ({fits['joint_in_data'].median():.2f})"
    return {
        "Error (worst)": f"{fits['error'].median():.3f} ({fits['error'].max():.3f})",
        "Cdf gap": f"{fits['cdf_gap'].max():.3f}",
        "Tau gap": f"{fits['tau_gap'].max():.3f}" if paired else "",
        "Joint exceedance (data's)": joint if paired else "",
        "CPU seconds": f"{fits['cpu_seconds'].median():.0f}",
    }


def typeset(case):
    values = re.sub(r"gamma |rho |mu |, n 10000", "", case).replace(" n ", " n=")
    return "$" + values.replace("[", "(").replace("]", ")") + "$" if "gamma" in case else case


every_case = {
    (model.upper(), typeset(case)): summary(fits)
    for (case, model), fits in study.groupby(level=[0, 1])
}
assert (study.groupby(level=[0, 1]).size() == 5).all()
assert study["source"].nunique() == 1
assert (study.xs("ev-gan", level="model")["largest_over_data"] > 1).all()
hardest = study.xs("ev-gan", level="model").groupby("case")["error"].median().nlargest(2)
assert hardest.index.str.contains(r"n 2000|rho \[-0\.5").all()
book.trained(pd.DataFrame(every_case).T.sort_index().rename_axis(["Model", r"$\gamma, \rho, \mu$"]))
last = study.iloc[-1]
book.trained(f"Measured on a {last['device']}, with torch {last['versions']['torch']}.")

# %% [markdown]
# Samples have 10,000 rows unless $n$ is given. Every EV-GAN went beyond the largest observation in
# every column. Its two worst cases are a power law that sets in late, and a small sample.
# The paper's own scores are in {doc}`paper`.
#
# ## Exercises
#
# **1.** With $\rho = -0.5$ the power law sets in late. Compute the slope of $\log q$ against
# $-\log(1 - u)$. Which way does a generator err if it continues the slope at the 97% point?
#
# ```{dropdown} Solution
# The slope is $\gamma / (1 - (1 - u)^{-\rho})$. At the 97% point it is $1.21 \gamma$ for
# $\rho = -0.5$, against $1.03 \gamma$ for $\rho = -1$. So the far quantiles come out too large.
# ```
#
# **2.** Do the same for exponential data. How far off is the quantile at one in a million?
#
# ```{dropdown} Solution
# With $r = -\log(1 - u)$ the quantile is $r$, so the slope is $1 / r$: 0.285 at the 97% point.
# Continuing it gives 66 for a true 13.8. EV-GAN always continues with a power, so do not use it on
# a tail that may be light.
# ```

# %% tags=["hide-cell"]
ends = np.array([0.03001, 0.02999])
for rho, expected in [(-0.5, 1.21), (-1, 1.03)]:
    (slope,) = np.diff(np.log(burr_quantile(1 - ends, 1, rho))) / np.diff(-np.log(ends))
    assert round(slope, 2) == expected
r = -np.log(0.03)
assert round(r * (0.03 / 1e-6) ** (1 / r)) == 66
