"""Random tensors from one private stream, made on the device that uses them."""

import numpy as np
import torch
from torch import Tensor


class Noise:
    def __init__(self, rng: np.random.Generator, device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype
        self.stream = torch.Generator("cpu" if device.type == "meta" else device)
        self.stream.manual_seed(int(rng.integers(2**63)))

    def uniform(self, *shape: int) -> Tensor:
        """On (0, 1], so that its logarithm and its inverse are finite."""
        return 1 - torch.rand(shape, generator=self.stream, device=self.device, dtype=self.dtype)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.stream, device=self.device, dtype=self.dtype)

    def gamma(self, concentration: Tensor) -> Tensor:
        """Of unit rate, and differentiable in `concentration`."""
        # torch.distributions.Gamma makes this same call, but only on the global stream.
        return torch._standard_gamma(concentration.to(self.dtype), self.stream)

    def pick(self, rows: Tensor, count: int) -> Tensor:
        """A batch of `rows`, with replacement."""
        return rows[torch.randint(len(rows), (count,), generator=self.stream, device=self.device)]
