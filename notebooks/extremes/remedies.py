# %% [markdown]
# # Do the other remedies work?
#
# EV-GAN is one cure for a generator's light tail. The talk of {cite:t}`palacios_talk` lists others:
# pre-process the data, feed the network heavy noise, or change its objective. It adds that
# auto-encoders and diffusion models have cures of their own. On the same data and with the same
# training, does each remedy beat its plain counterpart at what its authors claim?
#
# | Remedy | Idea | Plain counterpart | Claim |
# |---|---|---|---|
# | EV-GAN {cite:p}`allouche2022` | The network is the exponent of a power | GAN | Tail |
# | Pre-processing | Learn a signed logarithm of the data | Energy GAN | Tail |
# | Pareto GAN {cite:p}`huster2021` | Pareto noise, a power on each output | Energy GAN | Tail |
# | Tail-GAN {cite:p}`cont2025` | Train on a score of VaR and ES | Energy GAN | Portfolios |
# | ExceedGAN {cite:p}`allouche2026` | Past $u$, $X = u e^{G(-\log Z)}$ | $u + G(Z)$ | Quadrant |
# | Extreme VAE {cite:p}`lafon2023` | A heavy radius times an angle | VAE | Tail, joint |
# | Heavy diffusion {cite:p}`pandey2025` | Student noise | Diffusion | Tail |
#
# The claims are of a truer *tail* in each column, truer VaR and ES of *portfolios*, truer rows in
# the *quadrant* where every column passes a threshold $u$ (truer than EV-GAN's too), and truer
# *joint* extremes. The energy GAN is a ReLU network of Gaussian noise, trained on the energy
# distance. ExceedGAN is set against "plain exceedances", a ReLU network of uniform noise added to
# $u$. A remedy and its counterpart have the same width, optimiser and number of steps, and no
# checkpoint is selected. A remedy's step may cost more.
#
# **These are our small versions of the models.** Except for EV-GAN, we could not read the papers
# in full, and worked from abstracts and code. {ref}`The departures <model-departures>` are listed
# with the models. A verdict below is about an idea on a table of two or three columns, and not
# about its authors' experiments.
#
# ## One sample, four generators
#
# Each model is one argument away. These 10,000 Burr pairs have tail index 0.8: a mean, but no
# variance. The book's default generator is shown beside them, fitted to the plotted column.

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
import numpy as np
import pandas as pd
import scipy.stats as st

import bulktail as bt
from bulktail import book, style
from bulktail.extremes.simulated import burr_quantile, burr_sample

style.use_style()

SEED, GAMMA, RHO = 3000, 0.8, (-1, -3)
data = burr_sample(10_000, GAMMA, RHO, mu=2, seed=SEED)
samples = {}
for model in ("vae", "extreme-vae", "pareto-gan"):
    generator = book.cached(bt.fit_generator, data, model=model, seed=10**6 + SEED)
    samples[model] = generator.sample(1_000_000, seed=0)
default = book.cached(bt.fit_generator, data[:, 0], seed=0)

# %% tags=["hide-input"]
NAMES = {
    "gan": "GAN",
    "ev-gan": "EV-GAN",
    "energy-gan": "Energy GAN",
    "preprocessed-gan": "Pre-processing",
    "pareto-gan": "Pareto GAN",
    "tail-gan": "Tail-GAN",
    "plain-exceedances": "Plain exceedances",
    "exceed-gan": "ExceedGAN",
    "vae": "VAE",
    "extreme-vae": "Extreme VAE",
    "diffusion": "Diffusion",
    "heavy-diffusion": "Heavy diffusion",
    "data": "The data alone",
    "true law": "The true law",
}

fig, ax = plt.subplots(figsize=(6.5, 3.4))
rarity = np.geomspace(5, 1e5, 50)
truth = burr_quantile(1 - 1 / rarity, GAMMA, RHO[0])
ax.loglog(rarity, truth, color=style.GREY, lw=6, alpha=0.4, label="True law")
largest = np.sort(data[:, 0])[:-2001:-1]
ax.plot(10_001 / np.arange(1, 2001), largest, "o", color=style.BLACK, ms=2.5, label="Data")
for model, rows in samples.items():
    ax.plot(rarity, np.quantile(rows[:, 0], 1 - 1 / rarity), label=NAMES[model])
