"""What made a result: the machine, the versions, and a digest of the source."""

import hashlib
import os
import platform
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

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


def digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def digests_in(source: str) -> list[str]:
    """A result's `source` may join several digests."""
    return re.findall(r"[0-9a-f]{16}", source)


def sources_file(result: Path) -> Path:
    """Holds a list of files, from the repository's root, for each digest that a study takes."""
    return result.parent / "sources" / result.name
