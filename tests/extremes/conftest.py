import pytest

import bulktail as bt
from bulktail.book import index_files
from bulktail.extremes.training import game


@pytest.fixture(scope="session")
def index_prices():
    try:
        return bt.read_prices(index_files())
    except FileNotFoundError:
        pytest.skip("the six index files are absent: run `make data` or set BULKTAIL_DATA")


@pytest.fixture
def quick_fit(monkeypatch):
    """`fit_generator` with a short game, for tests that do not judge the fit."""
    monkeypatch.setattr(game, "STEPS", 45)
    monkeypatch.setattr("bulktail.extremes.fitting.mismatches", lambda *_: [])
    return lambda data, model=None, seed=0: bt.fit_generator(data, model, seed=seed, progress=False)
