"""What `make browse` and `make pdf` decide before they start a browser."""

import os
import sys
from pathlib import Path

import pytest

from book.pipeline import BookError, commands
from book.pipeline.browser import SETTING, find_chromium


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(SETTING, sys.executable)


def write(name, time):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).touch()
    os.utime(name, (time, time))


def test_the_setting_names_the_browser(monkeypatch):
    assert find_chromium() == sys.executable
    monkeypatch.setenv(SETTING, "no-such-browser")
    with pytest.raises(BookError, match="'no-such-browser', which is not a program"):
        find_chromium()


def test_without_a_browser_the_pdf_stops_at_once(monkeypatch, tmp_path):
    monkeypatch.delenv(SETTING)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BookError, match=f"no Chromium or Chrome on PATH.*{SETTING}"):
        commands.pdf()


def test_browse_needs_a_built_book():
    with pytest.raises(BookError, match="run `make book` first"):
        commands.browse()


@pytest.mark.parametrize(
    ("newer", "expected"),
    [
        ([], ["book", "print"]),
        (["_build/preview/index.html"], ["book", "print"]),
        (["_build/html/index.html"], ["print"]),
        (["_build/html/index.html", "lib/__pycache__/a.pyc"], ["print"]),
        (["_build/html/index.html", "lib/a.py"], ["book", "print"]),
        (["_build/html/index.html", "_toc.yml"], ["book", "print"]),
    ],
)
def test_the_pdf_builds_the_book_only_if_it_is_missing_or_old(monkeypatch, newer, expected):
    steps = []
    monkeypatch.setattr(commands, "book", lambda jobs: steps.append("book"))
    monkeypatch.setattr(commands, "write_pdf", lambda site, target: steps.append("print"))
    for time, name in enumerate(["notebooks/a.py", *newer], 1):
        write(name, 100 * time)
    commands.pdf()
    assert steps == expected


def test_a_failed_check_leaves_no_pdf():
    write(commands.PDF, 100)
    write("notebooks/toy/never_run.py", 200)
    with pytest.raises(BookError, match="never_run"):
        commands.pdf()
    assert not commands.PDF.exists()
