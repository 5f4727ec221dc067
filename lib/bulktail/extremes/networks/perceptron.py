"""The one network of every remedy: two hidden layers, and a linear path that bypasses them."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

WIDTH = 48
_PARTS = ("first", "first_bias", "second", "second_bias", "last", "last_bias", "bypass")


def new_perceptron(
    name: str, inputs: int, outputs: int, rng: np.random.Generator, passing: float = 0.0
) -> dict[str, np.ndarray]:
    """Weights named "<name>.<part>". At first, output k is about `passing` times input k."""
    weights = (
        rng.normal(0, inputs**-0.5, (inputs, WIDTH)),
        rng.normal(0, 0.7, WIDTH),
        rng.normal(0, WIDTH**-0.5, (WIDTH, WIDTH)),
        np.zeros(WIDTH),
        rng.normal(0, 0.1 * WIDTH**-0.5, (WIDTH, outputs)),
        np.zeros(outputs),
        passing * np.eye(inputs, outputs),
    )
    return {f"{name}.{part}": w.astype(np.float32) for part, w in zip(_PARTS, weights, strict=True)}


def perceptron(
    tensors: Mapping[str, Tensor],
    name: str,
    inputs: Tensor,
    activation: Callable[[Tensor], Tensor] = torch.relu,
) -> Tensor:
    """The network `name` on rows of `inputs`, in their precision."""
    first, first_bias, second, second_bias, last, last_bias, bypass = (
        tensors[f"{name}.{part}"].to(inputs.dtype) for part in _PARTS
    )
    hidden = activation(torch.addmm(first_bias, inputs, first))
    hidden = activation(torch.addmm(second_bias, hidden, second))
    return torch.addmm(last_bias, hidden, last).addmm(inputs, bypass)
