"""An event: some columns are above their thresholds, and some below theirs."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import torch

from bulktail.extremes.dependence.stress import normal_chance
from bulktail.extremes.model import RowLaw
from bulktail.extremes.risk.losses import ByColumn, by_column
from bulktail.extremes.tables import Layout

#: A scenario is refused if it needs more than so many values drawn, or has no row in the first few.
_MOST_VALUES, _VALUES_FOR_A_FIRST_ROW = 10**8, 5 * 10**6


class Event(NamedTuple):
    """above < X < below in every column. A column that is free has infinite thresholds."""

    above: np.ndarray
    below: np.ndarray

    @classmethod
    def checked(
        cls, above: ByColumn | None, below: ByColumn | None, layout: Layout, law: RowLaw
    ) -> Self:
        size = law.dimension
        event = cls(
            by_column("above", {} if above is None else above, layout, size, absent=-np.inf),
            by_column("below", {} if below is None else below, layout, size, absent=np.inf),
        )
        for m in np.flatnonzero(event.above >= event.below).tolist():
            raise ValueError(
                f"{layout.column(m)} cannot be both above {event.above[m]:g} and below "
                f"{event.below[m]:g}. For either of two events, add their probabilities"
            )
        for m, margin in enumerate(law.margins):
            event.above[m], event.below[m] = margin.off_grid(event.above[m], event.below[m])
        return event

    @property
    def watched(self) -> np.ndarray:
        return np.flatnonzero((self.above > -np.inf) | (self.below < np.inf))

    def holds(self, rows: np.ndarray) -> np.ndarray:
        watched = self.watched
        rows = rows[:, watched]
        return ((rows > self.above[watched]) & (rows < self.below[watched])).all(axis=1)

    def rarest(self, law: RowLaw) -> tuple[float, int, float, float]:
        """The least likely condition: its probability, its column, and the ends of its score."""
        ends = {
            m: law.margins[m].scores_between(self.above[m], self.below[m]) for m in self.watched
        }
        return min((float(normal_chance(*own)), m, *own) for m, own in ends.items())

    def narrowed(self, law: RowLaw) -> tuple[float, RowLaw]:
        """The probability of a wider event, and the law given that, where far fewer rows miss."""
        if not (law.margins and self.watched.size):
            return 1.0, law
        chance, column, low, high = self.rarest(law)
        return chance, law.stressed(column, low, high) if chance else law

    def chunks(
        self, law: RowLaw, rows: int, rng: np.random.Generator, device: torch.device
    ) -> Iterator[np.ndarray]:
        """`rows` rows from the law given this event, by rejection."""
        if not (self.watched.size and rows):
            yield from law.chunks(rows, rng, device)
            return
        chance, law = self.narrowed(law)
        if not chance:
            raise ValueError("the generator gives this scenario no probability: see summary()")
        most, drawn, kept = max(_MOST_VALUES // law.dimension, 10 * rows), 0, 0
        for chunk in law.chunks(most, rng, device):
            inside = chunk[self.holds(chunk)]
            yield inside[: rows - kept]
            drawn, kept = drawn + len(chunk), kept + len(inside)
            if kept >= rows:
                return
            hopeless = (kept + 3 * kept**0.5 + 3) * most < rows * drawn
            if hopeless or (not kept and drawn * law.dimension > _VALUES_FOR_A_FIRST_ROW):
                break
        raise ValueError(
            f"this scenario is too rare for {rows:,} rows: only {kept:,} of {drawn:,} candidates "
            "met it. Ask for fewer rows, or for milder thresholds"
        )
