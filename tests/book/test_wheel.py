"""The wheel, built offline and unpacked away from the checkout, is all that a reader needs."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

REPOSITORY = Path(__file__).parents[2]
WHERE = "import bulktail; print(bulktail.__file__)"
# The library alone comes without the `notebooks` extra.
WITHOUT_EXTRAS = (
    "import sys; sys.modules.update(arch=None, IPython=None, pooch=None, pyvinecopulib=None)"
)


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    [wheel] = WheelBuilder(str(REPOSITORY)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "unpacked")
    return folder / "unpacked"


def printed(program, unpacked):
    """The lines that `program` prints, once it is known to have imported the wheel's library."""
    environment = os.environ | {"PYTHONPATH": str(unpacked), "TQDM_DISABLE": "1", "PYTHONUTF8": "1"}
    command = [sys.executable, "-c", f"{program}\n{WHERE}"]
    result = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stderr) == (0, "")
    *lines, library = result.stdout.splitlines()
    assert Path(library).is_relative_to(unpacked)
    return lines


def test_the_wheel_runs_the_readmes_examples(unpacked):
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    examples = re.findall(r"(?ms)^```python\n(.*?)^```", readme)
    assert len(examples) == 2
    runs = [f"exec({example!r}, {{}}); print('---')" for example in examples]
    output = "\n".join(printed("\n".join([WITHOUT_EXTRAS, *runs]), unpacked))
    *results, _ = output.split("---")
    assert [bool(re.search(r"\d\.\d", result)) for result in results] == [True, True]
    assert not re.search(r"(?i)\b(nan|inf)\b", output)


def test_the_wheel_holds_every_stored_result_and_finds_it(unpacked):
    data = REPOSITORY / "data"
    files = [*data.glob("results/*.*"), *data.glob("*.csv"), *data.glob("*.sha256")]
    names = [file.relative_to(data).as_posix() for file in files if not file.name.startswith(".")]
    assert "results/margins_accuracy.json" in names
    program = f"from bulktail import book\nfor name in {names}: print(book.data_file(name))"
    for name, found in zip(names, map(Path, printed(program, unpacked)), strict=True):
        assert found.is_relative_to(unpacked)
        assert found.read_bytes() == (data / name).read_bytes()
    assert not list(unpacked.rglob("*.txt")), "no vendor's prices"
