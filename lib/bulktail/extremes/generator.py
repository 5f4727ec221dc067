"""A fitted generator: sample it, save it, load it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bulktail.extremes.dynamics import Garch
from bulktail.extremes.model import Model
from bulktail.extremes.models import MODELS, PAPER_MODELS
from bulktail.extremes.persistence import Persistence
from bulktail.extremes.record import Record
from bulktail.extremes.risk.events import Event
from bulktail.extremes.risk.losses import ByColumn
from bulktail.extremes.risk.questions import RiskQuestions
from bulktail.extremes.summary import summarise
from bulktail.extremes.tables import Layout
from bulktail.runtime import Device, check_seed, pick_device, whole_number
from bulktail.storage import FilePath, ModelFileError, prefixed, under, write_model


class Generator(RiskQuestions):
    """What `fit_generator` returns. `model`, `training`, `dynamics`, `seed` and `rows` record it.

    Every call runs on `device`, the one given to `fit_generator`. None takes a GPU that works.
    """

    def __init__(
        self,
        model: str,
        network: Model,
        layout: Layout,
        seed: int | None,
        rows: int,
        device: Device,
        record: Record,
        persistence: Persistence | None = None,
        garch: Garch | None = None,
    ) -> None:
        self.model = model
        self.network = network
        self.seed = seed
        self.rows = rows
        self.device = device
        self._layout = layout
        self._record = record
        self._persistence = persistence
        self.garch = garch

    @property
    def dimension(self) -> int:
        return self.network.dimension

    @property
    def training(self) -> str | None:
        """Which training made it: "paper" is the authors', and any other is ours.

        It is None for a model that has only one.
        """
        return self.network.training_name

    @property
    def dynamics(self) -> str | None:
        """With "garch", every figure and sample is of the rows that follow the data's last."""
        return None if self.garch is None else "garch"

    def __repr__(self) -> str:
        whose = "the authors'" if self.training == "paper" else "ours"
        training = f" training={self.training!r} ({whose})," if self.training else ""
        dynamics = f" dynamics={self.dynamics!r}," if self.dynamics else ""
        return (
            f"Generator(model={self.model!r},{training}{dynamics} dimension={self.dimension}, "
            f"rows={self.rows}, seed={self.seed})"
        )

    def sample(
        self,
        n: int,
        seed: int | None = None,
        device: Device = None,
        *,
        above: ByColumn | None = None,
        below: ByColumn | None = None,
        horizon: int = 1,
        of: str | None = None,
    ) -> Any:
        """`n` independent rows, in the units and the form of the data that were fitted.

        With `above` or `below`, as in `probability`, they are drawn given that event.
        """
        n = whole_number("n", n)
        rng = np.random.default_rng(check_seed(seed))
        target = pick_device(self.device if device is None else device)
        law = self._law(horizon, of)
        event = Event.checked(above, below, self._layout, law)
        values = np.empty((n, self.dimension))
        filled = 0
        for chunk in event.chunks(law, n, rng, target):
            values[filled : filled + len(chunk)] = chunk
            filled += len(chunk)
        return self._layout.wrap(values)

    def summary(self) -> pd.DataFrame:
        """What was assumed of each column: rows used, caps, tails, atoms and persistence.

        With dynamics, all but the rows, the dates and the volatility are of the residuals.
        """
        others: dict[str, Any] = {}
        for part in (self._persistence, self.garch):
            others |= {} if part is None else part.summary()
        return summarise(self._record, self.network.margins, others, self._columns)

    def save(self, path: FilePath) -> None:
        """Write one file, which `bulktail.load` reads."""
        layout = self._layout.to_json()
        settings = {"model": self.model, "seed": self.seed, "rows": self.rows, "layout": layout}
        settings["record"] = self._record.texts()
        if self.training == "paper":
            settings["training"] = "paper"
        # A GPU is not recorded, since the file must open where there is none.
        if str(self.device).startswith("cpu"):
            settings["device"] = "cpu"
        parts: dict[str, Any] = {
            "model/": self.network,
            "record/": self._record,
            "persistence/": self._persistence,
            "garch/": self.garch,
        }
        arrays = prefixed({name: part.arrays() for name, part in parts.items() if part})
        write_model(path, "generator", arrays, settings)

    @classmethod
    def from_saved(cls, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any]) -> Generator:
        """Rebuild a generator from what `save` wrote."""
        model = settings.get("model")
        kinds = PAPER_MODELS if settings.get("training") == "paper" else MODELS
        if model not in kinds:
            raise ModelFileError(
                f"the file holds a {model!r} generator, which this release does not know: "
                "upgrade bulktail"
            )
        try:
            if "record" in settings:
                network = kinds[model](under("model/", arrays))
                record = Record.from_saved(under("record/", arrays), settings["record"])
            else:
                network = kinds[model](arrays)
                record = _record_of_version_1(network, settings["rows"])
            loaded = cls(
                model,
                network,
                Layout.from_json(settings["layout"]),
                settings["seed"],
                settings["rows"],
                None,
                record,
                persistence=Persistence(own) if (own := under("persistence/", arrays)) else None,
                garch=Garch(own) if (own := under("garch/", arrays)) else None,
            )
            loaded.sample(1, seed=0, device="cpu")
        except (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise ModelFileError(
                f"the file's contents do not make a {model!r} generator ({error!r})"
            ) from error
        loaded.device = "cpu" if settings.get("device") == "cpu" else None
        return loaded


def _record_of_version_1(network: Model, rows: int) -> Record:
    """Such a file has only the model, whose own rows have the data's signs and sizes."""
    chunks = network.chunks(min(rows, 5000), np.random.default_rng(0), pick_device("cpu"))
    record = Record.of(np.concatenate(list(chunks)))
    return record._replace(counts=np.full(network.dimension, rows))
