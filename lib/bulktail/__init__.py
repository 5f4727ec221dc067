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
from bulktail.storage import ModelFileError

__all__ = [
    "SDE",
    "ConvergenceError",
    "ExplosionError",
    "Jumps",
    "Law",
    "ModelFileError",
    "NoSuchEquation",
    "solve",
    "t",
]
