"""What each `make` target does, in order."""

import shutil
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from threading import Event

from nbformat import NotebookNode

from bulktail.book.indices import RAW
from bulktail.book.pipeline import BookError
from bulktail.book.pipeline.chapter import Chapter, find_chapters
from bulktail.book.pipeline.data import check_indices, download_indices
from bulktail.book.pipeline.execute import compare, run
from bulktail.book.pipeline.html import build_html
from bulktail.book.pipeline.parallel import side_by_side

SITE = Path("_build", "html")
PREVIEW = Path("_build", "preview")


def book(jobs: int | None = None) -> None:
    """Run and check every notebook, and only then build the HTML from that run."""
    # An older site must not outlive a failed check.
    shutil.rmtree(SITE, ignore_errors=True)
    chapters = find_chapters()
    for chapter in chapters:
        chapter.check_committed()
    not_run = _without_data(chapters)
    notebooks = {chapter: chapter.read_committed() for chapter in chapters}
    notebooks |= side_by_side(_rerun, [c for c in chapters if c not in not_run], jobs)
    _say("Building the HTML")
    build_html(notebooks, not_run, SITE)
    for chapter, reason in not_run.items():
        _say(f"Not rerun, published from its committed outputs: {chapter.source} ({reason})")
    _say(f"The book is at {SITE / 'index.html'}")


def refresh(names: Sequence[str] = (), jobs: int | None = None) -> None:
    """Rewrite the committed notebooks from their sources, and check that their outputs repeat."""
    chapters = find_chapters(names)
    not_run = _without_data(chapters)
    side_by_side(partial(_rerun, commit=True), [c for c in chapters if c not in not_run], jobs)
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


def _rerun(chapter: Chapter, stop: Event, commit: bool = False) -> NotebookNode:
    # A kernel that was stopped may write to its folder for a moment longer.
    with tempfile.TemporaryDirectory(prefix="bulktail-", ignore_cleanup_errors=True) as scratch:
        _say(f"Running {chapter.source}")
        notebook = run(chapter, Path(scratch), stop)
        if commit:
            chapter.write_committed(notebook)
            _say(f"Wrote {chapter.committed}; checking that its outputs repeat")
        else:
            _say(f"Comparing with {chapter.committed}")
        compare(chapter, Path(scratch), stop)
    return notebook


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
    # One write, so that the lines of two notebooks do not mix.
    print(f"{message}\n", end="", flush=True)
