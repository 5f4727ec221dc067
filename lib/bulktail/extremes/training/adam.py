"""Adam, as both trainers use it."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """Torch's fused kernel, without `torch.optim.Adam` around it.

    That class imports torch's compiler, which alone takes half as long as a fit.
    """

    def __init__(self, weights: Sequence[Tensor], momentum: float, maximize: bool = False) -> None:
        self._weights = [weight.detach() for weight in weights]
        self._momentum, self._maximize = momentum, maximize
        self._means = [torch.zeros_like(weight) for weight in weights]
        self._squares = [torch.zeros_like(weight) for weight in weights]
        self._counts = [weight.new_zeros(()) for weight in weights]

    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        adam(
            self._weights,
            # The kernel reads raw memory, so a transposed gradient would be scrambled.
            [gradient.contiguous() for gradient in gradients],
            self._means,
            self._squares,
            [],
            self._counts,
            fused=True,
            amsgrad=False,
            beta1=self._momentum,
            beta2=0.99,
            lr=rate,
            weight_decay=0,
            eps=1e-8,
            maximize=self._maximize,
        )
