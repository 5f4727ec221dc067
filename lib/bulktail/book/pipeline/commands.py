"""What each `make` target does, in order."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bulktail.book.indices import RAW
from bulktail.book.pipeline import BookError
from bulktail.book.pipeline.chapter import Chapter, find_chapters
from bulktail.book.pipeline.data import check_indices, download_indices
from bulktail.book.pipeline.execute import compare, run
from bulktail.book.pipeline.html import build_html

SITE = Path("_build", "html")
PREVIEW = Path("_build", "preview")


def book() -> None:
    """Run and check every notebook, and only then build the HTML from that run."""
    # An older site must not outlive a failed check.
    shutil.rmtree(SITE, ignore_errors=True)
    chapters = find_chapters()
    for chapter in chapters:
        chapter.check_committed()
    not_run = _without_data(chapters)
    notebooks = {}
    for chapter in chapters:
        if chapter in not_run:
            notebooks[chapter] = chapter.read_committed()
            continue
        with tempfile.TemporaryDirectory(prefix="bulktail-") as scratch:
            _say(f"Running {chapter.source}")
            notebooks[chapter] = run(chapter, Path(scratch))
            _say(f"Comparing with {chapter.committed}")
            compare(chapter, Path(scratch))
    _say("Building the HTML")
    build_html(notebooks, not_run, SITE)
    for chapter, reason in not_run.items():
        _say(f"Not rerun, published from its committed outputs: {chapter.source} ({reason})")
    _say(f"The book is at {SITE / 'index.html'}")


def refresh(names: Sequence[str] = ()) -> None:
    """Rewrite the committed notebooks from their sources, and check that their outputs repeat."""
    chapters = find_chapters(names)
    not_run = _without_data(chapters)
    for chapter in chapters:
        if chapter in not_run:
            continue
        with tempfile.TemporaryDirectory(prefix="bulktail-") as scratch:
            _say(f"Running {chapter.source}")
            chapter.write_committed(run(chapter, Path(scratch)))
            _say(f"Wrote {chapter.committed}; checking that its outputs repeat")
            compare(chapter, Path(scratch))
    if not_run:
        left = ", ".join(f"{chapter.source} ({reason})" for chapter, reason in not_run.items())
        raise BookError(f"not refreshed: {left}")


def preview() -> None:
    """Build the HTML from the committed outputs, running and checking no notebook."""
    chapters = [chapter for chapter in find_chapters() if chapter.committed.is_file()]
    notebooks = {chapter: chapter.read_committed() for chapter in chapters}
    _say(f"Building {PREVIEW / 'index.html'} from the committed outputs")
    not_run = dict.fromkeys(chapters, "this is a preview")
    build_html(notebooks, not_run, PREVIEW, keep_on_warning=True)


def data() -> None:
    """Download the six indices and check them."""
    download_indices()
    _say(f"The six indices are in {RAW}, and their checksums are right")


def _without_data(chapters: Sequence[Chapter]) -> dict[Chapter, str]:
    """The chapters that cannot run on this machine, each with the reason."""
    in_need = [chapter for chapter in chapters if chapter.needs_indices()]
    if in_need:
        try:
            check_indices()
        except FileNotFoundError as error:
            _say(f"Note: {error}")
            return dict.fromkeys(in_need, "the six index files were absent")
    return {}


def _say(message: str) -> None:
    print(message, flush=True)
