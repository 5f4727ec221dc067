"""A toy study, interrupted in each way, resumed, and outdated."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import studies
from studies import resume, source_hash

from book.pipeline.results import RESULTS, freshness, results_table
from bulktail.book.provenance import sources_file

REPOSITORY = Path(__file__).parents[2]
TOY = RESULTS / "toy.json"
JOBS = [{"x": x, "shape": (1, 2)} for x in range(4)]
FRESH = "Made by the present source"

# Killed outright when the third result is on the disk, but not yet in its place.
KILLED_STUDY = f"""
import os, signal
from pathlib import Path
from studies import resume, source_hash

def measure(x, shape):
    if x == 2:
        os.fsync = lambda file: os.kill(os.getpid(), signal.SIGKILL)
    return {{"square": x * x}}

resume("toy", {JOBS}, measure, source_hash([Path("model.py")]))
"""


@pytest.fixture(autouse=True)
def _toy_repository(_outside_the_checkout, monkeypatch):
    RESULTS.mkdir(parents=True)
    monkeypatch.setattr(studies, "RESULTS", RESULTS.resolve())
    Path("model.py").write_text("first")


def study(interrupt_at=None, source=None):
    """The jobs that a run measured."""
    measured = []

    def measure(x, shape):
        if x == interrupt_at:
            raise KeyboardInterrupt
        measured.append(x)
        return {"square": x * x}

    records = resume("toy", JOBS, measure, source or source_hash([Path("model.py")]))
    assert [record["square"] for record in records] == [0, 1, 4, 9]
    return measured


def stored():
    return [record["square"] for record in json.loads(TOY.read_text())]


@pytest.mark.skipif(os.name != "posix", reason="make and SIGKILL are POSIX's")
def test_make_full_killed_while_writing_keeps_whole_results_and_resumes():
    Path("benchmarks").mkdir()
    shutil.copy(studies.__file__, "benchmarks")
    Path("benchmarks/toy_accuracy.py").write_text(KILLED_STUDY)
    settings = [f"python={sys.executable}", "installed=", f"PYTHONPATH={REPOSITORY / 'lib'}"]
    make = ["make", "--file", REPOSITORY / "Makefile", "full", *settings]
    result = subprocess.run(make, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"})
    assert f"Error {128 + signal.SIGKILL}" in result.stderr
    assert stored() == [0, 1]
    assert results_table().count(".json") == 1
    assert study() == [2, 3]
    assert study() == []


def test_results_of_other_source_are_marked_until_all_are_measured_again():
    study()
    assert freshness(TOY) == FRESH
    Path("model.py").write_text("second")
    assert freshness(TOY) == "**Older than its source**: 4 of 4 results"
    with pytest.raises(KeyboardInterrupt):
        study(interrupt_at=3)
    assert stored() == [0, 1, 4, 9]
    assert freshness(TOY) == "**Older than its source**: 1 of 4 results"
    assert study() == [3]
    assert freshness(TOY) == FRESH


def test_a_skipped_job_keeps_its_old_result_but_does_not_return_it():
    study()
    Path("model.py").write_text("second")
    assert resume("toy", JOBS, lambda x, shape: None, source_hash([Path("model.py")])) == []
    assert stored() == [0, 1, 4, 9]


@pytest.mark.parametrize("name", ["model.py", "timer.py"])
def test_every_part_of_a_joined_digest_counts(name):
    Path("timer.py").write_text("timer")
    study(source=f"{source_hash([Path('model.py')])}-{source_hash([Path('timer.py')])}")
    assert freshness(TOY) == FRESH
    Path(name).unlink()
    assert "Older" in freshness(TOY)


def test_a_result_without_its_list_of_files_is_not_called_fresh():
    study()
    sources_file(TOY).unlink()
    assert "Unknown" in freshness(TOY)
