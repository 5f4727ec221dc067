"""The default generator's columns, against laws that are known."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats as st

import bulktail as bt


def fit(data, seed=0):
    return bt.fit_generator(data, seed=seed, progress=False)


@pytest.mark.parametrize(
    "law",
    [st.burr12(4, 0.5), st.invweibull(2.2), st.t(3.5), st.invgamma(2.5, loc=4), st.expon()],
    ids=lambda law: law.dist.name,
)
def test_the_far_quantile_is_closer_than_a_generalised_pareto_fit(law):
    ours, theirs = [], []
    for seed in range(12):
        data = law.rvs(2000, random_state=seed)
        ours.append(fit(data, seed).quantile(1 - 0.1 / 2000))
        start = np.quantile(data, 0.95)
        excess = st.genpareto(*st.genpareto.fit(data[data > start] - start, floc=0))
        theirs.append(start + excess.isf(0.1 / 100))
    squares = np.log(np.array([ours, theirs]) / law.isf(0.1 / 2000)) ** 2
    assert squares[0].mean() < squares[1].mean()


@pytest.mark.parametrize(
    ("law", "factor"),
    [(st.norm(), 1.3), (st.expon(), 1.6), (st.uniform(), 1.01), (st.beta(2, 4), 1.2)],
    ids=["normal", "exponential", "uniform", "beta"],
)
def test_a_light_or_bounded_tail_stays_light(law, factor):
    fits = [fit(law.rvs(10_000, random_state=seed)) for seed in range(5)]
    assert np.median([generator.tail_index() for generator in fits]) < 0.05
    ratio = np.median([generator.quantile(1 - 1e-8) for generator in fits]) / law.isf(1e-8)
    assert 1 / factor < ratio < factor


def test_two_tails_of_different_weight():
    law = st.jf_skew_t(1, 4)
    generator = fit(law.rvs(20_000, random_state=0))
    levels = [1e-4, 0.01, 0.5, 0.99, 1 - 1e-4]
    assert generator.quantile(levels) == pytest.approx(law.ppf(levels), rel=0.3)


@pytest.mark.parametrize("unit", [1e-120, 1e-3, 1e9, 1e120])
def test_the_unit_does_not_matter(unit):
    data = np.c_[st.t(3).rvs(500, random_state=0), st.pareto(2).rvs(500, random_state=1)]
    levels = [1e-6, 0.3, 1 - 1e-6]
    assert fit(data * unit).quantile(levels) / unit == pytest.approx(
        fit(data).quantile(levels), rel=1e-4
    )


@pytest.mark.parametrize("seed", range(24))
def test_any_column_keeps_its_bulk_its_zeros_and_its_sign(seed):
    rng = np.random.default_rng(seed)
    laws = [st.t(2), st.lognorm(2), st.pareto(0.7), st.uniform(), st.gamma(0.3), st.norm(50)]
    rows = rng.choice([150, 1000, 8000])
    data = laws[seed % 6].rvs(rows, random_state=rng) * rng.choice([-1, 1])
    if rng.random() < 0.5:
        data = data.round(2)
    data *= 10.0 ** rng.integers(-6, 7) * (rng.random(rows) > rng.choice([0, 0.02, 0.6]))
    sample = fit(data, seed).sample(100_000, seed=0)
    assert np.isfinite(sample).all()
    assert st.ks_2samp(data, sample).statistic < 0.005 + 1.5 / np.sqrt(rows)
    assert (sample == 0).mean() == pytest.approx((data == 0).mean(), abs=0.006)
    assert set(np.sign(sample)) <= set(np.sign(data))


def test_counts_stay_whole_and_pass_the_record():
    data = st.nbinom(2, 0.1).rvs(3000, random_state=0)
    sample = fit(data).sample(200_000, seed=0)
    assert (sample == sample.round()).all()
    assert sample.min() == 0
    assert sample.max() > data.max()


def test_a_cap_on_claims_is_kept():
    data = st.pareto(1.5).rvs(3000, random_state=0).clip(max=12.5)
    sample = fit(data).sample(200_000, seed=0)
    assert sample.max() == 12.5
    assert (sample == 12.5).mean() == pytest.approx((data == 12.5).mean(), rel=0.1)


def test_repeated_rows_are_not_taken_for_a_cap():
    data = np.repeat(st.pareto(2).rvs(300, random_state=0), 7)
    assert fit(data).sample(100_000, seed=0).max() > data.max()


@pytest.mark.parametrize("scale", [[0, 1], [1, 2, 5, 10], np.arange(101) / 100])
def test_a_scale_keeps_its_ends(scale):
    sample = fit(np.random.default_rng(0).choice(scale, 3000)).sample(50_000, seed=0)
    assert set(sample) == set(scale)


@pytest.mark.parametrize("unit", [1e-305, 1e290])
def test_a_unit_near_the_limits_of_floating_point_is_refused(unit):
    with pytest.raises(ValueError, match=r"column 0.*change its unit"):
        fit(unit * st.pareto(2).rvs(300, random_state=0))


def test_rounding_does_not_bend_the_tail():
    data = st.pareto(2, scale=20).rvs(10_000, random_state=0)
    rounded = fit(data.round(-1)).quantile(1 - 1e-5)
    assert rounded == pytest.approx(fit(data).quantile(1 - 1e-5), rel=0.3)


def test_a_second_cluster_sets_the_tail():
    rng = np.random.default_rng(0)
    data = np.r_[rng.normal(size=8000), 20 + st.genpareto(0.4).rvs(2000, random_state=rng)]
    truth = 20 + st.genpareto(0.4).isf(1e-4 / 0.2)
    assert fit(data).quantile(1 - 1e-4) == pytest.approx(truth, rel=0.3)


def test_a_column_of_nearly_nothing_but_zeros_is_refused_by_name():
    data = pd.DataFrame({"flood": np.r_[np.zeros(490), np.arange(1, 11)]})
    with pytest.raises(ValueError, match=r"'flood' has only 10 values other than 0.*more rows"):
        fit(data)
