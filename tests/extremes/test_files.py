import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bulktail as bt
from bulktail.extremes.files import cells

STOOQ = "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>\n"
CLEAN = "Date,Close\n2020-01-02,1234.5\n2020-01-13,987\n"
DAYS = [pd.Timestamp(2020, 1, 2), pd.Timestamp(2020, 1, 13)]


@pytest.fixture
def write(tmp_path):
    def write(content, name="prices.csv"):
        if isinstance(content, dict):
            workbook, path = openpyxl.Workbook(), tmp_path / "prices.xlsx"
            for title, rows in content.items():
                sheet = workbook.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            workbook.save(path)
            return path
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def dated(first, second):
    return f"Date;Close\n{first};1234.5\n{second};987\n"


def priced(first, second):
    return f"Date;Close\n2020-01-02;{first}\n2020-01-13;{second}\n"


def assert_clean(prices):
    assert list(prices.columns) == ["prices"]
    assert list(prices["prices"].items()) == [(DAYS[0], 1234.5), (DAYS[1], 987)]


FORMS = {
    "stooq": STOOQ + "^X,D,20200102,000000,1,2,3,1234.5,0,0\n^X,D,20200113,000000,1,2,3,987,0,0\n",
    "stooq in Polish": "Data,Otwarcie,Zamknięcie,Wolumen\n2020-01-02,1,1234.5,9\n2020-01-13,1,987",
    "Yahoo": "Date,Close,Adj Close\n2020-01-02,1,1234.5\n2020-01-03,null,null\n2020-01-13,2,987\n",
    "yfinance": "Price,Close,Low\nTicker,^X,^X\nDate,,\n2020-01-02,1234.5,1\n2020-01-13,987,1\n",
    "yfinance, rearranged": "Close,Price\n\n^X,Ticker\n,Date\n1234.5,2020-01-02\n987,2020-01-13\n",
    "investing": '\ufeff"Date","Price","Open","Vol.","Change %"\n'
    '"01/13/2020","987.00","1.00","1.1B","-2%"\n"01/02/2020","1,234.50","1.00","","1%"',
    "FRED": "DATE,SERIES\n2020-01-01,.\n2020-01-02,1234.5\n2020-01-13,987\n",
    "case and order": "adj_close,CLOSE, date \n1234.5,1,2020/01/02\n9.87e2,2,2020/1/13\n",
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaced": CLEAN.replace(",", ", "),
    "CR": CLEAN.replace("\n", "\r"),
    "trailing separator": CLEAN.replace("5\n", "5,\n"),
    "title": 'My "prices, daily; in euros\n\n' + CLEAN,
    "details": "Exported,2024-05-01\nRows,2\nSource,Me\n" + CLEAN,
    "sep line": "sep=;\n" + priced("1234,5", 987),
    "blank rows": "\n" + CLEAN.replace("5\n", "5\n \n,\n") + "\n\n",
    "footer": CLEAN + "\nSource: the exchange\nAll rights reserved,really\n",
    "no header": CLEAN.partition("\n")[2],
    "row numbers": ",Date,Close\n0,2020-01-02,1234.5\n1,2020-01-13,987\n",
    "unnamed dates": CLEAN.replace("Date", ""),
    "numeric ticker": CLEAN.replace("Close", "7203"),
    "exact repeat": CLEAN + "2020-01-02,1234.50\n",
    "decimal commas": priced("1234,5", "987,0"),
    "German": priced("1.234,50", "987,00"),
    "French": priced("1\N{NARROW NO-BREAK SPACE}234,5 €", "987 €"),
    "Swiss": priced("1'234.5", 987),
    "dollars": priced("$1,234.50", "$987.00"),
    "day first": dated("02.01.2020", "13.01.2020"),
    "month first": dated("1/2/2020", "1/13/2020 4:00 PM"),
    "month name": dated("2 Jan 2020", "13 JANUARY 2020"),
    "long date": dated("Thursday, January 2, 2020", "Monday, January 13, 2020"),
    "short year": dated("02-Jan-20", "13-Jan-20"),
    "offsets": dated("2020-01-02 00:00:00+09:00", "2020-01-13T23:00:00-05:00"),
    "workbook": {
        "Notes": [["From the exchange"]],
        "Data": [
            ["Title"],
            [],
            [None, "Date", "Close"],
            [None, DAYS[0], 1234.5],
            [None, DAYS[1], 987],
        ],
    },
    "workbook of text": {
        "Data": [["Date", "Close"], ["02.01.2020", "1.234,5"], ["13.01.2020", 987]]
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_closes(write, form):
    assert_clean(bt.read_prices(write(FORMS[form])))


SHEET = [["Date", "Close"], [DAYS[0], 1234.5], [DAYS[1], 987]]
BID_ASK = "Date,Bid,Ask\n2020-01-02,1234.5,1\n2020-01-13,987,2\n"


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (BID_ASK, r"line 1.*\['Bid', 'Ask'\]", {"column": "bid"}),
        (BID_ASK.replace("Bid,Ask", "Close,Close"), "could each", {"column": "Close (column 2)"}),
        (BID_ASK.replace("Ask", "Volume"), "which is the close", {"column": ["Bid"]}),
        (CLEAN.replace("Close", "Close,Adj Close"), "no prices under", {"column": "Close"}),
        (CLEAN + "2020-01-02,5\n", "line 4.*twice.*line 2", {"repeats": "first"}),
        (CLEAN + "\n2020-01-03,0\n", "line 5.*not a positive", {"missing": [0]}),
        (CLEAN + "2020-01-03,-37.6\n", "line 4.*not a positive", {"missing": -37.6}),
        (CLEAN + "2020-01-03,closed\n", "line 4: 'closed'", {"missing": ["closed"]}),
        (CLEAN + "2020-01-03,1e999\n", "line 4.*infinite", {"skip_lines": [4]}),
        (CLEAN + "2020-02-30,2\n", "line 4: '2020-02-30'", {"skip_lines": 4}),
        (CLEAN + "Average,1110.75\n", "line 4: 'Average'", {"skip_lines": [4]}),
        (CLEAN + ",2\n", "line 4: ''", {"skip_lines": [4]}),
        (CLEAN.replace("Close\n", "Close\n2020-01-01,x\n"), "line 2: 'x'", {"skip_lines": [2]}),
        (dated(43832, 43843), "line 2: '43832'", {"date_format": "excel"}),
        (dated(1577923200, 1578873600), "line 2", {"date_format": "unix"}),
        (dated("2020 002", "2020 013"), "line 2", {"date_format": "%Y %j"}),
        (dated("02/01/20", "13/01/20"), "line 2.*day or month", {"dayfirst": True}),
        (
            "From,To,Close\n2020-01-01,2020-01-02,1234.5\n2020-01-02,2020-01-13,987\n",
            r"\['From', 'To'\]",
            {"date_column": "To"},
        ),
        (CLEAN.replace(",", " "), "no rows of numbers", {"separator": " "}),
        (CLEAN.encode("utf-16"), "not UTF-8", {"encoding": "utf-16"}),
        (CLEAN.encode("utf-16-le"), "not UTF-8", {"encoding": "utf-16-le"}),
        (CLEAN.replace("Close", "Clôture").encode("cp1252"), "UTF-8", {"encoding": "cp1252"}),
        ({"A": [SHEET[0], *SHEET[1:] * 2], "B": SHEET}, "'A', 'B'", {"sheet": "B"}),
    ],
)
def test_an_error_names_the_file_the_place_and_an_argument_that_works(
    write, content, message, options
):
    path = write(content)
    with pytest.raises(ValueError, match=f"{path.name}.*{message}.*{next(iter(options))}="):
        bt.read_prices(path)
    assert_clean(bt.read_prices(path, **options))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows of numbers"),
        ("Date,Close\n", "no rows of numbers"),
        ("Close\n1.5\n2.5\n", "holds dates.*read_table"),
        ("Date,Close\n2020-01-02,1,234.5\n", "line 2.*separator split"),
        ("Date,Close\n" + "2020-01-02,1.5\n" * 200 + "2020-01-03,1,234.5\n", "line 202"),
        (priced("1234,5", "98.7"), "line .*not a number"),
        (priced("10,5", "10.125"), "line 3.*thousands or a fraction"),
        (priced("$10", "€10"), "line 3.*another unit"),
        (priced("1%", "2%"), "percentages"),
        (priced("1.5K", 2), "line 2.*not a number"),
        (dated("13/01/2020", "01/14/2020"), "line .*not a date"),
        ({"A": [*SHEET, ["14/01/2020", 5]]}, "line 4.*not a date"),
        ({"A": [*SHEET, [43850, 5]]}, "line 4.*not a date"),
        ({"A": [*SHEET, [DAYS[1], True]]}, "line 4.*not a number"),
        ("Date,Close\n01/10/2020,1\n01/11/2020,2\n13/01/2020,3\n", "line 2.*swapped"),
        ("Date,Ticker,Close\n2020-01-02,A,1\n2020-01-02,B,1\n2020-01-03,,1\n", "line 4.*no asset"),
    ],
)
def test_a_broken_file_is_refused(write, content, message):
    with pytest.raises(ValueError, match=f"prices.*{message}"):
        bt.read_prices(write(content))


