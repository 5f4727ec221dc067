"""Has Sphinx build the book in an empty folder, so always from clean."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from nbformat import NotebookNode

from book.pipeline import BookError
from book.pipeline.chapter import Chapter
from book.pipeline.stage import DOWNLOADS, lay_out


def build_html(
    notebooks: Mapping[Chapter, NotebookNode],
    not_run: Mapping[Chapter, str],
    target: Path,
    keep_on_warning: bool = False,
) -> None:
    """Build the site into `target`. Any Sphinx warning is an error."""
    with tempfile.TemporaryDirectory(prefix="bulktail-") as folder:
        stage = Path(folder).resolve()
        lay_out(stage, notebooks, not_run)
        main = "from jupyter_book.cli.main import main; main()"
        options = ["--warningiserror", "--keep-going", "--quiet"]
        result = subprocess.run(
            [sys.executable, "-c", main, "build", stage, *options],
            capture_output=True,
            text=True,
            errors="replace",
        )
        site = stage / "_build" / "html"
        finished = (site / "index.html").is_file()
        kept = finished and (keep_on_warning or not result.returncode)
        if kept:
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(site, target)
            # Last, so that the readers' notebooks replace Sphinx's own copies.
            shutil.copytree(stage / DOWNLOADS, target, dirs_exist_ok=True)
    if result.returncode or not finished:
        report = result.stderr.replace(f"{stage}{os.sep}", "")
        if finished:
            # After mere warnings, jupyter-book adds a traceback that says nothing more.
            report = report.partition("Traceback (most recent call last)")[0]
        note = f"The pages are in {target} all the same." if kept else ""
        raise BookError(f"Sphinx objects to the pages:\n{report}{note}")
