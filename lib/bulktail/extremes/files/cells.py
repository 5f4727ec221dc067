"""A text file or a workbook as a grid of cells, indexed by line number. pandas does the parsing."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import pandas as pd

from bulktail.extremes.files.header import holds_values, kinds_of
from bulktail.extremes.files.numbers import MISSING, is_number
from bulktail.extremes.files.source import Source

MAX_BYTES = 250_000_000
MAX_CELLS = 50_000_000
MAX_COLUMNS = 2_000
_HEAD = 120  # The lines from which the layout is judged.


class TextFile:
    def __init__(self, source: Source) -> None:
        self.source = source
        with _decoding(source), source.path.open(encoding=source.encoding) as file:
            self.lines = list(islice(file, _HEAD + (source.header or 0)))
        if any("\0" in line for line in self.lines):
            source.refuse("this is not UTF-8 text: pass its encoding=, such as 'utf-16-le'")
        self.separator = source.separator or self._find_separator()
        self.head = self._split(self.separator)
        self.form = {"separator": self.separator}

    def body(self, start: int, text_columns: list[int], decimal: str | None) -> pd.DataFrame:
        """The lines from `start`. Given `decimal`, a column of plain numbers comes as numbers."""
        width, skipped = self.head.shape[1], list(self.source.skip_lines)
        numeric = [k for k in range(width) if decimal and k not in text_columns]
        cells = self._read(
            self.separator,
            width,
            skiprows={*range(start - 1), *(line - 1 for line in skipped)},
            nrows=MAX_CELLS // width + 1,
            dtype={k: object for k in range(width) if k not in numeric},
            na_values=dict.fromkeys(numeric, MISSING),
            decimal=decimal or ".",
        )
        if cells.size > MAX_CELLS:
            self.source.refuse(f"it has more than {MAX_CELLS:,} cells, the most that are read")
        lines = pd.RangeIndex(start, start + len(cells) + len(skipped)).difference(skipped)
        return cells.set_axis(lines[: len(cells)])

    def _find_separator(self) -> str:
        """Commas come last, since numbers and dates have commas in them."""
        rows = {}
        for mark in "\t;|,":
            marked = [k for k, line in enumerate(self.lines, start=1) if mark in line]
            kinds = kinds_of(self._split(mark)) if marked else pd.DataFrame()
            rows[mark] = holds_values(kinds[kinds.index.isin(marked)]).sum()
        words = [line for line in self.lines if line.strip() and not is_number(line)]
        if words and not any("," in line for line in words) and not rows["\t"] + rows["|"]:
            return ";"  # One column, under a heading: any comma is part of a number.
        return next((mark for mark in rows if 2 * rows[mark] > max(rows.values())), ",")

    def _split(self, separator: str) -> pd.DataFrame:
        width = 1 + max((line.count(separator) for line in self.lines), default=0)
        check_width(self.source, width // 2)  # Quoted numbers may double the count.
        cells = self._read(separator, width, nrows=len(self.lines), dtype=object)
        cells.index += 1
        return cells.drop(list(self.source.skip_lines), errors="ignore")

    def _read(self, separator: str, width: int, **options: Any) -> pd.DataFrame:
        # With every column named, pandas refuses a long row instead of shifting or cutting it.
        with _decoding(self.source):
            return pd.read_csv(
                self.source.path,
                sep=separator,
                names=range(width),
                encoding=self.source.encoding,
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                compression=None,
                **options,
            )


class Workbook:
    separator = None

    def __init__(self, source: Source) -> None:
        try:
            with zipfile.ZipFile(source.path) as archive:
                _check_size(source, sum(part.file_size for part in archive.infolist()))
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # About styles.
                sheets = pd.read_excel(
                    source.path, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
                )
        except (zipfile.BadZipFile, KeyError, OSError) as error:
            source.refuse(f"this is not a whole, unlocked .xlsx workbook ({error}): save it again")
        tables = [
            name for name in sheets if holds_values(kinds_of(sheets[name][:_HEAD])).sum() > 1
        ] or list(sheets)
        if source.sheet not in sheets and (source.sheet is not None or len(tables) > 1):
            source.refuse(f"choose one of its sheets, {list(sheets)}, with sheet=")
        self.form = {"sheet": source.sheet or tables[0]}
        cells = sheets[self.form["sheet"]].fillna("#N/A")
        cells.index += 1
        self.cells = cells.drop(list(source.skip_lines), errors="ignore")
        self.head = self.cells[: _HEAD + (source.header or 0)]

    def body(self, start: int, text_columns: list[int], decimal: str | None) -> pd.DataFrame:
        return self.cells.loc[start:].astype(dict.fromkeys(text_columns, str)).astype(object)


def open_cells(source: Source) -> TextFile | Workbook:
    suffix = source.path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".gz", ".parquet"):
        source.refuse(f"a {suffix} file is not read: save or unpack it as .csv or .xlsx")
    _check_size(source, source.path.stat().st_size)
    return Workbook(source) if suffix in (".xlsx", ".xlsm") else TextFile(source)


def check_width(source: Source, columns: int) -> None:
    if columns > MAX_COLUMNS:
        source.refuse(f"it has more than {MAX_COLUMNS:,} columns or assets, the most that are read")


def _check_size(source: Source, size: int) -> None:
    if size > MAX_BYTES:
        source.refuse(
            f"it holds {size / 1e6:,.0f} MB, and a file is read whole, up to "
            f"{MAX_BYTES / 1e6:.0f} MB: keep only the rows and columns that you need"
        )


@contextmanager
def _decoding(source: Source) -> Iterator[None]:
    try:
        yield
    except (UnicodeError, LookupError) as error:
        source.refuse(
            f"this is not {source.encoding.upper().removesuffix('-SIG')} text ({error}): pass its "
            "encoding=, such as 'cp1252' for Excel's CSV or 'utf-16' for its Unicode text"
        )
    except pd.errors.ParserError as error:
        source.refuse(
            f"{str(error).rpartition('error: ')[2].strip()}: correct that line, or pass "
            "skip_lines= or the right separator="
        )
