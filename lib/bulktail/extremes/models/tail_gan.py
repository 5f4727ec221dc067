"""Tail-GAN (Cont, Cucuringu, Xu and Zhang, 2025), for fixed portfolios of the columns.

The generated rows' value at risk and expected shortfall are scored as forecasts for the data. They
are read off the sorted batch, as in the authors' generator-only variant. That score says nothing of
the bulk, so the plain GAN's objective stays beside it.
"""

import numpy as np
import torch
from torch import Tensor

from bulktail.extremes.columns import refuse, robust_units
from bulktail.extremes.networks.energy_gan import EnergyGan
from bulktail.extremes.networks.noise import Noise
from bulktail.extremes.tables import Layout
from bulktail.extremes.training.descent import BATCH
from bulktail.extremes.training.objectives import W, energy_score, joint_score, var_and_es

LEVEL = 0.05
_MIXED_PORTFOLIOS = 8
#: About the authors' 1,000. A smaller batch's ES is so noisy that the score shrinks the tail.
_TAIL_BATCH = 4 * BATCH
_SCORE_WEIGHT = 0.3
_LEAST_VAR = 1e-3


class TailGan(EnergyGan):
    @classmethod
    def start(
        cls, values: np.ndarray, layout: Layout, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        columns, units = values.shape[1], robust_units(values)
        mixed = rng.normal(size=(columns, _MIXED_PORTFOLIOS))
        long = np.c_[np.eye(columns), mixed / np.linalg.norm(mixed, axis=0)]
        portfolios = np.c_[long, -long]
        gains = (values - units["centre"]) / units["spread"] @ portfolios
        # Measured from its median, every portfolio has the negative VaR that the score needs.
        medians = np.median(gains, axis=0)
        var, es = (risk.numpy() for risk in var_and_es(torch.from_numpy(gains - medians), LEVEL))
        too_heavy = es <= W * var
        refuse(
            too_heavy.reshape(2, -1)[:, :columns].any(axis=0),
            layout,
            f"has an expected shortfall over {W:g} times its value at risk, where the score of "
            "'tail-gan' no longer points to the truth. Name no model: the default takes it",
        )
        kept = ~too_heavy & (var < -_LEAST_VAR)
        # The score is quadratic: unscaled, the riskiest portfolio would drown the others.
        unit = np.maximum(-es[kept], 1)
        scaled = {"portfolios": portfolios[:, kept] / unit, "medians": medians[kept] / unit}
        return super().start(values, layout, rng) | {
            name: array.astype(np.float32) for name, array in scaled.items()
        }

    def loss(self, noise: Noise, /, *examples: Tensor) -> Tensor:
        generated, real = self.outputs(_TAIL_BATCH, noise), noise.pick(examples[0], _TAIL_BATCH)
        var, es = var_and_es(self._gains(generated), LEVEL)
        # Outside W VaR < ES < 0 the score falls without end.
        es = es.clamp(max=-_LEAST_VAR)
        score = joint_score(var.minimum(es / W), es, self._gains(real), LEVEL).mean() / LEVEL
        return energy_score(generated[:BATCH], real[:BATCH]) + _SCORE_WEIGHT * score

    def _gains(self, rows: Tensor) -> Tensor:
        return rows @ self.tensors["portfolios"] - self.tensors["medians"]
