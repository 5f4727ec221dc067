import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import bulktail
from bulktail import extremes


def run(code):
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("package", [bulktail, extremes])
def test_type_checkers_dir_and_a_star_import_see_the_same_names(package):
    (block,) = (
        node
        for node in ast.parse(Path(package.__file__).read_text()).body
        if isinstance(node, ast.If)
    )
    declared = {
        name.name: getattr(import_module(line.module), name.name)
        for line in block.body
        for name in line.names
    }
    starred = {}
    exec(f"from {package.__name__} import *", {}, starred)
    assert starred == declared
    assert set(declared) <= set(dir(package))
    with pytest.raises(AttributeError, match="no attribute 'solver'"):
        _ = package.solver


def test_a_call_imports_only_what_it_needs():
    run(
        """
import sys, bulktail as bt
assert not {"numpy", "pandas"} & set(sys.modules) and {"solve", "extremes"} <= set(dir(bt))
bt.read_prices, bt.log_returns, bt.tail_index, bt.extremes.log_qq
assert not {"torch", "sympy", "scipy.stats"} & set(sys.modules)
bt.fit_generator, bt.extremes.PoorFitWarning
assert "bulktail.densities" not in sys.modules
"""
    )
