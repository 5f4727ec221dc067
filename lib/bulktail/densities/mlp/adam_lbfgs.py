"""The authors' optimiser, kept for comparison: Adam and then L-BFGS on fixed points."""

import time

import numpy as np
import torch
from torch import Tensor

from bulktail.densities.mlp.loss import UNWEIGHTED, Loss
from bulktail.densities.mlp.perceptron import Perceptron
from bulktail.runtime import Device, check_seed, pick_device


def train_adam_lbfgs(
    start: Perceptron,
    loss: Loss,
    points: int,
    adam_steps: int,
    evaluations: int,
    seed: int | None = 0,
    device: Device = None,
) -> tuple[Perceptron, float]:
    """The network that the unweighted loss leads to from `start`, and the CPU seconds taken."""
    began = time.process_time()
    network = start.to(pick_device(device), torch.float32)
    (batch,) = loss.draw(network, (1, points), np.random.default_rng(check_seed(seed)))
    layers = [layer.requires_grad_() for layer in network.layers]

    def differentiate(scale: float = 1.0) -> Tensor:
        total = scale * loss.total(network, batch, UNWEIGHTED, effort=1)
        for layer, gradient in zip(layers, torch.autograd.grad(total, layers), strict=True):
            layer.grad = gradient
        return total.detach()

    adam = torch.optim.Adam(layers)
    for _ in range(adam_steps):
        adam.step(differentiate)
    # torch's L-BFGS discards curvature below a fixed threshold, so the loss is scaled up.
    scale = 1e4 / float(differentiate())
    lbfgs = torch.optim.LBFGS(
        layers, 1, evaluations, evaluations, 0, 0, history_size=50, line_search_fn="strong_wolfe"
    )
    lbfgs.step(lambda: differentiate(scale))
    return network.to("cpu", torch.float32), time.process_time() - began
