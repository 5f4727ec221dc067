"""The two runs of a notebook: papermill's, which trains, and nbval's, which compares."""

import os
import subprocess
import sys
from pathlib import Path

# Building the font cache inside a kernel would announce itself on stderr.
import matplotlib.font_manager  # noqa: F401
import nbformat
from nbformat import NotebookNode

from bulktail.book.cache import LOAD_FROM, SAVE_TO
from bulktail.book.indices import DATA_VARIABLE
from bulktail.book.outputs import NOT_COMPARED
from bulktail.book.pipeline import BookError
from bulktail.book.pipeline.chapter import RUN, Chapter
from bulktail.book.pipeline.status import describe_run


def run(chapter: Chapter, scratch: Path) -> NotebookNode:
    """Execute the source with papermill, leaving the models that it trains in `scratch`."""
    notebook = chapter.read_source()
    before, after = scratch / "source.ipynb", scratch / "executed.ipynb"
    nbformat.write(notebook, before)
    options = [f"--cwd={chapter.source.parent}", "--no-progress-bar"]
    result = _python(["papermill", before, after, *options], scratch, SAVE_TO)
    executed = nbformat.read(after, as_version=4) if after.is_file() else None
    if result.returncode or executed is None:
        # The cell's own traceback follows papermill's.
        reason = result.stdout.rpartition("PapermillExecutionError:")[2]
        raise BookError(f"{chapter.source} failed:\n{reason}")
    # Only outputs are taken over, because papermill's metadata holds paths and clock times.
    for cell, ran in zip(notebook.cells, executed.cells, strict=True):
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = ran.outputs, ran.execution_count
    notebook.metadata[RUN] = describe_run(executed.metadata.papermill.duration)
    chapter.check_outputs(notebook)
    return notebook


def compare(chapter: Chapter, scratch: Path) -> None:
    """Have nbval rerun the committed notebook, with the models that `run` left in `scratch`."""
    rules = scratch / "sanitize.cfg"
    rules.write_text(f"regex: (?s){NOT_COMPARED}.*\nreplace: {NOT_COMPARED}\n")
    nbval = ["--nbval", "--nbval-current-env", f"--nbval-sanitize-with={rules}"]
    pytest = ["-q", "-vv", "--exitfirst", "--no-header", "-p", "no:cacheprovider"]
    result = _python(["pytest", chapter.committed, *nbval, *pytest], scratch, LOAD_FROM)
    if result.returncode:
        raise BookError(
            f"{result.stdout}\n{chapter.committed} does not give its committed outputs. "
            f"If the new ones are right, run {chapter.refresh_command}"
        )


def _python(
    command: list[str | Path], scratch: Path, cache_variable: str
) -> subprocess.CompletedProcess[str]:
    """Run a module, shutting out the settings that would make outputs differ between users."""
    unwanted = (SAVE_TO, LOAD_FROM, "MPLBACKEND", "PYTEST_ADDOPTS")
    environment = {name: value for name, value in os.environ.items() if name not in unwanted}
    environment |= {
        cache_variable: str(scratch),
        "TQDM_DISABLE": "1",
        "IPYTHONDIR": str(scratch / "ipython"),
        # First on the search path, so that `python3` is this environment's own kernel.
        "JUPYTER_PATH": str(Path(sys.prefix, "share", "jupyter")),
    }
    if data := environment.get(DATA_VARIABLE):
        # A kernel starts in its notebook's folder.
        environment[DATA_VARIABLE] = str(Path(data).expanduser().resolve())
    return subprocess.run(
        [sys.executable, "-m", *command],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
