import numpy as np
import pandas as pd
import pytest

import bulktail as bt

DAYS = pd.date_range("2020-01-01", periods=6)
PRICES = pd.DataFrame({"A": [8, 4, 2, 1, 1, 2], "B": [9, 3, np.nan, 2, 1, 0.5]}, index=DAYS)


def test_a_return_spans_a_gap():
    returns = bt.log_returns(PRICES)
    assert list(returns.index) == list(DAYS[[1, 3, 4, 5]])
    np.testing.assert_allclose(
        np.exp(returns), [[1 / 2, 1 / 3], [1 / 4, 2 / 3], [1, 0.5], [2, 0.5]]
    )


def test_joint_losses_drop_a_gap_the_next_row_and_any_rise():
    losses = bt.joint_losses(PRICES)
    assert list(losses.index) == list(DAYS[[1, 4]])
    np.testing.assert_allclose(np.exp(losses), [[2, 3], [1, 2]])
    assert not np.signbit(losses.to_numpy()).any()


@pytest.mark.parametrize("function", [bt.log_returns, bt.joint_losses])
def test_newest_first_and_single_columns(function):
    pd.testing.assert_frame_equal(function(PRICES[::-1]), function(PRICES), check_freq=False)
    pd.testing.assert_series_equal(function(PRICES["A"]), function(PRICES[["A"]])["A"])


@pytest.mark.parametrize("function", [bt.log_returns, bt.joint_losses])
@pytest.mark.parametrize(
    ("prices", "message"),
    [
        (PRICES - 1, "column 'B' is 0 on 2020-01-05|column 'A' is 0 on 2020-01-04"),
        (PRICES.iloc[[0, 1, 1]], "more than one row for 2020-01-02"),
        (PRICES.reset_index(), "column 'index'.*not real numbers"),
        (PRICES.set_axis(list("fedcba")), "not in increasing order"),
        (PRICES.iloc[:1], "return"),
    ],
)
def test_what_is_not_a_price_table_is_refused(function, prices, message):
    with pytest.raises(ValueError, match=message):
        function(prices)


def test_the_papers_sample_and_table(index_prices):
    prices = index_prices.loc[:"2020-10-01"]
    losses = bt.joint_losses(prices)
    assert (len(losses), (losses == 0).sum().sum()) == (548, 2)
    published = [0.268, 0.292, 0.357, 0.251, 0.226, 0.352]
    assert bt.tail_index(losses).round(3).tolist() == published
