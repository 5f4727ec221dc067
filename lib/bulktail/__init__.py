"""Neural networks for the law of a jump diffusion and for simulating extremes."""

from bulktail.densities import (
    SDE,
    ConvergenceError,
    ExplosionError,
    Jumps,
    Law,
    NoSuchEquation,
    solve,
    t,
)
from bulktail.extremes import (
    Generator,
    fit_generator,
    joint_losses,
    log_returns,
    read_prices,
    read_table,
    tail_index,
)
from bulktail.loading import load
from bulktail.storage import ModelFileError

__all__ = [
    "SDE",
    "ConvergenceError",
    "ExplosionError",
    "Generator",
    "Jumps",
    "Law",
    "ModelFileError",
    "NoSuchEquation",
    "fit_generator",
    "joint_losses",
    "load",
    "log_returns",
    "read_prices",
    "read_table",
    "solve",
    "t",
    "tail_index",
]
