"""Paths and coefficients as tensors: right on a CPU, and never read back from a device."""

import numpy as np
import pytest
import scipy.stats as st
import sympy as sp
import torch

import bulktail as bt
from bulktail.densities.free.dynamics import Field
from bulktail.densities.paths.arrays import Arrays, Tensors
from bulktail.densities.paths.simulate import even_paths
from bulktail.densities.paths.splitting import Splitting
from bulktail.densities.paths.tensor_functions import on_tensors
from bulktail.densities.sde.symbolic import numeric

x, y, t = *sp.symbols("x y"), bt.t
COEFFICIENTS = (
    sp.pi,
    sp.sqrt(2) * x**3 - y**9 / (1 + x**2),
    sp.sqrt(x) + sp.Abs(y) ** 1.5 + 2**x,
    sp.sin(3 * t) * sp.exp(-x) + sp.log(2 + sp.cos(y)) + sp.atan(x) + sp.tanh(y) + sp.erf(x),
    sp.Max(x, y, 0) + sp.Min(x, t) + sp.sign(y) + sp.floor(x) + sp.Mod(y, 2),
    sp.Heaviside(x) + sp.Heaviside(t - 1),
    sp.Piecewise((x, (x > 0) & (y < t)), (-1, x < -1), (y, True)),
)


def tensors(device):
    return Tensors(np.random.default_rng(0), torch.device(device))


@pytest.mark.parametrize("coefficient", [*COEFFICIENTS, sp.besselj(1, x)])
def test_a_coefficient_has_the_same_values_on_tensors(coefficient):
    states, function = (
        np.random.default_rng(0).normal(size=(2, 99)),
        numeric((x, y), (coefficient,)),
    )
    (values,) = on_tensors(function)(torch.tensor(states), 0.3)
    assert values.numpy() == pytest.approx(function(*states, 0.3)[0], rel=1e-12)


@pytest.mark.parametrize("noise", [[[0], [1]], [[t], [1]], [[1, y], [0, sp.sqrt(x)]], None])
def test_steps_stay_on_the_device(noise):
    sde = bt.SDE([x, y], [sum(COEFFICIENTS), -y], noise, initial=[1, 0])
    # A tensor on the meta device holds no values, so reading one back on the host would raise.
    states = torch.zeros(2, 8, dtype=torch.float64, device="meta")
    assert Splitting(sde, tensors("meta")).steps(states, 0.0, 0.1, count=2).is_meta
    assert Field(sde, sde.drift)(states, 0.0).is_meta


@pytest.mark.parametrize("arrays", [Arrays(np.random.default_rng(0)), tensors("cpu")])
def test_even_steps_give_the_true_moments_at_times_in_any_order(arrays):
    sde = bt.SDE([x, y], [0, 2 * t], [[1, 0], [0, x]], initial=[0, 0])
    times = np.array([1, 0, 0.3])
    for time, paths in zip(times, even_paths(sde, arrays, 100_000, times, 0.25), strict=True):
        first, second = paths.T - np.array([[0], [time**2]])
        for values, truth in (second**2, time**2 / 2), ((first * second) ** 2, 7 / 6 * time**3):
            assert abs(values.mean() - truth) <= 4.5 * st.sem(values)


def test_even_steps_are_independent_and_the_same_on_any_number_of_threads(monkeypatch):
    sde, results = bt.SDE([x], [-x], [[1]], initial=[0]), []
    for threads in 1, 3:
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        results.append(sde.simulate(200_000, [1], seed=0, dt=0.5))
    assert np.array_equal(*results)
    assert len(np.unique(results[0])) == 200_000


@pytest.mark.parametrize(("jumps", "dt"), [(None, None), ([bt.Jumps(1, 1.0)], 0.1)])
def test_a_gpu_is_refused_steps_that_differ_between_paths(jumps, dt, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(ValueError, match="same steps"):
        bt.SDE([x], [-x], [[1]], jumps, initial=[0]).simulate(9, [1], dt=dt, device="cuda")
