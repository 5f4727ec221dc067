"""What the GitHub workflow promises, for each event that starts it. actionlint checks its form."""

import os
import re
import subprocess
import tomllib
from pathlib import Path
from types import SimpleNamespace as Context

import pytest
import yaml

from book.pipeline.commands import ARCHIVE, CHECKSUMS, PDF, SITE
from bulktail.book.data import RAW

REPOSITORY = Path(__file__).parents[2]
WORKFLOW = yaml.safe_load((REPOSITORY / ".github/workflows/book.yml").read_text(encoding="utf-8"))
JOBS = WORKFLOW["jobs"]
STEPS = JOBS["check"]["steps"]


def event(name, ref, head=None):
    return Context(
        event_name=name,
        ref=ref,
        ref_type="tag" if ref.startswith("refs/tags/") else "branch",
        repository="ours/book",
        event=Context(pull_request=Context(head=Context(repo=Context(full_name=head)))),
    )


EVENTS = {
    "main": event("push", "refs/heads/main"),
    "tag": event("push", "refs/tags/v1"),
    "own pull request": event("pull_request", "refs/pull/1/merge", "ours/book"),
    "fork": event("pull_request", "refs/pull/2/merge", "theirs/book"),
    "deleted fork": event("pull_request", "refs/pull/3/merge"),
    "weekly": event("schedule", "refs/heads/main"),
}


def value(expression, name, gpu="", machine="github-hosted"):
    """GitHub's && and || give one of their operands, as Python's `and` and `or` do."""
    source = re.sub(r"\$\{\{|\}\}", "", expression).replace("&&", "and").replace("||", "or")
    contexts = {"vars": Context(GPU_RUNNER=gpu), "runner": Context(environment=machine)}
    return eval(f"({source})", {"github": EVENTS[name], **contexts})


def events_of(job_or_step):
    return [name for name in EVENTS if value(job_or_step.get("if", "True"), name)]


def step(job, text):
    [found] = [each for each in JOBS[job]["steps"] if text in each.get("uses", each.get("run"))]
    return found


def dry_run(*arguments):
    if os.name != "posix":
        pytest.skip("the Makefile needs a POSIX shell")
    make = ["make", "--dry-run", "--always-make", "NEWEST=", *arguments]
    return subprocess.run(make, cwd=REPOSITORY, capture_output=True, text=True, check=True).stdout


def test_every_event_runs_every_local_check_and_none_may_fail():
    local = re.findall(
        r"(?m)^(?:nice -n 19 )?make (\w+)", (REPOSITORY / ".ci/run").read_text(encoding="utf-8")
    )
    assert "replay" in local
    for target in local:
        assert events_of(step("check", f"make {target}")) == list(EVENTS)
    assert events_of(JOBS["check"]) == list(EVENTS)
    assert not any("continue-on-error" in each for each in [*JOBS.values(), *STEPS])
    assert set(WORKFLOW[True]) == {e.event_name for e in EVENTS.values()}  # YAML reads `on` so.
    assert set(WORKFLOW[True]["push"]) == {"branches", "tags"}


def test_the_prices_are_cached_where_they_are_downloaded_and_never_uploaded():
    cache = step("check", "actions/cache")
    assert STEPS.index(cache) < STEPS.index(step("check", "make data"))
    assert Path(cache["with"]["path"]) == RAW
    assert f"hashFiles('{CHECKSUMS.as_posix()}')" in cache["with"]["key"]
    uploads = [each["with"]["path"] for each in STEPS if "upload" in each.get("uses", "")]
    assert not [path for path in " ".join(uploads).split() if RAW.is_relative_to(path)]


@pytest.mark.parametrize(
    ("job", "upload", "when"),
    [("deploy", "upload-pages-artifact", "main"), ("release", "upload-artifact", "tag")],
)
def test_only_a_checked_main_is_deployed_and_only_a_checked_tag_released(job, upload, when):
    assert JOBS[job]["needs"] == "check"
    # `value` knows no always() or cancelled(), which would let a job start after a failure.
    assert events_of(JOBS[job]) == events_of(step("check", upload)) == [when]


def test_what_is_published_is_what_make_wrote():
    assert step("check", "upload-pages-artifact")["with"]["path"] == SITE.as_posix()
    files = step("check", "upload-artifact")["with"]["path"].split()
    assert files == [ARCHIVE.as_posix(), PDF.as_posix()]
    assert all(Path(file).name in step("release", "gh release")["run"] for file in files)
    assert events_of(step("check", "make archive")) == ["tag"]
    assert step("check", "checkout")["with"]["fetch-depth"] == 0


def test_only_the_projects_own_code_reaches_its_gpu():
    runner = JOBS["check"]["runs-on"]
    on_gpu = [name for name in EVENTS if value(runner, name, gpu="card") == "card"]
    assert on_gpu == ["main", "tag", "own pull request"]
    assert {value(runner, name) for name in EVENTS} == {"ubuntu-latest"}
    assert not value(step("check", "rm -rf")["if"], "main", machine="self-hosted")


def test_the_job_that_runs_the_books_code_can_write_nothing():
    assert WORKFLOW["permissions"] == {}
    assert JOBS["check"]["permissions"] == {"contents": "read"}
    assert step("check", "checkout")["with"]["persist-credentials"] is False


def test_the_makefile_has_every_target_that_is_called():
    calls = [each["run"].split()[1:] for each in STEPS if each.get("run", "").startswith("make ")]
    recipes = {call[0]: dry_run("installed=", *call) for call in calls}
    assert all(" -m " in recipe for recipe in recipes.values())
    assert "--complete" in recipes["book"]


def test_only_the_weekly_run_leaves_the_lock_file(monkeypatch):
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    for name in EVENTS:
        recipe = dry_run("test", f"NEWEST={value(JOBS['check']['env']['NEWEST'], name)}")
        assert ("requirements.lock" in recipe) == (".venv" in recipe) == (name != "weekly")
        assert ("--upgrade" in recipe) == (name == "weekly")


def test_a_release_is_cited_under_the_librarys_version():
    citation = yaml.safe_load((REPOSITORY / "CITATION.cff").read_text(encoding="utf-8"))
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert citation["version"] == project["version"]
