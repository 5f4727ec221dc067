"""Every public call on a small input, a usual one, and ten times that. It needs Linux."""

import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import scipy.stats as st
import sympy as sp
from studies import Record, resume

import bulktail as bt
from bulktail.extremes import measures

SAVED = Path(__file__).parents[1] / "tests" / "saved" / "v1"
LAWS, TIME = ("lattice", "atoms", "free", "mlp"), 0.4
POINTS, ROWS = [100, 10**6, 10**7], [1000, 10**4, 10**5]

Call = Callable[[], object]


def saved(kind: str):
    return bt.load(SAVED / f"{kind}.safetensors")


def losses(rows: int, columns: int = 3, seed: int = 0) -> np.ndarray:
    law = st.multivariate_t(shape=0.4 + 0.6 * np.eye(columns), df=5)
    return law.rvs(rows, random_state=seed).reshape(rows, columns)


def at_points(kind: str, method: str, n: int) -> Call:
    law = saved(kind)
    return partial(getattr(law, method), law.sample(n, TIME, seed=0), TIME)


def draws(kind: str, n: int) -> Call:
    return partial(saved(kind).sample, n, TIME, 0)


def of_marginal(kind: str, method: str, n: int) -> Call:
    law, levels = saved(kind), np.random.default_rng(0).uniform(0.01, 0.99, n)
    given = levels if method == "ppf" else law.marginal(0, TIME).ppf(levels)
    return lambda: getattr(law.marginal(0, TIME), method)(given)


def of_law(kind: str, method: str, *arguments: object) -> Callable[[int], Call]:
    return lambda _: partial(getattr(saved(kind), method), *arguments)


def at_times(ask: Callable, n: int) -> Call:
    law = saved("spline")
    return partial(ask(law), np.linspace(0.1, 1, n) * law.t_max)


def crossings(n: int) -> Call:
    return partial(saved("lattice").upcrossing_rate, np.linspace(0, 1, n), TIME)


def saving(kind: str, _: int) -> Call:
    law, folder = saved(kind), TemporaryDirectory()
    return lambda: law.save(Path(folder.name, "law.safetensors"))


def paths(n: int) -> Call:
    x = sp.Symbol("x")
    sde = bt.SDE([x], [x - x**3], [[0.7]], [bt.Jumps(1.0, st.laplace(), [0.3])], initial=[0.0])
    return partial(sde.simulate, n, [1.0], seed=0)


def price_file(rows: int) -> Call:
    """Ten assets in one wide table."""
    folder, days = TemporaryDirectory(), pd.date_range("1700-01-01", periods=rows, unit="s")
    prices = pd.DataFrame(100 * np.exp(0.002 * losses(rows, 10).cumsum(axis=0)), days)
    prices.add_prefix("asset ").to_csv(Path(folder.name, "prices.csv"), index_label="Date")
    return lambda: bt.read_prices(Path(folder.name, "prices.csv"))


def of_two_samples(measure: Callable, columns: int, rows: int) -> Call:
    return partial(measure, losses(rows, columns), losses(rows, columns, seed=1))


def returns(rows: int, columns: int = 2) -> np.ndarray:
    """With a volatility that moves slowly."""
    return 0.01 * losses(rows, columns) * np.exp(np.sin(np.arange(rows) ** 0.6 / 4) / 2)[:, None]


def question(method: str, arguments: dict, columns: int) -> Call:
    """The first interval pays for the copula's refits, so see `first_seconds`."""
    generator = bt.fit_generator(0.01 * losses(5000, columns), seed=0, progress=False)
    return partial(getattr(generator, method), **arguments)


_RISK, _CRASH = {"level": 0.999, "of": "returns"}, {"below": {0: -0.04, 1: -0.04}}
_INTERVAL = {"confidence": 0.9}
QUESTIONS = {
    "summary": ("summary", {}),
    "sample of 100,000 given an event": ("sample", {"n": 10**5} | _CRASH),
    "value_at_risk": ("value_at_risk", _RISK),
    "value_at_risk over 10 rows": ("value_at_risk", _RISK | {"level": 0.99, "horizon": 10}),
    "quantile with its interval": ("quantile", {"level": 0.999} | _INTERVAL),
    "expected_shortfall with its interval": ("expected_shortfall", _RISK | _INTERVAL),
    "probability with its interval": ("probability", _CRASH | _INTERVAL),
    "return_level with its interval": (
        "return_level",
        {"period": 100, "per_year": 252, "side": "lower"} | _INTERVAL,
    ),
}


