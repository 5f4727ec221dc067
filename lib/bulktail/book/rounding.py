"""Numbers as a sentence should show them."""


def scientific(number: float, digits: int = 2) -> str:
    r"""Markdown such as `$2.1\times10^{-3}$`, with `digits` significant digits."""
    mantissa, exponent = f"{number:.{digits - 1}e}".split("e")
    return rf"${mantissa}\times10^{{{int(exponent)}}}$"
