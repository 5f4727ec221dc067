"""What the long studies share: results that say what made them, and runs that can be resumed."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, parallel_config

import bulktail
from bulktail.book.provenance import describe_run, digest, digests_in, sources_file
from bulktail.storage import write_atomically

RESULTS = Path(__file__).resolve().parents[1] / "data" / "results"
LIBRARY = Path(bulktail.__file__).parent

Record = dict[str, Any]
Measure = Callable[..., Record | None]

_COVERED: dict[str, list[Path]] = {}


def source_hash(files: Iterable[Path]) -> str:
    """A digest of `files`. `resume` stores their names, so that the status page can check it."""
    covered = sorted(file.resolve() for file in files)
    _COVERED[source := digest(covered)] = covered
    return source


def resume(
    name: str, jobs: Iterable[Record], measure: Measure, source: str, alone: bool = False
) -> list[Record]:
    """Run `measure(**job)` for each job that `source` has not yet answered, saving as it goes.

    A job for which `measure` returns None is skipped, and keeps any result that it had. Jobs run
    here, one at a time, or on the cluster at `DASK_SCHEDULER_ADDRESS` unless they must be `alone`.
    """
    path = RESULTS / f"{name}.json"
    saved = json.loads(path.read_text()) if path.exists() else []
    jobs = list(jobs)
    _record_sources(path, source)
    # A tuple in a job comes back from the file as a list.
    keys = json.loads(json.dumps(jobs))
    records = [next((r for r in saved if key.items() <= r.items()), None) for key in keys]
    wanted = [i for i, record in enumerate(records) if not record or record["source"] != source]
    with ExitStack() as stack:
        if os.environ.get("DASK_SCHEDULER_ADDRESS") and not alone:
            from distributed import Client

            stack.enter_context(Client())
            stack.enter_context(parallel_config("dask", n_jobs=-1))
            measure = _importable(measure)
        sweep = Parallel(return_as="generator_unordered", batch_size=1)
        for i, scores, run in sweep(delayed(_timed)(measure, i, jobs[i]) for i in wanted):
            if scores is None:
                continue
            print(jobs[i], scores, flush=True)
            records[i] = jobs[i] | scores | {"source": source} | run
            lines = ",\n".join(json.dumps(each) for each in records if each)
            write_atomically(path, f"[\n{lines}\n]\n".encode())
    return [record for record in records if record and record["source"] == source]


def _timed(measure: Measure, position: int, job: Record) -> tuple[int, Record | None, Record]:
    began = time.perf_counter()
    return position, measure(**job), describe_run(time.perf_counter() - began)


def _importable(measure: Measure) -> Measure:
    """A worker's `__main__` is not the study, so it must find the function in the study's file."""
    if measure.__module__ != "__main__":
        return measure
    return getattr(import_module(Path(sys.argv[0]).stem), measure.__name__)


def _record_sources(result: Path, source: str) -> None:
    groups = [
        [Path(os.path.relpath(file, RESULTS.parents[1])).as_posix() for file in _COVERED[part]]
        for part in digests_in(source)
        if part in _COVERED
    ]
    if groups:
        sources_file(result).parent.mkdir(exist_ok=True)
        write_atomically(sources_file(result), f"{json.dumps(groups, indent=1)}\n".encode())
