"""How many rows lie below each row in every column, without comparing all pairs at once.

Two columns take n log n steps. More take n^2 / 128 for each column, with 64 rows to a word.
"""

import numpy as np

_BLOCK = 1024


def rows_below(values: np.ndarray) -> np.ndarray:
    """For each row, the number of rows that are strictly smaller in every column."""
    ranks = np.array([np.unique(column, return_inverse=True)[1] for column in values.T])
    if len(ranks) == 2:
        return _in_the_plane(*ranks)
    # In this order a row can be above earlier rows only.
    order = np.argsort(ranks[0])
    ranks = np.ascontiguousarray(ranks[:, order])
    counts = np.zeros(len(values), dtype=np.int64)
    for start in range(0, len(values), _BLOCK):
        counts[order[start:]] += _in_block(ranks[:, start : start + _BLOCK], ranks[:, start:])
    return counts


def _in_the_plane(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """In the order of `first`, count the earlier and smaller `second`s: one pass for each bit."""
    # Among rows that tie in `first`, no earlier one is smaller.
    rows = np.lexsort((-second, first))
    positions = np.arange(len(rows))
    counts = np.zeros(len(rows), dtype=np.int64)
    for bit in reversed(range(int(second.max()).bit_length())):
        # Rows that agree in all higher bits are adjacent, and still in their first order.
        leading = second[rows] >> bit
        low = leading & 1 == 0
        opens_group = np.diff(leading >> 1, prepend=-1) != 0
        lows_before = low.cumsum() - low
        in_group = lows_before - lows_before[np.maximum.accumulate(positions * opens_group)]
        counts[rows] += in_group * ~low
        rows = np.concatenate([rows[low], rows[~low]])
    return counts


def _in_block(block: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """How many of the block's rows are below each row, with a bit for each row of the block."""
    own_bit = np.packbits(np.eye(block.shape[1], _BLOCK, dtype=bool), axis=1).view(np.uint64)
    smallest = np.zeros((len(own_bit) + 1, own_bit.shape[1]), dtype=np.uint64)
    below = np.full((ranks.shape[1], own_bit.shape[1]), ~np.uint64(0))
    for of_block, of_all in zip(block, ranks, strict=True):
        np.bitwise_or.accumulate(own_bit[np.argsort(of_block)], out=smallest[1:])
        smaller = np.bincount(of_block + 1, minlength=of_all.max() + 1).cumsum()
        below &= smallest.take(smaller[of_all], axis=0)
    return np.bitwise_count(below).sum(axis=1, dtype=np.uint16)
