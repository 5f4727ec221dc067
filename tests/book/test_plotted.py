import numpy as np
import pytest
from matplotlib.figure import Figure

from bulktail.book.outputs import saved
from bulktail.book.plotted import plotted_numbers

X = np.array([1.0, 2.0, 4.0])


def points(numbers, *columns):
    return numbers[list(columns or "xy")].to_numpy().tolist()


def test_a_series_is_named_in_every_panel_by_the_one_legend():
    fig = Figure()
    left, right = fig.subplots(1, 2, sharey=True)
    left.loglog(X, X**2, "r", label="square")
    left.set(ylabel="height")
    right.plot(X, -X, "r")
    right.axhline(0)
    right.set(title="Other")
    numbers = plotted_numbers(fig)
    assert points(numbers) == [[1, 1], [2, 4], [4, 16], [1, -1], [2, -2], [4, -4]]
    assert set(numbers["series"]) == {"square"}
    assert set(numbers["y_axis"]) == {"height"}
    assert list(numbers["panel"].unique()) == ["1", "2: Other"]


def test_a_band_gives_both_its_edges():
    fig = Figure()
    fig.subplots().fill_between(X, X - 1, 3 * X)
    first, second = (points(edge) for _, edge in plotted_numbers(fig).groupby("part"))
    assert (first, second) == ([[1, 0], [2, 1], [4, 3]], [[1, 3], [2, 6], [4, 12]])


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax, x, y, z: ax.pcolormesh(x, y, z),
        lambda ax, x, y, z: ax.pcolormesh(x, y, z, shading="gouraud"),
        lambda ax, x, y, z: ax.contour(x, y, z, levels=[7, 21]),
        lambda ax, x, y, z: ax.imshow(z),
        lambda ax, x, y, z: ax.imshow(z, origin="lower"),
    ],
)
def test_a_surface_gives_its_height_at_each_place(draw):
    fig = Figure()
    x, y = np.meshgrid(np.arange(5.0), np.arange(4.0))
    fig.colorbar(draw(fig.subplots(), x, y, x + 10 * y))
    numbers = plotted_numbers(fig)
    assert len(numbers) >= 10
    np.testing.assert_allclose(numbers["z"], numbers["x"] + 10 * numbers["y"], atol=1e-12)


def test_a_withheld_series_is_in_neither_the_numbers_nor_the_vectors_of_the_pdf():
    fig = Figure()
    ax = fig.subplots()
    ax.plot(X, X, label="fit")
    ax.scatter(X, X + 0.5, label="_prices")
    assert b"/Subtype /Image" not in saved(fig, "pdf")
    assert points(plotted_numbers(fig, ["prices"])) == [[1, 1], [2, 2], [4, 4]]
    assert b"/Subtype /Image" in saved(fig, "pdf")
    with pytest.raises(ValueError, match=r"no series is labelled \['price'\]"):
        plotted_numbers(fig, ["price"])


def test_a_plot_that_cannot_be_read_back_is_refused():
    fig = Figure()
    fig.subplots().hexbin(X, X)
    with pytest.raises(TypeError, match="pass `data`"):
        plotted_numbers(fig)
