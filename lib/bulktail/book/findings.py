"""Results that a notebook hands to the book's prose and to its scorecard."""

from typing import Literal, get_args

from bulktail.book.outputs import NOT_COMPARED, one_line, show

# Keys in an output's metadata.
QUOTES = "bulktail_quotes"
CLAIM = "bulktail_claim"

Verdict = Literal["reproduced", "improved", "differs", "source not available"]


def quote(**texts: str) -> None:
    """Give each text to the prose, which marks its place as `<data value="name">...</data>`."""
    for name, text in texts.items():
        if not isinstance(text, str) or not text.strip():
            raise TypeError(f"{name} must be text, rounded as it should be read, not {text!r}")
    show({"text/markdown": NOT_COMPARED}, {QUOTES: {k: one_line(v) for k, v in texts.items()}})


def claim(
    work: str, statement: str, *, published: str, ours: str, verdict: Verdict, why: str = ""
) -> None:
    """Enter in the scorecard a `statement` of the `work` with that key in the bibliography."""
    if verdict not in get_args(Verdict):
        raise ValueError(f"a verdict is one of {get_args(Verdict)}, not {verdict!r}")
    if verdict != "reproduced" and not why.strip():
        raise ValueError(f"the verdict {verdict!r} on {statement!r} needs a `why`")
    texts = {"statement": statement, "published": published, "ours": ours, "why": why}
    entry = {"work": work, "verdict": verdict} | {k: one_line(v) for k, v in texts.items()}
    show({"text/markdown": NOT_COMPARED}, {CLAIM: entry})
