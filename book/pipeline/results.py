"""Tells whether a long study's stored results come from the source as it is now."""

import json
from collections.abc import Iterator
from pathlib import Path

from bulktail.book.provenance import digest, digests_in, sources_file

RESULTS = Path("data", "results")


def results_table() -> str:
    """Markdown with a row for each file of stored results."""
    rows = [f"| `{path.name}` | {freshness(path)} |" for path in sorted(RESULTS.glob("*.json"))]
    return "\n".join(["| Stored results | State |", "|---|---|", *rows]) + "\n"


def freshness(result: Path) -> str:
    recorded = [set(digests_in(source)) for source in _sources(_read(result))]
    if not (recorded and all(recorded) and sources_file(result).is_file()):
        return "**Unknown**: the study did not record its source"
    groups = [[Path(name) for name in names] for names in _read(sources_file(result))]
    current = {digest(files) for files in groups if all(file.is_file() for file in files)}
    stale = sum(not digests <= current for digests in recorded)
    if stale:
        return f"**Older than its source**: {stale} of {len(recorded)} results"
    return "Made by the present source"


def _read(path: Path) -> list:
    return json.loads(path.read_text(encoding="utf-8"))


def _sources(content: object) -> Iterator[str]:
    if isinstance(content, dict):
        if isinstance(content.get("source"), str):
            yield content["source"]
        content = list(content.values())
    if isinstance(content, list):
        for item in content:
            yield from _sources(item)
