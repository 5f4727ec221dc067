"""The template, as a reader runs it, and the library code under it."""

import base64
import csv
import io
import re
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats as st
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

import bulktail as bt
from book.pipeline.chapter import Chapter
from bulktail.book.backtest import backtest, garch_filter
from bulktail.book.dataset import read_dataset
from bulktail.book.outputs import EXHIBIT, WITH_DOWNLOADS, write_csv

REPOSITORY = Path(__file__).parents[2]
TEMPLATE = Chapter(REPOSITORY / "notebooks/extremes/your_data.py")
NORMAL = np.random.default_rng(0).normal(size=(2000, 3))
RETURNS = pd.DataFrame(
    0.02 * NORMAL[:, :2], pd.bdate_range("2010-01-01", periods=2000, name="Date"), ["a", "b"]
)
PRICES = 100 * (1 + RETURNS).cumprod()
LOSSES = np.exp(RETURNS * 50)


def saved(table, name="data.csv"):
    table.to_csv(name, index=table.index.name is not None)
    return name


def downloads(outputs):
    """The CSV of each figure and table."""
    exhibits = (output.metadata[EXHIBIT] for output in outputs if EXHIBIT in output.metadata)
    files = {each.name: zlib.decompress(base64.b64decode(each.files.csv)) for each in exhibits}
    return {name: pd.read_csv(io.BytesIO(content)) for name, content in files.items()}


def test_papermill_on_awkward_names_in_an_awkward_folder(papermill, desk, monkeypatch):
    monkeypatch.setenv(WITH_DOWNLOADS, "1")
    (desk / "scenarios-1.csv").write_text("earlier scenarios")
    names = [r"=cmd()|$\bad$", "_x <b>é"]
    PRICES.set_axis(names, axis=1).to_csv(desk / "<i>$y$.csv", sep=";", decimal=",")
    settings = ["-p", "path", "<i>$y$.csv", "-y", "{levels: 0.95, weights: [3, -1]}"]
    outputs = papermill(*settings)
    text = "\n\n".join(output.data.get("text/markdown", "") for output in outputs)
    assert "taken for prices" in text
    page = MarkdownIt().enable("table").use(dollarmath_plugin).render(text)
    assert "<code>_x &lt;b&gt;é</code>" in page
    assert not re.search(r"cmd|&lt;|<[bi]>", re.sub("<code>.*?</code>", "", page))
    captions = [
        output.metadata[EXHIBIT].caption for output in outputs if EXHIBIT in output.metadata
    ]
    assert all("_x <b>é" in caption and caption in text for caption in captions)

    # No download gives the rows back, or opens a cell with a formula.
    tables = downloads(outputs)
    assert set(tables["your-generator"]["series"]) == {"Data", "Generated", "Independence"}
    assert set(tables["your-generator"].query("series == 'Data'")["x_axis"]) == {"$v$"}
    assert tables["your-hill-plot"].groupby("column")["k"].diff().min() >= 20
    assert len(tables["your-backtest"]) == 5
    for table in tables.values():
        assert not any(str(cell).startswith("=") for cell in [*table, *table.to_numpy().flat])

    # The returns are independent and normal, so tomorrow's risk is that of any day.
    spread, z = 0.02 * np.sqrt(10), st.norm.ppf(0.95)
    any_day, tomorrow = re.findall(r"\| 0.95 \| (\S+) \(.*\| (\S+) \(", text)
    for figures in any_day, tomorrow:
        truth = [spread * z, spread * st.norm.pdf(z) / 0.05]
        np.testing.assert_allclose(np.array(figures, float), truth, rtol=0.1)

    assert (desk / "scenarios-1.csv").read_text() == "earlier scenarios"
    scenarios = pd.read_csv(desk / "scenarios-2.csv")
    assert list(scenarios) == [f"'{names[0]}", names[1]]
    np.testing.assert_allclose(scenarios.std(), 0.02, rtol=0.05)


def test_sorted_losses_are_summed_and_held_out_at_random(run_cells):
    claims = pd.DataFrame(np.random.default_rng(1).exponential(size=(2000, 2)), columns=["a", "b"])
    claims = claims.assign(Total=claims.sum(axis=1)).sort_values("Total")
    given = {"path": saved(claims), "kind": "losses", "levels": 0.9, "scenarios": 7}
    namespace = run_cells(given | {"scenarios_file": "mine.csv"})
    assert namespace["at_risk"].iloc[0, 0] == pytest.approx(st.gamma(2).ppf(0.9), rel=0.05)
    assert list(namespace["held_out_check"]["Verdict"]) == ["fits"]
    assert not len(namespace["missed"])
    assert pd.read_csv("mine.csv").shape == (7, 2)


@pytest.mark.parametrize("factor", [0.7, 1.4])
def test_a_generator_that_misses_the_data_is_called_out(run_cells, monkeypatch, factor):
    wrong = bt.fit_generator(factor * LOSSES[["a"]], seed=0, progress=False)
    monkeypatch.setattr(bt, "fit_generator", lambda *args, **kwargs: wrong)
    given = {"path": saved(LOSSES[["a"]]), "kind": "losses", "levels": 0.9}
    assert list(run_cells(given, count=9)["missed"]) == [0.9]


