"""The two pictures of a tail that the chapters share."""

import math
from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from numpy.typing import ArrayLike

from bulktail.extremes.tails import log_qq
from bulktail.style import BLACK, BLUE, ORANGE

COLOURS = {"Data": BLACK, "GAN": BLUE, "EV-GAN": ORANGE}
_FEWEST_BEYOND = 10


def log_qq_panels(
    data: pd.DataFrame, samples: Mapping[str, pd.DataFrame], level: float = 0.95
) -> Figure:
    """A log quantile-quantile plot for each column of the data.

    Each long sample is cut into samples of the data's size, drawn as their median and 90% band.
    """
    n, columns = data.shape
    across = min(columns, 3)
    down = math.ceil(columns / across)
    figure, grid = plt.subplots(down, across, figsize=(7.5, 0.7 + 2.2 * down), squeeze=False)
    for ax, label in zip(grid.flat, data.columns, strict=False):
        positions, logs = log_qq(data[label], level)
        ax.plot(positions, logs, "o", color=BLACK, ms=3, label="Data", zorder=3)
        for name, sample in samples.items():
            histories = sample[label].to_numpy()[: len(sample) // n * n].reshape(-1, n).T
            low, median, high = np.quantile(log_qq(histories, level)[1], [0.05, 0.5, 0.95], axis=1)
            (line,) = ax.plot(positions, median, color=COLOURS.get(name), label=name)
            ax.fill_between(positions, low, high, color=line.get_color(), alpha=0.2, lw=0)
        ax.set(title=label, xlabel=r"$\log((n+1)/i)$")
    for ax in grid.flat[columns:]:
        ax.remove()
    for ax in grid[:, 0]:
        ax.set_ylabel(r"$\log X_{(n-i+1)}$")
    grid[0, 0].legend(loc="upper left")
    return figure


def return_levels(ax: Axes, data: ArrayLike, samples: Mapping[str, ArrayLike]) -> None:
    """On log axes, the value passed once in so many rows: the data's points, a curve a sample."""
    largest = np.sort(data)[::-1]
    rarity = (len(largest) + 1) / np.arange(1, len(largest) + 1)
    shown = rarity >= 5
    ax.loglog(rarity[shown], largest[shown], "o", color=BLACK, ms=2.5, label="Data", zorder=3)
    for name, sample in samples.items():
        values = np.asarray(sample)
        grid = np.geomspace(5, len(values) / _FEWEST_BEYOND, 60)
        ax.loglog(grid, np.quantile(values, 1 - 1 / grid), color=COLOURS.get(name), label=name)
    low, high = ax.get_ylim()
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.yaxis.set_minor_formatter(NullFormatter())
