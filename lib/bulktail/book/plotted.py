"""Reads the plotted numbers back from a figure, so that its CSV cannot differ from its picture."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import collections, colors, patches
from matplotlib.axes import Axes
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D

# More points than this are a picture even in a PDF, which would otherwise be slow to open.
_MOST_VECTOR_POINTS = 5000


def plotted_numbers(fig: Figure, withhold: Collection[str] = ()) -> pd.DataFrame:
    """A row for each point. Series named in `withhold` are left out, and become pixels in a PDF."""
    panels = [ax for ax in fig.axes if ax.get_label() != "<colorbar>"]
    # A legend often stands in one panel for all, so a series is also known by its look.
    legends = [legend for legend in (*fig.legends, *(ax.get_legend() for ax in panels)) if legend]
    known = {_look(a): _label(a) for ax in panels for a in _series(ax) if _label(a)}
    for legend in legends:
        known |= {
            _look(handle): text.get_text()
            for handle, text in zip(legend.legend_handles, legend.texts, strict=True)
        }
    parts, seen = [], set()
    for number, ax in enumerate(panels, start=1):
        panel = f"{number}: {ax.get_title()}" if ax.get_title() else str(number)
        across, up = (
            ax.get_shared_x_axes().get_siblings(ax),
            ax.get_shared_y_axes().get_siblings(ax),
        )
        axes = {
            "x_axis": ax.get_xlabel() or _sole(map(Axes.get_xlabel, across)) or fig.get_supxlabel(),
            "y_axis": ax.get_ylabel() or _sole(map(Axes.get_ylabel, up)) or fig.get_supylabel(),
        }
        for place, artist in enumerate(_series(ax), start=1):
            name = _label(artist) or known.get(_look(artist)) or f"series {place}"
            seen.add(name)
            frames = [pd.DataFrame(piece) for piece in _pieces(artist, ax)]
            artist.set_rasterized(name in withhold or sum(map(len, frames)) > _MOST_VECTOR_POINTS)
            if name not in withhold:
                parts += [f.assign(panel=panel, series=name, curve=place, **axes) for f in frames]
    if missing := set(withhold) - seen:
        raise ValueError(f"no series is labelled {sorted(missing)}; the labels are {sorted(seen)}")
    order = ["panel", "x_axis", "y_axis", "series", "curve", "part", "x", "y", "z"]
    numbers = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    return numbers[[column for column in order if column in numbers]]


def _sole(labels: Iterable[str]) -> str:
    """The label of a shared axis, unless the panels label it differently."""
    distinct = set(labels) - {""}
    return distinct.pop() if len(distinct) == 1 else ""


def _series(ax: Axes) -> list[Any]:
    return [*ax.lines, *ax.collections, *ax.patches, *ax.images]


def _label(artist: Any) -> str:
    """A leading underscore hides a label from the legend. matplotlib makes up `_child3`."""
    label = str(artist.get_label() or "")
    return "" if label.startswith(("_child", "_nolegend")) else label.lstrip("_")


def _look(artist: Any) -> object:
    if isinstance(artist, Line2D):
        return colors.to_hex(artist.get_color()), artist.get_linestyle(), str(artist.get_marker())
    if isinstance(artist, patches.Patch | collections.PolyCollection):
        return tuple(np.ravel(artist.get_facecolor())[:3]), tuple(np.ravel(artist.get_edgecolor()))
    return id(artist)


def _pieces(artist: Any, ax: Axes) -> Iterator[dict[str, Any]]:
    if isinstance(artist, Line2D):
        # A rule across the panel is a guide for the eye, and has only one coordinate.
        if artist.get_transform() == ax.transData:
            yield {"x": np.asarray(artist.get_xdata()), "y": np.asarray(artist.get_ydata())}
    elif isinstance(artist, ContourSet):
        for level, path in zip(artist.levels, artist.get_paths(), strict=False):
            yield _points(np.asarray(path.vertices), z=level)
    elif isinstance(artist, collections.QuadMesh):
        corners = np.asarray(artist.get_coordinates())
        heights = _heights(artist)
        on_corners = heights.size == corners.size // 2
        places = corners if on_corners else (corners[1:, 1:] + corners[:-1, :-1]) / 2
        yield _points(places.reshape(-1, 2), z=heights.ravel())
    elif isinstance(artist, collections.PathCollection):
        yield _points(np.asarray(artist.get_offsets()))
    elif isinstance(artist, collections.LineCollection):
        yield from (_points(segment, part="bar") for segment in artist.get_segments())
    elif isinstance(artist, AxesImage) and (heights := _heights(artist)).ndim == 2:
        left, right, bottom, top = artist.get_extent()
        first, last = (top, bottom) if artist.origin == "upper" else (bottom, top)
        y, x = (np.indices(heights.shape).reshape(2, -1) + 0.5) / np.c_[list(heights.shape)]
        yield {
            "x": left + (right - left) * x,
            "y": first + (last - first) * y,
            "z": heights.ravel(),
        }
    elif isinstance(artist, collections.FillBetweenPolyCollection):
        for path in artist.get_paths():
            # A band's outline runs out along one edge and back along the other.
            one, other = np.split(np.asarray(path.vertices)[:-1], 2)
            yield _points(one[1:], part="first edge")
            yield _points(other[:0:-1], part="second edge")
    elif isinstance(artist, patches.Patch):
        outline = artist.get_patch_transform().transform(artist.get_path().vertices)
        if artist.get_data_transform() == ax.transData:
            yield _points(outline, part="outline")
    else:
        raise TypeError(f"the numbers of a {type(artist).__name__} cannot be read: pass `data`")


def _heights(surface: Any) -> np.ndarray:
    return np.ma.asarray(surface.get_array(), float).filled(np.nan)


def _points(points: np.ndarray, **more: object) -> dict[str, Any]:
    x, y = points.reshape(-1, 2).T
    return {"x": x, "y": y, **more}
