import hashlib

import pytest

from bulktail.book.cache import LOAD_FROM, SAVE_TO
from bulktail.book.indices import DATA_VARIABLE, NAMES


@pytest.fixture(autouse=True)
def _outside_the_checkout(tmp_path, monkeypatch):
    """No test here sees the real indices, or the cache of a running pipeline."""
    monkeypatch.chdir(tmp_path)
    for variable in (DATA_VARIABLE, LOAD_FROM, SAVE_TO):
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture(scope="session")
def write_indices():
    """Writes six made-up price files, and returns the text of their checksum file."""

    def write(folder, prefix=""):
        folder.mkdir(parents=True, exist_ok=True)
        lines = []
        for name in NAMES:
            content = f"prices of {name}".encode()
            (folder / f"{prefix}{name.lower()}.txt").write_bytes(content)
            lines.append(f"{hashlib.sha256(content).hexdigest()}  {name.lower()}.txt\n")
        return "".join(lines)

    return write
