"""The SOAP optimiser: Adam, run in the eigenbases of the rows and columns of each gradient."""

from collections.abc import Sequence

import torch
from torch import Tensor

_MOMENTUM, _MEMORY = 0.95, 0.97
_STEPS_PER_BASIS = 10


class Soap:
    """Moves `layers` in place. `state` is all that it remembers."""

    def __init__(self, layers: Sequence[Tensor]) -> None:
        self.layers = layers
        self.state = [
            {
                "mean": torch.zeros_like(layer),
                "square": torch.zeros_like(layer),
                "rows": layer.new_zeros(len(layer), len(layer)),
                "columns": layer.new_zeros(layer.shape[1], layer.shape[1]),
                "left": torch.eye(len(layer)).to(layer),
                "right": torch.eye(layer.shape[1]).to(layer),
            }
            for layer in layers
        ]

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], rate: float, count: int) -> None:
        """Take step number `count`, from 1."""
        rate *= (1 - _MEMORY**count) ** 0.5 / (1 - _MOMENTUM**count)
        for layer, gradient, state in zip(self.layers, gradients, self.state, strict=True):
            left, right = state["left"], state["right"]
            turned = left.T @ gradient @ right
            state["mean"].lerp_(turned, 1 - _MOMENTUM)
            state["square"].lerp_(turned.square(), 1 - _MEMORY)
            direction = state["mean"] / state["square"].sqrt().add_(1e-15)
            layer.addmm_(left @ direction, right.T, alpha=-rate)
            state["rows"].addmm_(gradient, gradient.T, beta=_MEMORY)
            state["columns"].addmm_(gradient.T, gradient, beta=_MEMORY)
            if count % _STEPS_PER_BASIS == 0:
                _turn(state)


def _turn(state: dict[str, Tensor]) -> None:
    """Move to the present eigenbases, and take the running moments along."""
    left, right = (_eigenbasis(state[side]) for side in ("rows", "columns"))
    from_left, from_right = left.T @ state["left"], state["right"].T @ right
    state["mean"] = from_left @ state["mean"] @ from_right
    state["square"] = from_left.square() @ state["square"] @ from_right.square()
    state["left"], state["right"] = left, right


def _eigenbasis(matrix: Tensor) -> Tensor:
    return torch.linalg.eigh(matrix.double().nan_to_num(0, 0, 0))[1].to(matrix.dtype)
