"""A toy study: interrupted, resumed, outdated and replayed."""

import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import studies
from replay import Study

from book.pipeline.results import RESULTS, results_table

REPOSITORY = Path(__file__).parents[2]
TOY = RESULTS / "toy.json"
JOBS = [{"x": x, "shape": (1, 2)} for x in range(4)]
SCRIPT = f"""
import os, signal
from pathlib import Path
from model import square
from replay import Study

def measure(x, shape):
    if x == 2 and Path("kill").exists():
        # The third result is then on the disk, but not yet in its place.
        os.fsync = lambda file: os.kill(os.getpid(), signal.SIGKILL)
    return {{"square": square(x), "process": os.getpid() * (shape != "short")}}

STUDIES = [Study("toy", {JOBS}, measure, replay=[{{"x": 3, "shape": "short"}}])]

if __name__ == "__main__":
    STUDIES[0].run()
"""


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def commit_model(source):
    Path("benchmarks/model.py").write_text(source)
    git("add", ".")
    git("commit", "--message=Change the model")
    studies.commit.cache_clear()
    return git("rev-parse", "HEAD")[:10]


@pytest.fixture(autouse=True)
def _toy_repository(_outside_the_checkout, monkeypatch):
    RESULTS.mkdir(parents=True)
    Path("benchmarks").mkdir()
    Path(".gitignore").write_text("__pycache__\n")
    monkeypatch.setattr(studies, "ROOT", Path.cwd())
    monkeypatch.setattr(studies, "RESULTS", RESULTS.resolve())
    monkeypatch.setenv("JOBS", "1")
    git("init")
    commit_model("square = lambda x: float(x * x)")
    yield
    studies.commit.cache_clear()


def toy(answer=lambda x: {"square": float(x * x)}):
    return Study("toy", JOBS, lambda x, shape: answer(x), replay=JOBS[3:])


def measured(interrupt_at=None):
    """The jobs that a run measured, its replay aside."""
    asked = []

    def answer(x):
        if x == interrupt_at:
            raise KeyboardInterrupt
        asked.append(x)
        return {"square": float(x * x)}

    assert [record["square"] for record in toy(answer).run()] == [0, 1, 4, 9]
    return asked[:-1]


def stored(field="square"):
    return [record[field] for record in json.loads(TOY.read_text())]


def make(target, jobs):
    settings = [f"python={sys.executable}", "installed=", f"PYTHONPATH={REPOSITORY / 'lib'}"]
    command = ["make", "--file", REPOSITORY / "Makefile", target, f"JOBS={jobs}", *settings]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"})


@pytest.mark.skipif(os.name != "posix", reason="make and SIGKILL are POSIX's")
def test_make_full_resumes_after_a_kill_and_make_replay_stops_on_a_changed_result():
    Path("tests").mkdir()
    for name in ("benchmarks/studies.py", "benchmarks/replay.py", "tests/test_replays.py"):
        shutil.copy(REPOSITORY / name, name)
    Path("pytest.ini").write_text("[pytest]\npythonpath = benchmarks\nmarkers = replay\n")
    Path("benchmarks/toy_accuracy.py").write_text(SCRIPT)
    Path("kill").touch()
    assert f"Error {128 + signal.SIGKILL}" in make("full", 1).stderr
    assert stored() == [0, 1]
    assert "Older than the library" in results_table()
    Path("kill").unlink()
    first = stored("process")
    assert make("full", 2).returncode == 0
    assert stored() == [0, 1, 4, 9]
    assert stored("process")[:2] == first

    commit_model("def square(renamed): return float(renamed**2)")
    assert "2 passed" in make("replay", 0).stdout
    commit_model("square = lambda x: 1.02 * x * x")
    changed = make("replay", 0)
    assert changed.returncode
    assert "square was 9.0, and is now 9.18" in changed.stdout


def test_only_a_change_of_code_makes_a_run_start_again():
    assert measured() == [0, 1, 2, 3]
    old = git("rev-parse", "HEAD")[:10]
    assert commit_model(Path("benchmarks/model.py").read_text()) != old
    assert measured() == []
    new = commit_model("changed = True")
    with pytest.raises(KeyboardInterrupt):
        measured(interrupt_at=3)
    assert stored("commit") == [new, new, new, old]
    assert f"| **Older than the library** | {new}, {old} |" in results_table()
    assert measured() == [3]
    assert f"| Replayed to 1% | {new} |" in results_table()


def test_code_that_no_commit_holds_is_not_passed_off_as_a_commit():
    marks = [studies.commit()]
    for source in ("new = 1", "new = 2"):
        Path("benchmarks/untracked.py").write_text(source)
        studies.commit.cache_clear()
        marks.append(studies.commit())
    assert len(set(marks)) == 3
    assert all(mark.startswith(f"{marks[0]}+") for mark in marks[1:])


def test_a_job_without_its_data_keeps_its_old_result_which_is_then_marked():
    toy().run()
    commit_model("changed = True")
    assert toy(lambda x: None).run() == []
    assert "Replayed" in results_table()
    assert len(toy(lambda x: {"square": -1} if x else None).run()) == 3
    assert stored() == [0, -1, -1, -1]
    assert "Older than the library" in results_table()


KEPT = {"error": 0.5, "tiny": 0.0, "gap": float("nan"), "runs": [{"n": 3}], "cpu_seconds": 1.0}


@pytest.mark.parametrize(
    ("change", "fails"),
    [
        ({}, False),
        ({"cpu_seconds": 9.0, "error": 0.504}, False),
        ({"error": 0.506}, True),
        ({"tiny": 1e-12}, True),
        ({"error": float("nan")}, True),
        ({"error": None}, True),
        ({"gap": 1.0}, True),
        ({"runs": [{"n": 4}]}, True),
        ({"runs": []}, True),
        ({"refused": "too hard"}, True),
    ],
)
def test_a_replay_fails_exactly_when_an_answer_moves_past_the_tolerance(change, fails):
    toy(lambda x: KEPT).run()
    later = toy(lambda x: KEPT | change)
    assert bool(later.changes(later.replayed())) == fails


@pytest.mark.parametrize(("tiny", "fails"), [(1e-10, False), (1e-8, True)])
def test_a_floor_excuses_only_what_is_below_it(tiny, fails):
    replace(toy(lambda x: KEPT), floor=1e-9).run()
    assert "| Replayed to 1% or 1e-09 |" in results_table()
    later = toy(lambda x: KEPT | {"tiny": tiny})
    assert bool(later.changes(later.replayed())) == fails


def test_a_stored_result_that_was_edited_fails_though_it_is_not_replayed():
    study = toy()
    study.run()
    TOY.write_text(TOY.read_text().replace('"square": 4.0', '"square": 4.5'))
    assert study.changes(study.replayed()) == ["toy.json was edited"]
