"""BFGS that never reads a value back within a step, as torch's own line search does."""

from collections.abc import Callable

import torch
from torch import Tensor

Loss = Callable[[Tensor], Tensor]

_LONGEST_MOVE = 1.0


class Descent:
    """Moves the weights along which `inverse`, a guess at the inverse Hessian, is not zero."""

    def __init__(self, loss: Loss, weights: Tensor, inverse: Tensor) -> None:
        self._loss, self.weights, self.inverse = loss, weights, inverse
        self.value, self._slope = self._evaluate(weights)
        self._length = torch.ones_like(self.value)

    def step(self) -> None:
        """Try one move. If it fails, the next is shorter."""
        move = -self.inverse @ self._slope
        move = move * self._length / (move.abs().max() / _LONGEST_MOVE).clamp(min=1)
        trial = self.weights + move.view_as(self.weights)
        value, slope = self._evaluate(trial)
        change = slope - self._slope
        curvature, pulled = move @ change, self.inverse @ change
        cross = torch.outer(move, (1 + change @ pulled / curvature) / 2 * move - pulled)
        better = (value < self.value) & slope.isfinite().all()
        # A wild trial says little of the curvature here.
        usable = (curvature > 1e-14) & (value < self.value - 10 * move @ self._slope)
        self.inverse = self.inverse + torch.where(usable, (cross + cross.T) / curvature, 0)
        self.weights = torch.where(better, trial, self.weights)
        self.value = torch.where(better, value, self.value)
        self._slope = torch.where(better, slope, self._slope)
        self._length = torch.where(better, (3 * self._length).clamp(max=1), self._length / 3)

    def _evaluate(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        weights = weights.detach().requires_grad_()
        value = self._loss(weights)
        return value.detach(), torch.autograd.grad(value, weights)[0].flatten()
