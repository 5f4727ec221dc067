"""Lays the book's sources out in an empty folder and builds them there, so always from clean."""

import base64
import copy
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from bulktail.book.outputs import CAPTION, FIGURE
from bulktail.book.pipeline import BookError
from bulktail.book.pipeline.chapter import Chapter
from bulktail.book.pipeline.results import results_table
from bulktail.book.pipeline.status import status_tables


def build_html(
    notebooks: Mapping[Chapter, NotebookNode],
    not_run: Mapping[Chapter, str],
    target: Path,
    keep_on_warning: bool = False,
) -> None:
    """Build the site into `target`. Any Sphinx warning is an error."""
    with tempfile.TemporaryDirectory(prefix="bulktail-") as folder:
        stage = Path(folder).resolve()
        _lay_out(stage, notebooks, not_run)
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
            for chapter, notebook in notebooks.items():
                # The download button should give pictures, not the directives made for Sphinx.
                if (download := target / "_sources" / chapter.committed).is_file():
                    nbformat.write(notebook, download)
    if result.returncode or not finished:
        report = result.stderr.replace(f"{stage}{os.sep}", "")
        if finished:
            # After mere warnings, jupyter-book adds a traceback that says nothing more.
            report = report.partition("Traceback (most recent call last)")[0]
        note = f"The pages are in {target} all the same." if kept else ""
        raise BookError(f"Sphinx objects to the pages:\n{report}{note}")


def _lay_out(
    stage: Path, notebooks: Mapping[Chapter, NotebookNode], not_run: Mapping[Chapter, str]
) -> None:
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(name, stage)
    for name in ("book", "data"):
        shutil.copytree(name, stage / name, ignore=shutil.ignore_patterns("raw"))
    figures = stage / "generated" / "figures"
    figures.mkdir(parents=True)
    status = status_tables(notebooks, not_run)
    (stage / "generated" / "status.md").write_text(status, encoding="utf-8")
    (stage / "generated" / "results.md").write_text(results_table(), encoding="utf-8")
    for chapter, notebook in notebooks.items():
        page = copy.deepcopy(notebook)
        for cell in page.cells:
            if cell.cell_type == "code":
                cell.outputs = [
                    _number_figure(output, figures) if FIGURE in _metadata(output) else output
                    for output in cell.outputs
                    if CAPTION not in _metadata(output)
                ]
        (stage / chapter.committed).parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(page, stage / chapter.committed)


def _metadata(output: NotebookNode) -> Mapping[str, object]:
    return output.get("metadata", {})


def _number_figure(output: NotebookNode, folder: Path) -> NotebookNode:
    """Turn what `figure` showed into a MyST figure, and a snippet for other pages to include."""
    name, caption, alt = (output.metadata[FIGURE][key] for key in ("name", "caption", "alt"))
    image = folder / f"{name}.png"
    if image.exists():
        raise BookError(f"two figures are named {name!r}")
    image.write_bytes(base64.b64decode(output.data["image/png"]))
    # A folded block keeps quotes, colons and # in the alt text from being read as syntax.
    picture = f"/generated/figures/{image.name}\n---\nalt: >-\n  {alt}\n"
    snippet = f"```{{image}} {picture}align: center\n---\n```\n\n{{numref}}`{name}`. {caption}\n"
    image.with_suffix(".md").write_text(snippet, encoding="utf-8")
    directive = f"```{{figure}} {picture}name: {name}\n---\n{caption}\n```\n"
    return nbformat.v4.new_output("display_data", {"text/markdown": directive})
