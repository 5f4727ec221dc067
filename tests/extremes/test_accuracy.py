"""Full fits of the two GANs, against laws that are known."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats as stats
import torch

import bulktail as bt
from bulktail.extremes import PoorFitWarning
from bulktail.extremes.fitting import mismatches
from bulktail.extremes.measures import joint_exceedance, kendall_tau, mean_tail_index
from bulktail.extremes.simulated import burr_sample
from bulktail.extremes.tables import Layout

pytestmark = pytest.mark.filterwarnings("error::bulktail.extremes.PoorFitWarning")


def fit(data, model="ev-gan"):
    return bt.fit_generator(data, model, seed=0, progress=False)


@pytest.mark.parametrize(
    ("gamma", "rho", "mu"), [(0.1, (-2, -3), 1.1), (0.5, (-1, -2), 2), (0.9, (-1, -3), 10)]
)
def test_ev_gan_finds_the_tail_the_bulk_and_the_dependence(gamma, rho, mu):
    data = burr_sample(10_000, gamma, rho, mu, seed=0)
    sample = fit(data).sample(1_000_000, seed=0)
    for column, second_order in zip(sample.T, rho, strict=True):
        law = stats.burr12(c=-second_order / gamma, d=-1 / second_order)
        assert abs(np.log(np.quantile(column, 0.999) / law.ppf(0.999))) < 0.4 * gamma
        assert stats.kstest(column[:50_000], law.cdf).statistic < 0.03
    assert (sample.max(axis=0) > data.max(axis=0)).all()
    assert kendall_tau(sample) == pytest.approx(1 - 1 / mu, abs=0.03)
    both_given_one = (1 - 2 * 0.99 + 0.99 ** (2 ** (1 / mu))) / 0.01
    assert joint_exceedance(sample, 0.99) == pytest.approx(both_given_one, abs=0.15)


def test_only_ev_gan_keeps_growing_beyond_single_precision():
    law = stats.invweibull(c=2, scale=1e6)
    data = law.rvs(5000, random_state=0)
    survival = torch.tensor([[1e-3], [1e-9], [1e-15]], dtype=torch.float64)
    quantiles = {}
    for model in ("ev-gan", "gan"):
        network = fit(data, model).network
        quantiles[model] = network.to_data(network(survival)).detach().numpy()[:, 0]
        assert quantiles[model][0] == pytest.approx(law.isf(1e-3), rel=0.4)
    slope = np.log(quantiles["ev-gan"][2] / quantiles["ev-gan"][1]) / np.log(1e6)
    assert slope == pytest.approx(0.5, abs=0.15)
    assert quantiles["gan"][2] == pytest.approx(quantiles["gan"][1], rel=1e-3)


def test_the_plain_gan_fits_signed_columns_that_move_apart():
    data = stats.multivariate_t(shape=[[1, -0.6], [-0.6, 1]], df=5, seed=0).rvs(10_000)
    sample = fit(data, "gan").sample(200_000, seed=0)
    levels = [0.01, 0.1, 0.5, 0.9, 0.99]
    for column in sample.T:
        np.testing.assert_allclose(np.quantile(column, levels), stats.t(5).ppf(levels), 0.1, 0.05)
    assert kendall_tau(sample) == pytest.approx(2 / np.pi * np.arcsin(-0.6), abs=0.03)


def test_ev_gan_reproduces_the_slopes_of_the_six_indices(index_prices):
    losses = bt.joint_losses(index_prices.loc[:"2020-10-01"])
    slopes = mean_tail_index(fit(losses).sample(548 * 300, seed=0), 548)
    assert abs(slopes - bt.tail_index(losses)).mean() < 0.05


def test_a_poor_fit_is_announced():
    rng = np.random.default_rng(0)
    clusters = np.exp(rng.normal(0, 0.01, 4000) + 5 * rng.integers(2, size=4000))
    with pytest.warns(PoorFitWarning, match="column 'claims' is off by"):
        fit(pd.DataFrame({"claims": clusters}))


def test_lost_dependence_is_a_mismatch():
    data, layout = burr_sample(2000, 0.5, (-1, -1), 2, seed=0), Layout(None, flat=False)
    assert mismatches(data, burr_sample(20_000, 0.5, (-1, -1), 2, seed=1), layout) == []
    (complaint,) = mismatches(data, burr_sample(20_000, 0.5, (-1, -1), 1, seed=1), layout)
    assert "column 0 and column 1 have rank correlation 0.7" in complaint


def test_the_measures_on_cases_with_known_answers():
    rising = np.arange(1.0, 1001)
    columns = np.column_stack([rising, rising**2, -rising])
    assert kendall_tau(columns) == pytest.approx(-1 / 3)
    assert joint_exceedance(columns, 0.9) == pytest.approx(1 / 3)
    pareto = 101 / np.arange(1.0, 101)
    assert mean_tail_index(np.r_[pareto**0.2, pareto**0.6], 100) == pytest.approx(0.4)
