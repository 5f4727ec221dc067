"""torchsde on the two equations of `paths_cases`, typed in by hand.

It runs in single precision with no tape, and in batches that fit the processor's cache. Its
Brownian motion is told the step. Heun's scheme, which is given the Stratonovich drift, has weak
order 2 on these equations, as SRK has. Euler's, of order 1, is still above 1% at 64 steps.
"""

import math

import numpy as np
import torch
from torch import Tensor

_BATCH = 65_536


class _Duffing:
    noise_type = "additive"

    def start(self, n: int) -> Tensor:
        return torch.randn(n, 2) @ torch.tensor([[1, 0.8], [0, 0.6]])

    def f(self, t: Tensor, y: Tensor) -> Tensor:
        x, v = y.unbind(1)
        return torch.stack([v, -x - x * x * x - v / 2], 1)

    def g(self, t: Tensor, y: Tensor) -> Tensor:
        return torch.tensor([[0], [math.sqrt(math.pi)]]).expand(len(y), 2, 1)

    def g_prod(self, t: Tensor, y: Tensor, w: Tensor) -> Tensor:
        return torch.nn.functional.pad(math.sqrt(math.pi) * w, (1, 0))


class _Pearson:
    noise_type, sde_type = "diagonal", "ito"

    def start(self, n: int) -> Tensor:
        return torch.full((n, 1), 3.0)

    def f(self, t: Tensor, y: Tensor) -> Tensor:
        return 2 - (2 if self.sde_type == "ito" else 2.125) * y

    def g(self, t: Tensor, y: Tensor) -> Tensor:
        return (1 + y * y).sqrt() / 2


@torch.inference_mode()
def torchsde_ends(method: str, case: str, n: int, steps: int, seed: int) -> np.ndarray:
    from torchsde import BrownianInterval, sdeint

    sde = {"Additive noise": _Duffing, "Multiplicative noise": _Pearson}[case]()
    sde.sde_type = "stratonovich" if method == "heun" else "ito"
    area = "space-time" if method == "srk" else "none"
    torch.manual_seed(seed)
    # A step a hair too short would leave a last sliver of one.
    dt, ends = (1 + 1e-5) / steps, []
    for first in range(0, n, _BATCH):
        start, entropy = sde.start(min(_BATCH, n - first)), int(torch.randint(2**31, ()))
        motion = BrownianInterval(
            0.0, 1.0, (len(start), 1), entropy=entropy, dt=dt, levy_area_approximation=area
        )
        ends.append(sdeint(sde, start, torch.tensor([0.0, 1.0]), motion, method, dt)[-1])
    return torch.cat(ends).numpy()
