"""What the book's notebooks import. All of it also works outside the book's pipeline."""

from bulktail.book.cache import cached
from bulktail.book.data import data_file, download_indices, index_files
from bulktail.book.findings import claim, quote
from bulktail.book.outputs import figure, table, trained, verbatim
from bulktail.book.parameters import check_parameters

__all__ = [
    "cached",
    "check_parameters",
    "claim",
    "data_file",
    "download_indices",
    "figure",
    "index_files",
    "quote",
    "table",
    "trained",
    "verbatim",
]
