"""The problem: an SDE in symbols, its start and jump sizes, and the equations of its law."""

from bulktail.densities.sde.definition import SDE, Jumps

__all__ = ["SDE", "Jumps"]
