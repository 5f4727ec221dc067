"""Plain tables of losses or returns, in which every row counts and dates are optional."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bulktail.extremes.files.header import words
from bulktail.extremes.files.joining import Column, describe, join, one_a_day, split_assets
from bulktail.extremes.files.sheet import Sheet
from bulktail.extremes.files.source import Files, Source, named_sources

_SUMMARIES = (["total"], ["totals"], ["grand", "total"], ["sum"], ["average"], ["mean"])


def read_table(files: Files, **options: Any) -> pd.DataFrame:
    """Every column of numbers, with NaN for a gap, in order of date if there are dates.

    It takes the files and options of `read_prices`, and keeps the same record. Numbers may have
    any sign, and a date may repeat. Several files are joined on their dates, which then may not.
    """
    sources = named_sources(files, options)
    joined = len(sources) > 1
    columns = {name: _read(source, joined) for name, source in sources.items()}
    return join(columns, name_by_file=joined or isinstance(files, Mapping))


def _read(source: Source, joined: bool) -> list[Column]:
    sheet = Sheet(source)
    numbers = sheet.read([sheet.find(name, "column") for name in source.column] or sheet.numeric())
    if numbers.isna().all(axis=None):
        source.refuse(f"there are no numbers under {list(source.column) or sheet.names[:40]}")
    _refuse_summary(sheet, numbers)
    parts = split_assets(sheet, numbers)
    joined |= len(parts) > numbers.shape[1]
    if joined and sheet.date is None:
        source.refuse(
            "rows of several files or assets are matched by date, and it has no dates: pass "
            "date_column=, or put the columns side by side in one file"
        )
    columns = []
    for name, k, values in parts:
        if values.isna().all():
            source.refuse(f"there are no numbers for {name!r}: choose the others with column=")
        dropped: dict = {}
        if joined or (source.repeats and sheet.date is not None):
            values, dropped = one_a_day(sheet, k, values, "value")
        elif sheet.date is None:
            values = values.reset_index(drop=True)
        else:
            values = values.set_axis(pd.DatetimeIndex(sheet.days, name="Date"))
            newest_first = values.index[0] > values.index[-1]
            values = values.iloc[:: -1 if newest_first else 1].sort_index(kind="stable")
        columns.append(Column(name, values, describe(sheet, k, values, dropped)))
    return columns


def _refuse_summary(sheet: Sheet, numbers: pd.DataFrame) -> None:
    """A row of totals would pass for the largest loss."""
    if sheet.date is not None:  # Such a row has no date, and is refused for that.
        return
    sums, enough = numbers.sum().to_numpy(), (numbers.fillna(0) != 0).any(axis=1).sum() > 10
    for line in numbers.index[-5:]:
        row = numbers.loc[line].to_numpy()
        rest = sums - numbers.loc[line:].sum().to_numpy()
        agrees = np.isclose(row, rest, rtol=1e-4, atol=0)[~np.isnan(row)]
        adds_up = enough and agrees.all() and np.nansum(abs(row)) > 0
        # A label that other rows share, such as "average", is a category.
        labelled = any(
            words(str(cell)) in _SUMMARIES and (sheet.cells[k] == cell).sum() == 1
            for k, cell in sheet.cells.loc[line].items()
        )
        if adds_up or labelled:
            sheet.source.refuse(f"this row sums up the others: pass skip_lines=[{line}]", line)