@pytest.mark.parametrize(
    "text", [priced("1,234", 987), priced("1.234", 987), 'Date,Close\n2020-01-02,"1,234"\n']
)
def test_a_thousand_or_a_fraction_is_never_guessed(write, text):
    with pytest.raises(ValueError, match=r"line 2.*decimal="):
        bt.read_prices(write(text))
    assert {bt.read_prices(write(text), decimal=mark).iloc[0, 0] for mark in ".,"} == {1234, 1.234}


def test_a_late_row_or_another_column_settles_the_decimal_mark(write):
    early = "".join(f"{day:%F};1.234\n" for day in pd.date_range("2020-01-01", periods=200))
    assert bt.read_prices(write(f"Date;Close\n{early}2021-01-01;1.234,5")).iloc[0, 0] == 1234
    assert bt.read_prices(write(f"Date;Close\n{early}2021-01-01;1.2")).iloc[0, 0] == 1.234
    assert bt.read_prices(write("Date;Close;Low\n2020-01-02;1,234;1,2\n")).iloc[0, 0] == 1.234
    assert bt.read_prices(write('"Date",Close\n"2020-01-02",1.234\n')).iloc[0, 0] == 1.234


def test_day_or_month_first_is_never_guessed_and_is_set_for_each_file(write):
    path = write(dated("01/02/2020", "01/03/2020"))
    with pytest.raises(ValueError, match=r"line 2: '01/02/2020'.*dayfirst="):
        bt.read_prices(path)
    prices = bt.read_prices({"A": path, "B": {"path": path, "dayfirst": False}}, dayfirst=True)
    assert list(prices["A"].dropna().index.month) == [2, 3]
    assert list(prices["B"].dropna().index.day) == [2, 3]


