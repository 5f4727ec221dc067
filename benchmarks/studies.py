"""What the long studies share: results that say what made them, and runs that can be resumed."""

import json
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import bulktail
from bulktail.book.pipeline.results import digest, digests_in, sources_file
from bulktail.book.pipeline.status import describe_run
from bulktail.storage import write_atomically

RESULTS = Path(__file__).resolve().parents[1] / "data" / "results"
LIBRARY = Path(bulktail.__file__).parent

Record = dict[str, Any]

_COVERED: dict[str, list[Path]] = {}


def source_hash(files: Iterable[Path]) -> str:
    """A digest of `files`. `resume` stores their names, so that the status page can check it."""
    covered = sorted(file.resolve() for file in files)
    _COVERED[source := digest(covered)] = covered
    return source


def resume(
    name: str, jobs: Iterable[Record], measure: Callable[..., Record | None], source: str
) -> list[Record]:
    """Run `measure(**job)` for each job that `source` has not yet answered, saving as it goes.

    A job for which `measure` returns None is skipped, and keeps any result that it had.
    """
    path = RESULTS / f"{name}.json"
    saved = json.loads(path.read_text()) if path.exists() else []
    jobs = list(jobs)
    _record_sources(path, source)
    # A tuple in a job comes back from the file as a list.
    keys = json.loads(json.dumps(jobs))
    records = [next((r for r in saved if key.items() <= r.items()), None) for key in keys]
    for i, (job, record) in enumerate(zip(jobs, records, strict=True)):
        if record is not None and record["source"] == source:
            continue
        began = time.perf_counter()
        if (scores := measure(**job)) is None:
            continue
        print(job, scores, flush=True)
        records[i] = job | scores | {"source": source} | describe_run(time.perf_counter() - began)
        lines = ",\n".join(json.dumps(each) for each in records if each)
        write_atomically(path, f"[\n{lines}\n]\n".encode())
    return [record for record in records if record and record["source"] == source]


def _record_sources(result: Path, source: str) -> None:
    groups = [
        [Path(os.path.relpath(file, RESULTS.parents[1])).as_posix() for file in _COVERED[part]]
        for part in digests_in(source)
        if part in _COVERED
    ]
    if groups:
        sources_file(result).parent.mkdir(exist_ok=True)
        write_atomically(sources_file(result), f"{json.dumps(groups, indent=1)}\n".encode())
