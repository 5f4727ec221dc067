"""Part I: the law of a jump diffusion."""

from bulktail.densities.law.law import Law
from bulktail.densities.paths.ensemble import ExplosionError
from bulktail.densities.sde import SDE, Jumps
from bulktail.densities.sde.equations import NoSuchEquation
from bulktail.densities.sde.symbolic import t
from bulktail.densities.solve import ConvergenceError, solve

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