@pytest.mark.parametrize("form", ["%d/%m/%y", "%m/%d/%y", "%y/%m/%d"])
def test_two_digit_years_keep_their_order_and_century(write, form):
    days = pd.date_range("1962-01-01", "2020-01-01", freq="97D")
    text = "Date,Close\n" + "".join(f"{day:{form}},1\n" for day in days)
    assert list(bt.read_prices(write(text)).index) == list(days)


@pytest.mark.parametrize(
    "text",
    [
        "Date;LOW;NA;Note\n02.01.2020;1,5;;\n13.01.2020;2;3;\n",
        "Symbol,Date,Close\nLOW,2020-01-13,2\nNA,2020-01-13,3\nLOW,2020-01-02,1.5\n",
        "Price,Close,Close,Low,Low\nTicker,LOW,NA,LOW,NA\nDate,,,,\n"
        "2020-01-02,1.5,,1,\n2020-01-13,2,3,1,1\n",
        "Ticker,LOW,,NA,\nPrice,Open,Close,Open,Close\nDate,,,,\n"
        "2020-01-02,1,1.5,,\n2020-01-13,1,2,1,3\n",
    ],
)
def test_wide_and_long_files_give_a_column_for_each_asset(write, text):
    prices = bt.read_prices(write(text))
    assert (list(prices.columns), list(prices.index)) == (["LOW", "NA"], DAYS)
    np.testing.assert_array_equal(prices, [[1.5, np.nan], [2, 3]])


@pytest.mark.parametrize("other", ["NESTLÉ", "Nestlé.", "Nestle\N{COMBINING ACUTE ACCENT}"])
def test_two_spellings_do_not_split_an_asset_unless_both_are_quoted_on_one_day(write, other):
    text = f"Date,Ticker,Close\n2020-01-02,Nestlé,1\n2020-01-02,B,2\n2020-01-03,{other},3\n"
    with pytest.raises(ValueError, match=r"line 4.*another spelling of 'Nestlé'"):
        bt.read_prices(write(text))
    assert list(bt.read_prices(write(text.replace("-03", "-02")))) == ["Nestlé", "B", other]


