"""Derivatives in one forward pass: every layer carries those of its values beside them."""

import os
import weakref
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from threading import Barrier
from typing import Any, NamedTuple

import torch
from torch import Tensor

from bulktail.densities.mlp.leibniz import Layout, Tanh

# Points at once on a CPU. More would leave the cache, and fewer make threads wait for each other.
_BLOCK = 2_560
_LEAST_SHARED = 1_024
# torch's usual matrix product leaves AVX-512 unused on AMD processors. Its other one does not.
_USE_ONEDNN = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)


class Scales(NamedTuple):
    """Inputs are multiplied by the column `stretch`, and outputs by `gain`."""

    stretch: Tensor
    gain: float


def propagate(
    layers: Sequence[Tensor], scales: Scales, plan: Layout, *inputs: Tensor
) -> tuple[Tensor, ...]:
    """The output at the plain points, and then each of its slices. Only `layers` get a gradient.

    `inputs` are the plain points, the others, and the blend's weights, each with a row a point.
    """
    taped = torch.is_grad_enabled() and any(layer.requires_grad for layer in layers)
    return _Network.apply(scales, plan, [each.detach() for each in inputs], taped, *layers)


class _Network(torch.autograd.Function):
    """One node for all layers, since autograd would keep and revisit every small product."""

    @staticmethod
    def forward(
        context: Any,
        scales: Scales,
        plan: Layout,
        inputs: list[Tensor],
        taped: bool,
        *parameters: Tensor,
    ) -> tuple[Tensor, ...]:
        context.save_for_backward(*parameters)
        layers, like = [layer.detach() for layer in parameters], inputs[1]
        units = tuple(len(layer) - 1 for layer in layers)

        def run(plain: Tensor, points: Tensor, weights: Tensor) -> tuple[_Block, Sequence[Tensor]]:
            form = _Form(plan, units, len(plain), len(points), like.dtype, like.device)
            spare = _spare_blocks(form)
            try:
                block = spare.pop()
            except IndexError:
                block = _Block(form)
            outputs = block.forward(layers, scales, plain, points, weights)
            if taped:
                weakref.finalize(context, spare.append, block)
            else:
                spare.append(block)
            return block, outputs

        context.blocks, outputs = zip(*_shared_out(run, _count_blocks(like), inputs), strict=True)
        context.gain = scales.gain
        return tuple(map(torch.cat, zip(*outputs, strict=True)))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        layers = [layer.detach() for layer in context.saved_tensors]

        def run(block: _Block, *pulls: Tensor) -> list[Tensor]:
            return block.backward(layers, torch.cat(pulls).mul_(context.gain))

        totals, *others = _shared_out(run, len(context.blocks), gradients, context.blocks)
        for other in others:
            totals = list(map(Tensor.add_, totals, other))
        return None, None, None, None, *totals


class _Form(NamedTuple):
    plan: Layout
    units: tuple[int, ...]
    plain: int
    points: int
    dtype: torch.dtype
    device: torch.device


@lru_cache(maxsize=8)
def _spare_blocks(form: _Form) -> list["_Block"]:
    """Fresh memory, and fresh views of it, would cost a third of a step."""
    return []


class _Block:
    """Every layer's input for some points. Its last row is the constant 1 that a bias takes."""

    @torch.inference_mode(False)
    def __init__(self, form: _Form) -> None:
        plan, like = form.plan, torch.empty(0, dtype=form.dtype, device=form.device)
        self.widths = [form.plain] + [form.points] * len(plan.pairs)
        self.inputs = [like.new_zeros(count + 1, sum(self.widths)) for count in form.units]
        for each in self.inputs:
            each[-1, : form.plain + form.points] = 1
        self.first = self.inputs[0][:-1]
        self.unstretched = torch.zeros_like(self.first)
        self.slices = [part.T for part in self.unstretched.split(self.widths, 1)]
        # An input's only derivative is the first, along itself.
        own = [[k * (sum(powers) == 1) for k in powers] for powers in plan.terms + plan.blended]
        directions = like.new_tensor(own)
        for part, direction in zip(self.slices[1:], directions[: len(plan.terms)], strict=False):
            part[:] = direction
        self.blended_directions = directions[len(plan.terms) :]
        self.weights = like.new_empty(len(plan.blended), form.points)
        scratch = like.new_empty(max(form.units), sum(self.widths) + form.points)
        self.tanhs = [
            Tanh(plan, self.widths, y[:-1], scratch, self.weights) for y in self.inputs[1:]
        ]

    def forward(
        self, layers: list[Tensor], scales: Scales, plain: Tensor, points: Tensor, weights: Tensor
    ) -> Sequence[Tensor]:
        self.slices[0].copy_(plain)
        self.slices[1].copy_(points)
        if len(self.weights):
            self.weights.copy_(weights.T)
            torch.mm(weights, self.blended_directions, out=self.slices[-1])
        torch.mul(self.unstretched, scales.stretch, out=self.first)
        for layer, values, tanh in zip(layers, self.inputs, self.tanhs, strict=False):
            tanh.forward(_product(layer.T, values))
        parts = (layers[-1].T @ self.inputs[-1]).mul_(scales.gain)
        output = parts[0] if len(parts) == 1 else torch.complex(*parts)
        return output.split_with_sizes(self.widths)

    def backward(self, layers: list[Tensor], gradient: Tensor) -> list[Tensor]:
        pull = torch.view_as_real(gradient).T if gradient.is_complex() else gradient[None]
        found = [_product(self.inputs[-1], pull.T)]
        for depth in reversed(range(len(self.tanhs))):
            pull = _product(layers[depth + 1][:-1], pull)
            self.tanhs[depth].backward(pull)
            found.append(_product(self.inputs[depth], pull.T))
        return found[::-1]


def _product(a: Tensor, b: Tensor) -> Tensor:
    if _USE_ONEDNN and a.is_cpu and a.dtype == torch.float32 and min(*a.shape, b.shape[1]) >= 32:
        return torch.ops.mkldnn._linear_pointwise.default(a, b.T, None, "none", [], "")
    return a @ b


def _count_blocks(points: Tensor) -> int:
    if not points.is_cpu or len(points) < _LEAST_SHARED:
        return 1
    threads = min(torch.get_num_threads(), 2 * len(points) // _LEAST_SHARED)
    return threads * -(-len(points) // (threads * _BLOCK))


def _shared_out(
    function: Callable[..., Any], count: int, wholes: Iterable[Tensor], *leading: Sequence[Any]
) -> list[Any]:
    """`function` of one of each of `leading` and a part of each of `wholes`, `count` times."""
    if count == 1:
        return [function(*(each[0] for each in leading), *wholes)]
    threads, parts = torch.get_num_threads(), [whole.tensor_split(count) for whole in wholes]
    run = map if threads == 1 else _workers(threads, os.getpid()).map
    return list(run(function, *leading, *parts))


@cache
def _workers(count: int, process: int) -> ThreadPoolExecutor:
    """Each takes a block alone. Threads that shared every product would keep trading its data."""
    workers, all_started = ThreadPoolExecutor(count), Barrier(count)

    def work_alone(_: int) -> None:
        torch.get_num_threads()  # or else the thread's first operation would undo the setting
        all_started.wait()
        torch.set_num_threads(1)

    list(workers.map(work_alone, range(count)))
    torch.set_num_threads(count)  # for threads that start later
    return workers
