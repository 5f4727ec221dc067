"""Where a table's header is, and what each column holds, judged from the first lines."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pandas as pd

from bulktail.extremes.files.dates import is_date
from bulktail.extremes.files.numbers import ANY_CASE_MISSING, DASHES, is_number
from bulktail.extremes.files.source import Source

EMPTY, GAP, TEXT, NUMBER, DATE = range(5)


class Header(NamedTuple):
    lines: list[int]
    headings: list[tuple[str, ...]]  # For each column, its cell on each line of the header.
    kinds: list[int]

    @property
    def start(self) -> int:
        return max(self.lines, default=0) + 1


def words(heading: str) -> list[str]:
    """A heading without its case, accents and punctuation."""
    letters = (c for c in unicodedata.normalize("NFKD", heading) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", "".join(letters).lower())


def kinds_of(cells: pd.DataFrame) -> pd.DataFrame:
    kinds = np.frompyfunc(_kind, 1, 1)(cells.to_numpy(dtype=object))
    return pd.DataFrame(kinds.astype(int), cells.index)


def _kind(cell: object) -> int:
    text = str(cell).strip()
    if text.lower() in ANY_CASE_MISSING or text in DASHES:
        return GAP if text else EMPTY
    return NUMBER if is_number(text) else DATE if is_date(text) else TEXT


def holds_values(kinds: pd.DataFrame) -> pd.Series:
    return (kinds >= NUMBER).any(axis=1)


def find_header(source: Source, head: pd.DataFrame) -> Header:
    """The fullest line above the first one that looks like the rest of the table."""
    kinds, head = kinds_of(head), head.map(lambda cell: " ".join(str(cell).split()))
    rows = kinds[holds_values(kinds) & (kinds.index > (source.header or 0))]
    if rows.empty:
        source.refuse(
            "no rows of numbers were found: if it has some, pass the right separator=, or the "
            "header's line as header="
        )
    usual = np.array([_usual(column) for column in rows.to_numpy()[len(rows) // 2 :].T])
    if source.header is None:
        lines = _header_lines(source, head, kinds, usual)
    else:
        lines = [source.header] if source.header in head.index else []
    text = head.loc[lines[:2]].astype(object)
    if len(text) == 2:  # A merged cell gives its text only once.
        text.iloc[0] = text.iloc[0].mask((text.iloc[0] == "") & (text.iloc[1] != "")).ffill()
        index = head.loc[lines[2]]
        text.loc[lines[0], index != ""], text.loc[lines[1], index != ""] = "", max(index)
    return Header(lines, [tuple(filter(None, text[k])) for k in text], usual.tolist())


def _usual(kinds: np.ndarray) -> int:
    """Leans to numbers, so that a column with many bad cells is refused instead of left out."""
    texts, numbers, dates = np.bincount(kinds, minlength=5)[TEXT:]
    if numbers + dates == 0 or texts > 4 * (numbers + dates):
        return TEXT if texts else EMPTY
    return DATE if dates > numbers else NUMBER


def _header_lines(
    source: Source, head: pd.DataFrame, kinds: pd.DataFrame, usual: np.ndarray
) -> list[int]:
    values = kinds.loc[:, usual >= NUMBER]
    agree = (values == usual[usual >= NUMBER]).sum(axis=1)
    like_data = ~(values == TEXT).any(axis=1) & (agree >= min(2, agree.max()))
    first = (like_data if like_data.any() else agree).idxmax()
    above = kinds.loc[: first - 1]
    # A line with a date in its place is data, however bad its other cells.
    above = above[(above == TEXT).any(axis=1) & ~(above.loc[:, usual == DATE] == DATE).any(axis=1)]
    if above.empty:
        if all(cell.isdigit() and not is_date(cell) for cell in head.loc[first] if cell):
            why = f"these could be headings or data: pass header={first}, or header=0 for none"
            source.refuse(why, first)
        return []
    filled = (above > EMPTY).sum(axis=1)
    # pandas and yfinance write two lines of headings, then a line that names only the index.
    names_index = filled.iloc[-1] == 1 and (above.iloc[-1][usual == DATE] == TEXT).any()
    if names_index and (filled.iloc[-3:-1] > 1).sum() == 2:
        return above.index[-3:].tolist()
    texts = (above == TEXT).sum(axis=1)
    line = max(above.index, key=lambda line: (filled[line], texts[line], line))
    # Under a heading, a first row such as "about 5" or "#VALUE!" would pass for the heading.
    suspect = all(re.search(r"\d|^#", cell) for cell in head.loc[line, usual == NUMBER])
    if suspect and filled.get(line - 1) == filled[line]:
        why = f"these could be headings or data: pass header={line} or header={line - 1}"
        source.refuse(why, line)
    return [line]