def test_an_asset_that_starts_late_is_kept(write):
    days = pd.date_range("2020-01-01", periods=300, name="Date")
    frame = pd.DataFrame({"A": 1.5, "B": [np.nan] * 299 + [2.5], "Note": [""] * 299 + ["x"]}, days)
    prices = bt.read_prices(write(frame.to_csv()))
    np.testing.assert_array_equal(prices, frame[["A", "B"]])
    assert prices.attrs["sources"]["B"]["unused_columns"] == ("Note",)


def test_one_assets_quotes_in_an_unknown_language_are_not_four_assets(write):
    one, other = 100 + np.random.default_rng(0).normal(size=(2, 40))
    quotes = np.c_[one, np.maximum(one, other) + 0.1, np.minimum(one, other), other]
    frame = pd.DataFrame(quotes, pd.date_range("2020-01-01", periods=40), list("甲乙丙丁"))
    with pytest.raises(ValueError, match=r"open, high, low and close.*column="):
        bt.read_prices(write(frame.to_csv()))


def test_what_was_read_and_dropped_is_recorded(write):
    rows = "2020-01-02,1,2\n2020-01-03,null,null\n\n2020-01-06,3,4\n2020-01-06,3,4\n2020-01-07,5,\n"
    path = write(f"Title\nDate,Close,Adj Close\n{rows}x,y,1\nThe end\n")
    record = bt.read_prices({"A": path}, skip_lines=[9]).attrs["sources"]["A"]
    assert (record["column"], record["unused_columns"]) == ("Adj Close", ("Close",))
    assert (record["rows"], record["first"], record["last"]) == (2, "2020-01-02", "2020-01-06")
    assert record["dropped_lines"] == {
        "above the header": "1",
        "no price": "4 8",
        "blank": "5",
        "repeat": "7",
        "skipped": "9",
        "below the table": "10",
    }


@pytest.mark.parametrize("read", [bt.read_prices, bt.read_table])
def test_files_are_joined_on_the_union_of_their_dates(write, read):
    late = write("Date,Close\n2020-01-03,3\n2020-01-06,4\n", "late.csv")
    early = write("Date,Close\n2020-01-02,1\n2020-01-03,2\n", "early é.csv")
    prices = read([late, str(early)])
    assert list(prices.columns) == ["late", "early é"]
    np.testing.assert_array_equal(prices, [[np.nan, 1], [3, 2], [4, np.nan]])
    with pytest.raises(ValueError, match="both be named 'late'"):
        read([late, late])


def test_wrong_arguments_are_named(write, tmp_path):
    with pytest.raises(FileNotFoundError, match="no file at"):
        bt.read_prices(tmp_path / "absent.csv")
    with pytest.raises(ValueError, match="no files"):
        bt.read_prices([])
    with pytest.raises(TypeError, match="a list of paths"):
        bt.read_prices(3)
    with pytest.raises(TypeError, match="Did you mean 'dayfirst'"):
        bt.read_prices(write(CLEAN), day_first=True)
    with pytest.raises(TypeError, match="dayfirst takes bool"):
        bt.read_prices(write(CLEAN), dayfirst="false")
    with pytest.raises(ValueError, match=r"column='Open' is not among.*'Close'"):
        bt.read_prices(write(CLEAN), column="Open")
    with pytest.raises(ValueError, match="not a whole, unlocked"):
        bt.read_prices(write(CLEAN, "prices.xlsx"))


def test_a_table_past_the_limits_is_refused(write, monkeypatch):
    with pytest.raises(ValueError, match="more than 2,000 columns"):
        bt.read_table(write("a," * 2000 + "a\n" + "1.5," * 2000 + "1.5\n"))
    with (path := write(CLEAN)).open("r+b") as file:
        file.truncate(cells.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="up to 250 MB"):
        bt.read_prices(path)
    monkeypatch.setattr(cells, "MAX_CELLS", 3)
    with pytest.raises(ValueError, match="more than 3 cells"):
        bt.read_prices(write(CLEAN))


