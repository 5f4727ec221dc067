"""The time symbol, and the way from a sympy expression to a fast numpy function."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from sympy.printing.numpy import SciPyPrinter

t = sp.Symbol("t")


def with_real_symbols(operation: Callable[..., sp.Expr], *arguments: sp.Basic) -> sp.Expr:
    """Apply `operation` as if every symbol were real, so that |x| and the like simplify."""
    real = {s: sp.Dummy(s.name, real=True) for a in arguments for s in a.free_symbols}
    result = operation(*(argument.xreplace(real) for argument in arguments))
    return result.xreplace({dummy: symbol for symbol, dummy in real.items()})


def radicands(expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
    """What must not be negative for every root in `expressions` to be real."""
    bases = {p.base for e in expressions for p in e.atoms(sp.Pow) if _is_root(p)}
    unsafe = [b for b in bases if not with_real_symbols(lambda e: sp.S(bool(e.is_nonnegative)), b)]
    return sorted(unsafe, key=sp.default_sort_key)


def _is_root(expression: sp.Basic) -> bool:
    return bool(expression.is_Pow and expression.exp.is_number and expression.exp % 1 != 0)


class _Printer(SciPyPrinter):
    def _print_Pow(self, power: sp.Pow, rational: bool = False) -> str:
        base = self._print(power.base)
        if power.exp in (3, 4, 5, 6, 7):
            # numpy's general power is dozens of times slower than products.
            return "(" + "*".join([f"({base})"] * int(power.exp)) + ")"
        if _is_root(power):
            # A discrete step can overshoot a boundary that the process itself respects.
            maximum = self._module_format("numpy.maximum")
            return f"({maximum}({base}, 0.0)**{float(power.exp)!r})"
        return str(super()._print_Pow(power, rational))

    def _print_Float(self, number: sp.Float) -> str:
        return repr(float(number))


@lru_cache(maxsize=512)
def numeric(state: Sequence[sp.Symbol], expressions: Sequence[sp.Expr]) -> Callable[..., list[Any]]:
    """A function of (*coordinates, time) that gives one array or number an expression."""
    printer = _Printer({"fully_qualified_modules": False, "inline": True})
    return sp.lambdify(
        [*state, t], list(expressions), ["scipy", "numpy"], printer, dummify=True, cse=True
    )


def forcing_rate(expressions: Iterable[sp.Expr], horizon: float) -> float:
    """The angular frequency of the fastest explicit dependence on time."""
    times = np.linspace(0, horizon, 20_001)
    fastest = 0.0
    for expression in expressions:
        if not expression.has(t):
            continue
        state = tuple(expression.free_symbols - {t})
        with np.errstate(all="ignore"):
            (values,) = numeric(state, (expression,))(*[np.float64(0.7)] * len(state), times)
        values = np.broadcast_to(values, times.shape)
        values = values[np.isfinite(values)]
        if values.size and np.ptp(values) > 0:
            swings = np.abs(np.diff(values)).sum() / np.ptp(values)
            fastest = max(fastest, np.pi * swings / horizon)
    return fastest
