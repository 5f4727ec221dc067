"""Devices, seeds and progress bars: what every training run is given."""

from numbers import Integral

import torch
from tqdm import tqdm

Device = str | torch.device | None


def pick_device(device: Device = None) -> torch.device:
    """The device asked for, or a GPU when there is one."""
    if device is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        chosen = torch.device(device)
    except (RuntimeError, TypeError) as error:
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}") from error
    if chosen.type not in ("cpu", "cuda"):
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    if chosen.type == "cuda" and (chosen.index or 0) >= torch.cuda.device_count():
        raise ValueError(f"device {device!r} was asked for, but torch finds no such GPU")
    return chosen


def whole_number(name: str, value: object, minimum: int = 0) -> int:
    """`value` as an int, or an error that names the argument."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number, {minimum} or more, not {value!r}")
    return int(value)


def check_seed(seed: int | None) -> int | None:
    """A seed is a whole number, or None for fresh randomness."""
    return None if seed is None else whole_number("seed", seed)


def progress_bar(total: float, description: str, show: bool = True) -> tqdm:
    """A bar that clears itself. Setting TQDM_DISABLE=1 hides every bar."""
    # Passing disable=False would override that variable.
    hidden = {} if show else {"disable": True}
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    return tqdm(total=total, desc=description, leave=False, bar_format=layout, **hidden)
