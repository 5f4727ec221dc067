"""The copula on tables with gaps, on short ones, and on rows that depend on their neighbours."""

import numpy as np
import pandas as pd
import pytest
import torch
from dependence_cases import elliptical, equal, gumbel
from persistence_cases import CORRELATION, Autoregressive
from scipy.special import ndtri

import bulktail as bt
from bulktail.extremes.dependence import fit_copula, fitting
from bulktail.extremes.dependence.ranks import Ranks
from bulktail.extremes.isolation import isolated

CPU = torch.device("cpu")
rng = np.random.default_rng


def fit(values):
    with isolated(CPU, gradients=True):
        return fit_copula(values, rng(0), CPU, progress=False)


def correlations(copula, rows=50_000):
    return np.corrcoef(copula.draw(rows, rng(1)).numpy().T)


def second_passes(copula, level):
    bar = ndtri(level)
    return (copula.stressed(0, bar, np.inf).draw(20_000, rng(1))[:, 1] > bar).double().mean().item()


def test_a_pair_keeps_its_dependence_beside_a_column_that_saw_only_a_calm_tenth():
    early, late = gumbel(2, 2, 1800, rng(0)), elliptical(equal(3, 0.2), None, 200, rng(1))
    values = np.r_[np.c_[ndtri(early), np.full(1800, np.nan)], ndtri(late) / 2]
    alone, beside = fit(values[:, :2]), fit(values)
    assert correlations(beside)[0, 1] == pytest.approx(correlations(alone)[0, 1], abs=0.01)
    assert second_passes(beside, 0.99) == pytest.approx(second_passes(alone, 0.99), rel=0.08)
    shared = np.corrcoef(ndtri(late).T)[2]
    np.testing.assert_allclose(correlations(beside)[2], shared, atol=0.03)


def test_a_table_with_no_complete_row_is_joined_and_a_copy_stays_one():
    truth = np.array([[1, 0.7, -0.4], [0.7, 1, 0], [-0.4, 0, 1]])
    values = elliptical(truth, None, 1500, rng(0))
    values[np.arange(1500), np.arange(1500) % 3] = np.nan
    values[:30, 1:] = np.nan
    found = correlations(fit(np.c_[values, -values[:, 0]]))
    np.testing.assert_allclose(found[:3, :3], truth, atol=0.1)
    assert found[0, 3] == pytest.approx(-1)


@pytest.mark.parametrize("seed", range(5))
def test_every_block_is_a_sample_of_a_copula_and_pairs_see_the_whole_history(seed):
    random = rng(seed)
    columns = random.normal(size=(random.integers(3, 12), 600)) * np.linspace(0.2, 2, 600)
    columns[2:][random.random(columns[2:].shape) < 0.2] = np.nan
    columns[-1, :400] = np.nan
    ranks = Ranks(columns, np.ones(600), random)
    for blocks in ranks.blocks:
        assert not np.isnan(blocks.of(columns)).any()
        late = ranks.within(blocks, ranks.masses)[(blocks.columns == len(columns) - 1).any(axis=1)]
        assert late.std() == pytest.approx(1, abs=0.06)
    pairs = ranks.blocks[-1]
    assert (np.bincount(pairs.rows.ravel(), pairs.weights.ravel(), 600) > 0).mean() > 0.95


def test_where_correlations_conflict_the_best_known_stands():
    first, noise, other = rng(0).normal(size=(3, 2000))
    columns = np.array([first, first + noise / 3, np.full(2000, np.nan)])
    columns[1:, -100:] = other[-100:], first[-100:]
    found = Ranks(columns, np.ones(2000), rng(1)).correlations(np.ones(2000))
    assert found[0, 1] == pytest.approx(np.corrcoef(columns[:2])[0, 1], abs=0.01)
    assert np.linalg.eigvalsh(found).min() > 0


def test_thinning_a_long_table_spares_a_short_column(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_ROWS", 600)
    values = elliptical(equal(3), None, 50_000, rng(0))
    values[200:, 2] = np.nan
    np.testing.assert_allclose(correlations(fit(values)), equal(3), atol=0.1)


def test_a_pair_that_shares_too_few_rows_is_refused_by_name():
    table = pd.DataFrame(rng(0).normal(size=(200, 3)), columns=["all", "early", "late"])
    table.loc[105:, "early"] = table.loc[:99, "late"] = np.nan
    with pytest.raises(ValueError, match=r"'early' and column 'late' have .* only 5 rows"):
        bt.fit_generator(table, progress=False)


def test_thirty_annual_maxima_keep_a_shock_and_an_interval_that_holds_the_truth():
    copula, random = fit(gumbel(3, 2, 30, rng(0))), rng(1)
    assert copula.mixture.freedom.max() < 100
    shares = [second_passes(copula.resampled(random), 0.99) for _ in range(20)]
    assert min(shares) < (0.99**2**0.5 - 0.98) / 0.01 < max(shares)


@pytest.mark.parametrize("seed", range(3))
def test_a_slow_drift_of_the_margins_does_not_hide_the_form_of_the_dependence(seed):
    random = rng(seed)
    first, noise = random.normal(size=(2, 3000))
    # One row in four has the opposite dependence, which no single component can give.
    second = np.where(random.random(3000) < 0.25, -0.85, 0.85) * first + 0.5 * noise
    table = pd.DataFrame({"a": first + np.linspace(-0.5, 0.5, 3000), "b": second})
    drawn = fit(table.to_numpy()).draw(100_000, rng(1)).numpy()
    scores = ndtri((table.rank() - 0.5) / 3000).to_numpy()
    fitted, seen = (np.mean(abs(rows).min(axis=1) > 1) for rows in (drawn, scores))
    assert fitted == pytest.approx(seen, rel=0.06)


def test_replicates_of_persistent_rows_spread_as_bartletts_formula_says():
    copula, random = fit(Autoregressive(0.9).draw(4000, rng(0), columns=2)), rng(1)
    replicates = [copula.resampled(random) for _ in range(60)]
    spread = np.std([correlations(each, 4000)[0, 1] for each in replicates])
    inflation = (1 + 0.9**2) / (1 - 0.9**2)
    assert spread == pytest.approx((1 - CORRELATION**2) * np.sqrt(inflation / 4000), rel=0.45)


def test_a_shared_volatility_makes_the_tails_of_uncorrelated_columns_err_together():
    volatility = np.exp(Autoregressive(0.99).draw(2000, rng(0)) / 2)
    copula, random = fit(volatility * rng(1).normal(size=(2000, 2))), rng(2)
    errors = np.array([copula.resampled(random).tail_errors.ravel() for _ in range(500)])
    np.testing.assert_allclose(errors.std(axis=0), 1, atol=0.1)
    assert np.corrcoef(errors.T).min() > 0.6