@pytest.mark.parametrize(
    "column",
    [
        abs(NORMAL[:110, 0]),
        -abs(NORMAL[:300, 0]),
        np.r_[np.zeros(260), abs(NORMAL[:40, 0])],
    ],
    ids=["few", "never a loss", "late and rare"],
)
def test_odd_but_honest_losses_get_a_report(run_cells, monkeypatch, column):
    monkeypatch.setenv(WITH_DOWNLOADS, "1")
    table = pd.DataFrame({"Data": column}, RETURNS.index[: len(column)])
    run_cells({"path": saved(table), "kind": "losses", "scenarios": 10})
    assert np.isfinite(pd.read_csv("scenarios-1.csv")).sum().tolist() == [10]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pth": "x"}, "Did you mean 'path'"),
        ({"kind": "loss"}, "Did you mean 'losses'"),
        ({"garch": "false"}, "-p garch False"),
        ({"levels": 99}, "levels must be"),
        ({"levels": []}, "levels must be"),
        ({"confidence": 90}, "confidence must be"),
        ({"scenarios": 0}, "scenarios must be"),
        ({"scenarios": 10**9}, "at most"),
        ({"scenarios_file": "data.csv"}, "must be new"),
        ({"weights": {"c": 1}}, "not one column"),
        ({"weights": [1]}, "must be 2 numbers"),
        ({"options": {"day_first": True}}, "Did you mean 'dayfirst'"),
        ({"percent": True}, "percent applies only"),
        ({"kind": "losses", "garch": True}, "garch needs"),
        ({"kind": "losses", "path": None}, "no path is given"),
    ],
)
def test_a_bad_parameter_stops_it_before_any_fit(run_cells, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run_cells({"path": saved(PRICES)} | change, count=4)


@pytest.mark.parametrize(
    ("table", "kind", "percent"),
    [
        (PRICES, None, None),
        (RETURNS, "returns", None),
        (100 * RETURNS, "returns", True),
        ((100 * RETURNS).map("{:.12f}%".format), "returns", None),
        ((100 * RETURNS).map("{:.12f}%".format), "returns", True),
        (100 * np.log1p(RETURNS), "log returns", True),
    ],
)
def test_each_kind_gives_the_same_returns(table, kind, percent):
    rows = read_dataset(saved(table), kind, percent).rows
    np.testing.assert_allclose(rows[-1999:], RETURNS[1:], atol=1e-12)


@pytest.mark.parametrize(
    ("table", "kind", "message"),
    [
        (LOSSES, None, "does not move as a price"),
        (1 + RETURNS, None, "does not move as a price"),
        (RETURNS, None, "-p kind"),
        (LOSSES.reset_index(drop=True), None, "-p kind"),
        (PRICES, "returns", "always positive"),
        (100 * RETURNS, "returns", "-p percent True"),
        (100 * RETURNS, "log returns", "-p percent True"),
    ],
)
def test_the_kind_and_the_unit_are_never_guessed(table, kind, message):
    with pytest.raises(ValueError, match=message):
        read_dataset(saved(table), kind)


def test_a_gap_is_reported_and_loses_no_move():
    dataset = read_dataset([saved(PRICES["a"], "a.csv"), saved(PRICES["b"][::2], "b.csv")])
    assert "1,000 of the 2,000 rows lack a number" in " ".join(dataset.notes)
    np.testing.assert_allclose((1 + dataset.rows).prod(), PRICES.iloc[-2] / PRICES.iloc[0])


def test_headings_are_not_formulas_and_no_file_is_replaced():
    names = ["=1+1", " @a", "-b", "c;+d", 'e,"f"', "^GSPC", "g-h"]
    write_csv(pd.DataFrame([[-1.5] * 7], columns=names), path := Path("out.csv"))
    with pytest.raises(FileExistsError):
        write_csv(pd.DataFrame([[0]]), path)
    written = list(csv.reader(path.read_text("utf-8-sig").splitlines()))
    assert written == [["'=1+1", "' @a", "'-b", "c;'+d", *names[4:]], ["-1.5"] * 7]


def test_the_filter_finds_a_known_volatility_without_looking_ahead():
    shocks, variance = np.random.default_rng(3).normal(size=4000), [1.0]
    for shock in shocks:
        variance.append(0.05 + (0.8 + (0.05 + 0.15 * (shock > 0)) * shock**2) * variance[-1])
    truth = np.sqrt(variance) / 100
    losses = 0.002 + truth[:-1] * shocks
    mean, volatility = garch_filter(losses, 3000)
    assert mean == pytest.approx(0.002, abs=4e-4)
    assert np.median(abs(volatility / truth - 1)[3000:]) < 0.04
    losses[3500] = 0.1
    changed = ~np.isclose(garch_filter(losses, 3000)[1], volatility, rtol=1e-9, atol=0)
    assert changed.argmax() == 3501


def test_the_backtest_passes_a_right_var_and_fails_a_wrong_one():
    rng = np.random.default_rng(4)
    verdicts = [
        backtest(rng.normal(size=500), 0.95, np.quantile(rng.normal(size=500), 0.95), 2, 500)
        for _ in range(200)
    ]
    assert 0.92 <= np.mean([each["Verdict"] == "fits" for each in verdicts]) < 1
    losses = NORMAL[:, 0]
    assert backtest(losses, 0.95, 1.2, 2, 6000)["Verdict"] == "too many"
    assert backtest(losses, 0.95, 2.2, 3, 6000)["Verdict"] == "too few"
    right = backtest(losses, 0.95, 1.645, 2.063, 6000)
    assert right["Loss / ES"] == pytest.approx(1, abs=0.05)
    assert backtest(np.sort(losses), 0.95, 1.645, 2.063, 6000)["Runs, p"] < 1e-9 < right["Runs, p"]
