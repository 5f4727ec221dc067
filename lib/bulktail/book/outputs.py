"""Figures, tables and trained results, as plain outputs that any Jupyter front end shows."""

import base64
import csv
import io
import itertools
import os
import re
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

# nbval is told to ignore what follows this mark, which Markdown does not show.
NOT_COMPARED = "<!-- not compared -->"

# Keys in an output's metadata, from which the pipeline makes a numbered figure.
FIGURE = "bulktail_figure"
CAPTION = "bulktail_caption"


def figure(fig: Figure, name: str, *, caption: str, alt: str) -> None:
    """Show and close `fig`. `name` is its label throughout the book; `caption` is Markdown."""
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        raise ValueError(f"a figure's name is lower-case words joined by hyphens, not {name!r}")
    caption, alt = " ".join(caption.split()), " ".join(alt.split())
    if not caption or not alt:
        raise ValueError(f"the figure {name!r} needs both a caption and alt text")
    png = io.BytesIO()
    fig.savefig(png, format="png", bbox_inches="tight", metadata={"Software": None})
    plt.close(fig)
    _show(
        {"image/png": base64.b64encode(png.getvalue()).decode(), "text/plain": f"<Figure {name}>"},
        {FIGURE: {"name": name, "caption": caption, "alt": alt}},
    )
    _show({"text/markdown": f"{NOT_COMPARED}\n\n{caption}"}, {CAPTION: name})


def table(values: pd.DataFrame | pd.Series, floats: str = ".3f") -> None:
    """Show a table of deterministic numbers, which nbval compares as rounded by `floats`."""
    _show({"text/markdown": _markdown_table(values, floats)})


def trained(result: str | pd.DataFrame | pd.Series, floats: str = ".3g") -> None:
    """Show Markdown text or a table whose digits depend on training. nbval ignores them."""
    text = result if isinstance(result, str) else _markdown_table(result, floats)
    _show({"text/markdown": f"{NOT_COMPARED}\n\n{text}"})


def verbatim(value: object) -> str:
    """A reader's text, such as a column's name, as Markdown that shows it and does nothing else."""
    # A code span, because MathJax would still typeset what backslashes had hidden from Markdown.
    text = " ".join("".join(c if c.isprintable() else " " for c in str(value)).split())
    # In a table, a backslash would cancel the escape of a bar that follows it.
    text = text.replace("\\|", "\\\N{ZERO WIDTH SPACE}|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if text else ""


def write_csv(values: pd.DataFrame, path: Path) -> None:
    """Write numbers to a new file, under headings that a spreadsheet will not run as formulas."""
    # Where the list separator is a semicolon, a spreadsheet starts a new cell after one.
    names = [re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[-+=@])", r"\1'", str(name)) for name in values]
    file = path.open("x", encoding="utf-8-sig", newline="")  # The mark tells Excel the encoding.
    try:
        with file:
            csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow(names)
            values.to_csv(
                file, header=False, index=False, float_format="%.10g", lineterminator="\n"
            )
    except BaseException:
        path.unlink()
        raise


def new_file(folder: Path, stem: str, suffix: str) -> Path:
    """The first of `stem-1`, `stem-2` and so on that `folder` does not hold."""
    files = (folder / f"{stem}-{number}{suffix}" for number in itertools.count(1))
    return next(file for file in files if not os.path.lexists(file))


def _show(data: dict[str, str], metadata: dict[str, Any] | None = None) -> None:
    display(data, raw=True, metadata=metadata or {})


def _markdown_table(values: pd.DataFrame | pd.Series, floats: str) -> str:
    """Markdown rather than pandas' HTML, so that labels may hold formulas."""
    if not isinstance(values, pd.DataFrame | pd.Series):
        raise TypeError(f"a table is a DataFrame or a Series, not a {type(values).__name__}")
    frame = values.to_frame(values.name or "") if isinstance(values, pd.Series) else values

    def entry(value: object) -> str:
        return _label(format(value, floats) if isinstance(value, float | np.floating) else value)

    rows = [[entry(value) for value in row] for row in frame.itertuples(index=False)]
    header = [_label(column) for column in frame.columns]
    rule = ["--:"] * len(header)
    if frame.index.name is not None or not isinstance(frame.index, pd.RangeIndex):
        rows = [[_label(label), *row] for label, row in zip(frame.index, rows, strict=True)]
        header, rule = [_label(tuple(frame.index.names)), *header], [":--", *rule]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _label(value: object) -> str:
    parts = value if isinstance(value, tuple) else (value,)
    text = ", ".join(str(part) for part in parts if part is not None and str(part))
    return " ".join(text.split()).replace("|", r"\|")
