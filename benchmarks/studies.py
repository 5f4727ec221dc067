"""What the long studies share: results that say what made them, and runs that can be resumed."""

import hashlib
import json
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import bulktail
from bulktail.book.pipeline.status import describe_run
from bulktail.storage import write_atomically

RESULTS = Path(__file__).resolve().parents[1] / "data" / "results"
LIBRARY = Path(bulktail.__file__).parent

Record = dict[str, Any]


def source_hash(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:16]


def resume(
    name: str, jobs: Iterable[Record], measure: Callable[..., Record | None], source: str
) -> list[Record]:
    """Run `measure(**job)` for each job that `source` has not yet answered, saving as it goes.

    A job for which `measure` returns None is skipped, and keeps any result that it had.
    """
    path = RESULTS / f"{name}.json"
    saved = json.loads(path.read_text()) if path.exists() else []
    jobs = list(jobs)
    records = [next((r for r in saved if job.items() <= r.items()), None) for job in jobs]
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
