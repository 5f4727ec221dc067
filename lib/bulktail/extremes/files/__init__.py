"""Prices and plain tables, from the text files and workbooks that people have."""

from bulktail.extremes.files.prices import read_prices
from bulktail.extremes.files.table import read_table

__all__ = ["read_prices", "read_table"]
