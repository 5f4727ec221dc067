import pytest

from bulktail.book.rounding import scientific


@pytest.mark.parametrize(
    ("number", "digits", "text"),
    [
        (0.00208, 2, r"$2.1\times10^{-3}$"),
        (0.000996, 2, r"$1.0\times10^{-3}$"),
        (-6.4e14, 1, r"$-6\times10^{14}$"),
    ],
)
def test_scientific(number, digits, text):
    assert scientific(number, digits) == text