ax.plot(rarity, default.quantile(1 - 1 / rarity), "--", color=style.PURPLE, label="The default")
ax.set(xlabel="rarity: one row in", ylabel="quantile of the first column")
ax.legend()
book.figure(
    fig,
    "remedies-one-sample",
    caption="Quantiles of four generators fitted to one sample of 10,000 rows from a Burr law with "
    "tail index 0.8. The plain VAE falls away from the true law; the others continue a power.",
    alt="A log-log plot. The VAE's curve bends below the straight grey band of the true law, and "
    "the other three curves stay near it.",
)

# %% [markdown]
# ## The study
#
# One sample proves little. `make full ONLY=remedies` fits every model to the same fresh samples of
# 10,000 rows from three laws, on seeds that chose no setting:
#
# - **Burr 0.3** and **Burr 0.8**: positive pairs with those tail indices, $\rho = (-1, -3)$, and a
#   Gumbel copula with $\mu = 2$. On one seed, one sample is a power of the other, so the two share
#   their luck;
# - **Student 4**: three signed columns with 4 degrees of freedom and correlation 0.5.
#
# Each fit draws 400,000 rows, which are scored against the true law. The first error uses its exact
# quantiles, and the others 4,000,000 of its rows. Errors are averaged over the columns.
#
# - **Quantile**: $|\log(\hat q / q)|$ at 99.99%, where the data end. 0.1 is about 10%.
# - **Index**: the gap in Hill's estimate beyond the 99.9% point.
# - **Portfolio**: the gap in the 95% VaR and ES of 20 random portfolios that no model trains on,
#   relative to their distance from the median.
# - **Quadrant**: $|\log(\hat q / q)|$ at 50%, 90% and 99%, among the rows that pass every column's
#   true 95% point.
# - **Joint**: the gap in the chance that a column passes its 99.9% point when another does.
#
# Models that need positive data skip Student 4. Burr 0.8 has no portfolio error, and so no
# Tail-GAN: without a variance, even 4,000,000 rows do not fix an ES.

# %% tags=["hide-input"]
study = pd.read_json("../../data/results/remedies_accuracy.json", precise_float=True)
study = study.set_index(["case", "model", "seed"]).sort_index()
seeds = study.index.unique("seed")
assert (study.groupby(["case", "model"]).size() == len(seeds)).all()
LAWS = list(study.index.unique("case"))
LEVELS = np.array([0.9, 0.97, 0.99, 0.997, 0.999, 0.9997, 0.9999])

# The fits above repeat three of the study's. Another processor trains to other digits.
for model, rows in samples.items():
    found = np.log(np.quantile(rows, 0.999, axis=0) / burr_quantile(0.999, GAMMA, RHO)).mean()
    assert abs(found - study.loc[("Burr 0.8", model, SEED), "log_ratios"][4]) < 0.3

fits = study["poor_fit"].dropna()
print(f"{len(fits)} fits on {len(seeds)} seeds. {fits.sum():.0f} gave a PoorFitWarning.")

# %% tags=["hide-input"]
TAIL = ["quantile", "index"]
CLAIMS = {
    ("ev-gan", "gan"): TAIL,
    ("preprocessed-gan", "energy-gan"): TAIL,
    ("pareto-gan", "energy-gan"): TAIL,
    ("tail-gan", "energy-gan"): ["portfolio"],
    ("exceed-gan", "plain-exceedances"): ["quadrant"],
    ("exceed-gan", "ev-gan"): ["quadrant"],
    ("extreme-vae", "vae"): [*TAIL, "joint"],
    ("heavy-diffusion", "diffusion"): TAIL,
}

fig, axes = plt.subplots(2, 4, figsize=(7.5, 4.4), sharex=True, sharey=True)
panels = [pair for pair in CLAIMS if pair[1] != "ev-gan"] + [("data",)]
for ax, models in zip(axes.flat, panels, strict=True):
    ax.axhline(1, color=style.GREY, lw=3, alpha=0.5)
    colours = (style.ORANGE, style.BLUE) if len(models) == 2 else (style.BLACK,)
    for model, colour in zip(models, colours, strict=True):
        ratios = np.exp(np.stack(study.loc[("Burr 0.3", model), "log_ratios"]))
        lines = ax.semilogx(1 / (1 - LEVELS), ratios.T, color=colour, lw=0.9)
        lines[0].set_label(NAMES[model])
    ax.legend(loc="upper left", fontsize=8, handlelength=1, borderaxespad=0.1)
