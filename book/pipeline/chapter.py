"""A notebook's two files, the `.py` source and the committed `.ipynb`, and their rules."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode

from book.pipeline import BookError
from bulktail.book.data import DATA_VARIABLE
from bulktail.storage import write_atomically

NOTEBOOKS = Path("notebooks")
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
# The key in a notebook's metadata that says when, on what and for how long it ran.
RUN = "bulktail_run"


@dataclass(frozen=True)
class Chapter:
    source: Path

    @property
    def committed(self) -> Path:
        return self.source.with_suffix(".ipynb")

    @property
    def page(self) -> str:
        return self.source.with_suffix("").as_posix()

    @property
    def title(self) -> str:
        return self.read_source().cells[0].source.partition("\n")[0].lstrip("# ")

    @property
    def link(self) -> str:
        return f"{{doc}}`/{self.page}`"

    @property
    def refresh_command(self) -> str:
        return f"`make refresh NB={self.source.stem}`"

    def read_source(self) -> NotebookNode:
        """The source as a notebook without outputs, the same at every reading."""
        if not self.source.is_file():
            raise BookError(f"{self.committed} has no source {self.source.name} beside it")
        notebook = jupytext.read(self.source, fmt="py:percent")
        notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
        for number, cell in enumerate(notebook.cells):
            cell.id = f"cell-{number}"
            for blank_lines in ("lines_to_next_cell", "lines_to_end_of_cell_marker"):
                cell.metadata.pop(blank_lines, None)
        return notebook

    def read_committed(self) -> NotebookNode:
        if not self.committed.is_file():
            raise BookError(f"{self.committed} does not exist: run {self.refresh_command}")
        try:
            notebook = nbformat.read(self.committed, as_version=4)
        except (ValueError, nbformat.ValidationError) as error:
            raise BookError(
                f"{self.committed} is not a valid notebook: run {self.refresh_command}"
            ) from error
        if RUN not in notebook.metadata:
            raise BookError(f"{self.committed} was never executed by {self.refresh_command}")
        return notebook

    def write_committed(self, notebook: NotebookNode) -> None:
        write_atomically(self.committed, f"{nbformat.writes(notebook)}\n".encode())

    def needs_indices(self) -> bool:
        cells = self.read_source().cells
        return any(cell.cell_type == "code" and "index_files(" in cell.source for cell in cells)

    def check_committed(self) -> None:
        """Refuse what nbval would pass: other code than the source's, or nothing to compare."""
        source, committed = self.read_source(), self.read_committed()
        pairs = zip_longest(_inputs(source), _inputs(committed))
        for number, (written, run) in enumerate(pairs, start=1):
            if written != run:
                raise BookError(
                    f"{self.source} differs from {self.committed.name} at cell {number}: "
                    f"run {self.refresh_command}, or `make text` if only its prose has changed"
                )
        self.check_outputs(committed)

    def check_outputs(self, notebook: NotebookNode) -> None:
        """Every cell ran, and left no warning, error or local path for readers to see."""
        folders = [Path.cwd(), Path.home(), Path(sys.prefix), os.environ.get(DATA_VARIABLE)]
        local = [f"{Path(folder).resolve()}{os.sep}" for folder in folders if folder]
        for number, cell in enumerate(notebook.cells, start=1):
            if cell.cell_type != "code" or not cell.source.strip():
                continue
            place = f"cell {number} of {self.committed}"
            if cell.execution_count is None:
                raise BookError(f"{place} was never executed: run {self.refresh_command}")
            for output in cell.outputs:
                if output.get("name") == "stderr":
                    raise BookError(f"{place} wrote to stderr:\n{output.text}")
                if output.output_type == "error":
                    raise BookError(f"{place} raised {output.ename}: {output.evalue}")
                text = _text(output)
                if shown := [folder for folder in local if len(folder) > 2 and folder in text]:
                    raise BookError(f"{place} shows a path of this machine, under {shown[0]}")


def find_chapters(names: Sequence[str] = ()) -> list[Chapter]:
    """The chapters named (`burr`, `extremes/burr`, `extremes` or a path), or all of them."""
    files = [*NOTEBOOKS.glob("*/*.py"), *NOTEBOOKS.glob("*/*.ipynb")]
    sources = sorted({path.with_suffix(".py") for path in files})
    if not sources:
        raise BookError(f"there is no notebook in the folders of {NOTEBOOKS.resolve()}")
    chosen = []
    for name in names:
        file = Path(name).with_suffix(".py").as_posix() if Path(name).name else name
        matches = [path for path in sources if path.match(file) or path.parent.name == name]
        if not matches:
            known = ", ".join(path.stem for path in sources)
            raise BookError(f"there is no notebook {name!r}; the notebooks are {known}")
        chosen += matches
    return [Chapter(path) for path in dict.fromkeys(chosen or sources)]


def recorded(notebook: NotebookNode, key: str) -> Iterator[NotebookNode]:
    """The outputs that carry `key` in their metadata."""
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return (output for output in outputs if key in output.get("metadata", {}))


def _inputs(notebook: NotebookNode) -> list[tuple]:
    return [(cell.cell_type, cell.source, cell.metadata) for cell in notebook.cells]


def _text(output: NotebookNode) -> str:
    # An image's base64 can spell anything.
    data = {kind: value for kind, value in output.get("data", {}).items() if "image/" not in kind}
    # JSON doubles the backslashes of a Windows path.
    return output.get("text", "") + json.dumps(data, ensure_ascii=False).replace("\\\\", "\\")
