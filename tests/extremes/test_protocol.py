import numpy as np
import pytest

from bulktail.extremes import measures
from bulktail.extremes.models import MODELS
from bulktail.extremes.protocol import (
    CHECKPOINTS,
    LEVELS,
    STEPS_BETWEEN,
    score_checkpoints,
    score_samples,
)
from bulktail.extremes.simulated import burr_sample
from bulktail.extremes.training import game


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_the_scoreboard_agrees_with_the_measures_and_keeps_each_winner(columns):
    data, *samples = (burr_sample(730, 0.5, [-1] * columns, 2, seed) for seed in range(8))
    board = score_samples(data, samples)
    expected = {name: [measures.msle(data, x, at) for x in samples] for name, at in LEVELS.items()}
    if columns > 1:
        expected["AKE"] = [measures.ake(data, x) for x in samples]
    assert board.best() == pytest.approx({name: min(each) for name, each in expected.items()})
    assert board.mean() == pytest.approx({name: np.mean(each) for name, each in expected.items()})
    assert all(board.winners[name] is samples[np.argmin(each)] for name, each in expected.items())


def test_the_whole_game_has_the_papers_200_checkpoints():
    assert game.STEPS / STEPS_BETWEEN == CHECKPOINTS == 200


@pytest.mark.parametrize("model", ["gan", "ev-gan"])
def test_scoring_checkpoints_leaves_the_training_as_it_was(model, quick_fit):
    data = burr_sample(5000, 0.5, (-1, -2), 2, seed=0)
    run = score_checkpoints(data, MODELS[model], seed=3, fresh_noise=True)
    np.testing.assert_equal(run.network.arrays(), quick_fit(data, model, 3).network.arrays())
    assert len(run.same_noise.scores["AKE"]) == len(run.fresh_noise.scores["AKE"]) == 9


@pytest.mark.parametrize("model", ["gan", "ev-gan"])
def test_a_generator_that_stands_still_varies_only_on_fresh_noise(model, quick_fit, monkeypatch):
    monkeypatch.setattr(game.Game, "step", lambda *_: None)
    data = burr_sample(5000, 0.5, (-1, -2), 2, seed=0)
    run = score_checkpoints(data, MODELS[model], seed=3, fresh_noise=True)
    assert len(set(run.same_noise.scores["MSLE(0.99)"])) == 1
    assert len(set(run.fresh_noise.scores["MSLE(0.99)"])) == 9
    drawn = run.network.draw(5000, np.random.default_rng([3, 1])).detach()
    np.testing.assert_allclose(run.same_noise.winners["AKE"], drawn, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("model", ["gan", "ev-gan"])
def test_both_gans_take_the_128_columns_of_table_2_and_no_more(model, quick_fit, monkeypatch):
    monkeypatch.setattr("bulktail.extremes.networks.shallow.train", lambda *_: None)
    monkeypatch.setattr("bulktail.extremes.fitting._CHECKED_ROWS", 100)
    data = burr_sample(200, 0.5, [-1] * 129, 2, seed=0)
    assert quick_fit(data[:, :128], model).sample(70, seed=0).shape == (70, 128)
    with pytest.raises(ValueError, match="at most 128 columns"):
        quick_fit(data, model)
