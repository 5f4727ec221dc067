# %% [markdown]
# # Your data
#
# **How large can your own losses be?** This notebook reads your prices, returns or losses. It
# measures their tails, fits the default generator, gives the value at risk (VaR) and the expected
# shortfall (ES) with intervals, tests them on rows held out, and writes scenarios. Fill in the
# cell of parameters that begins with `path`, or run it from any folder:
#
# ```console
# papermill notebooks/extremes/your_data.ipynb report.ipynb -p path prices.csv
# papermill notebooks/extremes/your_data.ipynb report.ipynb -p path claims.xlsx -p kind losses
# ```
#
# Several files are easier to name in a file, passed as `-f portfolio.yaml`:
#
# ```yaml
# path: {Paris: cac.csv, Tokyo: nikkei.csv}
# weights: {Paris: 0.7, Tokyo: 0.3}
# levels: [0.99, 0.999]
# options: {dayfirst: true}
# ```
#
# {doc}`/book/files` lists the forms of file and the `options`. Given no `path`, the notebook takes
# the S&P 500 and the Nasdaq from the `arch` package.

# %% tags=["setup", "remove-cell"]
# Installs the library where it is missing, as on Colab. A mere folder of its name has no origin.
import glob
import importlib.util
import subprocess
import sys

if not getattr(importlib.util.find_spec("bulktail"), "origin", None):
    wheels = glob.glob("bulktail-*.whl")
    assert wheels, "Put the library's wheel here: `pip wheel --no-deps .` makes it in a clone"
    source = f"{wheels[0]}[notebooks]"
    subprocess.check_call([sys.executable, "-m", "pip", "install", source])
    importlib.invalidate_caches()

# %% tags=["parameters"]
path = None  # a file, a list of files, or {name: file}
kind = None  # "prices", "returns", "log returns" or "losses"; None accepts only evident prices
percent = None  # for returns without a % sign: True if 1 means 1%
options = None  # arguments of the file reader, such as {"column": ["Building", "Contents"]}
weights = None  # a list, or {name: weight}; None is equal shares of assets, or the sum of losses
levels = [0.95, 0.99, 0.995]  # of the VaR and ES; rarer ones take longer
confidence = 0.9  # of the intervals
garch = None  # filter the volatility; None does so for 500 or more dated returns
scenarios = 100_000  # rows to write
scenarios_file = None  # a new file; None is scenarios-1.csv or the next, in the working folder
seed = 0

# %% tags=["hide-input"]
import os
import tempfile
from pathlib import Path
from typing import Literal

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scipy.stats as st
from IPython.display import Markdown, display
from matplotlib.dates import ConciseDateFormatter

import bulktail as bt
from bulktail import book, style
from bulktail.book.backtest import backtest, garch_filter
from bulktail.book.dataset import read_dataset
from bulktail.book.outputs import new_file, write_csv
from bulktail.extremes import plots
from bulktail.extremes.fitting import FEWEST_ROWS
from bulktail.extremes.risk.losses import Portfolio
from bulktail.extremes.tables import Layout
from bulktail.extremes.tails import check_confidence
from bulktail.runtime import check_seed, whole_number

book.check_parameters(
    globals(),
    path=str | list[str | dict] | dict[str | int, str | dict] | None,
    kind=Literal["prices", "returns", "log returns", "losses"] | None,
    percent=bool | None,
    options=dict | None,
    weights=float | list[float] | dict[str | int, float] | None,
    levels=float | list[float],
    confidence=float,
    garch=bool | None,
    scenarios=int,
    scenarios_file=str | None,
    seed=int,
)
check_seed(seed)
check_confidence(confidence)
whole_number("scenarios", scenarios, 1)
levels = np.unique(levels).astype(float)
if not (len(levels) and levels[0] >= 0.5 and levels[-1] < 1):
    raise ValueError(f"levels must be from 0.5 to below 1, such as 0.99, not {levels}")
if scenarios_file is not None:
    target = Path(scenarios_file).expanduser()
    if target.exists() or not target.parent.is_dir():
        raise ValueError(f"scenarios_file must be new, in a folder that exists: {scenarios_file!r}")
if path is not None and not os.access(Path(scenarios_file or "").expanduser().parent, os.W_OK):
    raise ValueError("the scenarios cannot be written in this folder: pass another scenarios_file")
style.use_style()

# %% [markdown]
# ## What was read

# %% tags=["hide-input"]
dataset = read_dataset(path, kind, percent, options)
observed = dataset.rows.rename(columns=str)
n, dimension = observed.shape
are_losses = dataset.kind == "losses"
if n < FEWEST_ROWS + 10:
    raise ValueError(f"a fit and its check need {FEWEST_ROWS + 10} rows, and there are {n}")
