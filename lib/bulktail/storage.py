"""One model, one file: safetensors arrays with JSON metadata. Reading runs no code."""

import ctypes
import hashlib
import json
import os
import shutil
import sys
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
lazy from filelock import FileLock

FORMAT_VERSION = 2

FilePath = str | os.PathLike[str]


class ModelFileError(ValueError):
    """The file is not a whole model that this release can open."""


class SavedModel(NamedTuple):
    kind: str
    arrays: dict[str, np.ndarray]
    settings: dict[str, Any]


def prefixed(parts: Mapping[str, Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The arrays of several parts of a model, each name after its part's prefix."""
    return {prefix + name: array for prefix, part in parts.items() for name, array in part.items()}


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """One part's arrays, out of what `prefixed` gave."""
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


def write_atomically(path: FilePath, content: bytes) -> None:
    """Replace `path` with `content`, keeping its permissions, or leave it as it was."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {target.parent} does not exist")
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    # A rename asks only for the folder's leave, and would replace a file that was protected.
    for place in (target.parent, target):
        if os.path.lexists(place) and not os.access(place, os.W_OK):
            raise PermissionError(f"cannot write {path}: {place} is not writable")
    for left in target.parent.glob(f".bulktail-{'[0-9a-f]' * 32}.lock"):
        # The system frees a lock when its process dies. One that is held raises an OSError.
        with suppress(OSError), FileLock(left, blocking=False):
            _discard(left)
    replaces = target.exists()
    mode = 0o600 if replaces else 0o666
    with _partial_file(target.parent) as partial:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if replaces:
                _copy_permissions(target, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)


@contextmanager
def _partial_file(folder: Path) -> Iterator[Path]:
    """A new name. Its lock is a second file, since Windows cannot rename a file that is open."""
    name = folder / f".bulktail-{uuid.uuid4().hex}.lock"
    lock = FileLock(name)
    try:
        with suppress(OSError):  # On a disk without locks, no other save can take it either.
            lock.acquire()
        yield name.with_suffix(".partial")
    finally:
        _discard(name)
        lock.release()


def _discard(lock: Path) -> None:
    with suppress(OSError):  # Windows removes the lock's file only as it is released.
        lock.with_suffix(".partial").unlink(missing_ok=True)
        lock.unlink()


def _copy_permissions(old: Path, new: Path) -> None:
    if sys.platform == "win32":
        system, access_list, size = ctypes.windll.advapi32, 4, 2**17
        rights, used = ctypes.create_string_buffer(size), ctypes.c_ulong()
        if system.GetFileSecurityW(str(old), access_list, rights, size, ctypes.byref(used)):
            system.SetFileSecurityW(str(new), access_list, rights)
        return
    status = old.stat()
    with suppress(OSError, AttributeError):  # What Linux handed down from the folder.
        os.removexattr(new, "system.posix_acl_access")
    for owner, group in (-1, status.st_gid), (status.st_uid, -1):
        with suppress(OSError):
            os.chown(new, owner, group)
    with suppress(OSError):  # Some disks have no permissions.
        if new.stat().st_gid == status.st_gid:  # For another group, it stays private.
            shutil.copystat(old, new)


def write_model(
    path: FilePath, kind: str, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any]
) -> None:
    """Save a model's arrays and its JSON-ready settings."""
    packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    description = json.dumps({"kind": kind, "settings": settings}, allow_nan=False)
    metadata = {
        "format": "bulktail",
        "format_version": str(FORMAT_VERSION),
        "model": description,
        "sha256": _digest(description, packed),
    }
    write_atomically(path, save(packed, metadata))


def read_model(path: FilePath) -> SavedModel:
    """Read what `write_model` wrote, refusing a foreign, newer or damaged file."""
    source = Path(path).expanduser()
    if not source.is_file():
        raise FileNotFoundError(f"there is no file at {path}")
    try:
        with safe_open(source, framework="numpy") as file:
            metadata = file.metadata() or {}
            _check_format(path, metadata)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise ModelFileError(
            f"{path} is truncated, or is not a bulktail model file ({error})"
        ) from error
    description = metadata.get("model", "")
    if metadata.get("sha256") != _digest(description, arrays):
        raise ModelFileError(f"{path} is damaged: its contents do not match their checksum")
    model = json.loads(description)
    return SavedModel(model["kind"], arrays, model["settings"])


def _check_format(path: FilePath, metadata: Mapping[str, str]) -> None:
    version = metadata.get("format_version", "")
    if metadata.get("format") != "bulktail" or not version.isdecimal():
        raise ModelFileError(f"{path} is a safetensors file, but not a bulktail model")
    if int(version) > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this "
            "release reads: upgrade bulktail"
        )


def _digest(description: str, arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(description.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
