"""The usual way to a network's derivatives: a backward pass for each differentiation.

As in DeepXDE, the whole batch goes at once, and each pass is kept and shared among the derivatives
that need it. The weights, the points and the rest of the loss are ours.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from bulktail.densities.mlp.leibniz import Powers
from bulktail.densities.mlp.perceptron import Blended, Perceptron


class Nested(Perceptron):
    def blended(
        self,
        points: Tensor,
        wanted: Sequence[Powers],
        blend: Mapping[Powers, Tensor],
        plain: Tensor,
    ) -> Blended:
        points = points.detach().requires_grad_()
        hidden = (points - self._centre) * self._stretch
        for layer in self.layers[:-1]:
            hidden = torch.addmm(layer[-1], hidden, layer[:-1]).tanh()
        values = self._output(torch.addmm(self.layers[-1][-1], hidden, self.layers[-1][:-1]))
        gradients: dict[tuple[int, ...], Tensor] = {}

        def derivative(powers: Powers) -> Tensor:
            result, axes = values, tuple(np.repeat(range(len(powers)), powers))
            for k, axis in enumerate(axes):
                if (done := axes[:k]) not in gradients:
                    (gradients[done],) = torch.autograd.grad(
                        result.sum(), points, create_graph=True
                    )
                result = gradients[done][..., axis]
            return result

        total = sum(weight * derivative(powers) for powers, weight in blend.items())
        return Blended(list(map(derivative, wanted)), total, self(plain))
