import numpy as np
import pytest
import scipy.stats as st
from densities_truths import heston_pdf

from bulktail.densities import exact
from bulktail.densities.reference import spectral_oscillator

# E x1^2, E x1 x2, E x2^2, f(0, 0), f(1, -2), chf(1, 1) and chf(3, -0.5), from a separate solver.
TABLE = {
    0.25: [1.155283, -0.163470, 1.252606, 0.150864, 0.005907, 0.330772, 0.010613],
    0.5: [0.949345, -0.525592, 2.518014, 0.114759, 0.032430, 0.333514, -0.002900],
    0.75: [0.727418, -0.305208, 3.132116, 0.097494, 0.052145, 0.254700, -0.149597],
    1.0: [0.668126, 0.063727, 3.172649, 0.090425, 0.034649, 0.195868, -0.073254],
}


def test_the_spectral_solver_gives_the_duffing_table():
    start = st.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]])
    laws = spectral_oscillator(
        lambda x: -x - x**3, 0.5, lambda u: -np.pi * u**2 / 2, start.pdf, list(TABLE)
    )
    for law, row in zip(laws, TABLE.values(), strict=True):
        x1, x2 = np.moveaxis(law.points, -1, 0)
        moments = [(m * law.density).sum() * law.cell for m in (x1**2, x1 * x2, x2**2)]
        values = [law.density[(x1 == a) & (x2 == b)].item() for a, b in [(0, 0), (1, -2)]]
        assert moments == pytest.approx(row[:3], abs=2e-5)
        assert [*values, *law.chf([1, 3], [1, -0.5]).diagonal()] == pytest.approx(row[3:], abs=1e-6)


def test_the_l1_distance_counts_mass_that_is_off_the_grid():
    start = st.multivariate_normal([0, 0])
    (law,) = spectral_oscillator(np.negative, 0, np.zeros_like, start.pdf, [0])
    assert law.l1_distance(st.multivariate_normal([0, 500]).pdf) == pytest.approx(2)
    shifted = law.l1_distance(st.multivariate_normal([1, 0]).pdf)
    assert shifted == pytest.approx(2 * (2 * st.norm.cdf(0.5) - 1), abs=1e-3)


def test_hestons_density_has_the_right_variance_margin_and_is_a_martingale():
    x, v = np.linspace(-3, 1.6, 512), (np.arange(400) + 0.5) / 1000
    density = heston_pdf(x, v, 1, 2, 0.04, 0.3, -0.7, 0.04)
    margin = exact.cox_ingersoll_ross(1, 2, 0.04, 0.3, 0.04).pdf(v)
    assert density.sum(0) * (x[1] - x[0]) == pytest.approx(margin, abs=1e-8)
    assert np.exp(x) @ density.sum(1) / density.sum() == pytest.approx(1, abs=1e-4)


def test_pareto_shot_noise_against_direct_draws():
    rng = np.random.default_rng(0)
    sizes = st.pareto(1.5).rvs((100_000, 25), rng) * np.exp(-2 * rng.random((100_000, 25)))
    draws = (sizes * (np.arange(25) < rng.poisson(6, (100_000, 1)))).sum(1)
    x = np.array([0, 0.5, 2, 5, 20])
    truth = exact.pareto_shot_noise_sf(x, 2, 3, 1.5)
    assert (draws[:, None] > x).mean(0) == pytest.approx(truth, abs=6e-3)