axes[0, 0].set(ylim=(0.4, 1.6), xticks=[10, 100, 1000, 10_000])
fig.supxlabel("rarity: one row in", fontsize=9.5)
fig.supylabel("generated quantile / true quantile", fontsize=9.5)
book.figure(
    fig,
    "remedies-quantiles",
    caption="Generated over true quantiles for each remedy (orange) and its plain counterpart "
    "(blue), fitted to 10,000 Burr pairs with tail index 0.3. Each line is one seed, and the "
    "geometric mean of both columns. The last panel reads the quantiles off the data.",
    alt="Eight panels. Most blue lines sink below one as the rarity grows. The orange lines stay "
    "near one, except Tail-GAN's, which sink with the blue.",
)

# %% [markdown]
# ## The verdicts
#
# On each seed, we divide the remedy's error by its counterpart's. The table gives the geometric
# mean of that ratio, and its 95% Student interval over the seeds. A remedy is *better* if the whole
# interval lies below 1, and *worse* if it lies above.


# %%
def compare(law, remedy, plain, error):
    logs = np.log(study.loc[(law, remedy), error] / study.loc[(law, plain), error])
    assert np.isfinite(logs).all()
    low, high = np.exp(st.ttest_1samp(logs, 0).confidence_interval(0.95))
    verdict = "better" if high < 1 else "worse" if low > 1 else "unclear"
    return {"ratio": np.exp(logs.mean()), "low": low, "high": high, "verdict": verdict}


verdicts = pd.DataFrame(
    {"remedy": remedy, "plain": plain, "error": error, "law": law}
    | compare(law, remedy, plain, error)
    for (remedy, plain), errors in CLAIMS.items()
    for error in errors
    for law in LAWS
    if {remedy, plain} <= set(study.loc[law].index.unique("model"))
)

# %% tags=["hide-input"]
cells = {}
for row in verdicts.itertuples():
    verdict = row.verdict if row.verdict == "unclear" else f"**{row.verdict}**"
    claim = f"{NAMES[row.remedy]} against {NAMES[row.plain]}: {row.error}"
    cells.setdefault(claim, {})[row.law] = (
        f"{verdict}: {row.ratio:.2f} ({row.low:.2f} to {row.high:.2f})"
    )
book.table(pd.DataFrame.from_dict(cells, orient="index").fillna("").rename_axis("Claim"))

# %% tags=["hide-input"]
tally = pd.crosstab(verdicts["remedy"], verdicts["verdict"]).reindex(
    index=verdicts["remedy"].unique(), columns=["better", "unclear", "worse"], fill_value=0
)
tally["Does it do what is claimed?"] = np.select(
    [tally["worse"] > 0, tally["unclear"] == 0, tally["better"] > 0],
    ["Not always: worse somewhere", "Yes, in every test", "In some tests; never clearly worse"],
    "Not shown",
)
book.table(tally.rename(NAMES).rename_axis("Remedy"))

# %% [markdown]
# "Unclear" does not mean equal: with so few seeds, only a large gain shows. And among this many
# intervals, one or two may miss their true ratio. EV-GAN's counterpart is a strong one, with steep
# units that reach as far as the data do: {doc}`burr` shows the two parting beyond that. ExceedGAN
# against EV-GAN is the one pair here whose networks and training differ.
#
# ## Every model on one scale
#
# A remedy can beat a weak counterpart and still be poor. These are the errors themselves: the
# median over the seeds, then the range. "The data alone" scores the 10,000 training rows, and "the
# true law" 400,000 exact draws, which shows the noise of the score.


# %% tags=["hide-input"]
def errors_table(error):
    def spread(values):
        return f"{values.median():.3f} ({values.min():.3f} to {values.max():.3f})"

    table = study[error].dropna().groupby(["model", "case"]).agg(spread).unstack()
    book.table(table.reindex(NAMES).rename(NAMES).fillna("").rename_axis(f"{error.title()} error"))