if scenarios * dimension > 10**8:
    raise ValueError(f"scenarios is at most {10**8 // dimension:,} with {dimension} columns")
can_filter = dataset.dated and not are_losses and n >= 500
if garch and not can_filter:
    raise ValueError("garch needs 500 or more dated prices or returns")

if isinstance(weights, dict):
    weights = {str(name): weight for name, weight in weights.items()}
elif weights is None and are_losses:
    weights = np.ones(dimension)
layout = Layout(observed.columns, flat=False)
weights = Portfolio.checked(weights, "losses", layout, dimension).weights
sign = 1 if are_losses else -1
losses = sign * observed.to_numpy() @ weights

names = pd.Index(map(book.verbatim, observed), name="Name")
# For the CSV of a table, where a bare name could be read as a formula.
numbered = pd.Index([f"{k}: {name}" for k, name in enumerate(observed, 1)], name="column")

# The captions end with these.
about_data = f"The data are {n:,} rows of {'losses' if are_losses else 'returns'} in "
about_data += " and ".join(names) if dimension <= 2 else f"{dimension} columns"
first, last = observed.index[[0, -1]]
about_data += f", from {first:%Y-%m-%d} to {last:%Y-%m-%d}." if dataset.dated else "."
about_portfolio = about_data
if dimension == 2:
    about_portfolio += f" The portfolio's weights are {weights[0]:g} and {weights[1]:g}."

book.table(
    dataset.sources,
    name="your-sources",
    caption=f"The files and headings that were read. {about_data}",
    seed="none",
)
display(Markdown("\n".join(f"- {note}" for note in dataset.notes)))
summary = observed.agg(["min", "median", "max"]).T.set_axis(["Least", "Median", "Most"], axis=1)
summary = summary.assign(Zeros=(observed == 0).sum(), Weight=weights)
book.table(
    summary.set_axis(names),
    ".4g",
    name="your-columns",
    caption=f"Each column's range, and its weight in the portfolio. {about_data}",
    data=summary.set_axis(numbered),
    seed="none",
)

# %% [markdown]
# Returns are simple returns as fractions, so 0.03 is 3%, and every one counts, gain or loss. The
# portfolio's loss is minus their weighted sum, or the weighted sum of your losses. Every figure
# below is for one row's span of time, in the unit of the weights or of your losses.
#
# ## The tails
#
# A tail index $\gamma > 0$ means that the chance of passing $x$ falls as $x^{-1/\gamma}$. From
# $\gamma = 1/2$ there is no variance, and from 1 no mean. The table has Hill's estimate from each
# column's largest 5%. It is positive even for a light tail, so trust it only where the plot is
# level. A column with too few positive values has none.

# %% tags=["hide-input"]
# A generator of log returns never loses more than everything. But it gives a short position an
# infinite ES, so such a portfolio is fitted on simple returns.
of = "losses" if are_losses else "returns" if weights.min() < 0 else "log returns"
data = np.log1p(observed) if of == "log returns" else observed


def short(x):
    if not np.isfinite(x):
        return "" if np.isnan(x) else "infinite"
    return f"{float(f'{x:.3g}'):,.10g}"


def with_interval(figures):
    text = figures.map(short).apply(lambda row: "{} ({} to {})".format(*row), axis=1)
    return text.mask(np.isposinf(figures["low"]), "infinite")


def has_tail(values):
    return (values > 0).sum(axis=0) > max(20, n / 20 + 1)


indices, numbers = pd.DataFrame(index=observed.columns), {}
for side, values in {"Losses": sign * data, "Gains": -sign * data}.items():
    if has_tail(values).any():
        hill = bt.tail_index(values.loc[:, has_tail(values)], "hill", confidence=confidence)
        indices[side], numbers[side] = with_interval(hill), hill.reindex(observed.columns)
interval = f"{100 * confidence:g}% interval"
if not indices.empty:
    book.table(
        indices.fillna("").set_axis(names),
        name="your-tail-indices",
        caption=f"""Hill's estimate of the tail index from each column's largest 5%, with its
        {interval} under a pure power law. {about_data}""",
        data=pd.concat(numbers, axis=1).set_axis(numbered),
        seed="none",
    )

