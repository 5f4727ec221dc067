"""Downloads the six indices, and holds any copy of them to the recorded checksums."""

from pathlib import Path

import pooch

from bulktail.book.indices import RAW, index_files
from bulktail.book.pipeline import BookError

CHECKSUMS = Path("data", "indices.sha256")
# The names there begin with a caret, which a URL spells %5E.
SOURCE = (
    "https://raw.githubusercontent.com/Naunn/Analysis-of-Stock-Indices/"
    "88571765da434bf86e2f426bbb998d8635cf56ce/data/stooq/world/indices/%5E"
)


def download_indices(source: str = SOURCE) -> None:
    """Fill data/raw/. pooch keeps a file only when it is whole and its checksum is right."""
    for name, checksum in _checksums().items():
        try:
            pooch.retrieve(source + name, checksum, fname=name, path=RAW)
        except (OSError, ValueError) as error:
            raise BookError(f"could not download {name}: {error}") from error


def check_indices() -> None:
    """Raise FileNotFoundError if the files are absent, and BookError if they are other data."""
    files = index_files()
    checksums = _checksums()
    for path in files.values():
        if pooch.file_hash(str(path)) != checksums[path.name]:
            raise BookError(
                f"{path} is not the file that the book's numbers come from: its checksum "
                f"differs from the one in {CHECKSUMS}. `make data` downloads the right one"
            )


def _checksums() -> dict[str, str]:
    return {name: digest for digest, name in map(str.split, CHECKSUMS.read_text().splitlines())}
