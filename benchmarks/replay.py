"""A long study, and the short jobs whose replay shows that its stored results still hold."""

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import studies
from studies import Measure, Record, commit, resume

from bulktail.storage import write_atomically


@dataclass(frozen=True)
class Study:
    """`measure(**job)` for each of `jobs`, stored as `<name>.json`.

    The jobs of `replay` take a few seconds: they are some of `jobs`, or shortened ones. Each of
    their numbers must repeat to `tolerance` of its size, or to `floor`, on any processor.
    """

    name: str
    jobs: Sequence[Record]
    measure: Measure
    _: KW_ONLY
    replay: Sequence[Record]
    tolerance: float = 0.01
    floor: float = 0.0
    local: bool = False

    @property
    def replay_file(self) -> Path:
        return studies.RESULTS / "replays" / f"{self.name}.json"

    def run(self) -> list[Record]:
        """Measure what this commit has not, and then keep the answers for later replays."""
        # The old answers speak for the old results, and so go as soon as one is replaced.
        forget = partial(self.replay_file.unlink, missing_ok=True)
        records = resume(self.name, self.jobs, self.measure, local=self.local, on_change=forget)
        # A job that lacked its data keeps an older result, for which this source cannot speak.
        if records and len(records) == len(self._stored()):
            self.keep(self.replayed())
        return records

    def replayed(self) -> list[Record | None]:
        """The short jobs' answers, without their times. A job that lacks its data gives None."""
        return _untimed(json.loads(json.dumps([self.measure(**job) for job in self.replay])))

    def keep(self, answers: list[Record | None]) -> None:
        kept = {
            "commit": commit(),
            "tolerance": self.tolerance,
            "floor": self.floor,
            "results": self._digest(),
            "answers": answers,
        }
        self.replay_file.parent.mkdir(exist_ok=True)
        write_atomically(self.replay_file, f"{json.dumps(kept)}\n".encode())

    def changes(self, answers: list[Record | None]) -> list[str]:
        """How `answers`, and the stored results, differ from those that `run` left."""
        kept = json.loads(self.replay_file.read_text())
        found = [] if kept["results"] == self._digest() else [f"{self.name}.json was edited"]
        for job, then, now in zip(self.replay, kept["answers"], answers, strict=True):
            if now is not None:
                found += _differences(then, now, str(job), kept["tolerance"], kept["floor"])
        return found

    def _stored(self) -> list[Record]:
        return json.loads((studies.RESULTS / f"{self.name}.json").read_text())

    def _digest(self) -> str:
        return hashlib.sha256(json.dumps(self._stored()).encode()).hexdigest()[:16]


def shortened(owner: object, steps: str, share: float) -> AbstractContextManager:
    """Cut a training's fixed number of `steps`. A long game does not repeat across processors."""
    return patch.object(owner, steps, round(share * getattr(owner, steps)))


def _untimed(answer: Any) -> Any:
    if isinstance(answer, dict):
        return {name: _untimed(part) for name, part in answer.items() if "seconds" not in name}
    return list(map(_untimed, answer)) if isinstance(answer, list) else answer


def _differences(then: Any, now: Any, place: str, tolerance: float, floor: float) -> Iterator[str]:
    match then, now:
        case dict(), dict() if then.keys() == now.keys():
            for name in then:
                yield from _differences(then[name], now[name], f"{place} {name}", tolerance, floor)
        case list(), list() if len(then) == len(now):
            for i, pair in enumerate(zip(then, now, strict=True)):
                yield from _differences(*pair, f"{place}[{i}]", tolerance, floor)
        case float(), float() if math.isclose(then, now, rel_tol=tolerance, abs_tol=floor):
            pass
        # Compared as text, a NaN equals itself.
        case _ if repr(then) != repr(now):
            yield f"{place} was {then}, and is now {now}"