heaviest = np.argsort(-abs(weights), kind="stable")
by_weight = observed.columns[heaviest]
drawn = heaviest[has_tail(sign * data[by_weight])][:6]
if len(drawn):
    fig = plots.hill_plot(sign * data.iloc[:, drawn])
    # The estimate at every k would give back the losses, so the CSV has only a few.
    few = [pd.DataFrame(ax.lines[0].get_xydata()[::20], columns=["k", "index"]) for ax in fig.axes]
    book.figure(
        fig,
        "your-hill-plot",
        caption=f"""Hill's estimate of the tail index from the $k$ largest losses, with its 90%
        band, for up to six columns of most weight. A power tail shows as a level stretch.
        {about_data}""",
        alt="For each column, a line in a grey band against the number of largest losses.",
        withhold=["Hill's estimate", "90% band"],
        data=pd.concat(few, keys=numbered[drawn]).droplevel(1),
        seed="none",
    )

# %% [markdown]
# ## The generator
#
# **The generator treats rows as independent.** It has no memory of calm and stormy spells, so its
# figures are for a day drawn at random from the whole period, not for tomorrow.

# %%
generator = book.cached(bt.fit_generator, data, seed=seed, progress=False)


def generate(rows, seed):
    """Simple returns or losses, as in `observed`."""
    sample = generator.sample(rows, seed=seed)
    if are_losses:
        return sample
    return np.expm1(sample.clip(upper=700)) if of == "log returns" else sample.clip(lower=-1)


