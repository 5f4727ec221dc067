"""Finds the six stock indices, which cannot be redistributed with the book."""

import os
from pathlib import Path

DATA_VARIABLE = "BULKTAIL_DATA"
RAW = Path("data", "raw")
NAMES = ("AEX", "CAC", "NKX", "KOSPI", "HSI", "NDQ")


def index_files() -> dict[str, Path]:
    """The price file of each index, in the order of the tail-index table.

    Looks in the folder `BULKTAIL_DATA` and its `indices/`, then in `data/raw/` at or above the
    working directory.
    """
    folders = [place / RAW for place in (Path.cwd(), *Path.cwd().parents)]
    looked_in = "data/raw/"
    if chosen := os.environ.get(DATA_VARIABLE):
        folder = Path(chosen).expanduser().resolve()
        folders = [folder, folder / "indices", *folders]
        looked_in = f"{chosen} ({DATA_VARIABLE}), its indices/ or data/raw/"
    for folder in folders:
        files = {name: folder / f"{name.lower()}.txt" for name in NAMES}
        if all(path.is_file() for path in files.values()):
            return files
    raise FileNotFoundError(
        f"the six index files ({', '.join(path.name for path in files.values())}) are not all in "
        f"{looked_in}: run `make data`, or set {DATA_VARIABLE} to the folder that holds them"
    )
