"""The on-disk cache of compiled kernels.

A folder holds one C file, and the library that each compiler made of it. A library appears by one
rename, under a name that holds its checksum, so no two builders can get in each other's way. The
lock merely saves them from all compiling the same kernel. It ends with its holder, a forked child
does not inherit it, and nothing breaks on a file system whose locks are local or missing.
"""

import atexit
import contextlib
import errno
import fcntl
import functools
import hashlib
import json
import os
import shutil
import stat
import tempfile
import uuid
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import _native
from ._native import __version__
from ._toolchain import Compiler, Job, cpu_identity

_WRITABLE_BY_OTHERS = stat.S_IWGRP | stat.S_IWOTH
#: Marks a library that was built without threads, for want of OpenMP.
_SERIAL = "_serial"


def cache_directory() -> Path:
    """Where compiled kernels are kept. It is safe to delete when nothing is being built."""
    # The XDG specification has a relative path ignored.
    if (named := Path(os.environ.get("XDG_CACHE_HOME", ""))).is_absolute():
        return named / "reglet"
    with contextlib.suppress(RuntimeError):
        if (home := Path.home()).is_absolute():
            return home / ".cache" / "reglet"
    return _stand_in("Reglet has no home folder for its cache")


def cached_library(job: Job) -> Path | None:
    """What any compiler has made of the job, for a machine that has none."""
    return _find(_entry(job), "*")


def built_library(job: Job, compiler: Compiler) -> Path | None:
    """What this compiler has made of the job, if the cache holds it intact."""
    return _made_by(compiler, _entry(job))


def shared_library(job: Job, compiler: Compiler, *, wait: bool = True) -> Path | None:
    """The compiler's library for the job, built now unless the cache holds it intact.

    Without `wait`, it is `None` if another process is building it.
    """
    entry = _entry(job)
    if library := _made_by(compiler, entry):
        return library
    entry = _writable(entry)
    with _lock(entry / "lock", wait=wait) as may_build:
        if may_build:
            return _made_by(compiler, entry) or _build(job, compiler, entry)
    return None


def device_code(
    source: str, architecture: str, facts: object, build: Callable[[], bytes], wait: bool
) -> bytes | None:
    """The code that `build` makes of CUDA text, by the same rules as `shared_library`."""

    def cached() -> bytes | None:
        found = _find(entry, architecture, ".cubin")
        return found.read_bytes() if found else None

    key = json.dumps([__version__, facts, source])
    entry = _trusted(cache_directory()) / _digest(key.encode())
    if code := cached():
        return code
    entry = _writable(entry)
    with _lock(entry / "lock", wait=wait) as may_build:
        if may_build and not (code := cached()):
            write_atomically(entry / "kernel.cu", source.encode())
            code = build()
            write_atomically(entry / f"{architecture}-{_digest(code)}.cubin", code)
    return code


def remembered(facts: object, work_out: Callable[[], object]) -> Any:
    """What the native module works out from these facts. Both must be fit for JSON."""
    key = json.dumps([_native_identity(), facts])
    entry = _trusted(cache_directory()) / _digest(key.encode())
    if found := _find(entry, "result", ".json"):
        return json.loads(found.read_bytes())
    text = json.dumps(work_out()).encode()
    # A cache that is read-only only makes the next run slower.
    with contextlib.suppress(OSError):
        entry.mkdir(0o755, exist_ok=True)
        write_atomically(entry / f"result-{_digest(text)}.json", text)
    return json.loads(text)


@functools.cache
def _native_identity() -> str:
    """Differs between any two builds, also of one version."""
    return _digest(Path(_native.__file__).read_bytes())


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file's contents in one step. Only its owner may write the new one."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.touch(0o644)
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _entry(job: Job) -> Path:
    facts = [__version__, cpu_identity(), job.flags, job.gcc_flags, job.libraries, job.source]
    return _trusted(cache_directory()) / _digest(json.dumps(facts).encode())


def _trusted(root: Path) -> Path:
    """The cache, closed to others, or a stand-in if others could put code into it."""
    with contextlib.suppress(OSError):
        root.mkdir(0o700, parents=True, exist_ok=True)
        # One that its owner has made read-only is left as it is.
        if root.stat().st_mode & 0o077 and root.stat().st_mode & 0o222:
            root.chmod(0o700)
    try:
        status = root.stat()
    except OSError as error:
        return _stand_in(f"Reglet cannot make {root} ({error.strerror})")
    if status.st_uid not in (0, os.geteuid()) or status.st_mode & _WRITABLE_BY_OTHERS:
        return _stand_in(f"Reglet loads no code from {root}, since other users can write there")
    return root


def _writable(entry: Path) -> Path:
    try:
        entry.mkdir(0o755, exist_ok=True)
        tempfile.TemporaryFile(dir=entry).close()
    except OSError as error:
        entry = _stand_in(f"Reglet cannot write to {entry.parent} ({error.strerror})") / entry.name
        entry.mkdir(0o755, parents=True, exist_ok=True)
    return entry


def _made_by(compiler: Compiler, entry: Path) -> Path | None:
    if library := _find(entry, _maker(compiler)):
        return library
    serial = _find(entry, _maker(compiler) + _SERIAL)
    return serial if serial and compiler.lacks_openmp() else None


def _find(entry: Path, maker: str, suffix: str = ".so") -> Path | None:
    """Loading a library that a power cut or a full disk has cut short would kill the process."""
    with contextlib.suppress(OSError):
        for library in sorted(entry.glob(f"{maker}-*{suffix}")):
            if library.stem.endswith(_digest(library.read_bytes())):
                return library
    return None


def _build(job: Job, compiler: Compiler, entry: Path) -> Path:
    # The source stays beside the library, also after a failure, for people and debuggers to read.
    write_atomically(entry / "kernel.c", job.source.encode())
    code, lacks_threads = compiler.build(job)
    library = entry / f"{_maker(compiler)}{_SERIAL if lacks_threads else ''}-{_digest(code)}.so"
    write_atomically(library, code)
    return library


def _maker(compiler: Compiler) -> str:
    return _digest(json.dumps([compiler.command, compiler.version]).encode())[:16]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _stand_in(reason: str) -> Path:
    warnings.warn(
        f"{reason}, so kernels are built anew in each run; point XDG_CACHE_HOME at a writable "
        "folder of your own",
        RuntimeWarning,
        stacklevel=1,
    )
    return _temporary_cache()


@functools.cache
def _temporary_cache() -> Path:
    folder, owner = Path(tempfile.mkdtemp(prefix="reglet-")), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)

    return folder


@contextlib.contextmanager
def _lock(path: Path, *, wait: bool) -> Iterator[bool]:
    """Yields `False` only if another process has the lock, and the caller would not wait."""
    with contextlib.ExitStack() as stack:
        is_taken = False
        with contextlib.suppress(OSError):
            file = stack.enter_context(path.open("ab"))
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except OSError as error:
                is_taken = not wait and error.errno in (errno.EACCES, errno.EAGAIN)
        yield not is_taken
