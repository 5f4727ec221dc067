"""The trainer of every remedy: Adam for a fixed number of steps. Nothing is selected."""

from collections.abc import Callable

import torch
from torch import Tensor

from bulktail.extremes.training.adam import Adam
from bulktail.runtime import progress_bar

BATCH = 256
_RATE = 6e-3
_WARM_UP = 50
_LONGEST_GRADIENT = 5.0


def descend(weights: list[Tensor], loss: Callable[[], Tensor], steps: int, progress: bool) -> None:
    """Lower `loss`, which draws its own batch, by changing `weights` in place."""
    for weight in weights:
        weight.requires_grad_()
    adam = Adam(weights, momentum=0.9)
    with progress_bar(steps, "Training the generator", progress) as bar:
        for step in range(steps):
            gradients = torch.autograd.grad(loss(), weights)
            # One far row would otherwise fill Adam's memory of the gradient's size, and stall it.
            length = torch.nn.utils.get_total_norm(gradients)
            shortening = (_LONGEST_GRADIENT / (length + 1e-6)).clamp(max=1)
            rate = _RATE * min((step + 1) / _WARM_UP, 1 - step / steps)
            adam.step([shortening * gradient for gradient in gradients], rate)
            bar.update()
