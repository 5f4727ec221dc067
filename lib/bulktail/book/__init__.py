"""What the book's notebooks import. All of it also works outside the book's pipeline."""

from bulktail.book.cache import cached
from bulktail.book.indices import index_files
from bulktail.book.outputs import figure, table, trained

__all__ = ["cached", "figure", "index_files", "table", "trained"]
