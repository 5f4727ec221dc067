import errno
import os
import pickle
import stat
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import save_file

import bulktail as bt
from bulktail import storage

ARRAYS = {"a": np.arange(6.0).reshape(2, 3).T, "b": np.float32([1, 2])}
# Stops, with its content written but not yet renamed, until it is given a line.
PAUSED_SAVE = """
import os, sys
from bulktail.storage import write_atomically
os.fsync = lambda descriptor: input("written\\n")
write_atomically(sys.argv[1], b"paused")
"""
posix = pytest.mark.skipif(os.name != "posix", reason="Windows has no modes")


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


def mode_of(file):
    return stat.S_IMODE(os.stat(file).st_mode)


@pytest.fixture
def umask():
    before = os.umask(0o022)
    yield os.umask
    os.umask(before)


@posix
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o700], ids=oct)
def test_a_file_keeps_its_mode_and_is_never_more_open(saved, mode, umask, monkeypatch):
    def watched_open(name, *arguments, real=os.open, **options):
        descriptor = real(name, *arguments, **options)
        if str(name).endswith(".partial"):
            at_creation.append(mode_of(descriptor))
        return descriptor

    at_creation = []
    saved.chmod(mode)
    os.utime(saved, (1, 1))
    monkeypatch.setattr(os, "open", watched_open)
    storage.write_atomically(saved, b"new")
    assert (at_creation, mode_of(saved), saved.read_bytes()) == ([0o600], mode, b"new")
    assert saved.stat().st_mtime > 1


@posix
@pytest.mark.parametrize("protected", ["file", "folder"])
def test_a_read_only_place_is_refused_and_kept(saved, protected, monkeypatch):
    if os.geteuid() == 0:  # who may write anywhere
        monkeypatch.setattr(os, "access", lambda path, _: bool(mode_of(path) & stat.S_IWUSR))
    before, place = saved.read_bytes(), saved if protected == "file" else saved.parent
    place.chmod(0o500)
    with pytest.raises(PermissionError, match=f"{place.name} is not writable"):
        storage.write_atomically(saved, b"new")
    assert saved.read_bytes() == before


@posix
def test_a_link_to_itself_is_refused(tmp_path):
    (link := tmp_path / "model").symlink_to("model")
    with pytest.raises(PermissionError, match="not writable"):
        storage.write_atomically(link, b"new")
    assert link.is_symlink()


@posix
@pytest.mark.parametrize("mask", [0o002, 0o027, 0o077], ids=oct)
def test_a_new_file_obeys_the_umask(tmp_path, mask, umask):
    umask(mask)
    storage.write_atomically(tmp_path / "new", b"")
    assert mode_of(tmp_path / "new") == 0o666 & ~mask


@posix
def test_a_file_keeps_its_group_or_else_becomes_private(saved, monkeypatch):
    def refused(*arguments):
        raise PermissionError

    others = {12345} if os.geteuid() == 0 else set(os.getgroups()) - {saved.stat().st_gid}
    if not others:
        pytest.skip("this user has only one group")
    os.chown(saved, -1, group := others.pop())
    saved.chmod(0o640)
    storage.write_atomically(saved, b"new")
    assert (saved.stat().st_gid, mode_of(saved)) == (group, 0o640)
    monkeypatch.setattr(os, "chown", refused)
    storage.write_atomically(saved, b"newer")
    assert mode_of(saved) == 0o600


def test_a_file_keeps_its_access_list_and_gains_none_from_its_folder(saved):
    own = "system.posix_acl_access"
    # The owner writes, user 12345 reads, and the group and the others get nothing.
    entries = (1, 6, -1), (2, 4, 12345), (4, 0, -1), (16, 4, -1), (32, 0, -1)
    rights = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(saved, own, rights)
    except OSError, AttributeError:
        pytest.skip("this disk has no POSIX access lists")
    storage.write_atomically(saved, b"new")
    assert os.getxattr(saved, own) == rights
    os.removexattr(saved, own)
    os.setxattr(saved.parent, "system.posix_acl_default", rights)
    storage.write_atomically(saved, b"newer")
    assert own not in os.listxattr(saved)


def test_a_save_clears_what_a_killed_one_left_and_nothing_else(saved):
    def paused(name):
        command = [sys.executable, "-c", PAUSED_SAVE, saved.with_name(name)]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    folder = saved.parent
    names = ["notes.partial", f".{saved.name}.partial", f".{'0' * 32}.partial", ".bulktail-my.lock"]
    own = {saved, *(folder / name for name in names)}
    for file in own:
        file.touch()
    with paused("killed") as killed, paused("alive") as alive:
        assert killed.stdout.readline() == alive.stdout.readline() == "written\n"
        killed.kill()
        killed.wait()
        before = set(folder.glob("*.partial")) - own
        storage.write_atomically(saved, b"new")
        assert (len(before), len(set(folder.glob("*.partial")) - own)) == (2, 1)
        alive.communicate("\n")
    assert (folder / "alive").read_bytes() == b"paused"
    assert set(folder.iterdir()) == own | {folder / "alive"}


def test_saves_side_by_side_in_one_folder_all_succeed(tmp_path):
    files = [tmp_path / str(number) for number in range(100)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda file: storage.write_atomically(file, file.name.encode()), files))
    assert {file: file.read_text() for file in tmp_path.iterdir()} == {f: f.name for f in files}


@posix
def test_a_disk_without_locks_is_written_and_nothing_on_it_is_cleared(tmp_path, monkeypatch):
    def no_locks(*arguments):
        raise OSError(errno.ENOLCK, "no locks available")

    unknown = {tmp_path / f".bulktail-{'0' * 32}.{kind}" for kind in ("lock", "partial")}
    for file in unknown:
        file.touch()
    monkeypatch.setattr("fcntl.flock", no_locks)
    storage.write_atomically(tmp_path / "new", b"new")
    assert set(tmp_path.iterdir()) == unknown | {tmp_path / "new"}
