"""The loss for the chf, on frequencies that reach further as time goes on."""

import numpy as np
from numpy.typing import ArrayLike

from bulktail.densities.mlp.chf_loss import ChfLoss
from bulktail.densities.mlp.loss import Emphasis
from bulktail.densities.sde import SDE


class OpeningChfLoss(ChfLoss):
    """The cut lies at `first_share` of the box, and moves out to its side between two `times`.

    A start with a step has ripples that are costly to learn, but fade; a far cut is then cheap.
    """

    def __init__(
        self, sde: SDE, box: ArrayLike, first_share: float, times: tuple[float, float]
    ) -> None:
        super().__init__(sde, box)
        self._share = lambda points: np.interp(points[..., -1:], times, [first_share, 1])

    def collocation(
        self, shape: tuple[int, int], rng: np.random.Generator, emphasis: Emphasis
    ) -> tuple[np.ndarray, np.ndarray]:
        parts = super().collocation(shape, rng, emphasis)
        for points in parts:
            points[..., :-1] *= self._share(points)
        return parts

    def arrays(
        self, shape: tuple[int, int], rng: np.random.Generator, emphasis: Emphasis
    ) -> dict[str, np.ndarray]:
        arrays = super().arrays(shape, rng, emphasis)
        if (sources := arrays.get("sources")) is not None:
            cut = self._reach * self._share(sources)
            arrays["factors"] *= (np.abs(sources[..., :-1]) <= cut).all(-1)
        return arrays
