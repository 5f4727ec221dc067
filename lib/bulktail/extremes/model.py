"""What `fit_generator` and `Generator` ask of every model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from bulktail.extremes.tables import Layout


class Model(ABC):
    """A law of rows, which is whole in a few named arrays."""

    most_columns: ClassVar[int] = 64
    #: The largest share of a column's rows that one value may fill.
    most_ties: ClassVar[float] = 0.1
    #: How many numbers one call of `draw` should make on a CPU.
    values_per_draw: ClassVar[int] = 2**13

    @abstractmethod
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        """The model whose `arrays()` these are, on the CPU."""

    @classmethod
    @abstractmethod
    def fit(
        cls,
        values: np.ndarray,
        layout: Layout,
        rng: np.random.Generator,
        device: torch.device,
        progress: bool,
    ) -> Self:
        """Train on finite rows, or first refuse those that the model cannot represent."""

    @property
    @abstractmethod
    def dimension(self) -> int: ...

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]: ...

    @abstractmethod
    def on(self, device: torch.device) -> Self:
        """A copy that draws on `device`."""

    @abstractmethod
    def draw(self, rows: int, rng: np.random.Generator) -> Tensor:
        """Finite rows in the data's units, in double precision. `rng` is the only randomness."""
