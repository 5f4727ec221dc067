"""The practitioner's margin: the data up to their 95% point, and a generalised Pareto law above."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import genpareto


class PotMargin:
    def __init__(self, column: ArrayLike, level: float = 0.95) -> None:
        self.values, self.level = np.sort(column), level
        self.threshold = np.quantile(self.values, level)
        excesses = self.values[self.values > self.threshold] - self.threshold
        # scipy's optimiser starts at scale 1, so it is given data of that scale.
        unit = np.median(excesses)
        self.shape, _, scale = genpareto.fit(excesses / unit, floc=0)
        self.scale = scale * unit

    def quantile(self, u: ArrayLike) -> np.ndarray:
        u = np.asarray(u, dtype=float)
        quantiles = np.array(np.interp(u, np.linspace(0, 1, len(self.values)), self.values))
        far = u > self.level
        beyond = (1 - u[far]) / (1 - self.level)
        quantiles[far] = self.threshold + genpareto.isf(beyond, self.shape, scale=self.scale)
        return quantiles
