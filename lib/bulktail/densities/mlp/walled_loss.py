"""The loss for the density, on a box so wide that no mass should reach its faces."""

import math

import numpy as np
from torch import Tensor

from bulktail.densities.mlp.loss import Batch, Emphasis
from bulktail.densities.mlp.pdf_loss import PdfLoss
from bulktail.densities.mlp.perceptron import Perceptron

# On a face, the density stays below this fraction of its mean over the box.
_FAINTEST = 1e-2


class WalledPdfLoss(PdfLoss):
    """The poster sets no boundary condition, and then mass may pour in through a face for free."""

    def arrays(
        self, shape: tuple[int, int], rng: np.random.Generator, emphasis: Emphasis
    ) -> dict[str, np.ndarray]:
        walls, _ = self.collocation((shape[0], shape[1] // 4), rng, Emphasis())
        axes = rng.integers(len(self.box) - 1, size=(*walls.shape[:2], 1))
        np.put_along_axis(walls, axes, self.box[axes, rng.integers(2, size=axes.shape)], axis=-1)
        return super().arrays(shape, rng, emphasis) | {"walls": walls}

    def terms(
        self, network: Perceptron, batch: Batch, emphasis: Emphasis, effort: int
    ) -> dict[str, Tensor]:
        # With no mass crossing a face, c is constant, and v is minus the log density itself.
        terms = super().terms(network, batch, emphasis, effort=0)
        lowest = math.log(np.ptp(self.box[:-1], axis=1).prod() / _FAINTEST)
        excess = (lowest - network(batch["walls"])).relu().square().mean()
        return terms | {"walls": emphasis.start * (1 + emphasis.bulk) * excess}
