import numpy as np
import pytest
import scipy.stats as st
import sympy as sp
from densities_truths import finite_volume_pdf

import bulktail as bt
from bulktail.densities import exact

x, y = sp.symbols("x y")
OU = bt.SDE([x], [-x], [[1]], initial=[2])


def within_noise(values, truth):
    return abs(values.mean() - truth) < 4.5 * values.std() / np.sqrt(len(values))


def test_weak_order_two_with_a_nonlinear_drift():
    grid = np.linspace(-14, 14, 501)
    start = st.norm(1, 0.5)
    (density,) = finite_volume_pdf(grid, [1], lambda z: -z - 2 * np.sin(z), lambda z: 4, start.pdf)
    truth = np.trapezoid(grid**2 * density, grid)
    sde = bt.SDE([x], [-x - 2 * sp.sin(x)], [[2]], initial=[start])
    coarse, fine = (
        np.mean(sde.simulate(500_000, [1], 0, dt) ** 2) - truth for dt in (1 / 4, 1 / 8)
    )
    # Order 1 would halve the error. The finer one is still many standard errors from 0.
    assert 3.3 < coarse / fine < 5


def test_noises_that_do_not_commute():
    sde = bt.SDE([x, y], [0, 0], [[1, 0], [0, x]], initial=[0, 0])
    (end,) = sde.simulate(200_000, [1], seed=0, dt=0.25)
    assert within_noise(end[:, 1] ** 2, 1 / 2)
    assert within_noise(end[:, 0] ** 2 * end[:, 1] ** 2, 7 / 6)


def test_multiplicative_noise_and_jumps_follow_ito():
    sde = bt.SDE([x], [x / 10], [[x / 2]], [bt.Jumps(2, st.uniform(-0.5, 0.8), x)], initial=[1])
    (end,) = sde.simulate(100_000, [1], seed=1)
    assert within_noise(end, np.exp(0.1 - 0.2))
    assert within_noise(end**2, np.exp(0.2 + 0.25 + 2 * (-0.2 + 0.01 + 0.64 / 12)))


def test_jump_times_are_exact_even_with_long_steps():
    sde = bt.SDE([x, y], [0, x], jumps=[bt.Jumps(3, 0.5, [1, 0])], initial=[0, 0])
    (end,) = sde.simulate(100_000, [2], seed=2, dt=2)
    assert within_noise(end[:, 0] == 1.5, st.poisson(6).pmf(3))
    assert within_noise(end[:, 1], 3)
    assert within_noise((end[:, 1] - 3) ** 2, 2)


def test_a_root_diffusion_stays_positive_with_the_right_law():
    sde = bt.SDE([x], [2 * (0.04 - x)], [[0.3 * sp.sqrt(x)]], initial=[0.06])
    end = sde.simulate(30_000, [1], seed=3).ravel()
    assert end.min() >= 0
    assert st.kstest(end, exact.cox_ingersoll_ross(1, 2, 0.04, 0.3, 0.06).cdf).pvalue > 1e-4


def test_the_step_follows_a_stiff_drift_and_a_fast_forcing():
    stiff = bt.SDE([x], [-300 * x], [[1]], initial=[0])
    assert within_noise(stiff.simulate(5_000, [0.2], seed=4).ravel() ** 2, 1 / 600)
    forced = bt.SDE([x], [200 * sp.cos(200 * bt.t)], initial=[0])
    assert forced.simulate(1, [1], seed=0).item() == pytest.approx(np.sin(200), abs=1e-4)


def test_huge_jumps_against_a_cubic_drift_are_not_an_explosion():
    sde = bt.SDE([x], [-(x**3)], jumps=[bt.Jumps(2, st.cauchy())], initial=[0])
    assert np.isfinite(sde.simulate(5_000, [1], seed=5)).all()
    with pytest.raises(bt.ExplosionError, match="explodes"):
        bt.SDE([x], [x**2], initial=[1]).simulate(10, [1.1], seed=0)


def test_times_keep_their_order_and_seeds_repeat():
    paths = OU.simulate(20_000, [1, 0, 0.5, 1], seed=6)
    assert paths.shape == (4, 20_000, 1)
    assert (paths[1] == 2).all()
    assert (paths[0] == paths[3]).all()
    assert within_noise(paths[2].ravel(), 2 * np.exp(-0.5))
    assert (OU.simulate(9, [1], seed=6) == OU.simulate(9, [1], seed=6)).all()
    assert (OU.simulate(9, [1], seed=6) != OU.simulate(9, [1], seed=7)).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"n": 0}, "n must"), ({"times": [-1]}, "times"), ({"dt": 0}, "dt"), ({"seed": 0.5}, "seed")],
)
def test_bad_arguments(change, message):
    with pytest.raises(ValueError, match=message):
        OU.simulate(**{"n": 5, "times": [1]} | change)
