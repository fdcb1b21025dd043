"""The on-disk cache of compiled kernels.

A file appears under its final name only by a rename, so nobody sees half of one. The lock merely
saves processes that want the same kernel from all compiling it; the kernel drops it when its
holder dies, and nothing breaks on a file system without locks.
"""

import atexit
import contextlib
import fcntl
import functools
import hashlib
import json
import os
import shutil
import tempfile
import uuid
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from ._native import __version__
from ._toolchain import Compiler, cpu_identity


def cache_directory() -> Path:
    """Where compiled kernels are kept. It is safe to delete when nothing is being built."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    return root.absolute() / "reglet"


def shared_library(
    source: str, compiler: Compiler, flags: Sequence[str], libraries: Sequence[str]
) -> Path:
    """The library compiled from `source`, built now unless the cache holds it intact."""
    facts = [__version__, cpu_identity(), compiler.command, compiler.version, flags, libraries]
    key = hashlib.sha256(json.dumps([*facts, source]).encode()).hexdigest()[:32]
    library = cache_directory() / key / "kernel.so"
    if _is_intact(library):
        return library
    library = _writable_entry(library.parent) / library.name
    with _lock(library.with_name("lock")) as alone:
        if not _is_intact(library):
            if alone:
                for abandoned in library.parent.glob("build-*"):
                    shutil.rmtree(abandoned, ignore_errors=True)
            _build(library, source, compiler, flags, libraries)
    return library


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file's contents in one step."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _build(
    library: Path, source: str, compiler: Compiler, flags: Sequence[str], libraries: Sequence[str]
) -> None:
    # The source stays beside the library, also after a failure, for people and debuggers to read.
    write_atomically(library.with_suffix(".c"), source.encode())
    with tempfile.TemporaryDirectory(prefix="build-", dir=library.parent) as folder:
        draft = Path(folder) / library.name
        draft.with_suffix(".c").write_text(source, encoding="utf-8")
        compiler.build(draft.with_suffix(".c"), draft, flags, libraries)
        checksum = _checksum(draft)
        draft.replace(library)
    write_atomically(library.with_suffix(".sha256"), checksum)


def _checksum(library: Path) -> bytes:
    return hashlib.sha256(library.read_bytes()).hexdigest().encode()


def _is_intact(library: Path) -> bool:
    """Loading a library that a power cut or a full disk has cut short would kill the process."""
    try:
        return library.with_suffix(".sha256").read_bytes() == _checksum(library)
    except OSError:
        return False


def _writable_entry(entry: Path) -> Path:
    try:
        entry.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=entry).close()
    except OSError as error:
        warnings.warn(
            f"Reglet cannot write to {entry.parent} ({error.strerror}), so kernels are built "
            "anew in each run; point XDG_CACHE_HOME at a writable folder",
            RuntimeWarning,
            stacklevel=1,
        )
        entry = _private_cache() / entry.name
        entry.mkdir(parents=True, exist_ok=True)
    return entry


@functools.cache
def _private_cache() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="reglet-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@contextlib.contextmanager
def _lock(path: Path) -> Iterator[bool]:
    """Wait for other builders. Yields whether the lock could be had."""
    with contextlib.ExitStack() as stack:
        try:
            fcntl.flock(stack.enter_context(path.open("ab")), fcntl.LOCK_EX)
            held = True
        except OSError:
            held = False
        yield held