errors_table("quantile")

# %% tags=["hide-input"]
errors_table("joint")

# %% tags=["hide-input"]
errors_table("portfolio")

# %% [markdown]
# ## What to take away
#
# - **The cure is in the generator's form.** On Burr 0.8, the four models that can make a power of
#   that index (EV-GAN, Pareto GAN, ExceedGAN and the extreme VAE) typically miss the 99.99%
#   quantile by a factor under 1.25. The energy GAN, VAE and diffusion model miss by over 5.
# - **Two remedies have a ceiling.** A logarithm gives a lognormal tail, and Student noise must keep
#   a variance. On Burr 0.8, pre-processing and heavy diffusion still miss by a factor over 2.5.
# - **A power can overshoot.** Student's power law sets in late, and Hill's index is too high there.
#   Pareto GAN is tied to that index, and overstates the 99.99% quantile on every seed.
# - **A new objective does not make a tail.** Tail-GAN watches the 95% level, which the plain model
#   already reaches. Further out it is about as light as that model. Its authors' setting, price
#   paths for trading strategies, is not tested here.
# - **Right margins do not give right joint extremes.** On both Burr laws, the joint error of Pareto
#   GAN and the extreme VAE is under half of EV-GAN's. In those two, one large draw lifts every
#   column.
# - **Within the data, use the data.** No model's typical portfolio error at 95% is much below that
#   of the training rows themselves.

# %% tags=["hide-input"]
typical = study[["quantile", "joint", "portfolio"]].groupby(["case", "model"]).median()
factor = np.exp(typical.loc["Burr 0.8", "quantile"])
assert (factor[["ev-gan", "pareto-gan", "exceed-gan", "extreme-vae"]] < 1.25).all()
assert (factor[["energy-gan", "vae", "diffusion"]] > 5).all()
assert (factor[["preprocessed-gan", "heavy-diffusion"]] > 2.5).all()
assert all(ratios[-1] > 0 for ratios in study.loc[("Student 4", "pareto-gan"), "log_ratios"])
tail_gan = typical.xs("tail-gan", level="model")["quantile"]
assert (tail_gan > 0.75 * typical.xs("energy-gan", level="model")["quantile"][tail_gan.index]).all()
for law in ("Burr 0.3", "Burr 0.8"):
    joint = typical.loc[law, "joint"]
    assert (joint[["pareto-gan", "extreme-vae"]] < joint["ev-gan"] / 2).all()
for law in ("Burr 0.3", "Student 4"):
    portfolio = typical.loc[law, "portfolio"]
    assert portfolio.drop(["data", "true law"]).min() > 0.8 * portfolio["data"]

# %% [markdown]
# ## Exercises
#
# **1.** Pareto GAN feeds noise of tail index 1 to a ReLU network. What is the index of the
# network's output, and why can training not change it?
#
# ```{dropdown} Solution
# A ReLU network is linear along a ray, once far enough out. So a large output is a constant
# times a large input, and the index stays 1, unless that constant is zero. Training moves the
# constant, which shifts a log quantile plot but cannot tilt it. The index comes from the power
# on the output, which is estimated first.
# ```
#
# **2.** Pre-processing makes a power tail exponential. Why does the generator still not have a
# power tail?
#
# ```{dropdown} Solution
# The network's output is at most a constant times its Gaussian noise, which grows as
# $\sqrt{2 \log t}$ at rarity $t$. Mapping back gives a log quantile of order $\sqrt{\log t}$,
# where a power needs $\gamma \log t$. ExceedGAN's noise $-\log Z$ is exponential, and grows as
# $\log t$: that is the missing step.
# ```
#
# **3.** Tail-GAN's score needs an ES within 10 times the VaR. For a Pareto law, measured from zero,
# which tail indices does that allow?
#
# ```{dropdown} Solution
# With $q(u) = (1 - u)^{-\gamma}$, the mean of $q$ beyond any level is the VaR times
# $1 / (1 - \gamma)$. So $\gamma < 0.9$.
# ```
