"""Torch's settings as these small networks need them, put back afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def isolated(device: torch.device, gradients: bool) -> Iterator[None]:
    """Make a block's result independent of the caller's threads, grad mode and autocast."""
    threads = torch.get_num_threads()
    # The order of a sum depends on the number of threads, and these tensors are too small to share.
    torch.set_num_threads(1)
    try:
        with (
            torch.inference_mode(False),
            torch.set_grad_enabled(gradients),
            torch.autocast(device.type, enabled=False),
        ):
            yield
    finally:
        torch.set_num_threads(threads)