# %% tags=["hide-input"]
generated = generate(max(n, min(200_000, 10**7 // dimension)), seed)
comparison = {"Largest gap in the cdf": st.ks_2samp(observed, generated, method="asymp").statistic}
for label, rows in {"data": observed, "generated": generated}.items():
    comparison[f"99% loss, {label}"] = (sign * rows).quantile(0.99).to_numpy()
book.trained(
    pd.DataFrame(comparison, names).map(short),
    name="your-fit",
    caption=f"""The data against {len(generated):,} rows from the default generator: the largest
    gap between their distribution functions (cdf), and each column's 99% loss. {about_data}""",
    data=pd.DataFrame(comparison, numbered),
    seed=seed,
)

if count := int(has_tail(losses)) + (dimension > 1):
    fig, axes = plt.subplots(1, count, squeeze=False)
    captions, alts = ["The default generator against the data."], []
    if has_tail(losses):
        ax = axes[0, 0]
        plots.return_levels(ax, losses, {"Generated": sign * generated.to_numpy() @ weights})
        ax.lines[0].set_label("Observed losses")
        ax.set(xlabel="rarity: one row in", ylabel="portfolio's loss")
        ax.legend()
        captions.append("The portfolio's loss against its rarity, observed and generated.")
        alts.append("Observed losses as points, and a generated curve that goes on past them.")
    if dimension > 1:
        ax, pair = axes[0, -1], by_weight[:2]
        plots.lambda_plot(sign * observed[pair], sign * generated[pair][:20_000], ax)
        ax.set(xlabel="$v$", ylabel=r"$\lambda(v)$", title=plots.plain(" and ".join(pair)))
        ax.legend(loc="best", fontsize=8, handlelength=1.2)
        captions.append(r"""Kendall's $\lambda$ function of the two columns of most weight: 0 if
        they move as one, and the dotted curve if they are independent.""")
        alts.append("Curves of dependence for the data, the generator and independent columns.")
    if count == 2:
        captions[1:] = [f"Left: {captions[1]}", f"Right: {captions[2]}"]
    book.figure(
        fig,
        "your-generator",
        caption=" ".join([*captions, about_portfolio]),
        alt=" ".join(alts),
        withhold=["Observed losses"] if has_tail(losses) else [],
        seed=seed,
    )

# %% [markdown]
# ## Value at risk and expected shortfall
#
# The VaR at 0.99 is the loss passed in one row out of 100, and the ES is the mean loss in those
# rows. The intervals, at `confidence`, include the uncertainty of the fit. They are too narrow if
# large losses come in spells. The data's own figures stand beside them, where at least five rows
# lie beyond the level.

# %%
question = {"level": levels, "weights": weights, "of": of, "seed": seed}
at_risk = generator.value_at_risk(**question, confidence=confidence)
shortfall = generator.expected_shortfall(**question, confidence=confidence)

# %% tags=["hide-input"]
seen_at_risk = np.quantile(losses, levels, method="inverted_cdf")
seen_at_risk[n * (1 - levels) < 4.999] = np.nan
excess = np.maximum(losses[:, None] - seen_at_risk, 0).mean(axis=0)
seen_shortfall = seen_at_risk + excess / (1 - levels)
risk = {
    "VaR": with_interval(at_risk).to_numpy(),
    "VaR in the data": map(short, seen_at_risk),
    "ES": with_interval(shortfall).to_numpy(),
    "ES in the data": map(short, seen_shortfall),
}
numbers = {"VaR": at_risk.assign(data=seen_at_risk), "ES": shortfall.assign(data=seen_shortfall)}
book.trained(
    pd.DataFrame(risk, pd.Index(levels, name="Level")),
    name="your-risk",
    caption=f"""The portfolio's value at risk (VaR) and expected shortfall (ES): by the default
    generator, with its {interval}, and read off the data. {about_portfolio}""",
    data=pd.concat(numbers, axis=1),
    seed=seed,
)

# The generator learns each column and their dependence, so it can miss a portfolio of them.
fewest, most = st.binom.interval(0.99, n, 1 - levels)
passed = losses[:, None] - at_risk["estimate"].to_numpy()
missed = levels[((passed > 0).sum(axis=0) > most) | ((passed >= 0).sum(axis=0) < fewest)]
book.trained(
    f"**At {', '.join(map(str, missed))}, the data contradict the generator's VaR: prefer theirs.**"
    if len(missed)
    else "At each level, the number of rows beyond the VaR is within its 99% binomial range."
)

# %% [markdown]
# ## A check on rows held out
#
# A second generator is fitted without the last quarter of the rows, or without a random quarter if
# they have no dates. A breach is a held-out loss above its VaR.
#
# - **Expected** holds the count at least 19 times in 20, if all rows are independent and alike. For
#   market data, a count outside it often means that one period was calmer than the other.
# - **Loss / ES** is the breaches' mean loss over its forecast. It should be near 1.
# - **Runs, p** is Fisher's test that a breach is no likelier just after another. A small value
#   says that rows are not independent.

# %% tags=["hide-input"]
order = np.arange(n) if dataset.dated else np.random.default_rng(seed).permutation(n)
split = max(n - n // 4, FEWEST_ROWS)
earlier, held_out = data.iloc[order[:split]], losses[order[split:]]


def check(at_risk, shortfall, name, model):
    """Show the backtest of a VaR and an ES at each level, which may vary by row."""
    rows = [
        backtest(held_out, *each, split) for each in zip(levels, at_risk, shortfall, strict=True)
    ]
    table = pd.DataFrame(rows, pd.Index(levels, name="Level"))
    table[["Loss / ES", "Runs, p"]] = table[["Loss / ES", "Runs, p"]].map(short)
    book.trained(
        table if dataset.dated else table.drop(columns="Runs, p"),
        name=name,
        caption=f"""A backtest of {model}, fitted to {split:,} rows and tested on the other
        {n - split:,}. A breach is a loss above the portfolio's value at risk, and the expected
        count is a 95% range. Loss / ES is the breaches' mean loss over the expected shortfall.
        {"A small p says that breaches come in runs." if dataset.dated else ""}
        {about_portfolio}""",
        seed=seed,
    )
    return table


forecasts = {}
try:
    blind = book.cached(bt.fit_generator, earlier, seed=seed, progress=False)
except ValueError as reason:  # A sparse column may have too few losses without the rest.
    book.trained(f"**There is no check.** In the {split:,} rows, {book.verbatim(reason)}.")
else:
    forecasts["Independent rows"] = blind.value_at_risk(**question).to_numpy()
    figures = forecasts["Independent rows"], blind.expected_shortfall(**question)
    held_out_check = check(*figures, "your-held-out", "the default generator")

# %% [markdown]
# ## Tomorrow's risk, by GARCH filtering
#
# Markets have calm and stormy spells. Write the portfolio's loss on day $t$ as
# $\mu + \sigma_t Z_t$, with mean $\mu$ and volatility $\sigma_t$. A GARCH model (generalised
# autoregressive conditional heteroskedasticity) forecasts $\sigma_t$ from earlier days. We take the
# GJR-GARCH(1, 1) of `arch`, in which a loss can raise the volatility more than a gain, and fit the
# generator to the $Z_t$, which are much nearer to independent.
#
# The first table is the same backtest: both models are fitted to the earlier rows, and $\sigma_t$
# then follows the held-out days one at a time. The second is the forecast for the day after the
# data, from all rows. Its intervals leave out the error of $\sigma_t$.


# %% tags=["hide-input"]
def filtered(rows):
    """The mean, the later volatilities and a generator of Z, from the first `rows` losses."""
    mean, volatility = garch_filter(losses, rows)
    residuals = (losses[:rows] - mean) / volatility[:rows]
    shocks = book.cached(bt.fit_generator, residuals, seed=seed, progress=False)
    return mean, volatility[rows:], (shocks.value_at_risk, shocks.expected_shortfall)


if can_filter and garch is not False:
    try:
        mean, volatility, measures = filtered(split)
        daily = [mean + np.outer(measure(levels), volatility[:-1]) for measure in measures]
        forecasts["GARCH"] = daily[0]
        garch_check = check(*daily, "your-garch-held-out", "the generator with a GARCH volatility")

        mean, (volatility,), measures = filtered(n)
        tomorrow = [mean + volatility * each(levels, confidence=confidence) for each in measures]
        keys = ["Next VaR", "Next ES"]
        book.trained(
            pd.concat(map(with_interval, tomorrow), axis=1, keys=keys).rename_axis("Level"),
            name="your-next-day",
            caption=f"""The portfolio's value at risk (VaR) and expected shortfall (ES) for the row
            after the data, by the default generator with a GARCH volatility. The {interval} leaves
            out the error of that volatility. {about_portfolio}""",
            data=pd.concat(tomorrow, axis=1, keys=keys),
            seed=seed,
        )
    except (ArithmeticError, ValueError) as reason:  # Prices that seldom move, for instance.
        book.trained(f"**There is no forecast:** {book.verbatim(reason)}.")
else:
    book.trained("Not run: it needs 500 or more dated prices or returns, and `garch` not False.")

# %% tags=["hide-input"]
when = observed.index[split:] if dataset.dated else np.arange(n - split)
nearest = abs(levels - 0.99).argmin()
fig, ax = plt.subplots()
ax.plot(when, held_out, ".", color=style.TRUTH, markersize=2, label="Held-out loss", zorder=3)
looks = {"Independent rows": (style.OURS, "--"), "GARCH": (style.VERMILION, "-")}
by_row = pd.DataFrame({"mean loss": held_out})
for label, forecast in forecasts.items():
    line, (colour, dashes) = np.broadcast_to(forecast[nearest], n - split), looks[label]
    ax.plot(when, line, color=colour, linestyle=dashes, linewidth=1.1, label=label)
    by_row[f"{label}, mean VaR"], by_row[f"{label}, share breached"] = line, held_out > line
ax.set(xlabel="date" if dataset.dated else "row held out", ylabel="portfolio's loss")
if dataset.dated:
    ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
fig.legend(loc="outside upper center", ncols=3, title=f"VaR at {levels[nearest]:g}")

# A daily GARCH forecast would give back the losses too, so the CSV has only means over long spans.
fifths = pd.Index(1 + 5 * np.arange(n - split) // (n - split), name="fifth of the held-out rows")
book.figure(
    fig,
    "your-backtest",
    caption=f"""The portfolio's losses in {n - split:,} rows held out. A line is the value at risk
    (VaR) at {levels[nearest]:g} of a default generator fitted without them: level where it takes
    rows as independent, and moving where it has a GARCH volatility. A point above a line is a
    breach. {about_portfolio}""",
    alt="Losses as scattered points, under a level line. A GARCH line, if any, rises after large "
    "losses and falls in calm spells.",
    withhold=["Held-out loss", *forecasts.keys() & {"GARCH"}],
    data=by_row.groupby(fifths).mean(),
    seed=seed,
)

# %% [markdown]
# ## Scenarios
#
# Each row of the file is one independent draw from the first generator, unfiltered: simple returns
# as fractions, or losses in your unit. No file is ever replaced. The example's scenarios are kept
# only if `scenarios_file` is given.

# %%
with tempfile.TemporaryDirectory() as scratch:
    if scenarios_file is None:
        target = new_file(Path(scratch if path is None else "."), "scenarios", ".csv")
    write_csv(generate(scenarios, seed + 1), target)
book.trained(f"{book.verbatim(target.name)} has {scenarios:,} scenarios.")

# %% [markdown]
# ## Exercises
#
# **1.** Run the example with `-y "weights: [1, -1]"`: long one index, and short the other. Why is
# the VaR so much less than the sum of the two positions' own?
#
# ```{dropdown} Solution
# The indices fall together, as the $\lambda$ plot shows, so one position's gain offsets most of the
# other's loss. Such a VaR rests on the dependence more than on either tail, and is the hardest for
# a generator: compare it with the data's own.
# ```
#
# **2.** Suppose that your held-out check finds too few breaches. Is the generator's tail too heavy?
#
# ```{dropdown} Solution
# Not if its VaR agrees with the data's own over the whole period. Then the held-out rows were
# calmer than the rest, and the GARCH backtest, which follows the volatility, should do better.
# ```
