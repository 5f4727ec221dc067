"""Rounded columns: the unit of the rounding changes no answer."""

import numpy as np
import pytest
import scipy.stats as st

import bulktail as bt
from bulktail.extremes.margins.grid import Grid
from bulktail.extremes.margins.ties import Runs

pytestmark = pytest.mark.filterwarnings("error")

UNITS = {
    "thousands": lambda k: 1000 * k,
    "tenths": lambda k: k / 10,
    "tenths with round-off": lambda k: k * 0.1,
    "single precision": lambda k: np.float32(k / 10).astype(float),
    "midpoints": lambda k: 5 * k + 2.5,
    "irrational": lambda k: np.pi * k + np.e,
    "tiny": lambda k: 3e-40 * k,
    "from Fahrenheit": lambda k: np.round((k + 60 - 32) / 1.8, 1),
}


def fit(data):
    return bt.fit_generator(data, seed=0, progress=False)


def counts(seed, columns=1):
    rng = np.random.default_rng(seed)
    return (10 + rng.normal(size=(4000, columns)) * 0.6 + rng.normal(size=(4000, 1)) * 0.8).round()


@pytest.mark.parametrize("unit", UNITS.values(), ids=UNITS)
def test_the_chance_of_passing_a_rounded_value_is_right_in_any_unit(unit):
    ratios = [
        fit(unit(counts(seed))).probability(above=[unit(np.float64(13))]) / st.norm.sf(3.5)
        for seed in range(7)
    ]
    assert 0.5 < np.median(ratios) < 2


@pytest.mark.parametrize("unit", UNITS.values(), ids=UNITS)
def test_draws_stay_on_the_grid_and_so_does_a_saved_generator(unit, tmp_path):
    fit(data := unit(counts(0))).save(tmp_path / "model")
    drawn = np.unique(bt.load(tmp_path / "model").sample(300_000, seed=0))
    points = unit(np.arange(1.0, 20))
    assert 8 < len(drawn) < 15
    assert np.isin(data, drawn).all()
    # Beyond the data, a second rounding may fall either way.
    assert abs(drawn[:, None] - points).min(axis=1).max() < 0.2 * np.diff(points).mean()


def test_joint_events_and_risk_move_with_the_unit():
    table = counts(1, 2)
    whole, tenths = fit(table), fit(table * 0.1)
    # 12 * 0.1 is just above 1.2, and still not past it.
    chance = tenths.probability(above=[1.2, 1.2])
    assert chance == pytest.approx(whole.probability(above=[12, 12]), rel=0.05)
    assert tenths.sample(100, seed=0, above={0: 1.2})[:, 0].min() == 13 * 0.1
    risks = [float(each.expected_shortfall(0.999)) for each in (whole, tenths)]
    assert risks[1] == pytest.approx(risks[0] / 10, rel=0.01)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_threshold_just_under_a_value_takes_it_in(precision):
    data = precision(counts(2) / 10)
    chances = [fit(data).probability(above=[bar]) for bar in (1.1, 1.1 - 1e-9)]
    assert chances == pytest.approx([np.mean(data > 1.15), np.mean(data > 1.05)], rel=0.01)


def test_amounts_rounded_up_never_reach_zero():
    claims = 1000 * np.ceil(np.random.default_rng(0).lognormal(2.5, 0.8, 300))
    assert fit(claims).quantile(1e-9) == 1000


@pytest.mark.parametrize("seed", range(20))
def test_a_grid_holds_the_data_and_its_edges_part_them_as_the_thresholds_do(seed):
    rng = np.random.default_rng(seed)
    step, origin = 10 ** rng.uniform(-6, 6), rng.normal() * (seed % 2)
    column = step * (origin + rng.normal(0, rng.uniform(1, 20), 1000).round())
    grid = Grid.of(Runs.of(column))
    assert grid.step == pytest.approx(step)
    np.testing.assert_array_equal(grid.nearest(column), column)
    for threshold in [*column[:5], *(column[:5] + step * rng.uniform(-1, 1, 5)), np.inf, -1e308]:
        assert ((column > grid.edge(threshold, 1)) == (column > threshold)).all()
        assert ((column < grid.edge(threshold, -1)) == (column < threshold)).all()


@pytest.mark.parametrize("seed", range(10))
def test_ties_alone_make_no_grid(seed):
    amounts = np.random.default_rng(seed).lognormal(size=200)
    for column in (np.repeat(amounts, 3), amounts.clip(max=2), amounts * (amounts > 1)):
        assert Grid.of(Runs.of(column)) is None
