"""Monte Carlo: paths from `sde.simulate`, counted in cells and smoothed by a Gaussian kernel.

The paths and the counting are timed. The smoothing is not, and it gets for free the bandwidth that
turns out best against the truth. Beside it stands a kernel of order 4, which is less usual since
its estimate can be negative, but is the more accurate with many paths.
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
    counts: np.ndarray,
    axes: Axes,
    widths: np.ndarray,
    error: Callable[[np.ndarray], float],
    order: int = 2,
) -> float:
    """Of the kernel estimates of `order` 2 or 4 on the grid, with `widths` in cells."""
    heights = np.float32(counts / (counts.sum() * np.prod([a[1] - a[0] for a in axes])))

    def estimate(width: float) -> np.ndarray:
        once = gaussian_filter(heights, width)
        return once if order == 2 else 2 * once - gaussian_filter(once, width)

    return min(error(estimate(width)) for width in widths)
