"""A Gaussian copula, fitted to normal scores."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import torch
from scipy.special import ndtri
from scipy.stats import rankdata
from torch import Tensor


class Copula:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._arrays = dict(arrays)
        self._root = torch.tensor(arrays["root"], device="cpu")

    @classmethod
    def fit(
        cls, values: np.ndarray, rng: np.random.Generator, device: torch.device, progress: bool
    ) -> Self:
        values = values[rng.permutation(len(values))[:50_000]]
        return cls._of_scores(ndtri(rankdata(values, axis=0) / (len(values) + 1))).on(device)

    @classmethod
    def _of_scores(cls, scores: np.ndarray) -> Self:
        spectrum, axes = np.linalg.eigh(np.atleast_2d(np.corrcoef(scores, rowvar=False)))
        root = axes * np.sqrt(spectrum.clip(0)) @ axes.T
        return cls({"root": root, "rows": np.array([len(scores)])})

    @property
    def dimension(self) -> int:
        return len(self._root)

    def arrays(self) -> dict[str, np.ndarray]:
        return dict(self._arrays)

    def on(self, device: torch.device) -> Self:
        moved = type(self)(self._arrays)
        moved._root = self._root.to(device)
        return moved

    def draw(self, rows: int, rng: np.random.Generator) -> Tensor:
        noise = torch.from_numpy(rng.standard_normal((rows, self.dimension)))
        return noise.to(self._root.device) @ self._root

    def resampled(self, rng: np.random.Generator) -> Self:
        scores = self.draw(int(self._arrays["rows"][0]), rng).cpu().numpy()
        return self._of_scores(scores).on(self._root.device)
