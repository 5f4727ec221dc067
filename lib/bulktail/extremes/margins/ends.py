"""Fit one column: how each of its ends goes on, and the knots of the bulk between them."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr, ndtri

from bulktail.extremes.margins.grid import Grid
from bulktail.extremes.margins.posterior import fit_tail
from bulktail.extremes.margins.ties import Runs
from bulktail.extremes.margins.zero import bounded_by_zero

FEWEST_FOR_TAIL = 20
SIDES = {"lower": -1, "upper": 1}

_TAIL_SHARE = 0.05
_MOST_KNOTS, _MOST_ATOMS = 400, 2000
_LARGEST_DATA = 1e200


def fit_column(
    column: np.ndarray,
    name: str,
    rng: np.random.Generator,
    inflations: Mapping[str, tuple[float, float]],
) -> dict[str, np.ndarray]:
    """A `Margin`'s arrays. Each side's `inflations` are the two that `fit_tail` takes."""
    if not 1 / _LARGEST_DATA < (size := abs(column).max()) < _LARGEST_DATA:
        raise ValueError(f"{name} has values of size {size:.0e}: change its unit")
    runs = Runs.of(column)
    arrays: dict[str, np.ndarray] = {}
    rows, ends = len(column), []
    # With a stream each, what happens at one end leaves the other's draws alone.
    for (side, sign), stream in zip(SIDES.items(), rng.spawn(2), strict=True):
        facing = runs if sign > 0 else runs.mirrored()
        rank, start, tail = _fit_end(facing, name, sign, stream, *inflations[side])
        arrays |= {f"{side}.{part}": array for part, array in tail.items()}
        ends.append((rank, sign * start))
    levels, values = _bulk(runs, *ends)
    if grid := Grid.of(runs):
        arrays["grid"] = np.hstack(grid)
    return arrays | {"levels": levels, "values": values, "rows": np.array(rows)}


def _fit_end(
    runs: Runs, name: str, sign: int, rng: np.random.Generator, inflation: float, at_top: float
) -> tuple[int, float, dict[str, np.ndarray]]:
    """How many of the largest rows a tail replaces, the value where it starts, and its arrays.

    `runs` are of `sign` times the column.
    """
    last = runs.values[-1]
    if runs.ends_at_cap(inflation):
        return 0, last, {}
    nears_zero = last <= 0 and bounded_by_zero(runs, sign < 0, inflation)
    if nears_zero and last == 0:
        return 0, last, {}
    spikes = runs.spikes()
    spikes[-1] = False
    scale = Runs(-np.log(-runs.values), runs.counts) if nears_zero else runs
    values = scale.untied()[np.repeat(~spikes, runs.counts)][::-1]
    if len(values) < FEWEST_FOR_TAIL:
        raise ValueError(
            f"{name} has only {len(values)} values other than {sign * runs.values[spikes][0]:g}, "
            f"and its tail needs {FEWEST_FOR_TAIL}: pass more rows, or leave the column out"
        )
    # The tail takes whole runs, and stops short of a spike. Of a long last run it takes the part
    # that is spread beyond the run's value, and the rest stays an atom.
    ranks = runs.counts[::-1].cumsum()[np.logical_and.accumulate(~spikes[::-1])]
    beyond = (values >= scale.values[-1]).sum()
    rank = ranks[ranks <= max(_TAIL_SHARE * len(values), 3)].max(initial=max(beyond, 1))
    tail = fit_tail(values, int(rank), rng, inflation, at_top)
    start = -np.exp(-values[tail.rank - 1]) if nears_zero else values[tail.rank - 1]
    arrays = {
        "depths": tail.depths,
        "log_excess": tail.log_excess.astype(np.float32),
        "index": tail.indices,
        "masses": tail.masses,
        "nears_zero": np.array(nears_zero),
    }
    return tail.rank, max(start, last) if tail.rank < runs.counts[-1] else start, arrays


def _bulk(
    runs: Runs, lower: tuple[int, float], upper: tuple[int, float]
) -> tuple[np.ndarray, np.ndarray]:
    """Knots between the tails' starts: order statistics, and both edges of every atom."""
    ends, rows = runs.counts.cumsum(), runs.counts.sum()
    first, last = max(lower[0] - 0.5, 0), rows - max(upper[0] - 0.5, 0)
    atoms = (runs.counts >= max(2, rows / _MOST_ATOMS)) | runs.spikes()
    atoms[[0, -1]] |= [lower[0] == 0, upper[0] == 0]
    low, high = ndtri(np.clip([first, last], 0.5, rows - 0.5) / rows)
    spaced = np.floor(rows * ndtr(np.linspace(low, high, min(_MOST_KNOTS, rows // 3)))) + 0.5
    spaced_runs = np.searchsorted(ends, spaced)
    places = np.r_[spaced, (ends - runs.counts)[atoms], ends[atoms]]
    values = np.r_[runs.values[spaced_runs], runs.values[atoms], runs.values[atoms]]
    inside = (first < places) & (places < last)
    places, values = np.r_[first, places[inside], last], np.r_[lower[1], values[inside], upper[1]]
    order = np.lexsort((values, places))
    return places[order] / rows, values[order]
