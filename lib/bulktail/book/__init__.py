"""What the book's notebooks import. All of it also works outside the book's pipeline."""

from bulktail.book.cache import cached
from bulktail.book.indices import index_files
from bulktail.book.outputs import figure, table, trained, verbatim
from bulktail.book.parameters import check_parameters

__all__ = ["cached", "check_parameters", "figure", "index_files", "table", "trained", "verbatim"]
