"""Public names that are imported on first use: torch, sympy and scipy.stats take seconds."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec


def on_first_use(
    package: str, homes: Mapping[str, str]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. `homes` gives the names in each of its modules."""
    home = {name: module for module, names in homes.items() for name in names.split()}
    known = vars(sys.modules[package])

    def find(name: str) -> object:
        if name in home:
            known[name] = getattr(import_module(f"{package}.{home[name]}"), name)
            return known[name]
        if name.isidentifier() and not name.startswith("_") and find_spec(f"{package}.{name}"):
            return import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find, lambda: sorted({*known, *home, *homes})
