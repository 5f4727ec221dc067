"""What each `make` target does, in order."""

import shutil
import tempfile
from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from threading import Event

import pooch
from nbformat import NotebookNode

from book.pipeline import BookError
from book.pipeline.browser import find_chromium
from book.pipeline.browser_checks import find_faults
from book.pipeline.chapter import Chapter, find_chapters
from book.pipeline.execute import compare, run
from book.pipeline.exhibits import find_exhibits
from book.pipeline.html import build_html
from book.pipeline.parallel import side_by_side
from book.pipeline.pdf import write_pdf
from book.pipeline.results import RESULTS
from book.pipeline.text import carry_over, check_text, write_text
from bulktail.book.data import RAW, SOURCE, download_indices, index_files, read_checksums

SITE = Path("_build", "html")
PREVIEW = Path("_build", "preview")
PDF = Path("_build", "bulk-and-tail.pdf")
FIGURES = Path("_build", "figures")
ARCHIVE = Path("_build", "figures-and-numbers.zip")
CHECKSUMS = Path("data", "indices.sha256")


def book(jobs: int | None = None, complete: bool = False) -> None:
    """Run and check every notebook, and only then build the HTML from that run."""
    # An older site must not outlive a failed check.
    shutil.rmtree(SITE, ignore_errors=True)
    PDF.unlink(missing_ok=True)
    chapters = find_chapters()
    for chapter in chapters:
        chapter.check_committed()
    notebooks = _committed()
    check_text(notebooks)
    not_run = _without_data(chapters)
    if complete and not_run:
        raise BookError(f"every notebook must run, and these cannot: {_listed(not_run)}")
    notebooks |= side_by_side(_rerun, [c for c in chapters if c not in not_run], jobs)
    _say("Building the HTML")
    build_html(notebooks, not_run, SITE)
    for chapter, reason in not_run.items():
        _say(f"Not rerun, published from its committed outputs: {chapter.source} ({reason})")
    _say(f"The book is at {SITE / 'index.html'}")


def browse(site: Path = SITE) -> None:
    """Check every page of the built book in Chromium."""
    if not (site / "index.html").is_file():
        raise BookError(f"there is no built book in {site}: run `make book` first")
    if faults := find_faults(site):
        lines = [f"{page}: {fault}" for page, found in faults.items() for fault in found]
        raise BookError("\n".join([f"the pages in {site} have faults:", *lines]))
    _say(f"The pages in {site} pass every check")


def pdf(jobs: int | None = None) -> None:
    """Print the checked book as one PDF, building it first unless it is up to date."""
    find_chromium()  # Better to learn of it before the notebooks run.
    if not _site_is_current():
        book(jobs)
    write_pdf(SITE, PDF)
    _say(f"Wrote {PDF}")


def refresh(names: Sequence[str] = (), jobs: int | None = None) -> None:
    """Rewrite the committed notebooks from their sources, and check that their outputs repeat."""
    chapters = find_chapters(names)
    not_run = _without_data(chapters)
    to_run = [chapter for chapter in chapters if chapter not in not_run]
    write_text([chapter for chapter in to_run if chapter.source.is_file()], {})
    side_by_side(partial(_rerun, commit=True), to_run, jobs)
    if not_run:
        raise BookError(f"not refreshed: {_listed(not_run)}")
    text(names)


def text(names: Sequence[str] = ()) -> None:
    """Carry quoted results and the address into the prose, and new prose into the notebooks."""
    chapters = find_chapters(names)
    write_text(chapters, _committed())
    for chapter in chapters:
        carry_over(chapter)


def figure(name: str) -> None:
    """Remake one figure or table, running its notebook only as far as it needs."""
    exhibits = find_exhibits(_committed())
    if name not in exhibits:
        near = ", ".join(get_close_matches(name, exhibits, cutoff=0))
        raise BookError(f"there is no figure or table {name!r}; the nearest names are {near}")
    chapter, output = exhibits[name].chapter, exhibits[name].output
    if not_run := _without_data([chapter]):
        raise BookError(f"not remade: {_listed(not_run)}")
    # An edit of the code may change the figure, but an added cell would move it.
    committed = chapter.read_committed().cells
    last = next(n for n, cell in enumerate(committed, 1) if output in cell.get("outputs", []))
    same_cells = len(committed) == len(chapter.read_source().cells)
    with _scratch() as scratch:
        notebook = run(chapter, Path(scratch), cells=last if same_cells else None)
    remade = find_exhibits({chapter: notebook})
    if name not in remade:
        raise BookError(f"{chapter.source} no longer shows {name!r}: run {chapter.refresh_command}")
    remade[name].write_files(FIGURES)
    _say(f"Wrote {FIGURES / name}.png, .pdf and .csv")


def archive() -> None:
    """Pack the built book's figures, their numbers and the stored results, for a release."""
    if not (SITE / "figures").is_dir():
        raise BookError("there is no built book: run `make book` first")
    with _scratch() as folder:
        shutil.copytree(SITE / "figures", Path(folder, "figures"))
        shutil.copytree(RESULTS, Path(folder, "results"))
        shutil.make_archive(str(ARCHIVE.with_suffix("")), "zip", folder)
    _say(f"Wrote {ARCHIVE}")


def preview() -> None:
    """Build the HTML from the committed outputs, running and checking no notebook."""
    notebooks = _committed()
    _say(f"Building {PREVIEW / 'index.html'} from the committed outputs")
    not_run = dict.fromkeys(notebooks, "this is a preview")
    build_html(notebooks, not_run, PREVIEW, keep_on_warning=True)


def data(source: str = SOURCE) -> None:
    """Download the six indices and check them."""
    try:
        download_indices(source, CHECKSUMS)
    except OSError as error:
        raise BookError(error) from error
    _say(f"The six indices are in {RAW}, and their checksums are right")


def _rerun(chapter: Chapter, stop: Event, commit: bool = False) -> NotebookNode:
    with _scratch() as scratch:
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
            _check_indices()
        except FileNotFoundError as error:
            _say(f"Note: {error}")
            return dict.fromkeys(in_need, "the six index files were absent")
    return {}


def _check_indices() -> None:
    """Raise FileNotFoundError if the files are absent, and BookError if they are other data."""
    for path in index_files().values():
        if pooch.file_hash(str(path)) != read_checksums(CHECKSUMS)[path.name]:
            raise BookError(
                f"{path} is not the file that the book's numbers come from: its checksum "
                f"differs from the one in {CHECKSUMS}. `make data` downloads the right one"
            )


def _site_is_current() -> bool:
    if not (SITE / "index.html").is_file():
        return False
    built = (SITE / "index.html").stat().st_mtime
    folders = ("benchmarks", "book", "data", "lib", "notebooks")
    sources = [*Path().glob("_*.yml"), *(f for top in folders for f in Path(top).rglob("*"))]
    files = (file for file in sources if file.is_file() and "__pycache__" not in file.parts)
    return all(file.stat().st_mtime <= built for file in files)


def _committed() -> dict[Chapter, NotebookNode]:
    return {c: c.read_committed() for c in find_chapters() if c.committed.is_file()}


def _listed(not_run: dict[Chapter, str]) -> str:
    return ", ".join(f"{chapter.source} ({reason})" for chapter, reason in not_run.items())


def _scratch() -> tempfile.TemporaryDirectory:
    # A kernel that was stopped may write to its folder for a moment longer.
    return tempfile.TemporaryDirectory(prefix="bulktail-", ignore_cleanup_errors=True)


def _say(message: str) -> None:
    # One write, so that the lines of two notebooks do not mix.
    print(f"{message}\n", end="", flush=True)
