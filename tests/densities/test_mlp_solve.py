"""Training the tanh network, and the laws and refusals of `solve(network="mlp")`."""

import numpy as np
import pytest
import scipy.stats as st
import sympy as sp
import torch

import bulktail as bt
from bulktail.densities.mlp.adam_lbfgs import train_adam_lbfgs
from bulktail.densities.mlp.chf_loss import ChfLoss
from bulktail.densities.mlp.domain import frequency_box
from bulktail.densities.mlp.perceptron import Perceptron
from bulktail.densities.mlp.training import Schedule, train

x, y, z = sp.symbols("x y z")
NORMAL = st.norm(0, 1)
OU = bt.SDE([x], [-x], [[1]], initial=[st.norm(1, 0.5)])
LOSS = ChfLoss(bt.SDE([x], [-x], [[1]], initial=[NORMAL]), [[-5, 5], [0, 1]])
START = Perceptron.random(LOSS.box, [12, 12], LOSS.outputs, 0)


def true_error(law):
    grid, gaps = np.linspace(-6, 6, 2001), []
    for t in 0.01, 0.2, 0.5, 1:
        truth = st.norm(np.exp(-t), np.sqrt(0.5 - 0.25 * np.exp(-2 * t)))
        gaps.append(np.trapezoid(np.abs(law.pdf(grid, t) - truth.pdf(grid)), grid))
    return max(gaps)


def test_a_law_from_the_pdf_equation_is_right_and_can_be_saved(tmp_path):
    law = bt.solve(OU, 1, network="mlp", equation="pdf", tol=0.02)
    assert true_error(law) <= 1.2 * law.error <= 1.2 * 0.02
    assert law.mean(1)[0] == pytest.approx(np.exp(-1), abs=0.02)
    assert law.sample(20_000, 1, seed=0).std() == pytest.approx(0.683, abs=0.02)
    law.save(tmp_path / "law")
    again, grid = bt.load(tmp_path / "law"), np.linspace(-1, 2, 7)
    assert again.network.kind == "mlp"
    np.testing.assert_array_equal(again.marginal(0, 0.3).cdf(grid), law.marginal(0, 0.3).cdf(grid))


def test_a_tolerance_out_of_reach_is_refused_with_the_best_law():
    with pytest.raises(bt.ConvergenceError, match="after 1,000 steps") as caught:
        bt.solve(OU, 1, network="mlp", equation="chf", tol=1e-6)
    law = caught.value.law
    assert 0.5 * law.error < true_error(law) < min(1.5 * law.error, 0.02)


@pytest.mark.parametrize(
    ("sde", "equation", "reason"),
    [
        (bt.SDE([x, y, z], [-x, -y, -z], initial=[NORMAL] * 3), "auto", "3 dimensions"),
        (bt.SDE([x], [-x], [[1]], initial=[0.0]), "pdf", "an atom or a step"),
        (bt.SDE([x], [-x], [[1]], initial=[st.uniform()]), "chf", "an atom or a step"),
        (bt.SDE([x], [-x], jumps=[bt.Jumps(1, NORMAL)], initial=[NORMAL]), "pdf", "with jumps"),
        (bt.SDE([x], [-x], [[x]], initial=[st.lognorm(0.2)]), "pdf", "beyond a boundary"),
        (bt.SDE([x], [-sp.sign(x)], [[1]], initial=[NORMAL]), "pdf", "a coefficient lacks"),
        (bt.SDE([x], [0], [[1]], initial=[st.norm(4000, 1)]), "chf", "turns too many times"),
    ],
)
def test_what_the_method_cannot_take_is_refused(sde, equation, reason):
    with pytest.raises(ValueError, match=reason):
        bt.solve(sde, 0.1, network="mlp", equation=equation)


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path):
    schedule, checkpoint, state = Schedule(270, 16), tmp_path / "run", torch.get_rng_state()

    def interrupt(fraction):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        train(START, LOSS, schedule, 3, "cpu", checkpoint, interrupt)
    reports = []
    resumed, _ = train(START, LOSS, schedule, 3, "cpu", checkpoint, reports.append)
    unbroken, _ = train(START, LOSS, schedule, 3, "cpu")
    assert reports == [1]
    torch.testing.assert_close(resumed.layers, unbroken.layers)
    assert torch.equal(state, torch.get_rng_state())
    with pytest.raises(ValueError, match="other settings"):
        train(START, LOSS, schedule, 4, "cpu", checkpoint)


def test_adam_then_lbfgs_finds_the_chf():
    network, _ = train_adam_lbfgs(START, LOSS, 200, adam_steps=50, evaluations=250, device="cpu")
    u = torch.linspace(0, 5, 50)
    truth = torch.exp(-(0.5 + 0.5 * np.exp(-2)) * u**2 / 2)
    assert (network(torch.stack([u, torch.ones(50)], 1)) - truth).abs().max() < 0.02


def test_the_frequency_box_holds_a_correlated_normals_chf_on_every_side():
    covariance = np.array([[4, 0.16], [0.16, 0.01]])
    pilot = np.random.default_rng(0).multivariate_normal([0, 0], covariance, (1, 8192))
    # On a side of the box, the chf peaks at exp(-u^2 / 2) in these units.
    sides = frequency_box(pilot) / np.sqrt(np.diag(np.linalg.inv(covariance)))[:, None]
    np.testing.assert_allclose(sides, [[-5, 5], [-5, 5]], atol=1)
