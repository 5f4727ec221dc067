"""What the remedies read from the data's columns before training."""

import numpy as np

from bulktail.extremes.tables import Layout
from bulktail.extremes.tails import tail_index

#: In interquartile ranges. Further out, the bulk is lost beside such a value in single precision.
FARTHEST = 1e8
_LIGHTEST_INDEX = 0.02
#: In interquartile ranges. A zero further than this from the median is no natural origin.
_NEAR_ZERO = 5


def robust_units(values: np.ndarray) -> dict[str, np.ndarray]:
    """Each column's median, its interquartile range, and its sign if it has only one."""
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
    sign = 1.0 * (values >= 0).all(axis=0) - (values <= 0).all(axis=0)
    return {"centre": median, "spread": high - low, "sign": sign}


def hill_indices(values: np.ndarray) -> np.ndarray:
    """Hill's estimate for each column, from its n^0.6 values furthest from zero or the median."""
    units = robust_units(values)
    # Measured from a distant zero, any tail would look light.
    shifted = (units["sign"] == 0) | (abs(units["centre"]) > _NEAR_ZERO * units["spread"])
    distances = abs(values - np.where(shifted, units["centre"], 0))
    return np.maximum(tail_index(distances, "hill", 1 - len(values) ** -0.4), _LIGHTEST_INDEX)


def refuse(failing: np.ndarray, layout: Layout, reason: str) -> None:
    """Raise an error that names the first column marked in `failing`, if there is one."""
    if failing.any():
        raise ValueError(f"{layout.column(int(failing.argmax()))} {reason}")
