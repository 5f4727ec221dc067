"""Draws a Markdown table, for readers who want it as a PNG or a PDF."""

import re

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

_ROW, _GAP = 0.26, 0.22  # inches


def draw_table(markdown: str) -> Figure:
    heading, rule, *body = (re.split(r"(?<!\\)\|", line)[1:-1] for line in markdown.splitlines())
    rows, sides = [heading, *body], ["left" if ":-" in mark else "right" for mark in rule]
    fig = Figure(dpi=160, layout="none")
    renderer, inches = FigureCanvasAgg(fig).get_renderer(), fig.dpi_scale_trans
    start = 0.0
    for column, side in zip(zip(*rows, strict=True), sides, strict=True):
        texts = [
            fig.text(0, 0, _plain(cell), size=9, ha=side, transform=inches, weight=_weight(cell))
            for cell in column
        ]
        width = max(text.get_window_extent(renderer).width for text in texts) / fig.dpi
        for row, text in enumerate(texts):
            text.set_position((start + width * (side == "right"), _ROW * (len(rows) - row - 0.68)))
        start += width + _GAP
    fig.set_size_inches(start - _GAP, _ROW * len(rows))
    for height in _ROW * np.array([0, len(body), len(rows)]):
        fig.add_artist(Line2D([0, start - _GAP], [height] * 2, c="k", lw=0.7, transform=inches))
    return fig


def _plain(cell: str) -> str:
    cell = re.sub(r"(`+) ?(.*?) ?\1", lambda code: code[2].replace("$", r"\$"), cell.strip())
    return cell.replace("**", "").replace(r"\|", "|")


def _weight(cell: str) -> str:
    return "bold" if cell.strip().startswith("**") else "normal"
