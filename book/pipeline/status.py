"""What the status page says: how each notebook's published outputs were made."""

from collections.abc import Mapping

from nbformat import NotebookNode

from book.pipeline.chapter import RUN, Chapter


def status_tables(notebooks: Mapping[Chapter, NotebookNode], not_run: Mapping[Chapter, str]) -> str:
    """Markdown with a row for each notebook. `not_run` says why some were not rerun."""
    rows = ["| Chapter | Outputs | Run on | Seconds | Device |", "|---|---|---|--:|---|"]
    users: dict[str, list[str]] = {}
    for chapter, notebook in notebooks.items():
        run = notebook.metadata[RUN]
        link = chapter.link
        outputs = "Rerun and checked"
        if chapter in not_run:
            outputs = f"**Not rerun**, shown as committed: {not_run[chapter]}"
        rows.append(f"| {link} | {outputs} | {run['date']} | {run['seconds']} | {run['device']} |")
        versions = ", ".join(" ".join(pair) for pair in sorted(run["versions"].items()))
        users.setdefault(versions, []).append(link)
    for versions, links in users.items():
        subject = "Every chapter" if len(users) == 1 else "; ".join(links)
        rows.append(f"\n{subject} ran with {versions}.")
    return "\n".join(rows) + "\n"
