"""Minimise a loss by SOAP, on fresh points at every step."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bulktail.densities.mlp.loss import UNWEIGHTED, Emphasis, Loss
from bulktail.densities.mlp.perceptron import Perceptron
from bulktail.densities.mlp.soap import Soap
from bulktail.runtime import Device, check_seed, pick_device
from bulktail.storage import read_model, write_model

_STEPS_PER_DRAW = 250
_WARM_UP_STEPS = 200
_DECAYING_SHARE = 0.8
# c'/c costs five times the rest of a step, and v with a constant c solves the equation too.
_SHARE_WITH_INTEGRAL = 0.02
_CLIP = 1.5


@dataclass(frozen=True)
class Schedule:
    """`steps` steps on `batch` fresh points each, with a learning rate that peaks at `rate`."""

    steps: int
    batch: int = 256
    rate: float = 5e-3
    emphasis: Emphasis = UNWEIGHTED

    def rate_at(self, count: int) -> float:
        left = (self.steps + 1 - count) / self.steps
        return self.rate * min(count / _WARM_UP_STEPS, left / _DECAYING_SHARE, 1)


def train(
    start: Perceptron,
    loss: Loss,
    schedule: Schedule,
    seed: int | None = 0,
    device: Device = None,
    checkpoint: Path | None = None,
    report: Callable[[float], None] = lambda fraction: None,
) -> tuple[Perceptron, float]:
    """The network that SOAP reaches from `start`, and the CPU seconds that it took.

    A run that finds its `checkpoint` goes on from there, to the same weights as an unbroken one.
    """
    network, seed = start.to(pick_device(device), torch.float32), check_seed(seed)
    soap, usual_norm = Soap(network.layers), network.layers[0].new_full((1,), torch.inf)
    identity = {"seed": seed, "box": loss.box.tolist(), **asdict(schedule)}

    def memory() -> dict[str, Tensor]:
        states = enumerate(zip(network.layers, soap.state, strict=True))
        named = {f"{i}.{k}": v for i, (w, state) in states for k, v in {**state, "": w}.items()}
        return {"usual_norm": usual_norm, **named}

    done, seconds = 0, 0.0
    if checkpoint and checkpoint.exists():
        _, arrays, settings = read_model(checkpoint)
        if settings["identity"] != identity:
            raise ValueError(f"{checkpoint} belongs to a run with other settings: delete it")
        for name, tensor in memory().items():
            tensor.copy_(torch.tensor(arrays[name]))
        done, seconds = settings["done"], settings["seconds"]

    layers = [layer.requires_grad_() for layer in network.layers]
    began = time.process_time() - seconds
    while done < schedule.steps:
        rng = np.random.default_rng(None if seed is None else [seed, done, 1])
        shape = min(_STEPS_PER_DRAW, schedule.steps - done), schedule.batch
        for batch in loss.draw(network, shape, rng, schedule.emphasis):
            done += 1
            effort = int(done > schedule.steps * (1 - _SHARE_WITH_INTEGRAL))
            with torch.enable_grad():
                gradients = torch.autograd.grad(
                    loss.total(network, batch, schedule.emphasis, effort), layers
                )
            # One far point can outweigh a hundred batches, so spikes are cut back.
            norm = torch.stack([gradient.norm() for gradient in gradients]).norm()
            kept = torch.minimum(norm, _CLIP * usual_norm)
            usual_norm.copy_(kept if done == 1 else usual_norm.lerp(kept, 0.05))
            soap.step([g * (kept / norm) for g in gradients], schedule.rate_at(done), done)
        seconds = time.process_time() - began
        if checkpoint:
            arrays = {name: tensor.detach().cpu().numpy() for name, tensor in memory().items()}
            settings = {"identity": identity, "done": done, "seconds": seconds}
            write_model(checkpoint, "checkpoint", arrays, settings)
        report(done / schedule.steps)
    return network.to("cpu", torch.float32), seconds
