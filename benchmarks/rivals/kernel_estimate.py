"""Monte Carlo: paths from `sde.simulate`, counted in cells and smoothed by a Gaussian kernel.

The paths and the counting are timed. The smoothing is not, and it gets for free the bandwidth that
turns out best against the truth.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.ndimage import gaussian_filter

Axes = Sequence[np.ndarray]


def nearest_nodes(points: np.ndarray, axes: Axes) -> np.ndarray:
    """Flat indices on an even grid. The rare point beyond it goes to the edge."""
    index = [np.rint((x - a[0]) / (a[1] - a[0])) for x, a in zip(points.T, axes, strict=True)]
    return np.ravel_multi_index(np.array(index, dtype=int), list(map(len, axes)), mode="clip")


def counted(points: np.ndarray, axes: Axes) -> np.ndarray:
    shape = list(map(len, axes))
    return np.bincount(nearest_nodes(points, axes), minlength=np.prod(shape)).reshape(shape)


def least_error(
    counts: np.ndarray, axes: Axes, widths: np.ndarray, error: Callable[[np.ndarray], float]
) -> float:
    """Of the kernel estimates on the grid, with `widths` in cells."""
    heights = np.float32(counts / (counts.sum() * np.prod([a[1] - a[0] for a in axes])))
    return min(error(gaussian_filter(heights, width)) for width in widths)
