"""What a fit assumed, as a table with a column for each column of the data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bulktail.extremes.margins import Margin
from bulktail.extremes.record import Record


def summarise(
    record: Record, margins: Sequence[Margin], others: Mapping[str, Any], columns: pd.Index
) -> pd.DataFrame:
    """`others` are further rows. NaN stands for what does not apply."""
    rows: dict[str, Any] = {"rows used": record.counts}
    if any(record.last_dates):
        rows |= {"last date": record.last_dates, "rows a year": record.per_year.round(1)}
    rows |= pd.DataFrame(map(_assumed, margins)).to_dict("list") | dict(others)
    if any(record.notes):
        rows["note"] = record.notes
    return pd.DataFrame(rows, columns).astype(object).T


def _assumed(margin: Margin) -> dict[str, Any]:
    arrays, facts = margin.arrays, {}
    levels, values = arrays["levels"], arrays["values"]
    for side, start in {"lower": values[0], "upper": values[-1]}.items():
        has_tail = f"{side}.depths" in arrays
        bound = 0.0 if arrays.get(f"{side}.nears_zero") else np.nan
        facts[f"{side} cap"] = bound if has_tail else start
        facts[f"{side} tail starts at"] = start if has_tail else np.nan
    # An atom is a level stretch of the quantile function.
    stretches = pd.Series(levels).groupby(values)
    masses = stretches.max() - stretches.min()
    atoms = masses[masses * arrays["rows"] > 1.5]
    return facts | {
        "upper tail index": margin.index,
        "rounded to": margin.grid.step if margin.grid else np.nan,
        "atoms": len(atoms),
        "largest atom": atoms.idxmax() if len(atoms) else np.nan,
        "its probability": atoms.max(),
    }
