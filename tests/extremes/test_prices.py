import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bulktail as bt

STOOQ = "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>\n"


@pytest.fixture
def write(tmp_path):
    def write(text, name="prices.csv"):
        path = tmp_path / name
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.mark.parametrize(
    "text",
    [
        STOOQ + "^X,D,20200102,000000,1,2,3,10.5,0,0\n^X,D,20200113,000000,1,2,3,11,0,0\n",
        "Date,Close\n2020-01-02,10.5\n2020-01-13,11\n",
        "Date,Close\n2020-01-13,11\n2020-01-02,10.5",
        "Date,Close,Adj Close\n2020-01-02,1,10.5\n2020-01-13,2,11\n",
        "adj_close,CLOSE, date \n10.5,1,2020/01/02\n1.1e1,2,2020/1/13\n",
        '\ufeff"Date","Close"\r\n"2020-01-02","10.5"\r\n"2020-01-13","11"\r\n',
        "Date,Close\n2020-01-02 00:00:00+09:00,10.5\n2020-01-13 23:00:00-05:00,11\n",
        "Date,Close\n01/02/2020,10.5\n01/13/2020,11\n",
        "Date,Close\n02.01.2020,10.5\n13.01.2020,11\n",
        ",Date,Close\n0,2020-01-02,10.5\n1,2020-01-13,11\n",
    ],
)
def test_each_form_gives_the_same_closes(write, text):
    closes = bt.read_prices(write(text))["prices"]
    assert list(closes.items()) == [
        (pd.Timestamp(2020, 1, 2), 10.5),
        (pd.Timestamp(2020, 1, 13), 11),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a comma-separated"),
        ("Date,Close\n", "no prices"),
        ("Date,Close,Adj Close\n2020-01-02,1,\n", "no prices under 'Adj Close'"),
        ("Date;Close\n2020-01-02;10.5\n", "comma-separated header"),
        ("Date,Open\n2020-01-02,10\n", "'Close' or 'Adj Close'"),
        ("Date,Close,Close\n2020-01-02,10,11\n", "2 columns headed 'Close'"),
        ("Date,Close\n2020-01-02,1,234.5\n", "line 2"),
        ('Date,Close\n2020-01-02,"1,234"\n', "line 2: '1,234' is not a number"),
        ("Date,Close\n2020-01-02,1\n\n2020-01-03,0\n", "line 4: '0' is not a positive"),
        ("Date,Close\n2020-01-02,1e999\n", "not a positive price"),
        ("Date,Close\n01/02/2020,1\n01/03/2020,2\n", "day or month first"),
        ("Date,Close\n2020-02-28,1\n2020-02-30,2\n", "line 3: '2020-02-30' is not a date"),
        ("Date,Close\n43832,1\n", "is not a date"),
        ("Date,Close\n2020-01-02,1\n,2\n", "line 3: '' is not a date"),
        ("Date,Close\n2020-01-02,1\n2020-01-02,2\n", "line 3.*twice with different prices"),
        ("Date,Symbol,Close\n2020-01-02,A,1\n2020-01-03,B,2\n", "several assets"),
        ("Date,Close\n2020-01-02,1\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_anything_else_is_refused_with_the_file_named(write, text, message):
    with pytest.raises(ValueError, match=f"prices.csv.*{message}"):
        bt.read_prices(write(text))


def test_what_was_read_and_dropped_is_recorded(write):
    rows = "2020-01-02,1,2\n2020-01-03,null,null\n\n2020-01-06,3,4\n2020-01-06,3,4\n2020-01-07,5,\n"
    record = bt.read_prices({"A": write("Date,Close,Adj Close\n" + rows)}).attrs["sources"]["A"]
    assert (record["price_column"], record["rows"]) == ("Adj Close", 2)
    assert (record["first"], record["last"]) == ("2020-01-02", "2020-01-06")
    assert record["dropped_lines"] == {"blank": "4", "no price": "3 7", "repeat": "6"}


def test_files_are_joined_on_the_union_of_their_dates(write):
    late = write("Date,Close\n2020-01-03,3\n2020-01-06,4\n", "late.csv")
    early = write("Date,Close\n2020-01-02,1\n2020-01-03,2\n", "early é.csv")
    prices = bt.read_prices([late, str(early)])
    assert list(prices.columns) == ["late", "early é"]
    np.testing.assert_array_equal(prices, [[np.nan, 1], [3, 2], [4, np.nan]])
    with pytest.raises(ValueError, match="both be named 'late'"):
        bt.read_prices([late, late])


def test_wrong_arguments_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="no file at"):
        bt.read_prices(tmp_path / "absent.csv")
    with pytest.raises(ValueError, match="no files"):
        bt.read_prices([])
    with pytest.raises(TypeError, match="a list of paths"):
        bt.read_prices(3)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.dictionaries(
        st.dates(datetime.date(1800, 1, 1), datetime.date(2200, 1, 1)),
        st.floats(1e-9, 1e12),
        min_size=1,
    ),
    st.sampled_from(["%Y%m%d", "%Y-%m-%d"]),
)
def test_written_prices_come_back_exactly(tmp_path_factory, closes, form):
    path = tmp_path_factory.mktemp("prices") / "x.csv"
    lines = [f"{day:{form}},{close!r}" for day, close in closes.items()]
    path.write_text("\n".join(["Date,Close", *lines]))
    read = bt.read_prices(path)["x"]
    assert list(zip(read.index.date, read, strict=True)) == sorted(closes.items())
