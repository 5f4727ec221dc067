"""Closing prices from stooq's bulk files and from CSV files with a date and a close."""

import os
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bulktail.storage import FilePath

_PRICE_HEADINGS = ("adjclose", "adjustedclose", "close")  # The first one present is read.
_ASSET_HEADINGS = ("ticker", "symbol")
_MISSING = ("", ".", "-", "null", "na", "n/a", "#n/a", "nan")
_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_TIME_OF_DAY = r"[ T]\d\d?:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?$"
_DATE_FORMS = {
    "%Y%m%d": r"\d{8}",
    "%Y-%m-%d": r"\d{4}-\d\d?-\d\d?",
    "%m-%d-%Y": r"\d\d?-\d\d?-\d{4}",
    "%d-%m-%Y": r"\d\d?-\d\d?-\d{4}",
}


def read_prices(files: FilePath | Iterable[FilePath] | Mapping[Any, FilePath]) -> pd.DataFrame:
    """A column of closes for each file, on the union of their dates, with NaN for a gap.

    Columns are named by a mapping's keys, or else by the files' stems. `Adj Close` wins over
    `Close`. `attrs["sources"][name]` records what was read and which lines were dropped.
    """
    paths = _named_paths(files)
    closes, records = zip(*map(_read_file, paths.values()), strict=True)
    prices = pd.concat(closes, axis=1, ignore_index=True, sort=True)
    prices.columns = pd.Index(list(paths))
    prices.attrs["sources"] = dict(zip(paths, records, strict=True))
    return prices


def _named_paths(files: Any) -> dict[Hashable, Path]:
    if isinstance(files, str | os.PathLike) or not isinstance(files, Iterable):
        files = [files]
    given = list(files.values() if isinstance(files, Mapping) else files)
    if not given:
        raise ValueError("read_prices was given no files")
    if not all(isinstance(path, str | os.PathLike) for path in given):
        raise TypeError("read_prices takes a path, a list of paths or a mapping of names to paths")
    paths = [Path(path).expanduser() for path in given]
    names = list(files) if isinstance(files, Mapping) else [path.stem for path in paths]
    if len(set(names)) < len(names):
        raise ValueError(
            f"two files would both be named {max(names, key=names.count)!r}: "
            "pass a mapping of names to paths"
        )
    return dict(zip(names, paths, strict=True))


def _read_file(path: Path) -> tuple[pd.Series, dict[str, Any]]:
    headings, cells = _read_cells(path)
    date_column = _find(path, headings, ["date"])
    price_column = _find(path, headings, _PRICE_HEADINGS)
    for column in headings.index[_plain(headings).isin(_ASSET_HEADINGS)]:
        assets = sorted(set(cells[column]) - {""})
        if len(assets) > 1:
            raise ValueError(f"{path} holds several assets ({assets[:3]}): give each its own file")

    blank = (cells == "").all(axis=1)
    missing = ~blank & cells[price_column].str.lower().isin(_MISSING)
    if (blank | missing).all():
        raise ValueError(f"{path} has no prices under {headings[price_column]!r}")
    dates, date_format = _parse_dates(path, cells.loc[~blank, date_column])
    closes = _parse_prices(path, cells.loc[~blank & ~missing, price_column])
    rows = pd.DataFrame({"Date": dates[closes.index], "close": closes})
    repeated = rows.duplicated()
    rows = rows[~repeated]
    _refuse_first(
        path,
        cells.loc[rows.index, date_column],
        rows["Date"].duplicated(),
        "appears twice with different prices: keep one row a day",
    )
    series = rows.set_index("Date")["close"].sort_index()
    return series, {
        "file": str(path),
        "date_column": headings[date_column],
        "date_format": date_format,
        "price_column": headings[price_column],
        "rows": len(series),
        "first": f"{series.index[0]:%Y-%m-%d}",
        "last": f"{series.index[-1]:%Y-%m-%d}",
        "dropped_lines": {
            # As text: pandas deep-copies attrs in every operation, which is slow for long lists.
            reason: " ".join(map(str, lines.index[lines]))
            for reason, lines in {"blank": blank, "no price": missing, "repeat": repeated}.items()
            if lines.any()
        },
    }


def _read_cells(path: Path) -> tuple[pd.Series, pd.DataFrame]:
    """The header, and the other rows as text, indexed by their line numbers."""
    if not path.is_file():
        raise FileNotFoundError(f"there is no file at {path}")
    try:
        # With no header declared, pandas refuses a long row instead of shifting its cells.
        cells = pd.read_csv(path, header=None, dtype=str, na_filter=False, skip_blank_lines=False)
    except ValueError as error:
        raise ValueError(
            f"{path} is not a comma-separated UTF-8 table with its header on the first line "
            f"({str(error).strip()}): save it as one"
        ) from error
    cells = cells.fillna("").apply(lambda column: column.str.strip())
    cells.index += 1
    return cells.iloc[0], cells.iloc[1:]


def _plain(headings: pd.Series) -> pd.Series:
    return headings.str.lower().str.replace(r"[\s<>_.*]", "", regex=True)


def _find(path: Path, headings: pd.Series, wanted: Iterable[str]) -> int:
    for heading in wanted:
        matches = headings.index[_plain(headings) == heading]
        if len(matches) > 1:
            raise ValueError(
                f"{path} has {len(matches)} columns headed {headings[matches[0]]!r}: keep one"
            )
        if len(matches) == 1:
            return matches[0]
    raise ValueError(
        f"{path} needs a comma-separated header with 'Date' and 'Close' or 'Adj Close' on its "
        f"first line, which reads {headings.tolist()[:12]}"
    )


def _parse_dates(path: Path, cells: pd.Series) -> tuple[pd.Series, str]:
    """The dates as written, whatever time follows them, in the one form that fits every row."""
    days = cells.str.replace(_TIME_OF_DAY, "", regex=True).str.replace(r"[/.]", "-", regex=True)
    readings = {
        form: pd.to_datetime(days.where(days.str.fullmatch(shape)), format=form, errors="coerce")
        for form, shape in _DATE_FORMS.items()
    }
    best, runner_up, *_ = sorted(readings, key=lambda form: readings[form].isna().sum())
    dates, others = readings[best], readings[runner_up]
    advice = "write the dates as 2020-01-31"
    _refuse_first(path, cells, dates.isna(), f"is not a date in a form that is read: {advice}")
    if others.notna().all():
        _refuse_first(path, cells, dates != others, f"could be day or month first: {advice}")
    return dates, best


def _parse_prices(path: Path, cells: pd.Series) -> pd.Series:
    advice = "is not a number: write prices as 1234.5, with no separator or currency sign"
    _refuse_first(path, cells, ~cells.str.fullmatch(_NUMBER), advice)
    prices = cells.astype(float)
    usable = np.isfinite(prices) & (prices > 0)
    _refuse_first(path, cells, ~usable, "is not a positive price: correct it, or empty the cell")
    return prices


def _refuse_first(path: Path, cells: pd.Series, wrong: pd.Series, why: str) -> None:
    if wrong.any():
        line = wrong.idxmax()
        raise ValueError(f"{path}, line {line}: {cells[line]!r} {why}")