def backtest(columns: int) -> Call:
    settings = {"of": "returns", "dynamics": "garch", "progress": False}
    return partial(bt.backtest, returns(2000, columns), 0.99, **settings)


def new_python(code: str, _: int) -> Call:
    return partial(subprocess.run, [sys.executable, "-c", code], check=True)


def fit(rows: int) -> Call:
    return partial(bt.fit_generator, losses(rows, 2), seed=0, progress=False)


CALLS: dict[str, tuple[Callable[..., Call], list]] = {
    # A name is imported at its first use, so the bare import alone would flatter.
    **{
        code: (partial(new_python, code), [1])
        for code in ("import bulktail", "from bulktail import solve, fit_generator")
    },
    "load, law": (lambda _: partial(saved, "lattice"), [1]),
    "load, generator": (lambda _: partial(saved, "bulk-tail"), [1]),
    **{
        f"{method}, {kind} law": (partial(at_points, kind, method), POINTS)
        for kind in LAWS
        for method in ("pdf", "chf")
    },
    **{
        f"marginal().{method}, {kind} law": (partial(of_marginal, kind, method), POINTS[:2])
        for kind in ("lattice", "spline")
        for method in ("cdf", "sf", "ppf")
    },
    **{f"cov, {kind} law": (of_law(kind, "cov", TIME), [1]) for kind in ("lattice", "swarm")},
    **{
        f"expect, {kind} law": (of_law(kind, "expect", lambda x: abs(x[:, :2]).sum(1), TIME), [1])
        for kind in ("lattice", "spline", "swarm")
    },
    "survival": (partial(at_times, lambda law: law.survival), POINTS[:2]),
    "exit_time().pdf": (partial(at_times, lambda law: law.exit_time().pdf), POINTS[:2]),
    "upcrossing_rate": (crossings, [100, 10**4]),
    "save, law": (partial(saving, "lattice"), [1]),
    **{f"sample, {kind} law": (partial(draws, kind), POINTS) for kind in LAWS},
    "simulate": (paths, [100, 10**5, 10**6]),
    "read_prices": (price_file, ROWS),
    "tail_index": (lambda n: partial(bt.tail_index, losses(n)), [1000, 10**6, 10**7]),
    "msle": (partial(of_two_samples, measures.msle, 3), ROWS),
    "ake, 2 columns": (partial(of_two_samples, measures.ake, 2), ROWS),
    "ake, 6 columns": (partial(of_two_samples, measures.ake, 6), ROWS),
    "kendall_tau": (lambda n: partial(measures.kendall_tau, losses(n)), ROWS),
    "fit_generator": (fit, ROWS),
    "fit_generator, garch": (
        lambda n: partial(bt.fit_generator, returns(n), dynamics="garch", seed=0, progress=False),
        ROWS,
    ),
    "backtest of 1,000 rows, by columns": (backtest, [1, 2, 6]),
    **{
        f"sample, {model}": (lambda n, model=model: partial(saved(model).sample, n, 0), POINTS)
        for model in ("bulk-tail", "ev-gan")
    },
    **{
        f"{name}, by columns": (partial(question, *asked), [2, 6, 60])
        for name, asked in QUESTIONS.items()
    },
}


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3


def measure(call: str, size: int) -> Record:
    """The median time, and the first call's peak memory beyond its input and its output."""
    run, times, extra = CALLS[call][0](size), [], None
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    while len(times) < 5 and sum(times) < 2:
        began = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - began)
        if extra is None:
            output = np.asarray(result).nbytes / 1e6
            extra = max(megabytes("VmHWM") - before - output, 0)
    return {"work_seconds": np.median(times), "first_seconds": times[0], "megabytes": round(extra)}


if __name__ == "__main__":
    jobs = [{"call": call, "size": size} for call, (_, sizes) in CALLS.items() for size in sizes]
    resume("calls_speed", jobs, measure, alone=True)
