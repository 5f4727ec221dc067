"""One column's law: the data's own bulk and ties, and a learnt tail at each end."""

from bulktail.extremes.margins.margin import Margin

__all__ = ["Margin"]
