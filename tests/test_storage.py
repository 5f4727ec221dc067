import os
import pickle

import numpy as np
import pytest
from safetensors.numpy import save_file

import bulktail as bt
from bulktail import storage

ARRAYS = {"a": np.arange(6.0).reshape(2, 3).T, "b": np.float32([1, 2])}


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "un modèle.bt"
    storage.write_model(path, "thing", ARRAYS, {"names": ["é", 1]})
    return path


def test_round_trip(saved):
    kind, arrays, settings = storage.read_model(saved)
    assert (kind, settings) == ("thing", {"names": ["é", 1]})
    np.testing.assert_equal(arrays, ARRAYS)


def test_every_truncation_is_refused(saved):
    whole = saved.read_bytes()
    for length in range(len(whole)):
        saved.write_bytes(whole[:length])
        with pytest.raises(bt.ModelFileError, match="truncated"):
            bt.load(saved)


def test_a_changed_number_is_refused(saved):
    saved.write_bytes(saved.read_bytes()[:-1] + b"\x01")
    with pytest.raises(bt.ModelFileError, match="damaged"):
        bt.load(saved)


def test_foreign_files_are_refused_unrun(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "pickle").write_bytes(pickle.dumps(MakesAFolder()))
    save_file({"b": ARRAYS["b"]}, tmp_path / "other")
    for name in "pickle", "other":
        with pytest.raises(bt.ModelFileError, match="not a bulktail model"):
            bt.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_newer_format_or_an_unknown_kind_asks_for_an_upgrade(saved, monkeypatch):
    with pytest.raises(bt.ModelFileError, match="upgrade"):
        bt.load(saved)
    monkeypatch.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION - 1)
    with pytest.raises(bt.ModelFileError, match=r"newer.*upgrade"):
        bt.load(saved)


def test_a_failed_save_keeps_the_old_file_and_leaves_nothing(saved, monkeypatch):
    def full_disk(descriptor):
        raise OSError("no space left")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        storage.write_model(saved, "other", {}, {})
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_missing_places_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="no file"):
        bt.load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match="does not exist"):
        storage.write_model(tmp_path / "absent" / "model", "thing", {}, {})
