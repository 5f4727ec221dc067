"""The book's figure style, on Okabe and Ito's colour-blind-safe palette."""

import matplotlib as mpl
from cycler import cycler

BLACK = "#000000"
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
VERMILION = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
GREY = "#999999"

# A method has one colour throughout the book.
TRUTH = BLACK  # the data, or an exact or reference solution
OURS = BLUE  # the library's default network or generator
SOURCE = ORANGE  # a source's method: the tanh networks, EV-GAN
BASELINE = GREEN  # the classical method: Monte Carlo, a Pareto fit, a vine
PLAIN = PURPLE  # the plain GAN


def use_style() -> None:
    """Give every later matplotlib figure the book's look."""
    mpl.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY]),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 10,
            "figure.constrained_layout.use": True,
            "figure.dpi": 130,
            "figure.figsize": (7.5, 3.2),
            "font.size": 9.5,
            "image.cmap": "viridis",
            "legend.frameon": False,
            "lines.linewidth": 1.6,
            # Journals refuse the default, Type 3 fonts.
            "pdf.fonttype": 42,
        }
    )