@pytest.mark.parametrize(
    "text",
    [
        "Loss\n1.5\n0\n-2\n-2\n",
        "Loss\n1,5\n0\n-2\n-2\n",
        "1.5\n0\n-2\n-2\n",
        "Claims\n\nLoss\n$1.50\n$0.00\n($2.00)\n-$2.00\n",
        "Loss\n150%\n0%\n\N{MINUS SIGN}200%\n-200 %\n",
        ",Loss,Cause\n0,1.5,fire\n1,0,a;b\n2,-2,\n3,-2,flood\n",
        "Severity,Loss\naverage,1.5\nlow,0\nlow,-2\naverage,-2\n",
        "Date,Loss\n2020-01-03,-2\n2020-01-03,-2\n2020-01-02,0\n2020-01-02,1.5\n",
    ],
)
def test_a_table_keeps_zeros_signs_and_repeats(write, text):
    assert bt.read_table(write(text)).to_numpy().tolist() == [[1.5], [0], [-2], [-2]]


def test_a_table_keeps_gaps_and_says_what_it_left_out(write):
    rows = "".join(f"{k},fire,{k}.5,{'' if k == 2 else 7}\n" for k in range(1, 13))
    table = bt.read_table(write(f"Claim,Cause,Loss,Cost\n{rows}"))
    assert table.count().to_dict() == {"Loss": 12, "Cost": 11}
    assert table.attrs["sources"]["Loss"]["unused_columns"] == ("Claim", "Cause")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Cause,Loss\nfire,1\nflood,2\nTotal,3\n", r"line 4.*skip_lines=\[4\]"),
        ("Loss\n" + "1.5\n" * 12 + "\n18\n", r"line 15.*sums up"),
        ("Loss,Cost\n1.5,2\n - ,3\n", "line 3.*zero or missing"),
        ("Loss,Cost\n1.5,x\n2,3\n4,5\n", "line 2: 'x' under 'Cost'"),
        ("Loss\n1%\n0.02\n", "line 3.*another unit"),
        ("2019,2020\n1.5,2.5\n", "headings or data.*header=1"),
        ("Loss\nabout 5\n1.5\n2.5\n", "line 2.*headings or data.*header=1"),
        ("Loss\n#VALUE!\n1.5\n2.5\n", "line 2.*headings or data"),
        ("Loss\n1.5\n2.5.1\n", "line 3.*not a number"),
    ],
)
def test_a_table_that_could_mislead_is_refused(write, text, message):
    with pytest.raises(ValueError, match=message):
        bt.read_table(write(text))


def test_the_header_can_be_placed_or_denied(write):
    path = write("2019,2020\n1,2\n")
    assert bt.read_table(path, header=1).to_dict("list") == {"2019": [1], "2020": [2]}
    assert bt.read_table(path, header=0).to_numpy().tolist() == [[2019, 2020], [1, 2]]
    with pytest.raises(ValueError, match="matched by date"):
        bt.read_table({"A": path, "B": path}, header=1)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(
    st.dictionaries(
        st.dates(datetime.date(1800, 1, 1), datetime.date(2199, 1, 1)),
        st.floats(1e-3, 1e9),
        min_size=1,
    ),
    st.sampled_from(["%Y%m%d", "%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%b %d, %Y"]),
    st.sampled_from(["", ".3f", ",.3f", ",.2e"]),
    st.sampled_from(".,"),
    st.sampled_from(",;\t"),
)
def test_written_prices_come_back_or_are_called_ambiguous(
    tmp_path_factory, closes, date, number, decimal, separator
):
    path = tmp_path_factory.mktemp("prices") / "x.csv"
    marks = str.maketrans(".,", ",." if decimal == "," else ".,")
    rows = [
        (f"{day:{date}}", f"{close:{number}}".translate(marks)) for day, close in closes.items()
    ]
    pd.DataFrame(rows, columns=["Date", "Close"]).to_csv(path, sep=separator, index=False)
    try:
        read = bt.read_prices(path)["x"]
    except ValueError as error:
        if "dayfirst=True" not in str(error) and "decimal='.'" not in str(error):
            raise
        read = bt.read_prices(path, dayfirst=date.startswith("%d"), decimal=decimal)["x"]
    assert list(read.index.date) == sorted(closes)
    written = [float(f"{closes[day]:{number.lstrip(',')}}") for day in sorted(closes)]
    np.testing.assert_allclose(read, written, rtol=1e-15)
