"""What the status page says: how each notebook's published outputs were made."""

import os
import platform
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import torch
from nbformat import NotebookNode

from bulktail.book.pipeline.chapter import RUN, Chapter
from bulktail.runtime import pick_device


def describe_run(seconds: float) -> dict[str, Any]:
    on_gpu = pick_device().type == "cuda"
    cpu = f"{os.cpu_count()}-core {platform.machine()} CPU"
    packages = {name: version(name) for name in ("torch", "numpy", "scipy", "sympy", "pandas")}
    return {
        "date": datetime.now(UTC).date().isoformat(),
        "device": torch.cuda.get_device_name() if on_gpu else cpu,
        "seconds": round(seconds),
        "versions": {"Python": platform.python_version(), **packages},
    }


def status_tables(notebooks: Mapping[Chapter, NotebookNode], not_run: Mapping[Chapter, str]) -> str:
    """Markdown with a row for each notebook. `not_run` says why some were not rerun."""
    rows = ["| Chapter | Outputs | Run on | Seconds | Device |", "|---|---|---|--:|---|"]
    users: dict[str, list[str]] = {}
    for chapter, notebook in notebooks.items():
        run = notebook.metadata[RUN]
        link = f"{{doc}}`/{chapter.source.with_suffix('').as_posix()}`"
        outputs = "Rerun and checked"
        if chapter in not_run:
            outputs = f"**Not rerun**, shown as committed: {not_run[chapter]}"
        rows.append(f"| {link} | {outputs} | {run['date']} | {run['seconds']} | {run['device']} |")
        versions = ", ".join(" ".join(pair) for pair in sorted(run["versions"].items()))
        users.setdefault(versions, []).append(link)
    for versions, links in users.items():
        subject = "Every chapter" if len(users) == 1 else "; ".join(links)
        rows.append(f"\n{subject} ran with {versions}.")
    return "\n".join(rows) + "\n"
