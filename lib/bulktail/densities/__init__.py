"""Part I: the law of a jump diffusion."""

from bulktail.densities.equations import NoSuchEquation
from bulktail.densities.law import Law
from bulktail.densities.paths import ExplosionError
from bulktail.densities.sde import SDE, Jumps
from bulktail.densities.solve import ConvergenceError, solve
from bulktail.densities.symbolic import t

__all__ = [
    "SDE",
    "ConvergenceError",
    "ExplosionError",
    "Jumps",
    "Law",
    "NoSuchEquation",
    "solve",
    "t",
]
