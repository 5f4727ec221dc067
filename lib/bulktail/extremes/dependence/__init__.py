"""How the default generator joins its columns: a copula, learnt from ranks alone."""

from bulktail.extremes.dependence.copula import Copula

__all__ = ["Copula"]
