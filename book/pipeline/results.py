"""What the status page says of each long study: what made its results, and how they are checked."""

import json
from pathlib import Path

RESULTS = Path("data", "results")


def results_table() -> str:
    """Markdown with a row for each file of stored results."""
    rows = ["| Results | Check | Commit | Run on | Minutes | Device |", "|---|---|---|---|--:|---|"]
    for path in sorted(RESULTS.glob("*.json")):
        records = json.loads(path.read_text(encoding="utf-8"))
        commits, dates, devices = (
            ", ".join(dict.fromkeys(record[field] for record in records))
            for field in ("commit", "date", "device")
        )
        minutes = f"{sum(record['seconds'] for record in records) / 60:.1f}"
        cells = [f"`{path.stem}`", _check(path), commits, dates, minutes, devices]
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows) + "\n"


def _check(result: Path) -> str:
    if result.stem.endswith("_speed"):
        return "None: a timing"
    if not (replay := result.parent / "replays" / result.name).is_file():
        return "**Older than the library**"
    kept = json.loads(replay.read_text(encoding="utf-8"))
    floor = f" or {kept['floor']:g}" if kept["floor"] else ""
    return f"Replayed to {100 * kept['tolerance']:g}%{floor}"
