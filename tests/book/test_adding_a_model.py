"""The worked example of a new generator runs, and does what its page says."""

import re
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import bulktail as bt
from bulktail.extremes.models import MODELS

REPOSITORY = Path(__file__).parents[2]
PAGE = (REPOSITORY / "book/adding_a_model.md").read_text(encoding="utf-8")


def test_the_new_model_trains_keeps_its_noises_tail_and_is_saved_whole():
    page = {}
    with patch.dict(MODELS):
        exec("\n".join(re.findall(r"(?ms)^```python\n(.*?)^```", PAGE)), page)
        rows = page["generator"].sample(1_000_000, seed=1)
        assert np.array_equal(bt.load("student-gan.safetensors").sample(1_000_000, seed=1), rows)
        with pytest.raises(ValueError, match="column 0 has no mean"):
            bt.fit_generator(page["data"] ** 3, "student-gan")
    [degrees] = page["generator"].network.arrays()["degrees"]
    assert bt.tail_index(rows, "hill", 0.999) == pytest.approx(1 / degrees, abs=0.06)
    with pytest.raises(bt.ModelFileError, match="student-gan"):
        bt.load("student-gan.safetensors")


def test_the_files_that_the_page_sends_a_reader_to_exist():
    named = [name for name in re.findall(r"`([\w/]+\.py)`", PAGE) if "student" not in name]
    folders = (REPOSITORY, REPOSITORY / "lib/bulktail/extremes")
    assert len(named) > 3
    assert [name for name in named if not any((each / name).is_file() for each in folders)] == []
